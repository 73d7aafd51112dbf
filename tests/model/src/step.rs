//! What a test can make the model do.

use serde_json::{Value, json};

use crate::reply::Refusal;

/// One reply of the model.
#[derive(Clone, Debug)]
pub struct Step {
    pub(crate) reasoning: Option<String>,
    pub(crate) text: Option<String>,
    pub(crate) action: Action,
}

/// What follows a step's reasoning and text.
#[derive(Clone, Debug)]
pub(crate) enum Action {
    Finish,
    Shell(String),
    Tool { name: String, arguments: Value },
    FreeFormTool { name: String, input: String },
    HttpError { status: u16, fails_retries: bool },
    Refusal(Refusal),
    OutOfTokens,
    AtCapacity,
    Hang,
}

impl Step {
    /// Goes on the wire as `\ud83d`, which is valid JSON and no Rust string can hold.
    pub const HALF_A_PAIR: char = '\u{f8ff}';

    /// Streams an answer word by word, and ends the turn.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Action::Finish).saying(text)
    }

    /// Runs a command with whichever shell tool the agent offers.
    pub fn shell(command: impl Into<String>) -> Self {
        Self::new(Action::Shell(command.into()))
    }

    /// Calls the tool whose name ends with `name`, so `reminder_add` finds `mcp__bridge__reminder_add`.
    ///
    /// If the agent keeps the tool behind a tool search, the model searches first, in a request of its own.
    /// A tool that cannot be found is called by the name given, and the agent reports the failure.
    pub fn tool(name: impl Into<String>, arguments: Value) -> Self {
        Self::new(Action::Tool { name: name.into(), arguments })
    }

    /// Calls a tool that takes plain text, such as Codex's `apply_patch`. Only the Responses API has these.
    pub fn free_form_tool(name: impl Into<String>, input: impl Into<String>) -> Self {
        Self::new(Action::FreeFormTool { name: name.into(), input: input.into() })
    }

    /// Fails the turn: the request and all its retries get this status, until the user says something new.
    pub fn http_error(status: u16) -> Self {
        Self::new(Action::HttpError { status, fails_retries: true })
    }

    /// Fails one request. The agent's retry, if it makes one, plays the next step.
    pub fn http_error_once(status: u16) -> Self {
        Self::new(Action::HttpError { status, fails_retries: false })
    }

    /// Reports inside the stream that the model is overloaded. A retry plays the next step.
    pub fn at_capacity() -> Self {
        Self::new(Action::AtCapacity)
    }

    /// Refuses one request as a subscription does whose limit ends at `resets`, in seconds since 1970.
    pub fn usage_limit(resets: u64) -> Self {
        let error = json!({ "type": "usage_limit_reached", "message": "The usage limit has been reached", "resets_at": resets });
        let headers = vec![
            ("x-codex-primary-used-percent", "100".into()),
            ("x-codex-primary-window-minutes", "300".into()),
            ("x-codex-primary-reset-at", resets.to_string()),
            ("anthropic-ratelimit-unified-status", "rejected".into()),
            ("anthropic-ratelimit-unified-representative-claim", "five_hour".into()),
            ("anthropic-ratelimit-unified-reset", resets.to_string()),
            ("x-should-retry", "false".into()),
        ];
        Self::new(Action::Refusal(Refusal { status: 429, error, headers }))
    }

    /// Refuses one request as too long for the model.
    pub fn context_full() -> Self {
        let error = json!({ "type": "invalid_request_error", "code": "context_length_exceeded", "message": "prompt is too long: 300000 tokens > 200000 maximum" });
        Self::new(Action::Refusal(Refusal { status: 400, error, headers: Vec::new() }))
    }

    /// Streams the start of an answer, and runs out of tokens. Only the Messages API says so.
    pub fn cut_off(text: impl Into<String>) -> Self {
        Self::new(Action::OutOfTokens).saying(text)
    }

    /// Keeps the stream open until the agent leaves.
    pub fn hang() -> Self {
        Self::new(Action::Hang)
    }

    /// Streams this text before the step's tool call, capacity error or hang.
    #[must_use]
    pub fn saying(self, text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..self }
    }

    /// Streams this reasoning first.
    #[must_use]
    pub fn thinking(self, reasoning: impl Into<String>) -> Self {
        Self { reasoning: Some(reasoning.into()), ..self }
    }

    fn new(action: Action) -> Self {
        Self { reasoning: None, text: None, action }
    }
}
