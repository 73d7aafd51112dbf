//! An agent's own questions, answered from the thread.

use crate::trial::*;

run_on!(a_button_answers_after_the_bridge_was_killed: codex, claude, codex_acp, claude_acp);
fn a_button_answers_after_the_bridge_was_killed(subject: Subject) {
    let options = ["Teal", "Ochre"].map(|label| json!({ "label": label, "description": "A colour" }));
    let mut question = json!({ "question": "Which colour?", "header": "Colour", "options": options });
    let (tool, field, value) = match subject.agent {
        RealAgent::Claude | RealAgent::ClaudeAcp => ("AskUserQuestion", "multiSelect", json!(false)),
        _ => ("request_user_input", "id", json!("colour")),
    };
    question[field] = value;
    let mut it = subject.serving("");
    it.open("paint the shed", [Step::tool(tool, json!({ "questions": [question] })), Step::text("Painted.")]);
    let card = it.hears("Which colour?");
    it.restart();
    it.click(&card, "Ochre");

    it.hears("Painted.");
    // Both labels are in the model's own call. The answer repeats one.
    let seen = it.request_for("paint the shed").body.to_string();
    assert!(seen.matches("Ochre").count() > seen.matches("Teal").count());
    assert!(it.wait_retired(&card).content.contains("Ochre"));
    assert_eq!(it.settled_headlines().len(), 2);
}

run_on!(an_approved_plan_ends_plan_mode: claude);
fn an_approved_plan_ends_plan_mode(subject: Subject) {
    let mut it = subject.serving(&format!("{UNASKED}\nagents.real.mode = 'plan'"));
    let propose = Step::tool("ExitPlanMode", json!({})).saying("First sand it, then paint it.");
    it.open("paint the shed", [propose, Step::shell("touch painted"), Step::text("Painted.")]);
    it.hears("First sand it");
    it.click(&it.hears("Go ahead with this plan?"), "Approve");

    it.hears("Painted.");
    assert!(it.path("work/painted").exists());
    it.ask(it.thread, "/mode", "build");
}

run_on!(a_stop_closes_an_open_approval: codex, claude, pi, opencode, claude_acp);
fn a_stop_closes_an_open_approval(subject: Subject) {
    let mut it = subject.serving("limits.stop_grace = '1m'");
    it.open("make a file", [Step::shell("touch unwanted")]);
    let card = it.hears("touch unwanted");
    it.ask(it.thread, "/stop", "Stopped");
    it.wait_retired(&card);
    it.follow_up("never mind");
    assert!(!it.path("work/unwanted").exists());
    assert_eq!(it.wait_events(it.thread, "AgentStarted", 1).len(), 1, "its own interrupt was enough");
}
