//! The frames that Pi prints. Unknown fields are ignored, and unknown kinds read as `Other`.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value};
use threadkeeper_journal::ActionClass;

use crate::agent::rpc::read;
use crate::agent::wording::Named;

/// Read on its own, so that a frame whose body is broken is still known for what it is.
#[derive(Deserialize)]
pub struct Header {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub id: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    AgentSettled,
    AgentStart,
    AutoRetryStart,
    CompactionStart,
    ExtensionUiRequest,
    MessageEnd,
    MessageUpdate,
    Response,
    Session,
    ToolExecutionEnd,
    ToolExecutionStart,
    #[serde(other)]
    Other,
}

/// A command as we wrote it.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Command {
    Prompt {
        message: String,
    },
    Compact,
    ClearQueue,
    Abort,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Response {
    pub command: String,
    success: bool,
    #[serde(default)]
    data: Value,
    error: Option<String>,
}

impl Response {
    pub fn reply(&self) -> Result<&Value, &str> {
        if self.success { Ok(&self.data) } else { Err(self.error.as_deref().unwrap_or("Pi gave no reason.")) }
    }

    /// The data of a command that has succeeded, as the type that it must have.
    pub fn data<'a, T: Deserialize<'a>>(&'a self) -> Result<T, String> {
        read(self.reply()?)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub session_id: String,
    /// Absent while no provider has a key.
    pub model: Option<Model>,
    pub thinking_level: String,
    pub is_streaming: bool,
}

impl State {
    pub fn model_id(&self) -> Option<String> {
        self.model.as_ref().map(Model::id)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    provider: String,
    id: String,
    #[serde(default)]
    pub name: String,
    pub context_window: Option<u64>,
}

impl Model {
    pub fn id(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }
}

#[derive(Deserialize)]
pub struct Models {
    pub models: Vec<Model>,
}

#[derive(Deserialize)]
pub struct Levels {
    pub levels: Vec<String>,
}

#[derive(Deserialize)]
pub struct Prompted {
    pub disposition: Disposition,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Disposition {
    Started,
    Queued,
    /// An extension took the prompt, and no run follows.
    Handled,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Compacted {
    pub estimated_tokens_after: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cleared {
    pub steering: Vec<String>,
    pub follow_up: Vec<String>,
}

#[derive(Deserialize)]
pub struct Settled {
    pub aborted: bool,
}

#[derive(Deserialize)]
pub struct MessageEnd {
    pub message: Message,
}

#[derive(Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User {
        content: Content,
    },
    Assistant(Reply),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reply {
    pub content: Content,
    pub stop_reason: String,
    pub error_message: Option<String>,
    pub provider: String,
    pub model: String,
    pub thinking_level: Option<String>,
    #[serde(default)]
    pub usage: Tokens,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

impl Content {
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Blocks(blocks) => blocks.iter().filter_map(Block::text).collect::<Vec<_>>().join("\n\n"),
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
    },
    #[serde(other)]
    Other,
}

impl Block {
    fn text(&self) -> Option<&str> {
        if let Self::Text { text } = self { Some(text) } else { None }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tokens {
    input: u64,
    cache_read: u64,
    cache_write: u64,
    pub output: u64,
    pub cost: Cost,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Cost {
    /// In US dollars.
    pub total: f64,
}

impl Tokens {
    pub fn input(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MessageUpdate {
    pub assistant_message_event: Delta,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
pub enum Delta {
    #[serde(rename = "text_delta")]
    Text { delta: String },
    #[serde(rename = "thinking_delta")]
    Thinking { delta: String },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolStart {
    pub tool_call_id: String,
    pub tool_name: String,
    #[serde(default)]
    pub args: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolEnd {
    pub tool_call_id: String,
    pub is_error: bool,
}

#[derive(Deserialize)]
#[serde(tag = "method", rename_all = "snake_case")]
pub enum Dialog {
    Confirm {
        title: String,
        message: Option<String>,
    },
    Select {
        title: String,
        options: Vec<String>,
    },
    Input {
        title: String,
        placeholder: Option<String>,
    },
    Editor {
        title: String,
        prefill: Option<String>,
    },
    /// It takes no reply.
    #[serde(other)]
    Notice,
}

/// What our extension asks about.
#[derive(Deserialize)]
pub struct Call {
    pub class: ActionClass,
    pub name: String,
    pub input: Map<String, Value>,
    /// Where an edit lands. Its own `path` may start with `~`, `@` or `file://`.
    pub file: Option<PathBuf>,
}

#[derive(Deserialize)]
pub struct Shell {
    pub command: String,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Deserialize)]
pub struct Write {
    pub path: String,
    pub content: String,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Deserialize)]
pub struct Edit {
    pub path: String,
    pub edits: Vec<Replacement>,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Replacement {
    pub old_text: String,
    pub new_text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Retry {
    pub error_message: String,
}

#[derive(Deserialize)]
pub struct Commands {
    pub commands: Vec<Named>,
}
