//! What saves a person from waiting: snapshots, and an agent that starts while they type.

use crate::support::*;

/// A thread that has passed 500 events, and the path of its snapshot.
fn long_thread(rig: &Rig) -> (u64, String) {
    let thread = rig.discord.mention(CHANNEL, "@tools 260");
    rig.reply(thread, "Done");
    rig.ask(thread, "/name first", "first");
    rig.wait_file(&format!("data/threads/{thread}/snapshot"));
    (thread, format!("data/threads/{thread}/snapshot"))
}

/// Has the snapshot say something else than the events, with a checksum that the running binary accepts.
fn falsify(rig: &Rig, snapshot: &str) {
    use std::os::unix::fs::MetadataExt;
    let binary = std::fs::metadata(BINARY).unwrap();
    let state =
        rig.read(snapshot).split_once('\n').unwrap().1.replace(r#""mode":"build""#, r#""mode":"plan""#);
    let build = format!("{} {} {}.{}", binary.ino(), binary.len(), binary.mtime(), binary.mtime_nsec());
    rig.write(snapshot, format!("{}\n{state}", threadkeeper_journal::sha256(format!("{build}\n{state}"))));
}

#[test]
fn a_snapshot_is_used_and_verified_and_one_that_is_torn_or_of_another_build_is_not() {
    let mut rig = Rig::serving("");
    let (thread, snapshot) = long_thread(&rig);
    rig.run(&["journal", "verify"]);
    falsify(&rig, &snapshot);
    assert!(rig.run_failing(&["journal", "verify"]).contains("differs from its events; delete"));
    rig.restart();
    rig.ask(thread, "/status", "Mode: `plan`");

    rig.write(&snapshot, rig.read(&snapshot).replace(r#""title":""#, r#""title":"x"#));
    rig.restart();
    rig.ask(thread, "/status", "Mode: `build`");

    falsify(&rig, &snapshot);
    std::fs::copy(BINARY, rig.path("other")).unwrap();
    rig.binary = rig.path("other");
    rig.restart();
    rig.ask(thread, "/status", "Mode: `build`");
    rig.run(&["journal", "forget", &thread.to_string()]);
    assert!(!rig.path(&snapshot).exists());
}

#[test]
fn typing_starts_the_agent_sends_it_nothing_and_the_message_finds_it_ready() {
    let mut rig = Rig::serving("");
    let (thread, other) = (rig.thread("hello"), rig.thread("other"));
    rig.end(Signal::INT);
    rig.start();
    rig.ask(other, "/status", "idle");
    rig.discord.acting_as(71).start_typing(other);
    wait_until("an early start", || {
        rig.discord.start_typing(thread);
        (rig.agent_calls("started").len() == 3).then_some(())
    });
    rig.wait_events(thread, "AgentReady", 2);
    assert_eq!((rig.prompts().len(), rig.replies(thread).len()), (2, 1));
    rig.ask(thread, "@recall", "recalled: hello");
    assert_eq!(rig.agent_calls("started").len(), 3, "a stranger's typing starts nothing");
}

#[test]
fn typing_evicts_nobody_and_an_early_agent_is_the_first_to_give_way() {
    let rig = Rig::serving("limits.live_agents = 2");
    let [first, second, third] = ["one", "two", "three"].map(|text| rig.thread(text));
    rig.discord.start_typing(first);
    rig.ask(first, "/status", "idle");
    assert_eq!(rig.wait_events(first, "AgentStarted", 1).len(), 1);

    rig.discord.delete_channel(third);
    wait_until("an early start", || {
        rig.discord.start_typing(first);
        (rig.agent_calls("started").len() == 4).then_some(())
    });
    rig.thread("four");
    assert!(rig.events(second).iter().all(|event| event["type"] != "AgentDismissed"));
}
