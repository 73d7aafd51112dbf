//! A step, fitted to the tools of the agent that asked but not yet to its wire format.

use serde_json::Value;

pub(crate) struct Reply {
    pub reasoning: Option<String>,
    pub text: Option<String>,
    pub ending: Ending,
}

pub(crate) enum Ending {
    Finish,
    Call(Call),
    HttpError(u16),
    Refusal(Refusal),
    OutOfTokens,
    AtCapacity,
    Hang,
}

pub(crate) struct Call {
    pub name: String,
    /// The group in which Codex lists the tool, such as an MCP server.
    pub namespace: Option<String>,
    pub input: Input,
}

pub(crate) enum Input {
    Json(Value),
    FreeForm(String),
    /// Codex's tool search is a kind of call of its own.
    Search(Value),
}

impl Reply {
    pub fn ok() -> Self {
        Self { reasoning: None, text: Some("ok".into()), ending: Ending::Finish }
    }

    pub fn silent(ending: Ending) -> Self {
        Self { reasoning: None, text: None, ending }
    }
}

impl Input {
    /// The input for an API that knows only JSON arguments.
    pub fn to_json(&self) -> Value {
        match self {
            Self::Json(value) | Self::Search(value) => value.clone(),
            Self::FreeForm(text) => serde_json::json!({ "input": text }),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub status: u16,
    pub error: Value,
    pub headers: Vec<(&'static str, String)>,
}
