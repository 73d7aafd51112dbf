//! Turns a reply into the HTTP response that each API would give.

mod chat;
mod messages;
mod responses;

use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::Json;
use axum::http::StatusCode;
use axum::response::sse::{Event, Sse};
use axum::response::{AppendHeaders, IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use crate::reply::{Ending, Refusal, Reply};
use crate::request::Request;

pub(crate) const INPUT_TOKENS: u32 = 100;
const OUTPUT_TOKENS: u32 = 10;

#[derive(Clone, Copy)]
pub(crate) enum Api {
    Messages,
    Responses,
    Chat,
}

impl Api {
    pub fn respond(self, request: &Request, reply: &Reply) -> Response {
        if let Ending::HttpError(status) = reply.ending {
            return failure(status);
        } else if let Ending::Refusal(Refusal { status, error, headers }) = &reply.ending {
            let (status, body) = (
                StatusCode::from_u16(*status).expect("a status"),
                json!({ "type": "error", "error": error }),
            );
            return (status, AppendHeaders(headers.clone()), Json(body)).into_response();
        }
        let events = match self {
            Self::Messages if request.body["stream"] != true => {
                return messages::whole(&request.model, reply);
            }
            Self::Messages => messages::events(&request.model, reply),
            Self::Responses => responses::events(reply),
            Self::Chat => chat::events(reply),
        };
        let events = stream::iter(events).map(Ok::<_, Infallible>);
        match reply.ending {
            Ending::Hang => Sse::new(events.chain(stream::pending())).into_response(),
            _ => Sse::new(events).into_response(),
        }
    }
}

fn failure(status: u16) -> Response {
    (StatusCode::from_u16(status).expect("the script names an HTTP status"), Json(error(status)))
        .into_response()
}

/// Anthropic's error body. OpenAI's clients read the same `error.type` and `error.message`.
fn error(status: u16) -> Value {
    let kind = match status {
        400 => "invalid_request_error",
        401 => "authentication_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        _ => "api_error",
    };
    json!({ "type": "error", "error": { "type": kind, "message": format!("scripted failure {status}") } })
}

/// An event that is named after its `type` field.
fn typed(data: Value) -> Event {
    Event::default().event(data["type"].as_str().unwrap_or_default()).data(encode(&data))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(char::is_whitespace)
}

/// Agents merge messages and tool calls that share an id.
fn fresh_id(prefix: &str) -> String {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    format!("{prefix}_{:024}", NEXT.fetch_add(1, Ordering::Relaxed))
}

fn encode(value: &Value) -> String {
    value.to_string().replace(crate::Step::HALF_A_PAIR, r"\ud83d")
}
