//! OpenAI Responses, as Codex reads it.

use axum::response::sse::Event;
use serde_json::{Value, json};

use super::encode;
use super::{INPUT_TOKENS, OUTPUT_TOKENS, fresh_id, typed, words};
use crate::reply::{Call, Ending, Input, Reply};

pub(super) fn events(reply: &Reply) -> Vec<Event> {
    let id = fresh_id("resp");
    let mut events = vec![json!({ "type": "response.created", "response": { "id": id } })];
    events.extend(reply.reasoning.iter().flat_map(|text| reasoning(text)));
    let phase = if matches!(reply.ending, Ending::Call(_)) { "commentary" } else { "final_answer" };
    events.extend(reply.text.iter().flat_map(|text| message(text, phase)));
    match &reply.ending {
        Ending::Finish | Ending::OutOfTokens => events.push(completed(&id)),
        Ending::Call(call) => events.extend([done(tool_call(call)), completed(&id)]),
        Ending::HttpError(_) | Ending::Refusal(_) | Ending::AtCapacity | Ending::Hang => {
            // The reply breaks off inside its last item.
            events.pop_if(|event| event["type"] == "response.output_item.done");
            events.extend(matches!(reply.ending, Ending::AtCapacity).then(|| overloaded(&id)));
        }
    }
    events.into_iter().map(typed).collect()
}

fn reasoning(text: &str) -> Vec<Value> {
    let mut item = json!({ "type": "reasoning", "id": fresh_id("rs"), "summary": [] });
    let mut events = vec![added(&item)];
    let kind = "response.reasoning_summary_text.delta";
    events.extend(words(text).map(|word| json!({ "type": kind, "summary_index": 0, "delta": word })));
    item["summary"] = json!([{ "type": "summary_text", "text": text }]);
    events.push(done(item));
    events
}

fn message(text: &str, phase: &str) -> Vec<Value> {
    let mut item = json!({ "type": "message", "id": fresh_id("msg"), "role": "assistant", "phase": phase, "content": [] });
    let mut events = vec![added(&item)];
    events.extend(words(text).map(|word| json!({ "type": "response.output_text.delta", "delta": word })));
    item["content"] = json!([{ "type": "output_text", "text": text }]);
    events.push(done(item));
    events
}

fn tool_call(Call { name, namespace, input }: &Call) -> Value {
    let mut item = match input {
        Input::Json(arguments) => {
            json!({ "type": "function_call", "name": name, "arguments": encode(arguments) })
        }
        Input::FreeForm(input) => json!({ "type": "custom_tool_call", "name": name, "input": input }),
        Input::Search(query) => {
            json!({ "type": "tool_search_call", "execution": "client", "arguments": query })
        }
    };
    item["call_id"] = json!(fresh_id("call"));
    if let Some(namespace) = namespace {
        item["namespace"] = json!(namespace);
    }
    item
}

fn added(item: &Value) -> Value {
    json!({ "type": "response.output_item.added", "item": item })
}

fn done(item: Value) -> Value {
    json!({ "type": "response.output_item.done", "item": item })
}

fn completed(id: &str) -> Value {
    let total = INPUT_TOKENS + OUTPUT_TOKENS;
    let usage =
        json!({ "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": total });
    json!({ "type": "response.completed", "response": { "id": id, "usage": usage } })
}

fn overloaded(id: &str) -> Value {
    let error = json!({ "code": "server_is_overloaded", "message": "The model is overloaded." });
    json!({ "type": "response.failed", "response": { "id": id, "error": error } })
}
