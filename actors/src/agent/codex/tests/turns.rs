use threadkeeper_journal::{EntryId, SteerFate};

use super::*;

#[test]
fn the_answer_is_every_final_message_and_no_commentary() {
    let mut wire = running();
    wire.hear(says(Some("final_answer"), "One."));
    wire.hear(says(Some("commentary"), "Looking."));
    wire.hear(says(None, "Still looking."));
    let command = json!({ "type": "commandExecution", "id": "C", "command": "ls", "status": "failed" });
    let title = "ls".into();
    assert_eq!(
        wire.hear(item("started", command.clone())),
        [Signal::ToolStarted { call: "C".into(), title }]
    );
    assert_eq!(wire.hear(item("completed", command)), [Signal::ToolFinished { call: "C".into(), ok: false }]);
    wire.hear(says(None, "Two."));
    let end = wire.hear(completed("completed", Value::Null));
    assert_eq!(ending(end), (Outcome::Completed {}, "One.\n\nTwo.".into()));
}

#[test]
fn a_sub_agent_neither_answers_nor_ends_the_turn() {
    let mut wire = running();
    let signals = [says(None, "Mine."), completed("completed", Value::Null)].map(|mut frame| {
        frame["params"]["threadId"] = "child".into();
        wire.hear(frame)
    });
    assert_eq!(signals, [vec![], vec![Signal::BackgroundFinished { task: "child".into() }]]);
}

#[test]
fn a_message_outside_our_turn_is_unprompted() {
    assert_eq!(ready().hear(says(None, "Done.")), [Signal::Unprompted { text: "Done.".into() }]);
}

#[test]
fn settings_are_reported_even_when_codex_does_not_echo_them() {
    let mut wire = ready();
    wire.prompt(1, "go").model = Some("b".into());
    let (params, _) = wire.exchange("thread/settings/update", Ok(json!({})));
    assert_eq!(params, json!({ "threadId": "T", "model": "b" }));
    let (params, _) = wire.exchange("turn/start", Ok(json!({ "turn": { "id": "U" } })));
    assert_eq!(params, json!({ "threadId": "T", "input": [{ "type": "text", "text": "go" }] }));
    // The first is an earlier turn's, and Codex repeats a total when only its rate limits are new.
    for requests in [1, 2, 3, 3] {
        let count = |times: u64| json!({ "inputTokens": 7 * times, "outputTokens": 2 * times, "totalTokens": 9 * times });
        let tokens = json!({ "last": count(1), "total": count(requests) });
        let params = json!({ "threadId": "T", "turnId": "U", "tokenUsage": tokens });
        wire.hear(json!({ "method": "thread/tokenUsage/updated", "params": params }));
    }
    let [Signal::TurnEnded { usage, .. }] = &wire.hear(completed("completed", Value::Null))[..] else {
        panic!()
    };
    assert_eq!(
        (usage.model.as_deref(), usage.input_tokens, usage.context_used),
        (Some("b"), Some(14), Some(9))
    );
}

#[test]
fn a_stop_waits_for_the_turn_to_start_and_for_its_commands_to_end() {
    let mut wire = accepted();
    wire.current_turn().cancel = true;
    assert!(wire.sent().is_empty());
    wire.hear(started());
    assert_eq!(wire.exchange("turn/interrupt", Ok(json!({}))).0, json!({ "threadId": "T", "turnId": "U" }));
    assert_eq!(wire.hear(completed("interrupted", Value::Null)), []);
    let (_, signals) = wire.exchange("thread/backgroundTerminals/clean", Ok(json!({})));
    assert_eq!(ending(signals).0, Outcome::Stopped {});
}

/// A turn with a command still running, whose interrupt has been written.
fn stopped_in_a_command() -> Wire {
    let mut wire = running();
    wire.hear(item("started", json!({ "type": "commandExecution", "id": "C", "command": "sleep 9" })));
    wire.current_turn().cancel = true;
    wire.sent();
    wire
}

#[test]
fn a_stop_that_crosses_the_end_of_the_turn_still_ends_its_commands() {
    let mut wire = stopped_in_a_command();
    assert_eq!(wire.hear(completed("completed", Value::Null)), []);
    let (_, signals) = wire.exchange("thread/backgroundTerminals/clean", Ok(json!({})));
    assert_eq!(ending(signals).0, Outcome::Completed {});
}

#[test]
fn a_stop_is_not_confirmed_while_a_command_could_not_be_ended() {
    let refusal = || Err(json!({ "message": "unknown method" }));
    let mut wire = stopped_in_a_command();
    wire.hear(completed("interrupted", Value::Null));
    assert_eq!(wire.exchange("thread/backgroundTerminals/clean", refusal()).1, []);

    let mut wire = running();
    wire.current_turn().cancel = true;
    wire.sent();
    wire.hear(completed("interrupted", Value::Null));
    assert_eq!(ending(wire.exchange("thread/backgroundTerminals/clean", refusal()).1).0, Outcome::Stopped {});
}

#[test]
fn a_turn_stopped_before_its_prompt_is_never_sent() {
    let mut wire = ready();
    wire.prompt(1, "go").cancel = true;
    assert!(wire.sent().is_empty());
    assert_eq!(ending(wire.signals()).0, Outcome::Stopped {});
}

fn steer(wire: &mut Wire, response: Result<Value, Value>) -> Vec<Signal> {
    wire.current_turn().steers.push((EntryId(5), "also".into()));
    let (params, signals) = wire.exchange("turn/steer", response);
    let input = json!([{ "type": "text", "text": "also" }]);
    assert_eq!(
        params,
        json!({ "threadId": "T", "expectedTurnId": "U", "clientUserMessageId": "steer:5", "input": input })
    );
    signals
}

fn closed(fate: SteerFate) -> Signal {
    Signal::SteerClosed { entry: EntryId(5), fate }
}

#[test]
fn a_steer_is_consumed_when_its_item_completes() {
    let mut wire = running();
    assert_eq!(steer(&mut wire, Ok(json!({}))), []);
    let echo = item("completed", json!({ "type": "userMessage", "clientId": "steer:5" }));
    assert_eq!(wire.hear(echo), [closed(SteerFate::Consumed)]);

    assert_eq!(steer(&mut running(), Err(json!({}))), [closed(SteerFate::Rejected)]);
}

#[test]
fn a_steer_that_a_stop_overtakes_is_rejected_unless_its_item_had_begun() {
    for (begun, fate) in [(false, SteerFate::Rejected), (true, SteerFate::Unknown)] {
        let mut wire = running();
        steer(&mut wire, Ok(json!({})));
        if begun {
            wire.hear(item("started", json!({ "type": "userMessage", "clientId": "steer:5" })));
        }
        wire.current_turn().cancel = true;
        wire.sent();
        wire.hear(completed("interrupted", Value::Null));
        assert_eq!(wire.exchange("thread/backgroundTerminals/clean", Ok(json!({}))).1[0], closed(fate));
    }
}

#[test]
fn failures_are_told_apart() {
    let error = || "bad".to_owned();
    for (info, outcome) in [
        (json!("serverOverloaded"), Outcome::AtCapacity { begun: true }),
        (
            json!({ "httpConnectionFailed": { "httpStatusCode": 401 } }),
            Outcome::LoginNeeded { error: error() },
        ),
        (json!("other"), Outcome::Failed { error: error() }),
    ] {
        let end = running().hear(completed("failed", json!({ "message": "bad", "codexErrorInfo": info })));
        assert_eq!(ending(end).0, outcome);
    }
}

#[test]
fn a_refusal_for_capacity_says_whether_codex_has_the_prompt() {
    let full = || Err(json!({ "message": "Selected model is at capacity. Please try a different model." }));
    let mut wire = ready();
    wire.prompt(1, "go");
    assert_eq!(ending(wire.exchange("turn/start", full()).1).0, Outcome::AtCapacity { begun: false });

    let mut wire = ready();
    wire.prompt(1, "").task = Task::Resume;
    let (params, signals) = wire.exchange("turn/start", full());
    assert_eq!(params, json!({ "threadId": "T", "input": [] }));
    assert_eq!(ending(signals).0, Outcome::AtCapacity { begun: true });
}

#[test]
fn a_compaction_ends_with_the_turn_that_it_starts() {
    let mut wire = ready();
    wire.prompt(1, "").task = Task::Compact;
    assert_eq!(wire.exchange("thread/compact/start", Ok(json!({}))).1, []);
    wire.hear(started());
    assert_eq!(ending(wire.hear(completed("completed", Value::Null))).0, Outcome::Completed {});
}

#[test]
fn an_image_goes_as_a_data_url() {
    let (mut wire, dir) = (ready(), tempfile::tempdir().unwrap());
    wire.prompt_with_image(dir.path());
    let image = json!({ "type": "image", "url": "data:image/png;base64,YWJj" });
    assert_eq!(wire.sent()[0]["params"]["input"][1], image);
}

#[test]
fn a_call_with_an_absurd_id_is_shown() {
    let call = item("started", json!({ "type": "commandExecution", "id": absurd_id(), "command": "ls" }));
    assert_starts_a_tool_under_a_cut_id(&running().hear(call));
}

#[test]
fn an_answer_that_follows_a_retry_replaces_the_one_before() {
    let mut wire = running();
    let answer = |id, text| {
        item("completed", json!({ "type": "agentMessage", "id": id, "phase": "final_answer", "text": text }))
    };
    wire.hear(answer("m1", "Deployed."));
    let params = json!({ "threadId": "T", "turnId": "U", "willRetry": true, "error": { "message": "Reconnecting... 1/5" } });
    let by = Delay::Retry { error: "Reconnecting... 1/5".into() };
    assert_eq!(wire.hear(json!({ "method": "error", "params": params })), [Signal::Delayed { by }]);
    wire.hear(answer("m2", "It is deployed."));
    assert_eq!(ending(wire.hear(completed("completed", Value::Null))).1, "It is deployed.");
}

#[test]
fn a_generated_image_is_a_file() {
    let mut wire = running();
    let image = json!({ "type": "imageGeneration", "id": "I", "status": "completed", "result": "cGl4ZWxz" });
    wire.hear(item("started", image.clone()));
    let file = Signal::File { name: "image.png".into(), content: Content::Bytes(b"pixels".into()) };
    assert!(wire.hear(item("completed", image)).contains(&file));
}
