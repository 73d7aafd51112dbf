use serde_json::{Value, json};
use threadkeeper_journal::{Outcome, TurnId, Usage};

use crate::agent::testing::Wire;
use crate::agent::*;

#[test]
fn a_prompt_gets_its_answer() {
    let mut wire = Wire::new(Launch::default());
    assert_eq!(wire.sent()[0]["method"], "initialize");
    wire.hear(json!({ "id": "open:0", "result": { "protocolVersion": 1 } }));
    assert_eq!(wire.sent()[0]["method"], "session/new");
    wire.hear(json!({ "id": "open:1", "result": { "sessionId": "S" } }));
    wire.reattach();
    wire.prompt(1, "hi");
    assert_eq!(wire.sent()[0]["params"]["prompt"], json!([{ "type": "text", "text": "hi" }]));
    let update: Value = json!({ "sessionUpdate": "agent_message_chunk", "content": { "text": "ok" } });
    wire.hear(json!({ "method": "session/update", "params": { "sessionId": "S", "update": update } }));
    let (outcome, usage) = (Outcome::Completed {}, Usage::default());
    assert_eq!(
        wire.hear(json!({ "id": "prompt:1", "result": { "stopReason": "end_turn" } })),
        [Signal::TurnEnded { turn: TurnId(1), outcome, answer: "ok".into(), usage }]
    );
}
