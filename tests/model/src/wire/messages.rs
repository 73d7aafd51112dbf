//! Anthropic Messages, as Claude Code and opencode read it.

use axum::Json;
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::encode;
use super::{INPUT_TOKENS, OUTPUT_TOKENS, error, failure, fresh_id, typed, words};
use crate::reply::{Call, Ending, Reply};

const OVERLOADED: u16 = 529;
const SIGNATURE: &str = "c2NyaXB0ZWQ=";

pub(super) fn events(model: &str, reply: &Reply) -> Vec<Event> {
    let mut events = vec![json!({ "type": "message_start", "message": message(model, &[], None) })];
    for (index, (start, deltas)) in streamed_blocks(reply).into_iter().enumerate() {
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        for delta in deltas {
            events.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        }
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    if let Some(reason) = stop_reason(reply) {
        let delta = json!({ "stop_reason": reason, "stop_sequence": null });
        events.push(
            json!({ "type": "message_delta", "delta": delta, "usage": { "output_tokens": OUTPUT_TOKENS } }),
        );
        events.push(json!({ "type": "message_stop" }));
    } else {
        // The reply breaks off inside its last block.
        events.pop_if(|event| event["type"] == "content_block_stop");
        events.extend(matches!(reply.ending, Ending::AtCapacity).then(|| error(OVERLOADED)));
    }
    events.into_iter().map(typed).collect()
}

/// Claude Code asks without streaming to check a model's name, and after a stream has failed.
pub(super) fn whole(model: &str, reply: &Reply) -> Response {
    let Some(reason) = stop_reason(reply) else { return failure(OVERLOADED) };
    let mut content = Vec::new();
    content.extend(reply.reasoning.as_deref().map(thinking));
    content.extend(reply.text.as_deref().map(text));
    if let Ending::Call(call) = &reply.ending {
        content.push(tool_use(call, call.input.to_json()));
    }
    Json(message(model, &content, Some(reason))).into_response()
}

/// Each content block as its empty form and the deltas that fill it.
fn streamed_blocks(reply: &Reply) -> Vec<(Value, Vec<Value>)> {
    let mut blocks = Vec::new();
    if let Some(reasoning) = &reply.reasoning {
        let deltas = words(reasoning).map(|word| json!({ "type": "thinking_delta", "thinking": word }));
        let signature = json!({ "type": "signature_delta", "signature": SIGNATURE });
        blocks.push((thinking(""), deltas.chain([signature]).collect()));
    }
    if let Some(answer) = &reply.text {
        let deltas = words(answer).map(|word| json!({ "type": "text_delta", "text": word }));
        blocks.push((text(""), deltas.collect()));
    }
    if let Ending::Call(call) = &reply.ending {
        let delta = json!({ "type": "input_json_delta", "partial_json": encode(&call.input.to_json()) });
        blocks.push((tool_use(call, json!({})), vec![delta]));
    }
    blocks
}

fn stop_reason(reply: &Reply) -> Option<&'static str> {
    match reply.ending {
        Ending::Finish => Some("end_turn"),
        Ending::Call(_) => Some("tool_use"),
        Ending::OutOfTokens => Some("max_tokens"),
        Ending::HttpError(_) | Ending::Refusal(_) | Ending::AtCapacity | Ending::Hang => None,
    }
}

fn message(model: &str, content: &[Value], stop_reason: Option<&str>) -> Value {
    json!({
        "id": fresh_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": { "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS },
    })
}

fn thinking(reasoning: &str) -> Value {
    json!({ "type": "thinking", "thinking": reasoning, "signature": SIGNATURE })
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn tool_use(call: &Call, input: Value) -> Value {
    json!({ "type": "tool_use", "id": fresh_id("toolu"), "name": call.name, "input": input })
}
