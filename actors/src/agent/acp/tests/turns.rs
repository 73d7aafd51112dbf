use threadkeeper_journal::{EntryId, SteerFate, Usage};

use super::*;
use crate::agent::CUT_MARK;

#[test]
fn the_answer_is_what_follows_the_last_tool_call() {
    let mut wire = running("other");
    assert_eq!(wire.hear(says(None, "Looking.")), [Signal::Text { delta: "Looking.".into() }]);
    assert_eq!(wire.hear(runs("ls\n-l")), [Signal::ToolStarted { call: "T".into(), title: "ls -l".into() }]);
    let done = update(json!({ "sessionUpdate": "tool_call_update", "toolCallId": "T", "status": "failed" }));
    assert_eq!(wire.hear(done), [Signal::ToolFinished { call: "T".into(), ok: false }]);
    for (message, text) in [("1", "It is "), ("1", "empty."), ("2", "Sorry.")] {
        wire.hear(says(Some(message), text));
    }
    assert_eq!(
        ending(wire.hear(stops("end_turn"))),
        (Outcome::Completed {}, "It is empty.\n\nSorry.".into())
    );
}

#[test]
fn a_leading_slash_is_no_command_and_compacting_is() {
    let mut wire = ready(launch(), "opencode");
    wire.prompt(1, " /logout");
    assert_eq!(wire.exchange("session/prompt", Ok(json!({}))).0["prompt"][0]["text"], "Message:  /logout");
    wire.prompt(2, "").task = Task::Compact;
    assert_eq!(wire.exchange("session/prompt", Ok(json!({}))).0["prompt"][0]["text"], "/compact");
}

#[test]
fn model_and_reasoning_are_set_before_the_prompt_and_reported() {
    let mut wire = ready(launch(), "other");
    let turn = wire.prompt(1, "go");
    (turn.model, turn.reasoning) = (Some("b".into()), Some("max".into()));
    for (id, value, effort) in [("m", "b", "low"), ("e", "max", "max")] {
        let result = json!({ "configOptions": options("b", effort) });
        let (params, _) = wire.exchange("session/set_config_option", Ok(result));
        assert_eq!(params, json!({ "sessionId": "S", "configId": id, "value": value }));
    }
    let (_, signals) = wire
        .exchange("session/prompt", Ok(json!({ "stopReason": "end_turn", "usage": { "inputTokens": 9 } })));
    let (model, reasoning) = (Some("b".into()), Some("max".into()));
    let expected = Usage { model, reasoning, input_tokens: Some(9), ..Usage::default() };
    assert!(matches!(&signals[..], [Signal::TurnEnded { usage, .. }] if *usage == expected), "{signals:?}");
}

#[test]
fn a_refused_model_fails_the_turn_unsent() {
    let mut wire = ready(launch(), "other");
    wire.prompt(1, "go").model = Some("x".into());
    let (_, signals) = wire.exchange("session/set_config_option", Err(json!({ "message": "unknown" })));
    assert_eq!(ending(signals).0, Outcome::Failed { error: "cannot set the model: unknown".into() });
}

#[test]
fn a_turn_stopped_before_its_prompt_is_never_sent() {
    let mut wire = ready(launch(), "other");
    wire.prompt(1, "go").cancel = true;
    assert!(wire.sent().is_empty());
    assert_eq!(ending(wire.signals()).0, Outcome::Stopped {});
}

#[test]
fn stopping_codex_in_a_command_closes_and_restores_the_session() {
    let mut wire = running("codex-acp");
    wire.hear(runs("sleep 9"));
    wire.current_turn().cancel = true;
    let cancel = json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": { "sessionId": "S" } });
    assert_eq!(wire.sent(), [cancel]);
    assert_eq!(wire.hear(stops("cancelled")), []);
    wire.exchange("session/close", Ok(json!({})));
    wire.exchange("session/resume", Ok(json!({})));
    let restored = [(); 3].map(|()| wire.exchange("session/set_config_option", Ok(json!({}))));
    assert_eq!(restored.each_ref().map(|(params, _)| &params["value"]), ["read-only", "a", "low"]);
    assert_eq!(ending(restored[2].1.clone()).0, Outcome::Stopped {});
}

#[test]
fn a_stop_that_crosses_the_end_of_codexs_turn_still_ends_its_commands() {
    let mut wire = running("codex-acp");
    wire.hear(runs("sleep 9"));
    wire.current_turn().cancel = true;
    wire.sent();
    assert_eq!(wire.hear(stops("end_turn")), []);
    assert_eq!(wire.sent()[0]["method"], "session/close");
}

#[test]
fn an_error_that_codex_dresses_as_an_answer_is_an_error() {
    for (text, outcome) in [
        (r#"{"error":{"message":"bad"}}"#, Outcome::Failed { error: "bad".into() }),
        ("Selected model is at capacity.\n\n", Outcome::AtCapacity { begun: true }),
    ] {
        let mut wire = running("codex-acp");
        wire.hear(says(Some("1"), "So far"));
        wire.hear(says(None, text));
        assert_eq!(ending(wire.hear(stops("end_turn"))), (outcome, "So far".into()));
    }
}

#[test]
fn an_error_that_was_also_said_is_shown_once() {
    for (said, answer) in [("API Error: 400", ""), ("So far", "So far")] {
        let mut wire = running("claude-agent-acp");
        wire.hear(says(None, said));
        let error = json!({ "code": -32603, "message": "Internal error: API Error: 400" });
        assert_eq!(ending(wire.hear(json!({ "id": "prompt:1", "error": error }))).1, answer);
    }
}

#[test]
fn a_call_is_announced_once_its_input_is_known() {
    let mut wire = running("claude-agent-acp");
    let placeholder = json!({
        "sessionUpdate": "tool_call", "toolCallId": "T", "name": "Bash", "title": "Terminal",
        "status": "pending", "rawInput": {},
    });
    assert_eq!(wire.hear(update(placeholder)), []);
    assert_eq!(wire.hear(runs("ls")), [Signal::ToolStarted { call: "T".into(), title: "ls".into() }]);
}

fn steered() -> Wire {
    let mut wire = running("other");
    wire.current_turn().steers.push((EntryId(5), "also".into()));
    wire
}

#[test]
fn an_injected_steer_counts_as_consumed_only_if_the_turn_completes() {
    for (reason, fate) in [("end_turn", SteerFate::Consumed), ("cancelled", SteerFate::Unknown)] {
        let mut wire = steered();
        wire.hear(says(Some("1"), "First."));
        let (params, signals) = wire.exchange("_session/steering", Ok(json!({ "outcome": "injected" })));
        assert_eq!(params["_meta"], json!({ "steering": { "idleBehavior": "promptRequired" } }));
        assert_eq!(signals, []);
        wire.hear(runs("ls"));
        wire.hear(says(Some("2"), "Second."));
        let mut signals = wire.hear(stops(reason));
        assert_eq!(signals.remove(0), Signal::SteerClosed { entry: EntryId(5), fate });
        assert_eq!(ending(signals).1, "First.\n\nSecond.");
    }
}

#[test]
fn the_turn_waits_for_a_steer_that_crossed_its_end() {
    let mut wire = steered();
    wire.sent();
    assert_eq!(wire.hear(stops("end_turn")), []);
    let mut signals = wire.hear(json!({ "id": "steer:5", "result": { "outcome": "promptRequired" } }));
    assert_eq!(signals.remove(0), Signal::SteerClosed { entry: EntryId(5), fate: SteerFate::Rejected });
    assert_eq!(ending(signals).0, Outcome::Completed {});
}

#[test]
fn output_between_turns_is_shown_when_it_pauses_or_a_prompt_follows() {
    let mut wire = ready(launch(), "other");
    let shown = [Signal::Unprompted { text: "Done.".into() }];
    wire.intent.quiet = true;
    for _ in 0..2 {
        assert_eq!(wire.hear(says(None, "Done.")), []);
        wire.sent();
        assert_eq!(wire.signals(), shown);
    }
    wire.intent.quiet = false;
    wire.hear(says(None, "Done."));
    wire.prompt(1, "go");
    wire.sent();
    assert_eq!(wire.signals(), shown);
}

#[test]
fn an_image_goes_as_a_block_of_its_own() {
    let (mut wire, dir) = (ready(launch(), "other"), tempfile::tempdir().unwrap());
    wire.prompt_with_image(dir.path());
    let block = json!({ "type": "image", "mimeType": "image/png", "data": "YWJj" });
    assert_eq!(wire.sent()[0]["params"]["prompt"][1], block);
}

#[test]
fn a_result_that_cannot_be_read_fails_the_turn() {
    for result in [json!({}), json!(null), json!({ "stopReason": 7 })] {
        let (outcome, _) = ending(running("other").hear(json!({ "id": "prompt:1", "result": result })));
        assert!(matches!(outcome, Outcome::Failed { .. }), "{result}");
    }
}

#[test]
fn an_endless_answer_is_cut_between_characters_and_says_so() {
    let mut wire = running("other");
    wire.hear(says(None, &"€".repeat(400_000)));
    assert_eq!(ending(wire.hear(stops("end_turn"))).1, "€".repeat((1 << 20) / 3) + CUT_MARK);
}
