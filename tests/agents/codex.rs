//! What is particular to Codex.

use crate::trial::*;

run_on!(the_users_instructions_and_profile_hold_in_every_mode: codex, codex_landlock, codex_unconfined);
fn the_users_instructions_and_profile_hold_in_every_mode(subject: Subject) {
    let mut it = subject.serving(UNASKED);
    it.write("vault/plans", "the-secret-plans");
    it.write("work/notes", "the-notes");
    it.set_for_codex(&format!(
        "developer_instructions = 'Always rhyme.'
        default_permissions = 'mine'
        permissions.mine = {{ extends = ':workspace', filesystem = {{ {:?} = 'deny' }} }}",
        it.path("vault")
    ));
    let look = || [Step::shell("cat notes ../vault/plans"), Step::text("Looked.")];
    it.open("look", look());
    it.hears("Looked.");
    it.ask(it.thread, "/new", "is new");
    it.ask(it.thread, "/mode plan", "The mode is now");
    it.reply_after(it.thread, it.send("and in plan mode", look()), "Looked.");
    for request in ["look", "and in plan mode"].map(|prompt| it.request_for(prompt)) {
        let seen = ["Always rhyme.", "in a chat thread", "the-notes", "the-secret-plans"]
            .map(|it| request.contains(it));
        assert_eq!(seen, [true, true, true, false]);
    }
}

run_on!(a_card_shows_the_directory_and_no_terminal_takes_unasked_input: codex);
fn a_card_shows_the_directory_and_no_terminal_takes_unasked_input(subject: Subject) {
    let mut it = subject.serving("");
    it.write("work/elsewhere/kept", "");
    it.model.script(
        "tidy up",
        [Step::tool("exec_command", json!({ "cmd": "rm kept", "workdir": it.path("work/elsewhere") }))],
    );
    it.open(
        "tidy up",
        [Step::tool("exec_command", json!({ "cmd": "bash", "tty": true })), Step::text("No terminal.")],
    );
    let card = it.hears("rm kept");
    assert!(card.content.contains("work/elsewhere"), "{card:?}");
    it.click(&card, "Deny");
    it.hears("No terminal.");
    assert!(!it.request_for("tidy up").contains("Process running with session"));
    assert_eq!(it.settled_headlines().len(), 2);
}

run_on!(with_our_sandbox_off_it_keeps_its_own: codex_unconfined);
fn with_our_sandbox_off_it_keeps_its_own(subject: Subject) {
    let mut it = subject.serving("");
    it.open("hello", [Step::text("Hello.")]);
    it.hears("Hello.");
    let request = it.request_for("hello");
    assert!(request.contains("`sandbox_mode` is `workspace-write`"));
}

run_on!(a_stop_ends_a_sub_agent_and_its_command: codex);
fn a_stop_ends_a_sub_agent_and_its_command(subject: Subject) {
    let mut it = subject.serving(UNASKED);
    it.model.script("run the loop", [gate("loop")]);
    it.open("delegate it", [Step::tool("spawn_agent", json!({ "message": "run the loop" })), Step::hang()]);
    it.wait_file("work/loop.runs");
    it.ask(it.thread, "/stop", "Stopped");
    let is_looping = |process: &Process| process.command.contains("loop.open");
    wait_until("the loop to end", || (!it.processes().iter().any(is_looping)).then_some(()));
    it.follow_up("something else");
}
