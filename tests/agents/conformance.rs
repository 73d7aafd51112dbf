//! What every agent must do, whichever protocol it speaks.

use crate::trial::*;

/// One red pixel.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\
    \0\0\0\x0cIDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\0\0\0\0IEND\xaeB`\x82";

run_on!(answers_and_keeps_the_context_across_a_restart: all);
fn answers_and_keeps_the_context_across_a_restart(subject: Subject) {
    let mut it = subject.serving(UNASKED);
    let look = Step::shell("touch looked").saying("Let me look.");
    it.open("the word is pear", [look, Step::text("Noted: a fruit.").thinking("Worth keeping.")]);
    let answer = it.hears("Noted").content;
    assert!(answer.starts_with("Noted: a fruit.\n-# real · ") && answer.contains("context "), "{answer}");
    assert_eq!(it.discord.channel(it.thread).unwrap().parent, Some(CHANNEL));
    assert!(it.path("work/looked").exists());
    assert_eq!(it.wait_events(it.thread, "ToolFinished", 1)[0]["ok"], true);
    // This adapter reports only the last request of a turn, which would be a wrong count.
    let tokens = it.wait_events(it.thread, "TurnFinished", 1)[0]["usage"]["output_tokens"].as_u64();
    assert_eq!(tokens.map(|tokens| tokens > 0), (subject.agent != RealAgent::CodexAcp).then_some(true));

    let knows_it_all = |request: Request| {
        assert_eq!(times_said(&request, "the word is pear"), 1);
        assert!(request.contains("Noted: a fruit."));
        assert!(request.contains("write to you in a chat thread"), "the system prompt is missing");
        // With these an agent would start work by itself on resume.
        assert!(!request.contains("create_goal") && !request.contains("CronDelete"));
    };
    // To most agents, a leading slash would be a command of their own.
    knows_it_all(it.follow_up("/etc/hosts has the word too"));
    it.wait_state(it.thread, "idle");
    it.kill_everything();
    it.start();
    knows_it_all(it.follow_up("and after the restart"));
    assert_eq!(it.settled_headlines().len(), 3, "a resumed history is not posted again");
}

run_on!(streams_its_reasoning_and_text_and_stops_mid_stream: all);
fn streams_its_reasoning_and_text_and_stops_mid_stream(subject: Subject) {
    let mut it = subject.serving("");
    let shows = |it: &Trial, text: &str| {
        let is_it = |card: &Message| is_progress(card) && card.content.contains(text);
        it.discord.wait_for(text, |discord| discord.replies(it.thread).into_iter().find(is_it));
        it.ask(it.thread, "/stop", "Stopped");
    };
    it.open("think it over", [Step::hang().thinking("Weighing the options")]);
    shows(&it, "💭 Weighing the");
    it.send("now write it", [Step::hang().saying("Here is the first half")]);
    shows(&it, "Here is the first");
}

run_on!(shows_the_model_an_image: codex, claude, pi, opencode, codex_acp, claude_acp);
fn shows_the_model_an_image(subject: Subject) {
    let it = subject.serving("");
    let mention = it.discord.draft(CHANNEL, &format!("<@{BOT}> what is this"));
    mention.attach("dot.png", Some("image/png"), PNG).send();
    it.model.wait_for("a PNG in base64", |request| request.contains("iVBORw0KGgo"));
}

run_on!(takes_a_steer_mid_tool: codex, claude, pi, codex_acp, claude_acp);
fn takes_a_steer_mid_tool(subject: Subject) {
    let mut it = subject.serving(UNASKED);
    it.model.script("make it blue", [Step::text("Painted blue.")]);
    it.open("paint the shed", [gate("paint")]);
    it.wait_at("paint", 1);
    it.discord.say(it.thread, "/steer make it blue");
    it.wait_events(it.thread, "SteerSent", 1);
    it.release("paint");

    it.hears("Painted blue.");
    assert_eq!(it.settled_headlines().len(), 1);
    assert_eq!(it.wait_events(it.thread, "SteerClosed", 1)[0]["fate"], "consumed");
    assert_eq!(it.wait_events(it.thread, "TurnStarted", 1).len(), 1);
    assert_eq!((it.runs_of("paint"), times_said(&it.request_for("make it blue"), "make it blue")), (1, 1));
}

run_on!(says_so_if_it_cannot_be_steered: opencode, pi_one_shot);
fn says_so_if_it_cannot_be_steered(subject: Subject) {
    let mut it = subject.serving(&format!("{UNASKED}\nqueue.busy_behavior = 'steer'"));
    it.open("paint the shed", [gate("paint"), Step::text("Painted.")]);
    it.wait_at("paint", 1);
    it.ask(it.thread, "/steer make it blue", "cannot be steered");
    it.send("then the fence", [Step::text("The fence too.")]);
    it.wait_events(it.thread, "MessageAdmitted", 2);
    it.release("paint");

    it.hears("The fence too.");
    assert_eq!(it.settled_headlines()[1..], ["Painted.", "The fence too."]);
    assert!(!it.request_for("then the fence").contains("make it blue"));
}

run_on!(stops_its_command_and_takes_a_follow_up: all);
fn stops_its_command_and_takes_a_follow_up(subject: Subject) {
    let mut it = subject.serving(&format!("{UNASKED}\nlimits.stop_grace = '1m'"));
    it.open("paint the shed", [gate("paint")]);
    it.wait_at("paint", 1);
    it.discord.say(it.thread, "/stop");
    assert_eq!(times_said(&it.follow_up("leave it unpainted"), "paint the shed"), 1);

    let headlines = it.settled_headlines();
    assert!(headlines.len() == 2 && headlines[0].contains("Stopped"), "{headlines:?}");
    assert!(it.processes().iter().all(|process| !process.command.contains("paint.open")));
    let starts = it.wait_events(it.thread, "AgentStarted", 1).len();
    assert_eq!(starts, if subject.one_shot { 2 } else { 1 }, "its own interrupt was enough");
}

run_on!(holds_a_steer_that_a_stop_overtakes: codex, claude, pi, codex_acp, claude_acp);
fn holds_a_steer_that_a_stop_overtakes(subject: Subject) {
    let mut it = subject.serving(UNASKED);
    it.open("paint the shed", [gate("paint")]);
    it.wait_at("paint", 1);
    it.discord.say(it.thread, "/steer make it blue");
    it.wait_events(it.thread, "SteerSent", 1);
    it.ask(it.thread, "/stop", "Stopped");

    assert!(it.hears("will not run unless").content.contains("make it blue"));
    assert!(!it.follow_up("something else").contains("make it blue"), "it slipped into the next turn");
}

run_on!(runs_what_is_allowed_and_not_what_is_denied: codex, claude, pi, opencode, codex_acp, claude_acp);
fn runs_what_is_allowed_and_not_what_is_denied(subject: Subject) {
    let touch = |file: &str| match (subject.agent, format!("touch {file}")) {
        // Over ACP, Codex asks only when the model wants to leave the sandbox.
        (RealAgent::CodexAcp, command) => Step::tool(
            "exec_command",
            json!({ "cmd": command, "sandbox_permissions": "require_escalated", "justification": "To write." }),
        ),
        (_, command) => Step::shell(command),
    };
    let mut it = subject.serving("");
    it.open("make two files", [touch("wanted"), touch("unwanted")]);
    let first = it.hears("touch wanted");
    assert!(!it.path("work/wanted").exists());
    it.click(&first, "Allow once");
    it.click(&it.hears("touch unwanted"), "Deny");

    it.wait_events(it.thread, "TurnFinished", 1);
    assert!(it.path("work/wanted").exists() && !it.path("work/unwanted").exists());
    assert_eq!(times_said(&it.follow_up("never mind"), "make two files"), 1);
}

run_on!(reports_a_model_error_as_an_error: all);
fn reports_a_model_error_as_an_error(subject: Subject) {
    let mut it = subject.serving("");
    it.open("a bad request", [Step::http_error(400)]);
    let report = it.hears("scripted failure 400").content;
    assert!(report.starts_with("❌ real reported an error"), "{report}");

    let sent = it.send("an expired key", [Step::http_error(401)]);
    // opencode's error does not tell a bad key from any other failure.
    let verdict = if subject.agent == RealAgent::Opencode { "reported an error" } else { "not logged in" };
    it.reply_after(it.thread, sent, verdict);
    it.follow_up("all is well again");
    assert_eq!(it.settled_headlines().len(), 3);
}

run_on!(says_so_when_it_has_lost_the_conversation: all);
fn says_so_when_it_has_lost_the_conversation(subject: Subject) {
    let mut it = subject.serving("");
    it.open("the word is pear", [Step::text("Noted.")]);
    it.hears("Noted.");
    it.wait_state(it.thread, "idle");
    it.kill_everything();
    let (store, files) = match subject.agent {
        RealAgent::Pi => ("data", r".*\.jsonl"),
        RealAgent::Opencode => ("home", r".*\.db.*"),
        // While Codex's index has the thread, codex-acp claims to resume it.
        RealAgent::CodexAcp => ("home", r".*\.\(jsonl\|sqlite.*\)"),
        _ => ("home", r".*\.jsonl"),
    };
    let mut forget = std::process::Command::new("find");
    forget.arg(it.path(store)).args(["-type", "f", "-regex", files, "-delete"]);
    assert!(forget.status().unwrap().success());
    it.start();

    assert_eq!(times_said(&it.follow_up("which word was it"), "the word is pear"), 0);
    it.hears("starts fresh");
    assert!(it.follow_up("start over then").contains("write to you in a chat thread"));
}

run_on!(shows_what_it_says_unprompted: claude, claude_acp);
fn shows_what_it_says_unprompted(subject: Subject) {
    let mut it = subject.serving(UNASKED);
    let command = "until [ -e build.open ]; do sleep 0.2; done";
    let start = Step::tool("Bash", json!({ "command": command, "run_in_background": true }));
    it.open("build it in the background", [start, Step::text("Started."), Step::text("The build is done.")]);
    it.hears("Started.");
    it.release("build");
    it.hears("The build is done.");
    it.follow_up("thank you");
    assert_eq!(it.settled_headlines().len(), 3);
}
