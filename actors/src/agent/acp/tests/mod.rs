mod handshake;
mod questions;
mod turns;

use serde_json::{Value, json};
use threadkeeper_journal::{Outcome, TurnId};

use crate::agent::testing::{Wire, absurd_id, assert_starts_a_tool_under_a_cut_id};
use crate::agent::*;

fn launch() -> Launch {
    Launch {
        command: vec!["agent".into()],
        dir: "/shop".into(),
        sandbox: Some(crate::sandbox::Enforcer::Bubblewrap),
        unique: "01234567-89ab".into(),
        ..Launch::default()
    }
}

fn introduced(launch: Launch, name: &str, capabilities: Value) -> Wire {
    let mut wire = Wire::new(launch);
    let result = json!({
        "protocolVersion": 1,
        "agentInfo": { "name": name },
        "agentCapabilities": capabilities,
        "_meta": { "steering": { "supported": true } },
    });
    wire.exchange("initialize", Ok(result));
    wire
}

fn options(model: &str, effort: &str) -> Value {
    json!([
        { "id": "m", "category": "model", "currentValue": model,
          "options": [{ "group": "all", "options": [{ "value": "a", "name": "A" }, { "value": "b", "name": "B" }] }] },
        { "id": "e", "category": "thought_level", "currentValue": effort, "options": [{ "value": effort }] },
        { "id": "mode", "category": "mode", "options": [{ "value": "read-only" }, { "value": "agent-full-access" }] },
    ])
}

/// An open session, as a bridge that came after the handshake sees it.
fn ready(launch: Launch, name: &str) -> Wire {
    let capabilities = json!({
        "promptCapabilities": { "image": true },
        "sessionCapabilities": { "close": {}, "resume": {} },
    });
    let mut wire = introduced(launch, name, capabilities);
    wire.exchange("session/new", Ok(json!({ "sessionId": "S", "configOptions": options("a", "low") })));
    if name.ends_with("-acp") {
        wire.exchange("session/set_config_option", Ok(json!({})));
    }
    wire.reattach();
    wire
}

fn running(name: &str) -> Wire {
    let mut wire = ready(launch(), name);
    wire.prompt(1, "go");
    wire.sent();
    wire
}

fn update(update: Value) -> Value {
    json!({ "method": "session/update", "params": { "sessionId": "S", "update": update } })
}

fn says(message: Option<&str>, text: &str) -> Value {
    update(
        json!({ "sessionUpdate": "agent_message_chunk", "messageId": message, "content": { "type": "text", "text": text } }),
    )
}

fn runs(command: &str) -> Value {
    let input = json!({ "command": command });
    update(json!({
        "sessionUpdate": "tool_call", "toolCallId": "T", "title": command, "kind": "execute", "rawInput": input,
    }))
}

fn stops(reason: &str) -> Value {
    json!({ "id": "prompt:1", "result": { "stopReason": reason, "usage": null } })
}

#[track_caller]
fn ending(signals: Vec<Signal>) -> (Outcome, String) {
    match &signals[..] {
        [Signal::TurnEnded { turn: TurnId(1), outcome, answer, .. }] => (outcome.clone(), answer.clone()),
        other => panic!("not the end of the turn: {other:?}"),
    }
}
