//! Hostile agents and floods, with every process under a cap on its memory.
//!
//! The slow ones, and the one that mounts a file system, run with `scripts/test-limits`.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::json;
use threadkeeper_actors::socket::Proof;
use threadkeeper_journal::Generation;

use crate::support::*;

const MEMORY: u64 = 400 << 20;
/// Appended to a shell command of the scripted agent's, this makes its output the agent's own.
const AS_THE_AGENT: &str = "> /proc/$PPID/fd/1";

/// Keepers and agents inherit the cap, and an allocation beyond it aborts.
fn capped(config: &str) -> Rig {
    let rig = Rig::serving(config);
    let cap = Rlimit { current: Some(MEMORY), maximum: Some(MEMORY) };
    prlimit(Pid::from_raw(rig.pid().cast_signed()), Resource::Data, cap).unwrap();
    rig
}

/// A script that has the agent print `update` for as long as `flooder`, a shell command, lets it.
fn flood(rig: &Rig, flooder: &str, update: &str) -> String {
    let session = &rig.agent_calls("session/prompt")[0]["sessionId"];
    let frame =
        format!(r#"{{"method":"session/update","params":{{"sessionId":{session},"update":{update}}}}}"#);
    rig.write("work/frame", frame);
    format!("@sh {flooder} {AS_THE_AGENT}\n@say survived")
}

/// A pause notice quotes the prompt, so only the start of an answer tells that the turn went on.
#[track_caller]
fn assert_survives(rig: &Rig, thread: u64, script: &str) {
    let reply = rig.ask(thread, script, "survived");
    assert!(reply.content.starts_with("survived"), "{reply:?}");
}

#[test]
fn an_agent_that_prints_a_gigabyte_on_one_line_is_ended() {
    let rig = capped("");
    let thread = rig.thread("hello");
    let pause = rig.ask(thread, &format!("@sh head -c 1000000000 /dev/zero {AS_THE_AGENT}"), "Paused");
    assert!(pause.content.contains("a line is longer than 32 MiB"), "{}", pause.content);
    rig.ask(thread, "@recall", "recalled: hello");
}

#[test]
fn a_line_that_would_swell_in_memory_is_skipped() {
    let rig = capped("");
    let thread = rig.thread("hello");
    // Within the bound on a line, but sixteen million values.
    rig.write("work/frame", format!("{{\"a\":[{}0]}}\n", "0,".repeat(16_000_000)));
    assert_survives(&rig, thread, &format!("@sh cat frame {AS_THE_AGENT}\n@say survived"));
}

#[test]
fn open_calls_and_requests_cannot_fill_memory_between_them() {
    let rig = capped("");
    let thread = rig.thread("hello");
    let input = format!("[{}0]", "0,".repeat(490_000));
    let call =
        format!(r#"{{"sessionUpdate":"tool_call","toolCallId":"ID","title":"big one","rawInput":{input}}}"#);
    let flooder = r#"for id in $(seq 16); do sed "s/ID/$id/" frame; echo; done"#;
    let script = flood(&rig, flooder, &call);
    assert_survives(&rig, thread, &script);

    rig.write("work/frame", format!(r#"{{"method":"session/request_permission","id":["ID",{input}]}}"#));
    assert_survives(&rig, thread, &script);
}

#[test]
fn a_form_of_a_hundred_thousand_fields_is_put_to_nobody() {
    let rig = capped("");
    let thread = rig.thread("hello");
    let fields: serde_json::Map<_, _> =
        (0..100_000).map(|name| (name.to_string(), serde_json::json!({}))).collect();
    let params = serde_json::json!({ "message": "", "requestedSchema": { "properties": fields } });
    rig.write("work/frame", format!(r#"{{"method":"elicitation/create","id":77,"params":{params}}}"#) + "\n");
    assert_survives(&rig, thread, &format!("@sh cat frame {AS_THE_AGENT}\n@say survived"));
    assert_eq!(rig.wait_events(thread, "QuestionSettled", 1)[0]["answer"]["kind"], "unaskable");
}

#[test]
fn a_config_without_end_is_refused() {
    let rig = Rig::new("");
    std::fs::File::options().write(true).open(rig.path("config.toml")).unwrap().set_len(1 << 40).unwrap();
    assert!(rig.run_failing(&["serve"]).contains("over 1 MiB"));
}

#[test]
fn deep_nesting_and_invalid_utf8_are_skipped() {
    let rig = capped("");
    let thread = rig.thread("hello");
    let lines = [
        b"[".repeat(1 << 20),
        b"{\"a\":".repeat(1 << 18),
        b"{\"method\":\"\xff\xfe\"}".into(),
        b"\xc3\0".into(),
        vec![],
    ];
    rig.write("work/frames", lines.join(&b'\n'));
    assert_survives(&rig, thread, &format!("@sh cat frames {AS_THE_AGENT}\n@say survived"));
    assert_eq!(rig.agent_calls("started").len(), 1);
}

#[test]
fn an_agent_that_never_reads_its_input_can_be_stopped() {
    let rig = capped("limits.stop_grace = '1s'");
    let thread = rig.thread("hello");
    signal(rig.agent(), Signal::STOP);
    // Ten times what a pipe holds.
    let paste = |draft, name| Draft::attach(draft, name, Some("text/plain"), "x".repeat(64_000));
    ["a.txt"; 10].into_iter().fold(rig.discord.draft(thread, "read these"), paste).send();
    rig.wait_events(thread, "TurnStarted", 2);
    rig.thread("another thread is served meanwhile");
    rig.ask(thread, "/stop", "Stopped");
    rig.ask(thread, "@recall", "recalled: hello");
}

#[test]
#[ignore = "writes 128 MiB; scripts/test-limits runs it"]
fn an_agent_is_ended_once_its_unread_input_is_too_much() {
    let mut rig = capped("");
    let thread = rig.thread("hello");
    rig.discord.say(thread, "@wait go");
    rig.wait_events(thread, "ToolStarted", 1);
    signal(rig.agent(), Signal::STOP);
    rig.end(Signal::KILL);

    // No prompt is that long, so the test takes the bridge's place.
    let socket = rig.path(&format!("data/threads/{thread}/keeper/1/socket"));
    let position = rig.events(thread).iter().rev().find_map(|event| event.get("segment").cloned());
    let (generation, proof) = (Generation(99), Proof::of(&socket));
    let attach = json!({ "version": 1, "generation": generation, "position": position, "proof": proof });
    let mut keeper = UnixStream::connect(socket).unwrap();
    writeln!(keeper, "{}", json!({ "attach": attach })).unwrap();
    let line = "x".repeat(1 << 20);
    let write = |key| writeln!(keeper, r#"{{"write":{{"key":"{key}","line":{{"secret":"{line}"}}}}}}"#).ok();
    let taken = (0..200).map_while(write).count();
    assert!((128..=130).contains(&taken), "{taken}");
    rig.start();
    assert!(rig.reply(thread, "Paused").content.contains("does not read its input"));
}

#[test]
#[ignore = "takes a minute; scripts/test-limits runs it"]
fn a_minute_of_flood_holds_up_no_other_thread() {
    let rig = capped("");
    let [noisy, quiet] = ["noisy", "quiet"].map(|text| rig.thread(text));
    let chunk = r#"{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"and so on"}}"#;
    // About 4 MB a second, which stays within what one turn may print.
    let flooder = r#"timeout 60 sh -c 'while :; do yes "$(cat frame)" | head -n 3000; sleep 0.1; done'"#;
    let asked = rig.discord.say(noisy, &flood(&rig, flooder, chunk));
    rig.wait_events(noisy, "ToolStarted", 1);
    rig.ask(quiet, "still there?", "echo: still there?");
    assert_eq!(rig.headlines(noisy), ["echo: noisy"]);

    let is_over = |reply: &Message| reply.id > asked && reply.content.starts_with("survived");
    wait_within(Duration::from_mins(5), "the flood to end", || rig.replies(noisy).into_iter().find(is_over));
}

#[test]
#[ignore = "takes a minute; scripts/test-limits runs it"]
fn a_turn_that_prints_without_end_is_ended() {
    let rig = capped("");
    let thread = rig.thread("hello");
    rig.write("work/frame", "x".repeat(60_000));
    rig.discord.say(thread, &format!("@sh yes \"$(cat frame)\" {AS_THE_AGENT}"));
    let is_told = |reply: &Message| reply.content.contains("over 512 MiB in one turn");
    wait_within(Duration::from_mins(5), "the pause", || rig.replies(thread).into_iter().find(is_told));
    rig.ask(thread, "@recall", "recalled: hello");
}

#[test]
#[ignore = "takes a minute; scripts/test-limits runs it"]
fn ten_thousand_messages_are_each_accepted_or_refused_and_none_accepted_is_lost() {
    let rig = capped(&format!("discord.allow_users = [{OWNER}, 7]"));
    let thread = rig.discord.mention(CHANNEL, "@wait go\n@say released");
    rig.wait_events(thread, "ToolStarted", 1);
    // The flood is its author's alone, so another person's commands show how much of it has been handled.
    for thousand in 0..10 {
        (0..1000).for_each(|number| _ = rig.discord.say(thread, &format!("m{}", thousand * 1000 + number)));
        rig.discord.acting_as(7).say(thread, "/status");
    }
    for count in 1..=10 {
        let statuses = || rig.replies(thread).iter().filter(|it| it.content.contains("Queued: 100")).count();
        wait_until("another thousand", || (statuses() >= count).then_some(()));
    }
    rig.reply(thread, "The queue is full");
    rig.reply(thread, "messages a minute");

    rig.write("work/go", "");
    rig.reply(thread, "echo: m99");
    rig.wait_state(thread, "idle");
    assert_eq!(rig.prompts()[1..], (0..100).map(|number| format!("m{number}")).collect::<Vec<_>>());
}

#[test]
fn a_channel_that_overflows_refuses_commands_and_loses_no_message() {
    let rig = capped("");
    let thread = rig.thread("hello");
    let download = rig.discord.inject(Fault::hold_response().on("GET", "/attachments"));
    rig.discord.draft(thread, "@say got it").attach("notes.txt", Some("text/plain"), "notes").send();
    download.wait_hit();
    (0..1024).for_each(|_| _ = rig.discord.acting_as(7).say(thread, "a stranger's chatter"));
    rig.discord.say(thread, "the last word");
    rig.discord.slash(thread, "status", &[]).wait_reply("Too much is waiting");
    download.clear();
    rig.reply(thread, "echo: the last word");
}

#[test]
#[ignore = "reads a gigabyte; scripts/test-limits runs it"]
fn an_import_stops_at_a_line_that_no_export_has() {
    let rig = Rig::new("");
    rig.write("work/endless", include_str!("../journals/0.1.0.jsonl").split_inclusive('\n').next().unwrap());
    rig.shell("truncate -s 1025M endless");
    let error = rig.run_failing(&["journal", "import", rig.path("work/endless").to_str().unwrap()]);
    assert!(error.contains("over 1 GiB"), "{error}");
}
