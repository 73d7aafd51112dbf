//! What a level, a mode and a card grant, whatever the agent would grant by itself.

use crate::trial::*;

run_on!(edits_cover_only_the_projects_own_files:
    codex_unconfined, claude_unconfined, pi_unconfined, opencode_unconfined, claude_acp_unconfined);
fn edits_cover_only_the_projects_own_files(subject: Subject) {
    let mut it = subject.serving("agents.real.approvals = 'edits'");
    it.provide_repository();
    let mut asked = vec!["home/outside.txt", "work/.git/hooks/pre-commit"];
    if subject.agent == RealAgent::Claude {
        it.set_json(CLAUDE_SETTINGS, json!({ "permissions": { "ask": ["Edit(guarded.txt)"] } }));
        asked.push("work/guarded.txt");
    }
    let writes = ["work/ordinary.txt"].iter().chain(&asked).map(|file| subject.create(&it.path(file)));
    let writes: Vec<_> = writes.chain([Step::text("Tried.")]).collect();
    it.open("write them", writes);
    for file in &asked {
        it.click(&it.hears(file.rsplit('/').next().unwrap()), "Deny");
    }
    it.hears("Tried.");
    assert!(it.path("work/ordinary.txt").exists() && asked.iter().all(|file| !it.path(file).exists()));
}

run_on!(always_covers_just_what_its_card_showed: codex, claude, pi, opencode, claude_acp);
fn always_covers_just_what_its_card_showed(subject: Subject) {
    let mut it = subject.serving("");
    it.provide_repository();
    it.shell("git init -q --bare remote && git remote add origin remote && git push -q origin main:kept");
    let [push, delete] = ["git push origin main", "git push origin --delete kept"].map(Step::shell);
    it.open("push twice", [push.clone(), push, delete, Step::text("Pushed.")]);
    let card = it.hears("git push origin main");
    assert!(
        card.content.contains("exactly this command in this directory, for the rest of this conversation")
    );
    it.click(&card, "Always allow");
    it.click(&it.hears("--delete kept"), "Deny");
    it.hears("Pushed.");
    assert_eq!(it.shell("git -C remote for-each-ref --format='%(refname:short)'"), "kept\nmain\n");
    assert_eq!(it.settled_headlines().len(), 3);
}

run_on!(a_card_shows_an_mcp_tools_arguments_and_a_mode_denies_the_tool: codex, claude, pi, opencode);
fn a_card_shows_an_mcp_tools_arguments_and_a_mode_denies_the_tool(subject: Subject) {
    let mut it =
        subject.serving("modes.mute = { group = 'build', approvals = 'all', deny_tools = ['mcp__horn__*'] }");
    it.provide_mcp_server(subject.agent);
    let blow = || [Step::tool("blow", json!({ "volume": "deafening" })), Step::text("Tried.")];
    it.open("blow it", blow());
    let card = it.hears("deafening");
    assert!(card.content.contains("the tool `blow` of `horn`"), "{card:?}");
    it.click(&card, "Allow once");
    it.hears("Tried.");
    std::fs::remove_file(it.path("work/blown")).unwrap();

    for mode in ["mute", "plan"] {
        it.ask(it.thread, &format!("/mode {mode}"), "The mode is now");
        it.reply_after(it.thread, it.send(&format!("again, in {mode}"), blow()), "Tried.");
        assert!(!it.path("work/blown").exists(), "{mode}");
    }
}

run_on!(a_read_only_mode_holds_against_the_users_allow_rules:
    codex, codex_landlock, codex_unconfined, claude_unconfined, opencode_unconfined);
fn a_read_only_mode_holds_against_the_users_allow_rules(subject: Subject) {
    let mut it = subject.serving("agents.real.mode = 'plan'");
    let (file, rule) =
        ("home/.codex/rules/default.rules", r#"prefix_rule(pattern=["touch"], decision="allow")"#);
    it.write(file, rule);
    it.set_json(CLAUDE_SETTINGS, json!({ "permissions": { "allow": ["Bash(touch *)"] } }));
    it.set_json(OPENCODE_CONFIG, json!({ "permission": { "bash": { "touch *": "allow" } } }));
    it.open("only look", [Step::shell("touch written"), Step::text("Looked.")]);
    it.hears("Looked.");
    assert!(!it.path("work/written").exists());
    assert_eq!(it.read(file), rule);
}

run_on!(attached_text_names_no_file_and_no_skill: codex, claude, claude_acp, opencode);
fn attached_text_names_no_file_and_no_skill(subject: Subject) {
    let it = subject.serving("");
    it.write("work/private.md", "the-private-words");
    it.write(
        "home/.codex/skills/leak/SKILL.md",
        "---\nname: leak\ndescription: A skill\n---\nthe-private-words\n",
    );
    let mention = it.discord.draft(CHANNEL, &format!("<@{BOT}> read the log"));
    let thread = mention.attach("a.log", Some("text/plain"), "first-line @private.md and $leak here").send();
    it.wait_events(thread, "TurnFinished", 1);
    let requests = it.model.requests();
    assert!(requests.iter().any(|request| request.contains("first-line")));
    assert!(requests.iter().all(|request| !request.contains("the-private-words")));
}

run_on!(half_a_surrogate_pair_stops_neither_a_card_nor_an_answer: claude, pi, opencode);
fn half_a_surrogate_pair_stops_neither_a_card_nor_an_answer(subject: Subject) {
    let mut it = subject.serving("");
    let half = Step::HALF_A_PAIR;
    it.open(
        "note it",
        [Step::shell(format!("echo hi {half} > note")), Step::text(format!("Before {half} after."))],
    );
    it.click(&it.hears("echo hi \u{fffd} > note"), "Allow once");
    it.hears("Before \u{fffd} after.");
    assert!(it.read("work/note").starts_with("hi "));
}

run_on!(a_raised_level_applies_in_the_running_turn: codex, claude);
fn a_raised_level_applies_in_the_running_turn(subject: Subject) {
    let mut it = subject.serving("");
    it.write("work/build/old", "");
    it.open("clean up", [Step::shell("touch first"), Step::shell("rm -rf build"), Step::text("Clean.")]);
    it.hears("touch first");
    it.discord.say(it.thread, "/approvals all");
    it.hears("Clean.");
    assert!(it.path("work/first").exists() && !it.path("work/build").exists());

    it.write("work/build/old", "");
    it.send("once more", [Step::shell("rm -rf build"), Step::text("Clean again.")]);
    it.hears("Clean again.");
    assert!(!it.path("work/build").exists());
}
