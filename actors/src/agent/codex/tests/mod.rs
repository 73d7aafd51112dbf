mod handshake;
mod questions;
mod turns;

use serde_json::{Value, json};
use threadkeeper_journal::{Outcome, TurnId};

use crate::agent::testing::{Wire, absurd_id, assert_starts_a_tool_under_a_cut_id};
use crate::agent::*;

fn launch() -> Launch {
    Launch { dialect: Dialect::Codex, dir: "/shop".into(), ..Launch::default() }
}

fn introduced(launch: Launch) -> Wire {
    let mut wire = Wire::new(launch);
    wire.exchange("initialize", Ok(json!({})));
    wire.exchange("account/read", Ok(json!({ "account": {}, "requiresOpenaiAuth": true })));
    wire
}

fn logged_in(launch: Launch) -> Wire {
    let mut wire = introduced(launch);
    wire.exchange("config/read", Ok(json!({ "config": { "developer_instructions": "Rhyme." } })));
    wire
}

fn thread() -> Result<Value, Value> {
    Ok(
        json!({ "thread": { "id": "T" }, "sandbox": { "type": "workspaceWrite" }, "model": "a", "reasoningEffort": "low" }),
    )
}

/// An open thread, as a bridge that came after the handshake sees it.
fn ready() -> Wire {
    let mut wire = logged_in(launch());
    wire.exchange("thread/start", thread());
    wire.reattach();
    wire
}

fn accepted() -> Wire {
    let mut wire = ready();
    wire.prompt(1, "go");
    wire.exchange("turn/start", Ok(json!({ "turn": { "id": "U" } })));
    wire
}

fn running() -> Wire {
    let mut wire = accepted();
    wire.hear(started());
    wire
}

fn started() -> Value {
    json!({ "method": "turn/started", "params": { "threadId": "T", "turn": { "id": "U" } } })
}

fn item(event: &str, item: Value) -> Value {
    json!({ "method": format!("item/{event}"), "params": { "threadId": "T", "turnId": "U", "item": item } })
}

fn says(phase: Option<&str>, text: &str) -> Value {
    item("completed", json!({ "type": "agentMessage", "phase": phase, "text": text }))
}

fn completed(status: &str, error: Value) -> Value {
    let turn = json!({ "id": "U", "status": status, "error": error });
    json!({ "method": "turn/completed", "params": { "threadId": "T", "turn": turn } })
}

#[track_caller]
fn ending(signals: Vec<Signal>) -> (Outcome, String) {
    match &signals[..] {
        [Signal::TurnEnded { turn: TurnId(1), outcome, answer, .. }] => (outcome.clone(), answer.clone()),
        other => panic!("not the end of the turn: {other:?}"),
    }
}
