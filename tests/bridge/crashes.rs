//! A turn outlives the bridge, and a restart that lost nothing makes no noise.

use crate::support::*;

const COUNTING: &str = "@sh echo x >> count\n@wait go\n@say finished";

fn mid_tool(rig: &Rig) -> u64 {
    let thread = rig.discord.mention(CHANNEL, COUNTING);
    rig.wait_events(thread, "ToolStarted", 2);
    thread
}

#[test]
fn a_turn_survives_any_number_of_kills() {
    let mut rig = Rig::serving("");
    let thread = mid_tool(&rig);
    for (restarts, how) in (1..).zip([Signal::KILL, Signal::TERM, Signal::KILL]) {
        rig.end(how);
        rig.start();
        rig.wait_events(thread, "TurnResumed", restarts);
    }
    rig.write("work/go", "");
    rig.wait_state(thread, "idle");

    assert_eq!(rig.headlines(thread), ["finished"]);
    assert_eq!(rig.discord.replies(thread).len(), 1, "no progress card is left");
    assert_eq!((rig.read("work/count"), rig.prompts().len()), ("x\n".into(), 1));
    assert_eq!(rig.wait_events(thread, "ToolStarted", 2).len(), 2);
}

#[test]
fn an_answer_given_while_the_bridge_was_down_arrives_even_if_the_keeper_is_gone_too() {
    for keeper_survives in [true, false] {
        let mut rig = Rig::serving("");
        let thread = mid_tool(&rig);
        rig.kill();
        rig.write("work/go", "");
        wait_until("the answer to be logged", || {
            let logs = rig.path(&format!("data/threads/{thread}/keeper/1")).read_dir().unwrap().flatten();
            logs.filter_map(|log| std::fs::read_to_string(log.path()).ok())
                .find(|log| log.contains("end_turn"))
        });
        if !keeper_survives {
            signal(rig.keeper(), Signal::KILL);
        }
        rig.start();
        rig.wait_state(thread, "idle");
        assert_eq!(rig.headlines(thread), ["finished"]);
        assert_eq!(rig.prompts().len(), 1);
    }
}

#[test]
fn an_open_approval_still_works_after_a_kill() {
    let mut rig = Rig::serving("");
    let thread = rig.discord.mention(CHANNEL, "@approve echo x >> count");
    let card = rig.reply(thread, "Allow");
    rig.restart();
    rig.restart();
    rig.click(&card, "Allow once");
    rig.reply(thread, "decision: allow_once");
    rig.wait_retired(&card);
    assert_eq!((rig.read("work/count"), rig.replies(thread).len()), ("x\n".into(), 2));
}

#[test]
fn a_turn_survives_the_binary_being_replaced() {
    let mut rig = Rig::new("");
    // A copy made by another process: a file that this one had open for writing could be busy in a fork.
    let install = |rig: &Rig| {
        let copied = std::process::Command::new("cp")
            .arg("--remove-destination")
            .arg(BINARY)
            .arg(&rig.binary)
            .status();
        assert!(copied.unwrap().success());
    };
    rig.binary = rig.path("threadkeeper");
    install(&rig);
    rig.start();
    let thread = mid_tool(&rig);

    install(&rig);
    rig.thread("the old bridge can still start keepers");
    rig.end(Signal::TERM);
    rig.start();
    rig.write("work/go", "");
    rig.reply(thread, "finished");
    assert_eq!(rig.read("work/count"), "x\n");
}

#[test]
fn a_queued_message_runs_once_across_restarts() {
    let mut rig = Rig::serving("");
    let thread = mid_tool(&rig);
    let queued = rig.discord.say(thread, "queued");
    rig.discord.wait_for("an acknowledgement", |discord| {
        discord.message(queued).filter(|it| !it.reactions.is_empty())
    });
    rig.end(Signal::TERM);
    rig.start();
    rig.restart();
    rig.write("work/go", "");
    rig.wait_state(thread, "idle");
    assert_eq!(rig.headlines(thread), ["finished", "echo: queued"]);
    assert_eq!(rig.prompts(), [COUNTING, "queued"]);
}

#[test]
fn a_kill_during_the_handshake_loses_nothing() {
    let mut rig = Rig::new("");
    rig.write("agent/slow-start", "");
    rig.start();
    let thread = rig.discord.mention(CHANNEL, "hello");
    wait_until("the handshake", || rig.agent_calls("initialize").pop());
    rig.restart();
    std::fs::remove_file(rig.path("agent/slow-start")).unwrap();
    rig.wait_state(thread, "idle");
    assert_eq!(rig.headlines(thread), ["echo: hello"]);
    assert_eq!(rig.agent_calls("initialize").len(), 1);
}

#[test]
fn the_journal_can_be_read_while_the_bridge_runs_and_right_after_it_was_killed() {
    let mut rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.wait_state(thread, "idle");
    let id = thread.to_string();
    let views =
        |rig: &Rig| [rig.json(&["sessions"]), rig.json(&["inspect", &id]), rig.json(&["replay", &id])];
    let live = views(&rig);
    rig.kill();
    assert_eq!(views(&rig), live);

    let first = &live[1][0];
    assert_eq!(
        (&first["seq"], &first["generation"], &first["type"]),
        (&1.into(), &1.into(), &"ThreadOpened".into())
    );
    assert!(rig.run(&["replay", &id]).contains("echo: hello"));
}

#[test]
fn a_bridge_that_cannot_reach_discord_still_takes_its_turns_back() {
    let mut rig = Rig::serving("");
    let thread = mid_tool(&rig);
    rig.kill();
    let outage = rig.discord.inject(Fault::status(503));
    rig.spawn(rig.command(&["serve"]));
    rig.wait_events(thread, "TurnResumed", 1);
    rig.write("work/go", "");
    rig.wait_events(thread, "TurnFinished", 1);
    outage.clear();
    rig.reply(thread, "finished");
}
