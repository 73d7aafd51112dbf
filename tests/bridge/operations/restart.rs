//! Upgrades under running turns.

use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::Path;

use super::*;

/// A bridge that was started through a link, as a package manager would install it.
fn serving_through_a_link() -> Rig {
    let mut rig = Rig::new("");
    rig.binary = rig.path("threadkeeper");
    symlink(BINARY, &rig.binary).unwrap();
    rig.start();
    rig.binary = BINARY.into();
    rig
}

#[test]
fn a_restart_takes_up_the_new_binary_and_the_turn_goes_on() {
    let mut rig = serving_through_a_link();
    let thread = rig.discord.mention(CHANNEL, "@wait go\n@say finished");
    rig.wait_events(thread, "ToolStarted", 1);
    let keeper = rig.keeper();

    write_script(&rig, "threadkeeper", &format!("export RELEASE=next; exec '{BINARY}' \"$@\""));
    assert_has(&rig.run(&["restart"]), &["is now", rig.path("threadkeeper").to_str().unwrap()]);
    let environment = std::fs::read_to_string(format!("/proc/{}/environ", rig.pid())).unwrap();
    assert_has(&environment, &["RELEASE=next"]);

    rig.write("work/go", "");
    rig.reply(thread, "finished");
    assert_eq!(
        (rig.headlines(thread), rig.prompts().len(), rig.keeper()),
        (vec!["finished".into()], 1, keeper)
    );

    signal(keeper, Signal::KILL);
    wait_until("the keeper to be collected", || {
        (!Path::new(&format!("/proc/{keeper}")).exists()).then_some(())
    });
    rig.run(&["stop"]);
    assert!(rig.reap().success());
}

#[test]
fn a_bad_config_or_binary_leaves_the_old_bridge_running() {
    let rig = serving_through_a_link();
    let started = wait_status(&rig, |_| true)["started"].clone();

    rig.configure("discord.token = '${NEVER_SET}'");
    assert_has(&rig.run_failing(&["restart"]), &["the old bridge goes on", "NEVER_SET is not set"]);
    rig.configure("");
    write_script(&rig, "threadkeeper", "exit 7");
    assert_has(&rig.run_failing(&["restart"]), &["the old bridge goes on", "7"]);

    rig.thread("still here");
    assert_eq!(wait_status(&rig, |_| true)["started"], started);
}

#[test]
fn without_a_bridge_restart_and_status_say_how_to_start_one() {
    let rig = Rig::new("");
    for command in ["restart", "status"] {
        assert_has(&rig.run_failing(&[command]), &["no bridge is running", "threadkeeper serve"]);
    }
}

#[test]
fn a_bridge_that_ends_without_answering_is_a_failure() {
    let rig = Rig::new("data_dir = '.'");
    let socket = UnixListener::bind(rig.path("control.sock")).unwrap();
    let commands = ["restart", "status", "stop"];
    std::thread::spawn(move || socket.incoming().take(commands.len()).for_each(drop));
    for command in commands {
        assert_has(&rig.run_failing(&[command]), &["ended before it answered"]);
    }
}
