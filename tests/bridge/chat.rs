//! `threadkeeper chat`: no token, no config, and with no agent installed, the demo.

use std::io::Write;
use std::process::{Child, Stdio};

use crate::support::*;

fn newcomer() -> Rig {
    let mut rig = Rig::new("");
    rig.write("config.toml", "");
    rig.env.retain(|(name, _)| name != "DISCORD_TOKEN");
    for program in ["sh", "sleep"] {
        std::fs::create_dir_all(rig.path("bin")).unwrap();
        std::os::unix::fs::symlink(format!("/bin/{program}"), rig.path(&format!("bin/{program}"))).unwrap();
    }
    rig.env.push(("PATH".into(), rig.path("bin").into()));
    rig
}

fn chat(rig: &Rig, input: &str) -> Child {
    chat_with(rig, &["chat"], input)
}

fn chat_with(rig: &Rig, args: &[&str], input: &str) -> Child {
    let mut chat =
        rig.command(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    chat.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
    chat
}

fn transcript(chat: Child) -> String {
    let output = chat.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_demo_says_that_it_is_no_model_and_runs_commands() {
    let rig = newcomer();
    let said = transcript(chat(&rig, "hello\n!echo $((6 * 7))\n/status\n"));
    assert!(
        said.contains("not a model") && said.contains("\n42\n") && said.contains("Agent: demo"),
        "{said}"
    );
    assert!(rig.processes().is_empty());
}

#[test]
fn a_command_outlives_a_killed_chat() {
    let rig = newcomer();
    let mut first = chat(&rig, "!echo x >> count; until [ -e go ]; do sleep 0.02; done; echo $((6 * 7))\n");
    rig.wait_file("work/count");
    first.kill().unwrap();
    first.wait().unwrap();
    rig.write("work/go", "");

    let said = transcript(chat(&rig, ""));
    assert_eq!((said.matches("\n42\n").count(), rig.read("work/count")), (1, "x\n".into()), "{said}");
}

#[test]
fn chat_leaves_discords_threads_alone() {
    let mut rig = Rig::serving("");
    let thread = rig.discord.mention(CHANNEL, "@wait go\n@say for Discord");
    rig.wait_events(thread, "ToolStarted", 1);
    rig.end(Signal::TERM);

    let said = transcript(chat(&rig, "for the terminal\n"));
    assert!(said.contains("echo: for the terminal"), "{said}");
    rig.write("work/go", "");
    rig.start();
    rig.reply(thread, "for Discord");
    assert_eq!(rig.headlines(thread), ["for Discord"]);
}

#[test]
fn a_closed_pipe_ends_the_chat_and_its_reply_waits_for_the_next() {
    let rig = newcomer();
    let mut unheard = chat(&rig, "");
    drop(unheard.stdout.take());
    unheard.stdin.as_mut().unwrap().write_all(b"!echo $((6 * 7))\n").unwrap();
    assert!(wait_until("the chat to end", || unheard.try_wait().unwrap()).success());
    assert!(transcript(chat(&rig, "")).contains("\n42\n"));
}

#[test]
fn a_line_past_the_bound_is_refused_whole() {
    let rig = newcomer();
    let said = transcript(chat(&rig, &format!("{}!echo its tail\n!echo the next\n", "x".repeat(1 << 20))));
    assert!(
        said.contains("the next") && !said.contains("its tail") && !said.contains("not a model"),
        "{said}"
    );
}

#[test]
fn beside_a_running_bridge_it_talks_through_that() {
    let rig = Rig::serving("");
    let said = transcript(chat(&rig, "@sh true\n@say from the terminal\n"));
    assert!(said.contains("✓ true\n") && said.contains("\nfrom the terminal"), "{said}");
    assert_eq!(transcript(chat(&rig, "")), "", "what was printed is not printed again");
    assert_eq!(rig.json(&["status"])[0]["pid"], rig.pid());
}

#[test]
fn it_joins_a_discord_thread_and_both_show_the_same_turn() {
    let rig = Rig::serving("");
    let thread = rig.discord.mention(CHANNEL, "@approve touch allowed");
    rig.wait_state(thread, "asking");
    let said = transcript(chat_with(&rig, &["chat", &thread.to_string()], "yes\nand this\n"));
    assert!(said.starts_with("owner> @approve touch allowed\n"), "{said}");
    for answer in ["decision: allow_once", "and this"] {
        assert!(said.contains(answer), "{said}");
        rig.reply(thread, answer);
    }
}

#[test]
fn after_init_it_uses_the_configured_agent_and_offers_no_demo() {
    let rig = newcomer();
    std::fs::remove_file(rig.path("config.toml")).unwrap();
    std::os::unix::fs::symlink("/bin/false", rig.path("bin/opencode")).unwrap();
    rig.run(&["init", "--agent", "opencode"]);
    let said = transcript(chat(&rig, "/status\n/agent demo\n"));
    assert!(said.contains("Agent: opencode") && said.contains("There is no agent `demo`"), "{said}");
}

#[test]
fn a_thread_that_was_begun_on_the_demo_moves_to_the_agent_that_is_installed_later() {
    let rig = newcomer();
    transcript(chat(&rig, "hello\n"));
    std::os::unix::fs::symlink("/bin/false", rig.path("bin/opencode")).unwrap();
    assert!(transcript(chat(&rig, "/status\n")).contains("Agent: opencode"));
}

#[test]
fn it_never_works_in_the_directory_of_another_bridge() {
    let rig = newcomer();
    let mut first = chat(&rig, "!: > begun\n");
    rig.wait_file("work/begun");
    let refusal = rig.command(&["chat"]).current_dir(rig.path("agent")).output().unwrap();
    assert!(
        !refusal.status.success() && String::from_utf8_lossy(&refusal.stderr).contains("has no project in")
    );
    drop(first.stdin.take());
    transcript(first);
}

#[test]
fn beside_a_bridge_it_fails_if_that_ends_and_prints_again_what_nobody_read() {
    let mut rig = Rig::serving("");
    let mut cut_short = chat(&rig, "@sh touch begun; sleep 60\nnever sent\n");
    rig.wait_file("work/begun");
    drop(cut_short.stdin.take());
    rig.restart();
    assert!(!cut_short.wait().unwrap().success());

    let rig = Rig::serving("");
    let mut unheard = chat(&rig, "");
    drop(unheard.stdout.take());
    unheard.stdin.as_mut().unwrap().write_all(b"hello\n").unwrap();
    wait_until("the chat to end", || unheard.try_wait().unwrap());
    assert!(transcript(chat(&rig, "")).contains("echo: hello"));
}
