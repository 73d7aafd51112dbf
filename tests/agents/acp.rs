//! What is particular to the ACP agents.

use crate::trial::*;

run_on!(a_sub_agents_request_reaches_the_thread: opencode);
fn a_sub_agents_request_reaches_the_thread(subject: Subject) {
    let mut it = subject.serving("");
    it.model.script("make the file", [Step::shell("touch delegated"), Step::text("Made.")]);
    let task = json!({ "description": "Make it", "prompt": "make the file", "subagent_type": "general" });
    it.open("delegate it", [Step::tool("task", task), Step::text("It is there.")]);
    it.click(&it.hears("touch delegated"), "Allow once");
    it.hears("It is there.");
    assert!(it.path("work/delegated").exists());
}
