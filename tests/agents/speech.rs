//! All that an agent says reaches the thread, its own troubles included.

use crate::trial::*;

fn all_said(it: &Trial) -> String {
    it.wait_state(it.thread, "idle");
    it.replies(it.thread).iter().map(|reply| reply.content.clone() + "\n").collect()
}

run_on!(in_random_turns_only_asides_vanish: all);
fn in_random_turns_only_asides_vanish(subject: Subject) {
    let mut it = subject.serving(UNASKED);
    it.open("begin", [Step::text("Begun.")]);
    it.hears("Begun.");
    let mut expected = Vec::new();
    for seed in 0..2 {
        let (mut dice, mut steps) = (fastrand::Rng::with_seed(seed + subject.agent as u64 * 10), Vec::new());
        for block in 0..4 {
            let words: Vec<_> =
                (0..dice.choice([2, 80, 300]).unwrap()).map(|n| format!("zz{seed}b{block}w{n}")).collect();
            let step = if block == 3 { Step::text("") } else { Step::shell("true") };
            steps.push(step.saying(words.join(" ")).thinking("zzthought"));
            expected.extend(Some(words).filter(|words| words.len() > 2 || block == 3).into_iter().flatten());
        }
        it.send(&format!("task {seed}"), steps);
        it.hears(expected.last().unwrap());
    }
    assert_eq!(
        all_said(&it).split_whitespace().filter(|word| word.starts_with("zz")).collect::<Vec<_>>(),
        expected
    );
}

run_on!(what_leads_up_to_our_question_tool_can_be_read: codex, claude, pi, opencode);
fn what_leads_up_to_our_question_tool_can_be_read(subject: Subject) {
    let mut it = subject.serving("");
    let ask =
        Step::tool("ask_user", json!({ "questions": [{ "question": "Which?", "options": ["a", "b"] }] }));
    it.open("decide", [ask.saying("There are two ways."), Step::text("Decided.")]);
    it.hears("Which?");
    it.hears("There are two ways.");
    it.ask(it.thread, "a", "Decided.");
    assert_eq!(all_said(&it).matches("two ways").count(), 1);
}

run_on!(a_continuation_joins_exactly: claude);
fn a_continuation_joins_exactly(subject: Subject) {
    let mut it = subject.serving("");
    it.open("clean up", [Step::cut_off("Run `rm -rf build"), Step::text("/cache` now.")]);
    it.hears("Run `rm -rf build/cache` now.");
}

run_on!(a_hook_that_blocks_the_prompt_has_its_reason_said: claude);
fn a_hook_that_blocks_the_prompt_has_its_reason_said(subject: Subject) {
    let mut it = subject.serving("");
    let hook = json!({ "type": "command", "command": "echo Not on Fridays >&2; exit 2" });
    it.set_json(CLAUDE_SETTINGS, json!({ "hooks": { "UserPromptSubmit": [{ "hooks": [hook] }] } }));
    it.open("deploy", []);
    it.hears("Not on Fridays");
}

run_on!(the_progress_card_says_why_it_waits: claude, pi);
fn the_progress_card_says_why_it_waits(subject: Subject) {
    let mut it = subject.serving("");
    it.open("deploy", [Step::http_error_once(503), Step::hang()]);
    assert!(it.discord.wait_reply(it.thread, "is trying again").content.contains("503"));
}

run_on!(a_full_context_recovers_or_names_the_ways_out: codex, claude, pi);
fn a_full_context_recovers_or_names_the_ways_out(subject: Subject) {
    let mut it = subject.serving("");
    it.open("deploy", [Step::context_full(), Step::text("Recovered.")]);
    it.wait_events(it.thread, "TurnFinished", 1);
    let said = all_said(&it);
    assert!(said.contains("`/compact`") || said.contains("Recovered."), "{said}");
}

run_on!(at_a_usage_limit_the_queue_waits_for_the_reset: codex, claude);
fn at_a_usage_limit_the_queue_waits_for_the_reset(subject: Subject) {
    let mut it = subject.serving(UNASKED);
    if matches!(subject.agent, RealAgent::Claude) {
        it.subscribe_to_claude();
    }
    it.open("first", [gate("build")]);
    it.wait_at("build", 1);
    let resets = jiff::Timestamp::now().as_second().cast_unsigned() + 10;
    it.model.script("first", [Step::usage_limit(resets), Step::text("One.")]);
    it.send("second", [Step::text("Two.")]);
    it.send("third", [Step::text("Three.")]);
    it.release("build");
    it.hears(&format!("<t:{resets}:f>"));
    it.restart();
    it.hears("Three.");
    assert_eq!(it.settled_headlines()[1..], ["One.", "Two.", "Three."]);
    let resumed: jiff::Timestamp =
        it.wait_events(it.thread, "TurnStarted", 2)[1]["at"].as_str().unwrap().parse().unwrap();
    assert!(resumed.as_second().cast_unsigned() >= resets && it.runs_of("build") == 1);
}

run_on!(after_a_lapsed_login_the_next_message_gets_an_agent_that_reads_it_again: codex);
fn after_a_lapsed_login_the_next_message_gets_an_agent_that_reads_it_again(subject: Subject) {
    let mut it = subject.serving("");
    it.open("deploy", [Step::http_error(401)]);
    it.hears("Log in on the machine");
    it.follow_up("and now");
    assert_eq!(it.wait_events(it.thread, "AgentStarted", 2).len(), 2);
}

run_on!(an_archived_session_is_resumed: codex);
fn an_archived_session_is_resumed(subject: Subject) {
    let mut it = subject.serving("limits.idle_timeout = '1s'");
    it.open("remember the kiwi", [Step::text("Noted.")]);
    it.wait_events(it.thread, "AgentExited", 1);
    let session = it.wait_events(it.thread, "SessionAssigned", 1)[0]["session"].clone();
    let programs = std::env::var("THREADKEEPER_TEST_AGENT_PATH").unwrap();
    it.shell(&format!("PATH={programs}:$PATH codex archive {session}"));
    assert!(it.follow_up("what was it?").contains("remember the kiwi"));
}

run_on!(the_agents_own_command_passes_through: claude, pi, opencode);
fn the_agents_own_command_passes_through(subject: Subject) {
    let mut it = subject.serving("");
    for dir in [".claude/commands", ".pi/agent/prompts", ".config/opencode/command"] {
        it.write(&format!("home/{dir}/ship.md"), "---\ndescription: Ships\n---\nRelease the shop $ARGUMENTS");
    }
    it.open("hello", [Step::text("Hello.")]);
    it.hears("Hello.");
    it.wait_events(it.thread, "CommandsOffered", 1);
    it.model.script("Release the shop today", [Step::text("Shipped.")]);
    it.ask(it.thread, "/ship today", "Shipped.");
}
