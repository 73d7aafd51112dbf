//! What is particular to Claude Code.

use crate::trial::*;

run_on!(an_mcp_servers_question_reaches_the_thread: claude, codex);
fn an_mcp_servers_question_reaches_the_thread(subject: Subject) {
    let mut it = subject.serving(UNASKED);
    it.provide_mcp_server(subject.agent);
    it.open("tune it", [Step::tool("tune", json!({})), Step::text("Tuned.")]);
    it.click(&it.hears("Which pitch?"), "High");
    it.hears("Tuned.");
    assert!(it.request_for("tune it").contains("tuned-High"));
}

run_on!(a_background_command_keeps_it_from_being_idle: claude, claude_acp);
fn a_background_command_keeps_it_from_being_idle(subject: Subject) {
    let mut it = subject.serving(&format!("{UNASKED}\nlimits.idle_timeout = '1s'"));
    let start = Step::tool("Bash", json!({ "command": "sleep 4; touch built", "run_in_background": true }));
    it.open("build it", [start, Step::text("Started."), Step::text("Built.")]);
    it.hears("Built.");
    assert!(it.path("work/built").exists());
    assert_eq!(it.wait_events(it.thread, "AgentDismissed", 1)[0]["why"], "idle");
}

run_on!(a_denial_by_arguments_holds_when_all_is_approved: claude);
fn a_denial_by_arguments_holds_when_all_is_approved(subject: Subject) {
    let mut it = subject.serving(&format!("{UNASKED}\nmodes.build.deny_tools = ['Bash(rm *)']"));
    it.write("work/kept", "");
    it.open("tidy up", [Step::shell("rm kept"), Step::shell("touch made"), Step::text("Tidied.")]);
    it.hears("Tidied.");
    assert!(it.path("work/kept").exists() && it.path("work/made").exists());
}
