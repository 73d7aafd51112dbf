//! What ACP and Codex share: JSON-RPC frames, the agent's open requests, and forms.

mod client;
mod form;
#[cfg(test)]
mod testing;

use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use threadkeeper_journal::{Answer, Ask, Outcome};
use uuid::Uuid;

pub use self::client::{Client, Handshaker, Peer};
pub use self::form::Form;
use super::{Intent, Launch, Signal, Writes};

/// How many requests, or tool calls, may be open at once.
pub const MAX_OPEN: usize = 256;
/// How much [`weight`] they may have between them.
pub const MAX_HELD: usize = 64 << 20;
/// How long an agent waits for our tools: `ask_user` lasts until a person answers.
pub const TOOL_TIMEOUT: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// The [`weight`] of an id, or of the value behind an option.
const MAX_SCALAR: usize = 4096;
const MAX_TITLE: usize = 120;

/// A response's `result`, or its `error`.
pub type Response<'a> = Result<&'a Value, &'a Value>;

pub enum Incoming<'a> {
    Request { id: &'a Value, method: &'a str, params: &'a Value },
    Notification { method: &'a str, params: &'a Value },
    Response { key: &'a str, response: Response<'a> },
}

impl<'a> Incoming<'a> {
    pub fn parse(frame: &'a Value) -> Option<Self> {
        let (id, params, error) = (&frame["id"], &frame["params"], &frame["error"]);
        Some(match frame["method"].as_str() {
            Some(method) if id.is_null() => Self::Notification { method, params },
            // It would have to be kept, and sent back.
            Some(_) if weight(id) > MAX_SCALAR => return None,
            Some(method) => Self::Request { id, method, params },
            None if error.is_null() => Self::Response { key: id.as_str()?, response: Ok(&frame["result"]) },
            None => Self::Response { key: id.as_str()?, response: Err(error) },
        })
    }
}

/// A frame, or a part of one, as the type that it must have. The error is short enough to show.
pub fn read<'a, T: Deserialize<'a>>(value: &'a Value) -> Result<T, String> {
    T::deserialize(value).map_err(|error| title(&error.to_string()))
}

/// How a turn ends whose result cannot be [`read`].
pub fn unreadable(error: &str) -> Outcome {
    Outcome::Failed { error: format!("The agent's result cannot be read: {error}") }
}

/// A request of ours has its key for an id.
pub fn request(key: &str, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": key, "method": method, "params": params })
}

pub fn call(out: &mut Writes<'_>, key: &str, method: &str, params: Value) {
    out.frame(key, || request(key, method, params));
}

/// Takes apart a key such as `prompt:7`.
pub fn split_key<Id: FromStr>(key: &str) -> Option<(&str, Id)> {
    let (purpose, id) = key.split_once(':')?;
    Some((purpose, id.parse().ok()?))
}

/// An error's message, with the details that some agents keep apart from it.
pub fn describe(error: &Value) -> String {
    let message = error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned);
    let data = &error["data"];
    match [&data["details"], &data["message"], data].into_iter().find_map(Value::as_str) {
        Some(details) if !message.contains(details) => format!("{message}: {details}"),
        _ => message,
    }
}

/// Codex passes on the body of an HTTP error as it came.
pub fn plain(error: String) -> String {
    let body = serde_json::from_str::<Value>(&error).unwrap_or_default();
    string(&body["error"]["message"]).unwrap_or(error)
}

/// A request that a person may have to answer.
pub trait Question {
    fn result(&self, answer: &Answer) -> Value;
    fn is_secret(&self) -> bool;
}

/// The agent's requests that we have not yet replied to.
pub struct Requests<Q> {
    /// Each process counts its requests from zero, and must not be given an earlier one's answer.
    scope: String,
    open: Vec<Open<Q>>,
}

struct Open<Q> {
    /// Names the request to the core, and is the key of its reply.
    name: String,
    id: Value,
    owed: Owed<Q>,
}

enum Owed<Q> {
    /// With the [`weight`] of what it was read from.
    Answer(Q, usize),
    Result(Value),
    Refusal(String),
}

impl<Q: Question> Requests<Q> {
    pub fn new(launch: &Launch) -> Self {
        Self { scope: launch.unique.chars().take(8).collect(), open: Vec::new() }
    }

    pub fn ask(&mut self, id: &Value, params: &Value, (question, ask): (Q, Ask), signals: &mut Vec<Signal>) {
        let held = self.open.iter().filter_map(|open| match open.owed {
            Owed::Answer(_, weight) => Some(weight),
            Owed::Result(_) | Owed::Refusal(_) => None,
        });
        let weight = weight(params);
        if held.clone().count() >= MAX_OPEN || held.sum::<usize>() + weight > MAX_HELD {
            return self.deny(id, question.result(&Answer::Unaskable {}), "one request too many", signals);
        }
        self.owe(id, Owed::Answer(question, weight));
        signals.push(Signal::Asked { request: Some(self.name(id)), ask });
    }

    /// Replies with `denial` to a request that nobody can be asked about, and has the thread told.
    pub fn deny(&mut self, id: &Value, denial: Value, what: &str, signals: &mut Vec<Signal>) {
        self.owe(id, Owed::Result(denial));
        signals.push(Signal::Denied { what: title(what) });
    }

    pub fn refuse(&mut self, id: &Value, method: &str) {
        self.owe(id, Owed::Refusal(format!("{} is not supported", title(method))));
    }

    pub fn withdraw(&mut self, id: &Value, signals: &mut Vec<Signal>) {
        if let Some(Open { name, owed: Owed::Answer(..), .. }) = self.take(&self.name(id)) {
            signals.push(Signal::Withdrawn { request: name });
        }
    }

    /// The turn is over, so no answers will come.
    pub fn abandon(&mut self) {
        for open in &mut self.open {
            if let Owed::Answer(question, _) = &open.owed {
                open.owed = Owed::Result(question.result(&Answer::Cancelled {}));
            }
        }
    }

    /// Whether a reply is ready and has yet to be written, or a question that `matters` awaits its answer.
    pub fn owes(&self, matters: impl Fn(&Q) -> bool) -> bool {
        self.open.iter().any(|open| match &open.owed {
            Owed::Answer(question, _) => matters(question),
            Owed::Result(_) | Owed::Refusal(_) => true,
        })
    }

    /// Returns the question that the write under `key` answered, if it answered one.
    pub fn wrote(&mut self, key: &str) -> Option<Q> {
        match self.take(key)?.owed {
            Owed::Answer(question, _) => Some(question),
            Owed::Result(_) | Owed::Refusal(_) => None,
        }
    }

    pub fn due(&self, intent: &Intent, out: &mut Writes<'_>) {
        let cancelled = intent.turn.as_ref().filter(|turn| turn.cancel).map(|_| &Answer::Cancelled {});
        for Open { name, id, owed } in &self.open {
            let reply = |field: &str, body: Value| json!({ "jsonrpc": "2.0", "id": id, field: body });
            match owed {
                Owed::Result(result) => out.frame(name, || reply("result", result.clone())),
                Owed::Refusal(why) => {
                    out.frame(name, || reply("error", json!({ "code": -32601, "message": why })));
                }
                Owed::Answer(question, _) => {
                    let given = intent.answers.iter().find(|(request, _)| request == name);
                    let Some(answer) = given.map(|(_, answer)| answer).or(cancelled) else { continue };
                    let frame = || reply("result", question.result(answer));
                    if question.is_secret() { out.secret(name, frame) } else { out.frame(name, frame) }
                }
            }
        }
    }

    fn owe(&mut self, id: &Value, owed: Owed<Q>) {
        // Only an agent that floods us and reads no replies gets this far.
        if self.open.len() < 2 * MAX_OPEN {
            self.open.push(Open { name: self.name(id), id: id.clone(), owed });
        }
    }

    fn take(&mut self, name: &str) -> Option<Open<Q>> {
        let at = self.open.iter().position(|open| open.name == name)?;
        Some(self.open.remove(at))
    }

    fn name(&self, id: &Value) -> String {
        let id = id.as_u64().map_or_else(|| digest(&id.to_string()), |number| number.to_string());
        format!("reply:{}:{id}", self.scope)
    }
}

/// Roughly the bytes that `value` takes in memory, which can be forty times those of its JSON.
pub fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(fields) => {
                fields.iter().map(|(key, it)| size_of::<Value>() + key.len() + weight(it)).sum()
            }
            _ => 0,
        }
}

/// Stands in for arbitrary text in a key.
pub fn digest(text: &str) -> String {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, text.as_bytes()).simple().to_string()
}

pub fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// One short line.
pub fn title(text: &str) -> String {
    let line = text.split_whitespace().take(MAX_TITLE).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_TITLE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
