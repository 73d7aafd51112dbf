//! Codex gives up on a model that is at capacity, so the bridge does the retrying.

use crate::trial::*;

run_on!(a_turn_is_continued_across_a_restart_and_no_tool_runs_again: codex, codex_acp);
fn a_turn_is_continued_across_a_restart_and_no_tool_runs_again(subject: Subject) {
    let mut it = subject.serving(UNASKED);
    it.release("build");
    let busy = std::iter::repeat_n(Step::at_capacity(), 3);
    it.open("deploy the shop", [gate("build")].into_iter().chain(busy).chain([Step::text("Deployed.")]));
    it.hears("at capacity");
    it.restart();

    it.hears("Deployed.");
    assert_eq!(it.settled_headlines().len(), 2, "the wait is announced once");
    let request = it.request_for("deploy the shop");
    assert!(request.contains("passed-build"));
    assert_eq!((it.runs_of("build"), times_said(&request, "deploy the shop")), (1, 1));

    let times = |kind| {
        let events = it.wait_events(it.thread, kind, 4).into_iter();
        events.map(|event| event["at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap())
    };
    for ((refused, retried), seconds) in
        times("TurnFinished").zip(times("TurnStarted").skip(1)).zip([1, 2, 4])
    {
        assert!(retried.duration_since(refused).as_secs() >= seconds);
    }
}

run_on!(a_stop_ends_the_retries: codex);
fn a_stop_ends_the_retries(subject: Subject) {
    let mut it = subject.serving("");
    it.open("deploy the shop", std::iter::repeat_n(Step::at_capacity(), 20));
    it.hears("at capacity");
    it.ask(it.thread, "/stop", "Stopped");
    assert_eq!(it.wait_state(it.thread, "idle")["queued"], 0);
    assert_eq!(times_said(&it.follow_up("try something smaller"), "deploy the shop"), 1);
}

run_on!(other_agents_retry_by_themselves: claude, pi, opencode);
fn other_agents_retry_by_themselves(subject: Subject) {
    let mut it = subject.serving("");
    it.open("deploy the shop", [Step::at_capacity(), Step::text("Deployed.")]);
    it.hears("Deployed.");
    assert_eq!(it.settled_headlines(), ["Deployed."]);
}
