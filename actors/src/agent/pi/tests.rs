use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use rustix::fs::{CWD, Mode, mkfifoat};
use threadkeeper_journal::{
    Action, ActionClass, Answer, Ask, EntryId, Outcome, Part, PartOption, SteerFate, TurnId, Usage,
};

use super::*;
use crate::agent::testing::{Wire, absurd_id, assert_starts_a_tool_under_a_cut_id};
use crate::agent::{Dialect, Launch, Model, Signal, TurnIntent};

const TASK: &str = "turn:1:task";

fn launch(dialect: Dialect) -> Launch {
    Launch {
        dialect,
        command: vec!["pi".into()],
        unique: "u".into(),
        trusts_repository: true,
        ..Launch::default()
    }
}

fn stored_in(dir: &Path) -> Launch {
    Launch { state_dir: dir.into(), assets_dir: dir.into(), dir: "/new".into(), ..launch(Dialect::Pi) }
}

fn response(id: &str, command: &str, data: Value) -> Value {
    json!({ "type": "response", "id": id, "command": command, "success": true, "data": data })
}

fn error(id: &str, command: &str, error: &str) -> Value {
    json!({ "type": "response", "id": id, "command": command, "success": false, "error": error })
}

fn state(id: &str, model: &str, level: &str) -> Value {
    let model = json!({ "provider": "p", "id": model, "contextWindow": 99 });
    response(
        id,
        "get_state",
        json!({ "sessionId": "s", "model": model, "thinkingLevel": level, "isStreaming": false }),
    )
}

fn disposed(id: &str, disposition: &str) -> Value {
    response(id, "prompt", json!({ "disposition": disposition }))
}

fn event(kind: &str) -> Value {
    json!({ "type": kind })
}

fn settled() -> Value {
    json!({ "type": "agent_settled", "aborted": false })
}

fn user(text: &str) -> Value {
    json!({ "type": "message_end", "message": { "role": "user", "content": [{ "type": "text", "text": text }] } })
}

fn says(text: &str, stop_reason: &str) -> Value {
    json!({ "type": "message_end", "message": {
        "role": "assistant", "provider": "p", "model": "m", "stopReason": stop_reason, "errorMessage": text,
        "content": [{ "type": "text", "text": text }], "usage": { "input": 1, "cacheRead": 2, "output": 4 },
    } })
}

fn approval() -> Value {
    let input = json!({ "path": "f", "edits": [{ "oldText": "a", "newText": "b" }] });
    json!({
        "type": "extension_ui_request", "id": "d", "method": "input", "title": dialogs::APPROVAL_TITLE,
        "placeholder": json!({ "class": "edit", "name": "edit", "input": input, "file": "/work/f" }).to_string(),
    })
}

fn dialog_reply(field: &str, value: impl Into<Value>) -> Value {
    json!({ "type": "extension_ui_response", "id": "d", field: value.into() })
}

fn ready(launch: Launch) -> Wire {
    let mut wire = Wire::new(launch);
    wire.sent();
    wire.hear(state("state", "m", "low"));
    wire.reattach();
    wire
}

/// A turn whose prompt is written, and that prompt.
fn prompted(text: &str) -> (Wire, Value) {
    let mut wire = ready(launch(Dialect::Pi));
    wire.prompt(1, text);
    wire.sent();
    wire.hear(state("turn:1:state", "m", "low"));
    let prompt = wire.sent().remove(0);
    (wire, prompt)
}

fn running() -> Wire {
    let (mut wire, _) = prompted("hi");
    for frame in [disposed(TASK, "started"), event("agent_start"), user("hi")] {
        assert_eq!(wire.hear(frame), []);
    }
    wire
}

/// A running turn with a steer written.
fn steered() -> Wire {
    let mut wire = running();
    turn(&mut wire).steers = vec![(EntryId(5), "also".into())];
    assert_eq!(
        wire.sent(),
        [json!({ "id": "steer:5", "type": "prompt", "message": "also", "streamingBehavior": "steer" })]
    );
    wire
}

fn turn(wire: &mut Wire) -> &mut TurnIntent {
    wire.intent.turn.as_mut().unwrap()
}

fn closed(fate: SteerFate) -> Signal {
    Signal::SteerClosed { entry: EntryId(5), fate }
}

#[track_caller]
fn ending(signals: &[Signal]) -> (Outcome, &str) {
    match signals {
        [Signal::TurnEnded { outcome, answer, .. }] => (outcome.clone(), answer),
        other => panic!("expected only the turn's end: {other:?}"),
    }
}

#[test]
fn another_id_in_the_file_means_that_the_session_was_lost() {
    let opened = |session: &str| {
        let mut wire = Wire::new(Launch { session: Some(session.into()), ..launch(Dialect::Pi) });
        assert_eq!(wire.sent(), [command("commands", "get_commands"), command("state", "get_state")]);
        let mut signals = wire.hear(state("state", "m", "low"));
        assert!(matches!(signals.pop(), Some(Signal::Ready { .. })));
        signals
    };
    assert_eq!(opened("f:s"), [Signal::Session { id: "f:s".into() }]);
    assert_eq!(opened("f:old"), [Signal::SessionLost, Signal::Session { id: "f:s".into() }]);
}

#[test]
fn a_session_follows_its_launch_to_another_directory() {
    let state_dir = tempfile::tempdir().unwrap();
    let launch = stored_in(state_dir.path());
    (RPC.prepare)(&launch).unwrap();
    let file = state_dir.path().join("pi/u.jsonl");
    assert_eq!(fs::read_to_string(&file).unwrap(), "");

    fs::write(&file, "{\"id\":\"s\",\"cwd\":\"/old\"}\nrest\n").unwrap();
    let resumed = Launch { session: Some("u:s".into()), unique: "v".into(), ..launch };
    assert_eq!((RPC.prepare)(&resumed).unwrap().command[5..], ["--session", file.to_str().unwrap()]);
    assert_eq!(fs::read_to_string(&file).unwrap(), "{\"id\":\"s\",\"cwd\":\"/new\"}\nrest\n");
}

#[test]
fn a_survey_asks_for_the_levels_of_each_model() {
    let mut wire = Wire::new(Launch { survey: true, ..launch(Dialect::PiOneShot) });
    wire.sent();
    wire.hear(state("state", "m", "low"));
    wire.sent();
    let models = json!([{ "provider": "p", "id": "a/b", "name": "B" }]);
    wire.hear(response("models", "get_available_models", json!({ "models": models })));
    assert_eq!(
        wire.sent(),
        [json!({ "id": "select:0", "type": "set_model", "provider": "p", "modelId": "a/b" })]
    );
    wire.hear(response("select:0", "set_model", Value::Null));
    let signals =
        wire.hear(response("levels:0", "get_available_thinking_levels", json!({ "levels": ["max"] })));
    let model = Model { id: "p/a/b".into(), name: "B".into(), levels: vec!["max".into()] };
    assert!(matches!(&signals[..], [Signal::Offers { models }, Signal::Ready { .. }] if *models == [model]));
}

#[test]
fn a_prompt_is_a_follow_up_and_never_a_command() {
    assert_eq!(
        prompted("/mcp").1,
        json!({ "id": TASK, "type": "prompt", "message": "\u{200b}/mcp", "streamingBehavior": "followUp" })
    );
}

#[test]
fn only_settling_ends_a_turn() {
    let mut wire = running();
    wire.hear(says("Let me look", "toolUse"));
    let start = json!({ "type": "tool_execution_start", "toolCallId": "c", "toolName": "ls", "args": { "path": "x" } });
    assert_eq!(wire.hear(start), [Signal::ToolStarted { call: "c".into(), title: "ls x".into() }]);
    for frame in [says("503", "error"), event("agent_end"), says("A\n\n\n\nB", "stop"), event("agent_end")] {
        assert_eq!(wire.hear(frame), []);
    }
    let usage = Usage {
        model: Some("p/m".into()),
        reasoning: Some("low".into()),
        input_tokens: Some(9),
        output_tokens: Some(12),
        context_used: Some(7),
        context_size: Some(99),
        ..Usage::default()
    };
    assert_eq!(
        wire.hear(settled()),
        [Signal::TurnEnded {
            turn: TurnId(1),
            outcome: Outcome::Completed {},
            answer: "A\n\nB".into(),
            usage,
            marker: None
        }]
    );
}

#[test]
fn errors_end_the_turn_as_errors() {
    let mut wire = running();
    wire.hear(says("500", "error"));
    assert_eq!(ending(&wire.hear(settled())), (Outcome::Failed { error: "500".into() }, ""));

    let signals = prompted("hi").0.hear(error(TASK, "prompt", "No API key"));
    assert_eq!(ending(&signals).0, Outcome::LoginNeeded { error: "No API key".into() });
}

#[test]
fn blank_lines_in_code_are_kept() {
    let code = "```\na\n\n\nb\n```\n\n    c\n\n\n    d";
    assert_eq!(events::tidy(format!("\n\nx\n\n \n\n{code}\n\n\n\ny\n\n")), format!("x\n\n{code}\n\ny"));
}

#[test]
fn a_level_that_the_model_lacks_keeps_the_prompt_back() {
    let mut wire = ready(launch(Dialect::Pi));
    let intent = wire.prompt(1, "hi");
    (intent.model, intent.reasoning) = (Some("p/n".into()), Some("ultra".into()));
    for reply in [
        state("turn:1:state", "m", "low"),
        response("turn:1:model", "set_model", Value::Null),
        state("turn:1:state-with-model", "n", "low"),
        response("turn:1:levels", "get_available_thinking_levels", json!({ "levels": ["off", "low"] })),
    ] {
        let sent = wire.sent();
        assert_eq!((sent.len(), &sent[0]["id"], &sent[0]["type"]), (1, &reply["id"], &reply["command"]));
        wire.hear(reply);
    }
    assert!(wire.sent().is_empty());
    let error = "This model's reasoning levels are: off, low.".into();
    assert_eq!(ending(&wire.signals()).0, Outcome::Failed { error });
}

#[test]
fn the_model_of_the_launch_may_be_part_of_a_name() {
    let mut wire = ready(Launch { model: Some("part".into()), ..launch(Dialect::Pi) });
    wire.prompt(1, "hi").model = Some("part".into());
    wire.sent();
    wire.hear(state("turn:1:state", "m", "low"));
    assert_eq!(wire.sent()[0]["type"], "prompt");
}

#[test]
fn a_steer_that_opens_another_run_is_part_of_the_turn() {
    let mut wire = steered();
    for frame in [says("One", "stop"), settled(), disposed("steer:5", "started"), event("agent_start")] {
        assert_eq!(wire.hear(frame), []);
    }
    assert_eq!(wire.hear(user("also")), [closed(SteerFate::Consumed)]);
    wire.hear(says("Two", "stop"));
    assert_eq!(ending(&wire.hear(settled())).1, "One\n\nTwo");
}

#[test]
fn a_steer_that_is_left_in_the_queue_is_taken_back() {
    for (cleared, fate) in [(json!(["also"]), SteerFate::Rejected), (json!([]), SteerFate::Unknown)] {
        let mut wire = steered();
        wire.hear(disposed("steer:5", "queued"));
        assert!(wire.sent().is_empty());
        assert_eq!(wire.hear(settled()), []);
        assert_eq!(wire.sent(), [command("turn:1:sweep:steer:5", "clear_queue")]);
        let signals = wire.hear(response(
            "turn:1:sweep:steer:5",
            "clear_queue",
            json!({ "steering": cleared, "followUp": [] }),
        ));
        assert_eq!((&signals[0], ending(&signals[1..]).0), (&closed(fate), Outcome::Completed {}));
    }
}

#[test]
fn a_stop_waits_for_messages_to_get_in_and_for_the_abort_to_be_confirmed() {
    let mut wire = steered();
    wire.hear(approval());
    turn(&mut wire).cancel = true;
    assert!(wire.sent().is_empty());
    wire.hear(disposed("steer:5", "queued"));
    assert_eq!(
        wire.sent(),
        [
            command("turn:1:clear_queue", "clear_queue"),
            command("turn:1:abort", "abort"),
            dialog_reply("value", "Nobody answered."),
        ]
    );
    let cleared =
        response("turn:1:clear_queue", "clear_queue", json!({ "steering": ["also"], "followUp": [] }));
    assert_eq!(wire.hear(cleared), [closed(SteerFate::Rejected)]);
    assert_eq!(wire.hear(json!({ "type": "agent_settled", "aborted": true })), []);
    assert_eq!(ending(&wire.hear(response("turn:1:abort", "abort", Value::Null))).0, Outcome::Stopped {});
}

#[test]
fn a_run_that_we_did_not_start_is_unprompted() {
    let (mut wire, _) = prompted("hi");
    for frame in [event("agent_start"), disposed(TASK, "queued"), says("Ping", "stop")] {
        assert_eq!(wire.hear(frame), []);
    }
    assert_eq!(wire.hear(user("hi")), [Signal::Unprompted { text: "Ping".into() }]);
    wire.hear(says("Hello", "stop"));
    assert_eq!(ending(&wire.hear(settled())).1, "Hello");
}

#[test]
fn our_dialog_is_an_approval() {
    for (answer, verdict) in [
        (Answer::AllowOnce {}, "once"),
        (Answer::AllowAlways {}, "once"),
        (Answer::Forbidden { mode: "plan".into() }, "The plan mode does not allow this."),
    ] {
        let mut wire = running();
        let action = Action {
            class: ActionClass::Edit,
            name: "edit".into(),
            detail: "f\n-a\n+b".into(),
            files: vec!["/work/f".into()],
            offers_always: true,
            ..Action::default()
        };
        assert_eq!(
            wire.hear(approval()),
            [Signal::Asked { request: Some("d".into()), ask: Ask::Approval { action } }]
        );
        assert!(wire.sent().is_empty());
        wire.intent.answers = vec![("d".into(), answer)];
        assert_eq!(wire.sent(), [dialog_reply("value", verdict)]);
    }
}

#[test]
fn any_other_dialog_is_a_form() {
    let dialog =
        |method| json!({ "type": "extension_ui_request", "id": "d", "method": method, "title": "Sure?" });
    for (answer, reply) in [
        (Answer::Filled { values: vec![vec!["Yes".into()]] }, dialog_reply("confirmed", true)),
        (Answer::Expired {}, dialog_reply("cancelled", true)),
    ] {
        let mut wire = running();
        assert_eq!(wire.hear(dialog("notify")), []);
        let options = ["Yes", "No"].map(|label| PartOption { label: label.into(), ..PartOption::default() });
        let parts = vec![Part { text: "Sure?".into(), options: options.into(), ..Part::default() }];
        assert_eq!(
            wire.hear(dialog("confirm")),
            [Signal::Asked { request: Some("d".into()), ask: Ask::Form { parts } }]
        );
        wire.intent.answers = vec![("d".into(), answer)];
        assert_eq!(wire.sent(), [reply]);
    }
}

#[test]
fn one_shot_mode_takes_its_prompt_on_stdin() {
    let mut wire = Wire::new(launch(Dialect::PiOneShot));
    assert!(wire.sent().is_empty());
    assert!(
        matches!(&wire.signals()[..], [Signal::Ready { handshake }] if handshake.can.one_shot && !handshake.can.steer)
    );
    wire.reattach();
    wire.prompt(1, " /mcp");
    assert_eq!(wire.sent(), ["\u{200b} /mcp"]);
    assert_eq!(wire.hear(json!({ "type": "session", "id": "s" })), [Signal::Session { id: "u:s".into() }]);
    assert_eq!(wire.hear(says("Hello", "stop")), []);
    assert_eq!(ending(&wire.hear(settled())), (Outcome::Completed {}, "Hello"));
}

#[test]
fn an_absurd_id_is_cut_in_a_call_and_skipped_in_a_request() {
    let (mut wire, mut dialog) = (running(), approval());
    let call = json!({ "type": "tool_execution_start", "toolCallId": absurd_id(), "toolName": "ls" });
    assert_starts_a_tool_under_a_cut_id(&wire.hear(call));
    dialog["id"] = absurd_id().into();
    assert_eq!(wire.hear(dialog).len(), 0);
}

#[test]
fn a_link_or_a_pipe_among_the_sessions_is_not_opened() {
    let dir = tempfile::tempdir().unwrap();
    let (launch, secret) = (stored_in(dir.path()), dir.path().join("secret"));
    let (file, header) = (session::provide(&launch).unwrap(), "{\"id\":\"s\",\"cwd\":\"/old\"}\n");
    fs::write(&secret, header).unwrap();
    let plants: [&dyn Fn(); 3] =
        [&|| symlink(&secret, &file).unwrap(), &|| mkfifoat(CWD, &file, Mode::RWXU).unwrap(), &|| {
            fs::write(&file, format!("\n{header}")).unwrap()
        }];
    for plant in plants {
        fs::remove_file(&file).unwrap();
        plant();
        assert_eq!(fs::read_to_string(session::provide(&launch).unwrap()).unwrap(), "");
    }

    fs::write(&file, header).unwrap();
    symlink(&secret, file.with_extension("draft")).unwrap();
    session::provide(&launch).unwrap();
    assert_eq!(fs::read_to_string(secret).unwrap(), header);
}

#[test]
fn a_repository_is_asked_about_unless_the_user_has_decided() {
    let home = tempfile::tempdir().unwrap();
    let (dir, own) = (home.path().join("repository"), home.path().join("own"));
    for dir in [dir.join(".pi/extensions"), home.path().join(".agents/skills"), own.clone()] {
        fs::create_dir_all(dir).unwrap();
    }
    let env = [("HOME", home.path().to_str().unwrap()), ("PI_CODING_AGENT_DIR", "~/own")];
    let env = env.map(|(name, value)| (name.into(), value.into())).into();
    let launch = Launch { dir: dir.clone(), env, ..stored_in(home.path()) };
    assert_eq!((RPC.repository_settings)(&launch), [dir.join(".pi/extensions")]);
    assert_eq!((RPC.prepare)(&launch).unwrap().command[1], "--approve");

    fs::write(own.join("trust.json"), json!({ home.path().to_str().unwrap(): false }).to_string()).unwrap();
    assert!((RPC.repository_settings)(&launch).is_empty());
    assert_eq!((RPC.prepare)(&launch).unwrap().command[1], "--mode");
}

#[test]
fn an_approval_that_cannot_be_read_is_denied() {
    for call in ["{", r#"{"class":"command","name":"bash","input":{}}"#] {
        let (mut wire, mut dialog) = (running(), approval());
        dialog["placeholder"] = call.into();
        assert!(matches!(wire.hear(dialog)[..], [Signal::Denied { .. }]));
        assert_eq!(wire.sent(), [dialog_reply("cancelled", true)]);
    }
}

#[test]
fn an_answer_or_a_response_that_cannot_be_read_fails_the_turn() {
    let mut wire = running();
    wire.hear(says("Let me look", "toolUse"));
    wire.hear(json!({ "type": "message_end", "message": "unreadable" }));
    assert!(matches!(ending(&wire.hear(settled())).0, Outcome::Failed { .. }));

    let signals = prompted("hi").0.hear(json!({ "type": "response", "id": TASK }));
    assert!(matches!(ending(&signals).0, Outcome::Failed { .. }));

    let signals = steered().hear(response("steer:5", "prompt", "unreadable".into()));
    assert_eq!(signals, [closed(SteerFate::Unknown)], "it may have been taken, so it must not be sent again");
}
