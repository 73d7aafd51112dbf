//! What an agent has used, and a denial's reason.

use crate::trial::*;

/// The scripted model bills every request so.
const TOKENS: [u64; 2] = [100, 10];

run_on!(usage_is_what_the_model_served_across_turns_crashes_and_new_processes: codex, claude, pi, pi_one_shot, opencode, claude_acp);
run_on!(a_sub_agents_tokens_count: claude, opencode);
run_on!(the_reason_for_a_denial_reaches_the_model_with_no_further_message: codex, claude, pi, opencode);

/// An agent does not report its own errands, such as a title.
#[track_caller]
fn assert_counted(it: &Trial) {
    it.wait_state(it.thread, "idle");
    let (requests, row) = (
        it.model.requests().iter().filter(|request| !request.is_side).count() as u64,
        &it.json(&["usage", "--by", "agent"])[0],
    );
    assert_eq!(
        [&row["input_tokens"], &row["output_tokens"]].map(|it| it.as_u64()),
        TOKENS.map(|each| Some(each * requests))
    );
}

fn usage_is_what_the_model_served_across_turns_crashes_and_new_processes(subject: Subject) {
    let mut it = subject.serving(UNASKED);
    it.open("first", [Step::shell("true"), gate("held"), Step::text("One.")]);
    it.wait_at("held", 2);
    it.restart();
    it.release("held");
    it.hears("One.");
    it.follow_up("second");
    assert_counted(&it);
    it.end(Signal::INT);
    it.start();
    it.follow_up("third");
    assert_counted(&it);
}

fn a_sub_agents_tokens_count(subject: Subject) {
    let mut it = subject.serving(UNASKED);
    let (tool, kind) =
        if subject.agent == RealAgent::Claude { ("Agent", "general-purpose") } else { ("task", "general") };
    it.model.script("look around", [Step::shell("true"), Step::text("Seen.")]);
    let task = json!({ "description": "Look", "prompt": "look around", "subagent_type": kind, "run_in_background": false });
    it.open("delegate it", [Step::tool(tool, task), Step::text("Delegated.")]);
    it.hears("Delegated.");
    it.request_for("look around");
    assert_counted(&it);
}

fn the_reason_for_a_denial_reaches_the_model_with_no_further_message(subject: Subject) {
    let mut it = subject.serving("");
    it.open("install it", [Step::shell("touch installed"), Step::text("Understood.")]);
    it.hears("touch installed");
    it.restart();
    it.discord.say(it.thread, "no, use the lockfile");
    it.model.wait_for("the reason", |request| request.contains("use the lockfile"));
    assert!(!it.path("work/installed").exists());
}
