//! One step past those bounds that no feature's own tests reach. Floods are in `limits`.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use crate::support::*;

#[test]
fn files_beyond_thirty_are_named_and_the_text_runs() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    let draft = rig.discord.draft(thread, "@say got them");
    (1..=31).fold(draft, |draft, number| draft.attach(&format!("{number}.txt"), None, "x")).send();
    rig.reply(thread, "got them");
    assert!(rig.reply(thread, "only 30 files").content.contains("31.txt"));
    assert_eq!(rig.prompts()[1].matches(".txt\">").count(), 30);
}

#[test]
fn an_image_over_three_mebibytes_goes_by_its_path() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    let png = |length: usize| [b"\x89PNG\r\n\x1a\n".to_vec(), vec![0; length - 8]].concat();
    let draft = rig.discord.draft(thread, "@say got them");
    draft.attach("fits.png", None, png(3 << 20)).attach("over.png", None, png((3 << 20) + 1)).send();
    rig.reply(thread, "got them");
    assert_eq!(rig.agent_calls("session/prompt")[1]["prompt"].as_array().unwrap().len(), 2);
    assert!(rig.prompts()[1].lines().any(|line| line.contains("over.png") && line.contains("saved at")));
}

#[test]
fn each_person_who_is_too_fast_is_told() {
    let rig = Rig::serving(&format!("limits.messages_per_minute = 1\ndiscord.allow_users = [{OWNER}, 7]"));
    let thread = rig.thread("hello");
    rig.say_each(thread, &["refused", "refused"]);
    ["taken", "refused"].iter().for_each(|text| _ = rig.discord.acting_as(7).say(thread, text));
    let warnings = || rig.replies(thread).iter().filter(|it| it.content.contains("slow down")).count();
    wait_until("two warnings", || (warnings() == 2).then_some(()));
}

#[test]
fn only_the_end_of_an_agents_stderr_is_kept() {
    let rig = Rig::serving("agents.scripted.command = ['sh', '-c', 'seq 10000 19999 >&2']");
    let thread = rig.discord.mention(CHANNEL, "hello");
    let exit = rig.wait_events(thread, "AgentExited", 1).remove(0);
    let stderr = exit["exit"]["stderr"].as_str().unwrap();
    assert!((4090..=4096).contains(&stderr.len()) && stderr.trim().ends_with("19999"), "{stderr}");
}

#[test]
fn boards_beyond_ten_are_refused() {
    let rig = Rig::serving("");
    for number in 1..=11 {
        let channel = rig.discord.create_channel(&format!("room-{number}"));
        let expected = if number <= 10 { "pin it yourself" } else { "10 pinned boards" };
        rig.discord.slash(channel, "board", &[("action", "pin")]).wait_reply(expected);
    }
}

#[test]
fn search_knows_the_start_of_a_text_and_the_first_files() {
    let rig = Rig::serving("");
    rig.provide_repository();
    rig.write("work/answer", format!("{} within {}beyond", "a ".repeat(49_990), "a ".repeat(10)));
    let thread = rig.discord.mention(CHANNEL, "@sh touch $(seq -f file%g 100 200)\n@cat answer");
    rig.wait_events(thread, "JobFinished", 2);
    let found = ["within", "beyond", "file199", "file200"].map(|word| rig.json(&["search", word]).len());
    assert_eq!(found, [1, 0, 1, 0]);
}

#[test]
fn a_turn_runs_without_a_checkpoint_where_there_is_too_much_to_keep() {
    let rig = Rig::serving("");
    rig.provide_repository();
    rig.shell("truncate -s 32M $(seq 65)");
    let thread = rig.thread("hello");
    assert!(rig.reply(thread, "over 2 GiB").content.contains("undone"));
}

#[test]
fn a_turn_runs_without_a_checkpoint_where_repositories_are_nested_too_deeply() {
    for (nested, expected) in [(5, "changed 1 file"), (6, "nested too deeply")] {
        let rig = Rig::serving("");
        rig.provide_repository();
        rig.shell(&format!("for _ in $(seq {nested}); do git init -q inner; cd inner; done; touch file"));
        rig.reply(rig.discord.mention(CHANNEL, "@sh touch new"), expected);
    }
}

#[test]
fn a_client_beyond_those_of_the_control_socket_waits_its_turn() {
    let rig = Rig::serving("");
    let idle: Vec<_> =
        (0..256).map(|_| UnixStream::connect(rig.path("data/control.sock")).unwrap()).collect();
    let mut status = rig.command(&["status"]).stdout(Stdio::null()).spawn().unwrap();
    rig.thread("served meanwhile");
    assert_eq!(status.try_wait().unwrap(), None);
    drop(idle);
    assert!(status.wait().unwrap().success());
}

#[test]
fn an_upload_beyond_eight_waits_and_text_does_not() {
    let rig = Rig::serving(&console_config());
    let (thread, owner) = (rig.thread("hello"), rig.owner());
    let path = format!("/threads/{thread}/messages");
    let head = b"--PART\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.txt\"\r\n\r\nso far";
    let stall = |_| {
        let mut upload = owner.announce("POST", &path, 1000);
        upload.write_all(head).map(|()| upload).unwrap()
    };
    let stalled: Vec<_> = (0..8).map(stall).collect();
    owner.say(thread, "first");
    rig.reply(thread, "]\nfirst");
    std::thread::scope(|scope| {
        let ninth = scope.spawn(|| owner.post(&path, &[("key", "last"), ("text", "last"), ("b.txt", "b")]));
        for text in ["second", "third", "fourth"] {
            owner.say(thread, text);
            rig.reply(thread, &format!("]\n{text}"));
        }
        assert!(!ninth.is_finished());
        drop(stalled);
    });
    wait_until("the upload", || rig.prompts().get(5)?.contains("b.txt").then_some(()));
}

#[test]
fn the_longest_prompt_that_a_script_can_pass_arrives_whole() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    // An argument ends in a zero, and JSON takes six bytes for each of these.
    let prompt = format!("@say sent\n{}.", "\u{1}".repeat((128 << 10) - 12));
    rig.run(&["send", &thread.to_string(), &prompt]);
    rig.wait_events(thread, "TurnFinished", 2);
    assert!(rig.prompts()[1].contains(&prompt));
}
