//! An agent that fails says so in its own thread, and touches no other.

use crate::support::*;

#[test]
fn an_agent_that_cannot_start_is_reported_with_its_cause_and_its_stderr() {
    let cases = [
        ("['no-such-agent']", ["The program `no-such-agent` was not found", "Install it"]),
        (
            "['sh', '-c', 'echo Usage: agent; echo bad flag >&2']",
            ["not its protocol: `Usage: agent`", "bad flag"],
        ),
        (
            "['sh', '-c', 'echo Welcome; echo stuck >&2; exec sleep 600']",
            ["not its protocol: `Welcome`", "stuck"],
        ),
        ("['sh', '-c', 'echo thinking >&2; exec sleep 600']", ["did not finish starting", "thinking"]),
    ];
    for (command, expected) in cases {
        let rig = Rig::serving(&format!("agents.scripted.command = {command}\nlimits.start_timeout = '1s'"));
        let report = rig.reply(rig.discord.mention(CHANNEL, "hello"), "could not start").content;
        assert!(expected.iter().all(|part| report.contains(part)), "{report}");
        rig.wait_no_processes();
    }
}

#[test]
fn a_message_is_kept_until_the_agent_is_logged_in() {
    let rig = Rig::serving("");
    rig.write("agent/logged-out", "");
    let thread = rig.discord.mention(CHANNEL, "hello");
    rig.reply(thread, "not logged in");
    let held = rig.reply(thread, "will not run unless");
    std::fs::remove_file(rig.path("agent/logged-out")).unwrap();
    rig.click(&held, "Run");
    rig.reply(thread, "echo: hello");
}

#[test]
fn an_agent_that_dies_at_start_is_retried_with_backoff_and_then_reported() {
    let rig = Rig::serving("");
    rig.write("agent/die-at-start", "segfault in init");
    let thread = rig.discord.mention(CHANNEL, "hello");
    assert!(rig.reply(thread, "exited with code 3").content.contains("segfault in init"));
    assert_eq!(rig.agent_calls("started").len(), 3);

    let time = |event: &serde_json::Value| {
        event["at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond()
    };
    let (failures, starts) =
        (rig.wait_events(thread, "StartFailed", 3), rig.wait_events(thread, "AgentStarted", 3));
    assert!(time(&starts[1]) - time(&failures[0]) >= 1000 && time(&starts[2]) - time(&failures[1]) >= 2000);
}

#[test]
fn a_session_survives_a_failed_load_and_a_fresh_start_is_announced() {
    let rig = Rig::serving("limits.idle_timeout = '100ms'");
    let thread = rig.thread("the word is pear");
    rig.wait_no_processes();
    rig.write("agent/fail-load", "");
    rig.ask(thread, "@recall", "recalled: the word is pear");
    assert_eq!((rig.agent_calls("session/resume").len(), rig.replies(thread).len()), (2, 2));

    rig.wait_no_processes();
    let session = rig.agent_calls("session/resume")[0]["sessionId"].as_str().unwrap().to_owned();
    std::fs::remove_file(rig.path(&format!("agent/session-{session}"))).unwrap();
    let answer = rig.ask(thread, "again", "echo: again");
    assert!(rig.reply(thread, "starts fresh").id < answer.id);
}

#[test]
fn an_error_ends_the_turn_and_the_queue_runs() {
    let rig = Rig::serving("");
    let thread = rig.thread("hello");
    rig.say_each(thread, &["@wait go\n@fail out of credit", "one", "two"]);
    rig.write("work/go", "");
    rig.reply(thread, "echo: two");
    assert_eq!(rig.headlines(thread)[1..], ["❌ scripted reported an error:", "echo: one", "echo: two"]);
    rig.reply(thread, "out of credit");
}

#[test]
fn an_agents_death_pauses_its_thread_and_no_other() {
    let rig = Rig::serving("");
    let other = rig.discord.mention(CHANNEL, "@wait go\n@say unharmed");
    rig.wait_events(other, "ToolStarted", 1);
    let notice = rig.reply(rig.discord.mention(CHANNEL, "@exit 7"), "Paused").content;
    assert!(notice.contains("exited with code 7") && notice.contains("giving up"), "{notice}");
    rig.write("work/go", "");
    rig.reply(other, "unharmed");
}

#[test]
fn a_stuck_turn_is_ended_with_a_notice() {
    for (limit, notice) in
        [("max_turn_time", "past its time limit"), ("silence_timeout", "silent for too long")]
    {
        let rig = Rig::serving(&format!("limits = {{ {limit} = '1s', stop_grace = '200ms' }}"));
        let thread = rig.discord.mention(CHANNEL, "@hang");
        rig.reply(thread, notice);
        rig.wait_state(thread, "idle");
        rig.wait_no_processes();
    }
}
