//! `kill -9` of the bridge, of the agent and of everything, in the middle of a command.

use crate::trial::*;

run_on!(a_turn_outlives_the_bridge: all);
fn a_turn_outlives_the_bridge(subject: Subject) {
    let mut it = subject.serving(UNASKED);
    it.open("deploy the shop", [gate("build"), gate("upload"), Step::text("Deployed.")]);
    it.wait_at("build", 1);
    it.restart();
    it.wait_events(it.thread, "TurnResumed", 1);
    it.release("build");

    // This time the agent finishes with no bridge there.
    it.wait_at("upload", 2);
    it.kill();
    it.release("upload");
    it.model.wait_for("the command's output", |request| request.contains("passed-upload"));
    it.start();

    it.hears("Deployed.");
    assert_eq!(it.settled_headlines(), ["Deployed."]);
    assert_eq!((it.runs_of("build"), it.runs_of("upload")), (1, 1));
    assert_eq!(times_said(&it.request_for("deploy the shop"), "deploy the shop"), 1);
    assert_on_record(
        &it,
        &["MessageAdmitted", "TurnStarted", "ToolStarted", "TurnPaused", "TurnResumed", "TurnFinished"],
        &["deploy the shop", "build.runs", "upload.runs", "Deployed."],
    );
}

run_on!(a_killed_agent_pauses_the_turn_and_leaves_no_process: all);
fn a_killed_agent_pauses_the_turn_and_leaves_no_process(subject: Subject) {
    let mut it = subject.serving(UNASKED);
    it.open("deploy the shop", [gate("build")]);
    it.wait_at("build", 1);
    let keeper = it.keeper();
    let children = it.processes().into_iter().filter(|process| process.parent == keeper);
    children.for_each(|agent| signal(agent.pid, Signal::KILL));

    let notice = it.hears("Paused").content;
    assert!(notice.contains("killed by signal 9") && notice.contains("build.runs"), "{notice}");
    assert!(it.processes().iter().all(Process::is_keeper), "{:?}", it.processes());
    it.wait_no_processes();
    it.wait_state(it.thread, "paused");
    assert_eq!(it.runs_of("build"), 1);
}

run_on!(after_everything_is_killed_nothing_runs_until_a_person_says: all);
fn after_everything_is_killed_nothing_runs_until_a_person_says(subject: Subject) {
    let mut it = subject.serving(UNASKED);
    it.open("deploy the shop", [gate("build")]);
    it.wait_at("build", 1);
    it.send("then tell the team", [Step::text("Told them.")]);
    it.wait_events(it.thread, "MessageAdmitted", 2);
    it.kill_everything();
    let asked = it.model.requests().len();
    it.start();

    let notice = it.hears("Paused");
    assert!(
        notice.content.contains("outcome unknown") && notice.content.contains("build.runs"),
        "{notice:?}"
    );
    assert_eq!(it.wait_state(it.thread, "paused")["queued"], 1);
    assert!(it.processes().is_empty() && it.model.requests().len() == asked);
    assert_on_record(
        &it,
        &["TurnStarted", "ToolStarted", "MessageAdmitted", "TurnPaused", "TurnInterrupted"],
        &["deploy the shop", "build.runs", "then tell the team", "is paused"],
    );

    it.model.script("last turn was interrupted", [Step::text("Picked up.")]);
    it.click(&notice, "Continue");
    it.hears("Told them.");
    assert_eq!(it.settled_headlines()[1..], ["Picked up.", "Told them."]);
    assert!(it.request_for("last turn was interrupted").contains("deploy the shop"));
    assert_eq!(it.runs_of("build"), 1);
}

/// `inspect` shows events of these types in this order, and `replay` all of these words.
#[track_caller]
fn assert_on_record(it: &Trial, types: &[&str], words: &[&str]) {
    let mut events = it.events(it.thread).into_iter();
    for kind in types {
        assert!(events.any(|event| event["type"] == *kind), "no {kind} in its place");
    }
    let replay = it.run(&["replay", &it.thread.to_string()]);
    assert!(words.iter().all(|word| replay.contains(word)), "{replay}");
}
