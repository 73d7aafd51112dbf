//! What is particular to Pi.

use crate::trial::*;

run_on!(blank_lines_are_compacted_except_in_code: pi, pi_one_shot);
fn blank_lines_are_compacted_except_in_code(subject: Subject) {
    let mut it = subject.serving("");
    it.open("show me", [Step::text("One.\n\n\n\nTwo.\n\n\n```\na\n\n\nb\n```")]);
    let answer = it.hears("One.").content;
    assert!(answer.starts_with("One.\n\nTwo.\n\n```\na\n\n\nb\n```"), "{answer}");
}

run_on!(one_shot_mode_is_reaped_before_a_stop_returns: pi_one_shot);
fn one_shot_mode_is_reaped_before_a_stop_returns(subject: Subject) {
    let mut it = subject.serving(UNASKED);
    it.open("paint the shed", [gate("paint")]);
    it.wait_at("paint", 1);
    it.ask(it.thread, "/stop", "Stopped");
    assert!(it.processes().iter().all(Process::is_keeper), "{:?}", it.processes());
}

run_on!(one_shot_mode_refuses_what_needs_approval: pi_one_shot);
fn one_shot_mode_refuses_what_needs_approval(subject: Subject) {
    let mut it = subject.serving("");
    it.open("make a file", [Step::shell("touch unasked"), Step::text("I could not.")]);
    it.hears("I could not.");
    assert!(it.request_for("make a file").contains("cannot ask in one-shot mode"));
    assert!(!it.path("work/unasked").exists());
    it.wait_no_processes();
}
