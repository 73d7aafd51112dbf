//! The frames that an ACP agent prints. Unknown fields and unknown kinds are ignored.

use std::path::PathBuf;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::agent::rpc::{self, weight};
use crate::agent::wording::Named;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialized {
    pub protocol_version: u64,
    pub agent_info: Option<Named>,
    pub agent_capabilities: Option<Capabilities>,
    #[serde(rename = "_meta")]
    pub extensions: Option<Extensions>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Capabilities {
    pub load_session: Offer,
    pub prompt_capabilities: Option<PromptCapabilities>,
    pub session_capabilities: Option<SessionCapabilities>,
    #[serde(rename = "_meta")]
    pub extensions: Option<Extensions>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PromptCapabilities {
    pub image: Offer,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SessionCapabilities {
    pub close: Offer,
    pub list: Offer,
    pub resume: Offer,
    pub system_prompt: Offer,
    pub title: Offer,
}

#[derive(Deserialize)]
pub struct Extensions {
    pub steering: Option<Steering>,
}

#[derive(Deserialize)]
pub struct Steering {
    #[serde(default)]
    pub supported: Offer,
}

/// Whether a capability is offered, which agents say with `true` or with an object of its details.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(from = "Value")]
pub struct Offer(pub bool);

impl From<Value> for Offer {
    fn from(value: Value) -> Self {
        Self(!matches!(value, Value::Null | Value::Bool(false)))
    }
}

/// The result of `session/new`, and an entry of `session/list`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionInfo {
    pub session_id: String,
    pub title: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionPage {
    pub sessions: Vec<SessionInfo>,
    pub next_cursor: Option<String>,
}

/// What opening a session or setting an option results in.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Configured {
    pub config_options: Option<Vec<ConfigOption>>,
}

impl Configured {
    /// An agent without options may answer `null`.
    pub fn read(result: &Value) -> Result<Self, String> {
        rpc::read::<Option<Self>>(result).map(Option::unwrap_or_default)
    }

    /// Agents agree on the categories of their options more than on the ids, but a category is optional.
    pub fn option(&self, category: &str) -> Option<&ConfigOption> {
        let mut options = self.config_options.iter().flatten();
        let is_usual = |id: &str| {
            id == category || (category == "thought_level" && matches!(id, "effort" | "reasoning_effort"))
        };
        let by_category = options.clone().find(|option| option.category.as_deref() == Some(category));
        by_category.or_else(|| options.find(|option| option.category.is_none() && is_usual(&option.id)))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConfigOption {
    pub id: String,
    category: Option<String>,
    /// A string, if the option is a choice.
    pub current_value: Option<Value>,
    options: Option<Vec<Choices>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Choices {
    Group { options: Vec<Choice> },
    One(Choice),
}

#[derive(Deserialize)]
pub struct Choice {
    pub value: String,
    #[serde(default)]
    pub name: String,
}

impl ConfigOption {
    pub fn choices(&self) -> impl Iterator<Item = &Choice> {
        self.options.iter().flatten().flat_map(|choices| match choices {
            Choices::Group { options } => options.as_slice(),
            Choices::One(choice) => std::slice::from_ref(choice),
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PromptResult {
    pub stop_reason: String,
    /// [`Tokens`] or `null`. The field is unstable, so no other shape fails a turn.
    #[serde(default, deserialize_with = "present")]
    pub usage: Option<Value>,
}

fn present<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(value).map(Some)
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    pub input_tokens: Option<u64>,
    pub cached_read_tokens: Option<u64>,
    pub cached_write_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

#[derive(Deserialize)]
#[serde(tag = "outcome", rename_all = "camelCase")]
pub enum SteerResult {
    Injected,
    PromptRequired,
    Failed,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Failure {
    code: i64,
}

impl Failure {
    pub const AUTH_REQUIRED: i64 = -32000;
    pub const NOT_FOUND: i64 = -32002;

    pub fn is(error: &Value, code: i64) -> bool {
        rpc::read::<Self>(error).is_ok_and(|failure| failure.code == code)
    }
}

/// `session/update`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notification<U = Update> {
    pub session_id: String,
    pub update: U,
}

#[derive(Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub enum Update {
    AgentMessageChunk(Chunk),
    AgentThoughtChunk(Chunk),
    ToolCall(ToolCall),
    #[serde(rename = "tool_call_update")]
    ToolCallChanged(ToolCall),
    #[serde(rename = "usage_update")]
    Usage {
        used: u64,
        size: u64,
        /// A [`Cost`], which is a running total.
        cost: Option<Value>,
    },
    #[serde(rename = "config_option_update")]
    Configured(Configured),
    #[serde(rename = "available_commands_update", rename_all = "camelCase")]
    Commands {
        available_commands: Vec<Named>,
    },
    #[serde(other)]
    Other,
}

/// What an [`Update`] that cannot be read was about.
#[derive(Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub enum UpdateKind {
    AgentMessageChunk,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Chunk {
    pub message_id: Option<String>,
    pub content: Block,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Block {
    Text {
        text: String,
    },
    Image {
        mime_type: String,
        data: String,
    },
    Audio {
        mime_type: String,
        data: String,
    },
    ResourceLink {
        uri: String,
        name: String,
    },
    Resource {
        resource: Resource,
    },
    #[serde(other)]
    Other,
}

#[derive(Clone, Deserialize)]
pub struct Resource {
    pub uri: String,
    pub text: Option<String>,
    pub blob: Option<String>,
}

impl Block {
    pub fn text(&self) -> &str {
        if let Self::Text { text } = self { text } else { "" }
    }

    fn len(&self) -> usize {
        match self {
            Self::Text { text } => text.len(),
            Self::Image { mime_type: name, data }
            | Self::Audio { mime_type: name, data }
            | Self::ResourceLink { name, uri: data } => name.len() + data.len(),
            Self::Resource { resource: Resource { uri, text, blob } } => {
                uri.len() + text.iter().chain(blob).map(String::len).sum::<usize>()
            }
            Self::Other => 0,
        }
    }
}

/// A tool call, or the fields of one that have changed.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    pub tool_call_id: String,
    pub name: Option<String>,
    pub title: Option<String>,
    pub kind: Option<ToolKind>,
    pub status: Option<Status>,
    pub raw_input: Option<Value>,
    pub content: Option<Vec<Content>>,
    pub locations: Option<Vec<Location>>,
    #[serde(rename = "_meta")]
    pub meta: Option<ToolCallMeta>,
}

impl ToolCall {
    /// The id is never sent back, so an absurdly long one can be cut.
    pub fn id(&self) -> &str {
        &self.tool_call_id[..self.tool_call_id.floor_char_boundary(4096)]
    }

    pub fn title(&self) -> &str {
        self.title.as_deref().unwrap_or_default()
    }

    /// These fields, and for the others those of the call as it was `before`.
    pub fn over(self, before: Self) -> Self {
        Self {
            tool_call_id: self.id().into(),
            name: self.name.or(before.name),
            title: self.title.or(before.title),
            kind: self.kind.or(before.kind),
            status: self.status.or(before.status),
            raw_input: self.raw_input.or(before.raw_input),
            content: self.content.or(before.content),
            locations: self.locations.or(before.locations),
            meta: self.meta,
        }
    }

    /// Roughly the bytes that it takes in memory.
    pub fn weight(&self) -> usize {
        let names = [&self.name, &self.title].into_iter().flatten().map(String::len);
        let paths = self.paths().map(|path| size_of::<Location>() + path.as_os_str().len());
        let content = self.content.iter().flatten().map(|content| size_of::<Content>() + content.len());
        let server = self.claude_server().map(str::len);
        names.chain(paths).chain(content).chain(server).chain(self.raw_input.as_ref().map(weight)).sum()
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.locations.iter().flatten().map(|location| &location.path)
    }

    pub fn diffs(&self) -> impl Iterator<Item = &Diff> {
        self.content.iter().flatten().filter_map(|content| match content {
            Content::Diff(diff) => Some(diff),
            Content::Block { .. } | Content::Other => None,
        })
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.content.iter().flatten().filter_map(|content| match content {
            Content::Block { content } => Some(content.text()).filter(|text| !text.is_empty()),
            Content::Diff(_) | Content::Other => None,
        })
    }

    /// The MCP server that Claude Code says the tool belongs to.
    pub fn claude_server(&self) -> Option<&str> {
        Some(&self.meta.as_ref()?.claude_code.as_ref()?.mcp_server.as_ref()?.name)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    Read,
    Edit,
    Delete,
    Move,
    Search,
    Execute,
    Fetch,
    SwitchMode,
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pending,
    Completed,
    Failed,
    #[serde(other)]
    Running,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Content {
    Diff(Diff),
    #[serde(rename = "content")]
    Block {
        content: Block,
    },
    #[serde(other)]
    Other,
}

impl Content {
    fn len(&self) -> usize {
        match self {
            Self::Diff(Diff { path, old_text, new_text }) => {
                path.as_os_str().len() + old_text.as_ref().map_or(0, String::len) + new_text.len()
            }
            Self::Block { content } => content.len(),
            Self::Other => 0,
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub path: PathBuf,
    pub old_text: Option<String>,
    pub new_text: String,
}

#[derive(Clone, Deserialize)]
pub struct Location {
    pub path: PathBuf,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCallMeta {
    claude_code: Option<ClaudeMeta>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClaudeMeta {
    mcp_server: Option<Named>,
}

/// `session/request_permission`, less its [`PermissionOptions`].
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PermissionRequest {
    pub tool_call: ToolCall,
    #[serde(rename = "_meta")]
    pub meta: Option<PermissionMeta>,
}

#[derive(Deserialize)]
pub struct PermissionMeta {
    /// Codex calls these `execute`, like its commands.
    #[serde(default)]
    pub is_mcp_tool_approval: bool,
}

/// Read by themselves, so that a request whose call cannot be read can still be rejected.
#[derive(Default, Deserialize)]
pub struct PermissionOptions {
    pub options: Vec<PermissionOption>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PermissionOption {
    pub option_id: String,
    pub kind: OptionKind,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OptionKind {
    AllowOnce,
    AllowAlways,
    RejectOnce,
    #[serde(other)]
    Other,
}

/// Our reply to a request for permission, as the log has it.
#[derive(Deserialize)]
pub struct PermissionReply {
    pub result: PermissionResult,
}

#[derive(Deserialize)]
pub struct PermissionResult {
    pub outcome: Selected,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Selected {
    pub option_id: String,
}

/// `$/cancel_request`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CancelRequest {
    pub request_id: Value,
}

#[derive(Deserialize)]
pub struct Cost {
    pub amount: f64,
    pub currency: String,
}
