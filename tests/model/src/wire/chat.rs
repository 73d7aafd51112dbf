//! OpenAI chat completions, as Pi reads it.

use axum::response::sse::Event;
use serde_json::{Value, json};

use super::encode;
use super::{INPUT_TOKENS, OUTPUT_TOKENS, fresh_id, words};
use crate::reply::{Ending, Reply};

pub(super) fn events(reply: &Reply) -> Vec<Event> {
    let id = fresh_id("chatcmpl");
    let chunk = |delta: Value| data(json!({ "id": id, "choices": [{ "index": 0, "delta": delta }] }));

    let mut events = vec![chunk(json!({ "role": "assistant" }))];
    for (field, text) in [("reasoning_content", &reply.reasoning), ("content", &reply.text)] {
        events.extend(text.iter().flat_map(|text| words(text)).map(|word| chunk(json!({ field: word }))));
    }
    match &reply.ending {
        Ending::Finish | Ending::OutOfTokens => events.extend(finish(&id, "stop")),
        Ending::Call(call) => {
            let function = json!({ "name": call.name, "arguments": encode(&call.input.to_json()) });
            let call =
                json!({ "index": 0, "id": fresh_id("call"), "type": "function", "function": function });
            events.push(chunk(json!({ "tool_calls": [call] })));
            events.extend(finish(&id, "tool_calls"));
        }
        Ending::AtCapacity => {
            events.push(data(json!({ "error": { "message": "The model is overloaded." } })))
        }
        Ending::HttpError(_) | Ending::Refusal(_) | Ending::Hang => {}
    }
    events
}

fn finish(id: &str, reason: &str) -> [Event; 2] {
    let total = INPUT_TOKENS + OUTPUT_TOKENS;
    let usage =
        json!({ "prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": total });
    let choice = json!({ "index": 0, "delta": {}, "finish_reason": reason });
    [data(json!({ "id": id, "choices": [choice], "usage": usage })), Event::default().data("[DONE]")]
}

fn data(value: Value) -> Event {
    Event::default().data(encode(&value))
}
