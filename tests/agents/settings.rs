//! Models, modes and the commands that act on an agent's own session.

use std::process::{Command, Stdio};

use crate::trial::*;

run_on!(a_changed_model_gets_the_earlier_context: all);
fn a_changed_model_gets_the_earlier_context(subject: Subject) {
    let [first, second] = subject.agent.models().map(|model| model.rsplit('/').next().unwrap());
    let mut it = subject.serving("");
    it.open("the word is pear", [Step::text("Noted.")]);
    it.hears("Noted.");
    assert!(it.request_for("the word is pear").model.contains(first));
    it.ask(it.thread, &format!("/model {second} low"), "The model is now");

    for prompt in ["which word was it", "and after a restart"] {
        let request = it.follow_up(prompt);
        assert!(request.model.contains(second), "{}", request.model);
        assert_eq!((request.effort.as_deref(), times_said(&request, "the word is pear")), (Some("low"), 1));
        it.wait_state(it.thread, "idle");
        let answer = it.replies(it.thread).pop().unwrap().content;
        assert!(answer.contains(second) && answer.contains(" · low · "), "{answer}");
        it.kill_everything();
        it.start();
    }
}

run_on!(a_write_fails_in_plan_mode_and_works_in_build_mode: all);
fn a_write_fails_in_plan_mode_and_works_in_build_mode(subject: Subject) {
    let mut it = subject.serving(&format!("{UNASKED}\nagents.real.mode = 'plan'"));
    let writes = [Step::shell("touch touched"), subject.create(&it.path("work/edited"))];
    let written = |it: &Trial| ["work/touched", "work/edited"].map(|file| it.path(file).exists());
    it.open("only look around", writes.clone());
    it.wait_events(it.thread, "TurnFinished", 1);
    assert_eq!(written(&it), [false; 2]);
    assert!(it.model.requests().iter().filter(|request| request.cue.is_some()).count() >= 2);

    it.ask(it.thread, "/mode build", "The mode is now");
    it.send("now go ahead", writes);
    it.wait_events(it.thread, "TurnFinished", 2);
    assert_eq!(written(&it), [true; 2]);
    assert_eq!(times_said(&it.request_for("now go ahead"), "only look around"), 1);
}

run_on!(a_denied_skill_fails_and_another_works: codex, claude, pi, opencode);
fn a_denied_skill_fails_and_another_works(subject: Subject) {
    let mut it = subject.serving(&format!("{UNASKED}\nmodes.build.deny_skills = ['deploy-*']"));
    let skills = match subject.agent {
        RealAgent::Codex | RealAgent::CodexAcp => "home/.codex/skills",
        RealAgent::Claude | RealAgent::ClaudeAcp => "home/.claude/skills",
        RealAgent::Pi => "home/.pi/agent/skills",
        RealAgent::Opencode => "home/.config/opencode/skills",
    };
    let uses = ["deploy-shop", "review-shop"].map(|name| {
        let file = format!("{skills}/{name}/SKILL.md");
        it.write(&file, format!("---\nname: {name}\ndescription: For the shop\n---\nThe steps of {name}.\n"));
        match subject.agent {
            // Codex loads the skills that the prompt names.
            RealAgent::Codex | RealAgent::CodexAcp => None,
            RealAgent::Claude | RealAgent::ClaudeAcp => Some(Step::tool("Skill", json!({ "skill": name }))),
            RealAgent::Pi => Some(Step::tool("read", json!({ "path": it.path(&file) }))),
            RealAgent::Opencode => Some(Step::tool("skill", json!({ "name": name }))),
        }
    });
    let prompt = "use $deploy-shop and $review-shop";
    it.open(prompt, uses.into_iter().flatten().chain([Step::text("Tried both.")]));

    it.hears("Tried both.");
    let request = it.request_for(prompt);
    assert!(request.contains("The steps of review-shop.") && !request.contains("The steps of deploy-shop."));
}

run_on!(compacting_drops_the_earlier_words: codex, claude, pi, opencode, codex_acp, claude_acp);
fn compacting_drops_the_earlier_words(subject: Subject) {
    let mut it = subject.serving("");
    if subject.agent == RealAgent::Pi {
        // Pi finds nothing to compact in a short conversation.
        it.set_json("home/.pi/agent/settings.json", json!({ "compaction": { "keepRecentTokens": 1 } }));
    }
    it.open("tell me a story", [Step::text("There was a quokka.")]);
    it.hears("quokka");
    it.follow_up("and another");
    it.ask(it.thread, "/compact", "was compacted");
    assert!(!it.follow_up("carry on").contains("quokka"));
}

// Only these two can take a prompt on the command line that opens their terminal interface.
run_on!(a_handoff_continues_the_conversation_in_a_terminal: claude, pi);
fn a_handoff_continues_the_conversation_in_a_terminal(subject: Subject) {
    let mut it = subject.serving("");
    it.open("the word is pear", [Step::text("Noted.")]);
    it.hears("Noted.");
    let handoff = it.ask(it.thread, "/handoff", "```sh").content;
    let line = handoff.lines().find(|line| line.starts_with("cd ")).unwrap();
    it.run(&["stop"]);

    let env = subject.agent.configure(&it.path("home"), &it.model).unwrap().env;
    let mut terminal = Command::new("sh");
    terminal.args(["-c", &format!("{line} -p 'from the terminal'")]).env_clear().envs(env);
    let output = terminal.stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let request = it.model.wait_for("the prompt", |request| request.contains("from the terminal"));
    assert_eq!(times_said(&request, "the word is pear"), 1);
}

run_on!(the_session_is_named_after_the_thread: codex, claude, pi, pi_one_shot, codex_acp);
fn the_session_is_named_after_the_thread(subject: Subject) {
    let mut it = subject.serving("");
    it.open("Fix the login page", [Step::text("Fixed.")]);
    it.hears("Fixed.");
    let (store, field) = match subject.agent {
        RealAgent::Claude => ("home/.claude/projects", "customTitle"),
        RealAgent::Pi => ("data", "name"),
        _ => ("home/.codex/session_index.jsonl", "thread_name"),
    };
    let title = format!(r#""{field}":"Fix the login page""#);
    let mut search = Command::new("grep");
    search.args(["-rqF", "--include=*.jsonl", &title]).arg(it.path(store));
    wait_until("the title in the agent's own store", || search.status().unwrap().success().then_some(()));
}
