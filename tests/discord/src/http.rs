//! The life of a request: read, logged, perhaps sabotaged, performed, answered.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, to_bytes};
use axum::extract::{self, DefaultBodyLimit, FromRequest, Multipart, Query, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::faults::Effect;
use crate::limits::REQUEST_BYTES;
use crate::refusal::{Outcome, Refusal};
use crate::world::{Shared, World};
use crate::{File, TOKEN, gateway};

/// The log keeps this many of the latest requests.
const LOGGED_REQUESTS: usize = 100_000;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// Without `/api/v10` and without the query.
    pub path: String,
    pub query: HashMap<String, String>,
    /// `None` if it hung. A lost or held response shows the status that it would have had.
    pub status: Option<u16>,
    pub at: Instant,
}

pub(crate) struct Call {
    pub method: String,
    pub path: String,
    pub body: Value,
    pub files: Vec<File>,
    query: HashMap<String, String>,
    versioned: bool,
    authorized: bool,
}

impl Call {
    pub fn parameter<T: FromStr>(&self, name: &str) -> Outcome<Option<T>> {
        let malformed = |_| Refusal::INVALID.because(format!("the parameter {name} is malformed"));
        self.query.get(name).map(|value| value.parse().map_err(malformed)).transpose()
    }

    fn new(request: &extract::Request) -> Self {
        let path = request.uri().path();
        let authorization = request.headers().get(header::AUTHORIZATION);
        Self {
            method: request.method().to_string(),
            path: path.strip_prefix("/api/v10").unwrap_or(path).replace("%40", "@"),
            body: Value::Null,
            files: Vec::new(),
            query: query_of(request.uri()),
            versioned: path.starts_with("/api/v10/"),
            authorized: authorization.is_some_and(|it| *it == format!("Bot {TOKEN}")),
        }
    }

    async fn read_body(&mut self, request: extract::Request) -> Outcome<()> {
        let (parts, body) = request.into_parts();
        // Reading past the limit lets the client finish writing, so that it sees the refusal.
        let bytes = to_bytes(body, 4 * REQUEST_BYTES).await.map_err(|_| Refusal::TOO_LARGE)?;
        if bytes.len() > REQUEST_BYTES {
            return Err(Refusal::TOO_LARGE.because(format!("the request is over {REQUEST_BYTES} bytes")));
        }
        let content_type = parts.headers.get(header::CONTENT_TYPE).map_or(&[][..], |it| it.as_bytes());
        if content_type.starts_with(b"multipart/form-data") {
            let request = extract::Request::from_parts(parts, Body::from(bytes));
            return self.read_form(Multipart::from_request(request, &()).await.map_err(malformed)?).await;
        }
        if !bytes.is_empty() {
            crate::limits::require(content_type.starts_with(b"application/json"), "the body is not JSON")?;
            self.body = serde_json::from_slice(&bytes).map_err(malformed)?;
        }
        Ok(())
    }

    async fn read_form(&mut self, mut form: Multipart) -> Outcome<()> {
        while let Some(field) = form.next_field().await.map_err(malformed)? {
            let part = field.name().unwrap_or_default().to_owned();
            let name = field.file_name().map(str::to_owned);
            let content_type = field.content_type().map(str::to_owned);
            let bytes = field.bytes().await.map_err(malformed)?;
            match name {
                _ if part == "payload_json" => {
                    self.body = serde_json::from_slice(&bytes).map_err(malformed)?
                }
                Some(name) if part.starts_with("files[") => {
                    self.files.push(File { name, content_type, bytes: bytes[..].into(), id: 0 });
                }
                _ => return Err(malformed(format!("unknown part {part:?}"))),
            }
        }
        Ok(())
    }
}

fn malformed(error: impl std::fmt::Display) -> Refusal {
    Refusal::INVALID.because(format!("the body is malformed: {error}"))
}

fn query_of(uri: &Uri) -> HashMap<String, String> {
    Query::try_from_uri(uri).map(|Query(query)| query).unwrap_or_default()
}

/// Decodes a path segment by borrowing the query parser.
pub(crate) fn percent_decode(segment: &str) -> String {
    let uri = format!("/?it={segment}").parse().unwrap_or_default();
    query_of(&uri).remove("it").unwrap_or_default()
}

pub(crate) async fn serve(listener: std::net::TcpListener, shared: Arc<Shared>) -> std::io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|socket| {
        // Fails only for a socket that is already closed.
        let _ = socket.set_nodelay(true);
    });
    let router = Router::new().route(gateway::PATH, get(gateway::upgrade)).fallback(handle);
    axum::serve(listener, router.layer(DefaultBodyLimit::disable()).with_state(shared)).await
}

async fn handle(State(shared): State<Arc<Shared>>, request: extract::Request) -> Response {
    let mut call = Call::new(&request);
    let body = call.read_body(request).await;
    let latency = shared.read().network.latency;
    travel(latency).await;
    let (fault, response) = shared.change(|world| {
        let fault = world.network.strike(&call);
        let response = match fault {
            Some((_, Effect::Hang)) => None,
            Some((_, Effect::Status(status))) => Some(world.refuse(&call, injected(status))),
            Some((_, Effect::ProxyPage(status))) => {
                StatusCode::from_u16(status).ok().map(|status| (status, "<html>").into_response())
            }
            Some((_, Effect::Code(status, code))) => {
                Some(world.refuse(&call, Refusal::new(status, code, "Injected refusal")))
            }
            Some((_, Effect::GlobalLimit(wait))) => Some(too_many_requests(wait, true)),
            Some((_, Effect::RateLimit(wait))) => Some(too_many_requests(wait, false)),
            _ => Some(body.and_then(|()| world.perform(&call)).unwrap_or_else(|it| world.refuse(&call, it))),
        };
        world.log(call, response.as_ref());
        (fault, response)
    });
    if let Some((id, Effect::Hang | Effect::Hold)) = fault {
        let mut wakeups = shared.wakeups.subscribe();
        while shared.read().network.is_active(id) && wakeups.changed().await.is_ok() {}
    }
    travel(latency).await;
    match (response, fault) {
        // A handler has no other way to drop its connection unanswered. This skips the panic hook.
        (None, _) | (_, Some((_, Effect::Lose))) => std::panic::resume_unwind(Box::new(())),
        (Some(response), _) => response,
    }
}

/// One leg of the round trip.
async fn travel(latency: Duration) {
    if !latency.is_zero() {
        tokio::time::sleep(latency / 2).await;
    }
}

fn injected(status: u16) -> Refusal {
    match status {
        401 => Refusal::UNAUTHORIZED,
        403 => Refusal::FORBIDDEN,
        413 => Refusal::TOO_LARGE,
        _ => Refusal::new(status, 0, "Injected failure"),
    }
}

fn too_many_requests(wait: Duration, global: bool) -> Response {
    let seconds = (wait.as_secs_f64() * 1000.0).ceil() / 1000.0;
    let body = json!({ "message": "You are being rate limited.", "retry_after": seconds, "global": global });
    let mut headers = vec![("retry-after", seconds.ceil().to_string())];
    if global {
        headers.extend([("x-ratelimit-scope", "global".into()), ("x-ratelimit-global", "true".into())]);
    } else {
        headers.extend([("x-ratelimit-scope", "user".into()), ("x-ratelimit-remaining", "0".into())]);
        headers.push(("x-ratelimit-reset-after", seconds.to_string()));
    }
    (StatusCode::TOO_MANY_REQUESTS, axum::response::AppendHeaders(headers), Json(body)).into_response()
}

impl World {
    fn perform(&mut self, call: &Call) -> Outcome<Response> {
        if !call.versioned {
            return self.download(call).ok_or(Refusal::NOT_FOUND);
        }
        // These carry a token of their own in the path, and skip the global limit.
        if !call.path.starts_with("/interactions/") && !call.path.starts_with("/webhooks/") {
            if !call.authorized && call.path != "/gateway" {
                return Err(Refusal::UNAUTHORIZED);
            }
            if let Some(wait) = self.network.throttle() {
                let excess = format!("{} {}: over 50 requests a second", call.method, call.path);
                self.violations.extend((!self.network.expects_excess).then_some(excess));
                return Ok(too_many_requests(wait, true));
            }
        }
        Ok(match self.route(call)? {
            Value::Null => StatusCode::NO_CONTENT.into_response(),
            json => Json(json).into_response(),
        })
    }

    fn download(&self, call: &Call) -> Option<Response> {
        let (id, _name) = call.path.strip_prefix("/attachments/")?.split_once('/')?;
        let bytes = self.uploads.get(&id.parse().ok()?)?;
        Some(if call.query.get("hm") == Some(&self.link_key.to_string()) {
            bytes.to_vec().into_response()
        } else {
            (StatusCode::NOT_FOUND, "This content is no longer available.").into_response()
        })
    }

    fn refuse(&mut self, call: &Call, refusal: Refusal) -> Response {
        if let Some(rule) = &refusal.violation {
            self.violations.push(format!("{} {}: {rule}", call.method, call.path));
        }
        (StatusCode::from_u16(refusal.status).expect("an HTTP status"), Json(refusal.json())).into_response()
    }

    fn log(&mut self, Call { method, path, query, .. }: Call, response: Option<&Response>) {
        if self.requests.len() == LOGGED_REQUESTS {
            self.requests.pop_front();
        }
        let status = response.map(|it| it.status().as_u16());
        self.requests.push_back(Request { method, path, query, status, at: Instant::now() });
    }
}
