//! The data directory: one bridge, one user, and trouble that stays where it is.

use std::os::unix::fs::PermissionsExt;

use rustix::process::{Pid, Resource, Rlimit, prlimit};

use crate::support::*;

#[test]
fn a_second_bridge_is_refused_and_the_data_is_private() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    assert!(rig.run_failing(&["serve"]).contains("in use by another running bridge"));
    rig.ask(thread, "unharmed", "echo: unharmed");
    for path in ["data", "data/journal.redb", &format!("data/threads/{thread}")] {
        assert_eq!(rig.path(path).metadata().unwrap().permissions().mode() & 0o077, 0, "{path}");
    }
}

#[test]
fn a_data_directory_may_be_too_deep_for_a_socket_address() {
    let mut rig = Rig::serving(&format!("data_dir = '{}'", "deep with spaces/".repeat(12)));
    rig.thread("hello");
    rig.run(&["stop"]);
    assert!(rig.reap().success());
}

#[test]
fn while_writes_fail_nothing_is_acknowledged_and_afterwards_everything_goes_on() {
    let mut rig = Rig::new("");
    // With the signal ignored, a write past the limit on file size fails as it does on a full disk.
    let mut serve = std::process::Command::new("sh");
    serve
        .args(["-c", "trap '' XFSZ; exec \"$0\" serve --config \"$1\"", BINARY])
        .arg(rig.path("config.toml"));
    serve.env_clear().envs(rig.env.iter().cloned());
    rig.spawn(serve);
    rig.discord.wait_connected();
    let thread = rig.discord.mention(CHANNEL, "@wait go\n@say finished");
    rig.wait_events(thread, "ToolStarted", 1);

    let limit = |bytes| {
        prlimit(
            Pid::from_raw(rig.pid().cast_signed()),
            Resource::Fsize,
            Rlimit { current: bytes, maximum: None },
        )
        .unwrap()
    };
    limit(Some(4096));
    let queued = rig.discord.say(thread, "queued");
    rig.write("work/go", "");
    wait_until("commits to fail", || {
        (rig.read("bridge.log").matches("reloading the thread").count() >= 2).then_some(())
    });
    rig.reply(thread, "cannot write to my disk");
    assert!(rig.discord.message(queued).unwrap().reactions.is_empty() && rig.replies(thread).len() == 1);

    limit(None);
    rig.reply(thread, "echo: queued");
    assert_eq!(rig.headlines(thread)[1..], ["finished", "echo: queued"]);
    assert_eq!(rig.prompts().len(), 2);
}

#[test]
fn a_damaged_record_quarantines_its_thread_and_no_other() {
    let mut rig = Rig::serving("");
    let [damaged, healthy] = ["first", "second"].map(|text| rig.thread(text));
    rig.ask(damaged, "a-very-particular-prompt", "echo:");
    rig.end(Signal::TERM);
    // Reading repairs and closes the store, which would otherwise take the damage for a torn commit.
    rig.run(&["sessions"]);
    let mut journal = std::fs::read(rig.path("data/journal.redb")).unwrap();
    let places: Vec<_> = journal
        .windows(10)
        .enumerate()
        .filter(|(_, bytes)| *bytes == b"particular")
        .map(|(at, _)| at)
        .collect();
    places.into_iter().for_each(|at| journal[at] ^= 1);
    rig.write("data/journal.redb", journal);

    rig.start();
    assert!(rig.reply(damaged, "quarantined").content.contains("checksum"));
    rig.ask(damaged, "hello?", "quarantined");
    rig.ask(healthy, "still fine", "echo: still fine");
    assert_eq!(rig.prompts().len(), 4);
    assert!(rig.run_failing(&["inspect", &damaged.to_string()]).contains("is damaged"));
}

#[test]
fn a_data_directory_is_never_named_after_a_variable() {
    let rig = Rig::new("data_dir = '$HOME/state'");
    assert!(rig.run_failing(&["serve"]).contains("`${HOME}`"));
}
