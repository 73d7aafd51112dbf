//! No process is left behind, however the agent's life ends.

use crate::support::*;

/// Leaves a plain child, one in its own session, a double-forked daemon, and one that ignores SIGTERM.
const SPAWNING: &str =
    "@sh sleep 601 & setsid sleep 602 & (setsid sh -c 'sleep 603 &' &) ; (trap '' TERM; exec sleep 604) &";

/// A thread whose agent has spawned those, and then goes on with `next`.
fn with_offspring(config: &str, next: &str) -> (Rig, u64) {
    let rig = Rig::serving(config);
    let thread = rig.discord.mention(CHANNEL, &format!("{SPAWNING}\n@wait spawned\n{next}"));
    wait_until("the offspring", || {
        (rig.processes().iter().filter(|it| it.command.starts_with("sleep 60")).count() == 4).then_some(())
    });
    rig.wait_events(thread, "ToolStarted", 2);
    rig.write("work/spawned", "");
    (rig, thread)
}

#[test]
fn after_the_agent_exits() {
    let (rig, thread) = with_offspring("", "@exit 1");
    rig.reply(thread, "Paused");
    assert!(rig.processes().iter().all(Process::is_keeper), "the pause comes only once the tree is gone");
    rig.wait_no_processes();
}

#[test]
fn after_idle_expiry() {
    let (rig, thread) = with_offspring("limits.idle_timeout = '100ms'", "@say done");
    rig.wait_no_processes();
    assert_eq!(rig.headlines(thread), ["done"]);
}

#[test]
fn after_stop_or_ctrl_c_and_the_thread_is_told() {
    for by_command in [true, false] {
        let (mut rig, thread) = with_offspring("", "@wait never");
        if by_command {
            rig.run(&["stop"]);
        } else {
            signal(rig.pid(), Signal::INT);
        }
        assert!(rig.reap().success());
        assert!(rig.processes().is_empty());
        rig.reply(thread, "The bridge was stopped");
    }
}

#[test]
fn after_stop_with_no_bridge_running() {
    let (mut rig, thread) = with_offspring("", "@wait never");
    rig.kill();
    rig.run(&["stop"]);
    assert!(rig.processes().is_empty());
    rig.start();
    rig.reply(thread, "Paused");
}

#[test]
fn after_the_detach_grace() {
    let (mut rig, thread) = with_offspring("recovery.detach_grace = '3s'", "@wait never");
    rig.kill();
    rig.wait_no_processes();
    rig.start();
    rig.reply(thread, "longer than `recovery.detach_grace`");
}

#[test]
fn after_the_keeper_is_killed_with_or_without_a_bridge() {
    for bridge_is_up in [true, false] {
        let (mut rig, thread) = with_offspring("", "@wait never");
        if bridge_is_up {
            signal(rig.keeper(), Signal::KILL);
        } else {
            rig.kill();
            signal(rig.keeper(), Signal::KILL);
            rig.start();
        }
        rig.reply(thread, "Paused");
        assert!(rig.processes().is_empty());
    }
}

#[test]
fn after_stop_with_a_frozen_keeper() {
    let (rig, thread) = with_offspring("limits.stop_grace = '100ms'", "@wait never");
    signal(rig.keeper(), Signal::STOP);
    rig.ask(thread, "/stop", "Stopped");
    assert!(rig.processes().is_empty());
}

#[test]
fn after_the_thread_is_deleted_even_while_the_bridge_is_down() {
    for bridge_is_up in [true, false] {
        let (mut rig, thread) = with_offspring("display.mode = 'quiet'", "@wait never");
        if bridge_is_up {
            rig.discord.delete_channel(thread);
        } else {
            rig.kill();
            rig.discord.delete_channel(thread);
            rig.start();
        }
        rig.wait_no_processes();
        rig.wait_state(thread, "deleted");
    }
}
