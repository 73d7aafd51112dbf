//! The frames that Claude Code prints. Unknown fields are ignored, and unknown kinds read as `Other`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::agent::wording::Named;

/// Read on its own, so that a frame whose body is broken is still known for what it is.
#[derive(Deserialize)]
pub struct Header {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub request_id: Option<String>,
    /// Of a message, its entry in the stored session.
    pub uuid: Option<String>,
    /// Set on what a subagent says and does.
    pub parent_tool_use_id: Option<IgnoredAny>,
    /// Set on a message to the model that Claude Code has written itself.
    #[serde(default, rename = "isSynthetic")]
    pub is_synthetic: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Assistant,
    CommandLifecycle,
    ControlCancelRequest,
    ControlRequest,
    ControlResponse,
    RateLimitEvent,
    Result,
    StreamEvent,
    System,
    User,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct ControlRequest {
    pub request: Request,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum Request {
    CanUseTool(Permission),
    HookCallback {
        input: HookCall,
    },
    Elicitation(Elicitation),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Permission {
    pub tool_name: String,
    pub tool_use_id: String,
    pub input: Map<String, Value>,
    pub decision_reason_type: Option<String>,
    pub matched_ask_rule: Option<IgnoredAny>,
    #[serde(default)]
    pub requires_user_interaction: bool,
}

#[derive(Deserialize)]
pub struct HookCall {
    pub tool_name: String,
    pub tool_use_id: String,
    pub tool_input: Value,
    pub cwd: PathBuf,
    pub transcript_path: PathBuf,
}

/// An MCP server's question: a form, or a page to visit.
#[derive(Deserialize)]
pub struct Elicitation {
    pub mcp_server_name: String,
    pub message: String,
    pub url: Option<String>,
    pub requested_schema: Option<Value>,
}

#[derive(Deserialize)]
pub struct Questions {
    pub questions: Vec<Question>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    pub question: String,
    pub options: Vec<Choice>,
    #[serde(default)]
    pub multi_select: bool,
}

#[derive(Deserialize)]
pub struct Choice {
    pub label: String,
    #[serde(default)]
    pub description: String,
}

#[derive(Deserialize)]
pub struct Plan {
    /// Absent if the model wrote no plan file.
    pub plan: Option<String>,
}

#[derive(Deserialize)]
pub struct ControlResponse {
    pub response: Response,
}

#[derive(Deserialize)]
pub struct Response {
    pub request_id: String,
    pub subtype: Option<String>,
    #[serde(default)]
    pub response: Value,
    pub error: Option<String>,
}

impl Response {
    pub fn reply(&self) -> Result<&Value, &str> {
        match self.subtype.as_deref() {
            Some("success") => Ok(&self.response),
            _ => Err(self.error.as_deref().unwrap_or("The agent's reply cannot be read.")),
        }
    }
}

#[derive(Deserialize)]
pub struct Initialized {
    pub models: Vec<OfferedModel>,
    pub commands: Option<Vec<Named>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OfferedModel {
    pub value: String,
    pub display_name: String,
    #[serde(default)]
    pub supported_effort_levels: Vec<String>,
}

#[derive(Deserialize)]
pub struct Lifecycle {
    pub command_uuid: String,
    pub state: MessageState,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MessageState {
    Started,
    Completed,
    #[serde(alias = "discarded", alias = "refused")]
    Cancelled,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum System {
    Init {
        session_id: String,
        model: Option<String>,
        #[serde(default)]
        skills: Vec<String>,
    },
    CompactBoundary {
        compact_metadata: Compaction,
    },
    TaskStarted {
        task_id: String,
        description: String,
        /// Absent for the kinds of task that never run in the foreground.
        is_backgrounded: Option<bool>,
        /// Claude Code's own housekeeping.
        #[serde(default)]
        ambient: bool,
    },
    TaskUpdated {
        task_id: String,
        patch: TaskPatch,
    },
    TaskNotification {
        task_id: String,
    },
    ApiRetry {
        error: String,
        error_status: Option<u16>,
    },
    Status {
        status: Option<String>,
    },
    /// With `prevent_continuation`, a hook has blocked the prompt.
    Informational {
        content: String,
        #[serde(default)]
        prevent_continuation: bool,
    },
    ModelRefusalFallback {
        #[serde(default)]
        retracted_message_uuids: Vec<String>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Compaction {
    pub post_tokens: Option<u64>,
}

#[derive(Deserialize)]
pub struct TaskPatch {
    pub status: Option<String>,
    pub description: Option<String>,
    pub is_backgrounded: Option<bool>,
}

#[derive(Deserialize)]
pub struct StreamEvent {
    pub event: Streamed,
}

#[derive(Deserialize)]
pub struct Streamed {
    pub delta: Delta,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
pub enum Delta {
    #[serde(rename = "text_delta")]
    Text { text: String },
    #[serde(rename = "thinking_delta")]
    Thinking { thinking: String },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Assistant {
    pub uuid: Option<String>,
    /// The messages that this one takes the place of.
    #[serde(default)]
    pub supersedes: Vec<String>,
    pub message: Message,
    pub error: Option<String>,
    pub local_command_outcome: Option<CommandOutcome>,
}

#[derive(Deserialize)]
pub struct CommandOutcome {
    pub kind: String,
}

#[derive(Deserialize)]
pub struct User {
    pub message: Message,
}

#[derive(Deserialize)]
pub struct Message {
    pub content: Vec<Block>,
    pub model: Option<String>,
    pub usage: Option<Tokens>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
    },
    ToolUse {
        id: String,
        name: String,
        #[serde(default)]
        input: Value,
    },
    ToolResult {
        tool_use_id: String,
        is_error: Option<bool>,
    },
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub struct Tokens {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

impl Tokens {
    pub fn input(self) -> u64 {
        let parts = [self.input_tokens, self.cache_creation_input_tokens, self.cache_read_input_tokens];
        parts.into_iter().flatten().fold(0, u64::saturating_add)
    }

    pub fn output(self) -> u64 {
        self.output_tokens.unwrap_or_default()
    }
}

/// A `result`: the end of a run, or of a start that failed.
#[derive(Deserialize)]
pub struct Conclusion {
    pub subtype: String,
    pub is_error: bool,
    /// Empty for a run that Claude Code began by itself.
    #[serde(default)]
    pub user_message_uuids: Vec<String>,
    pub result: Option<String>,
    #[serde(default)]
    pub errors: Vec<String>,
    pub startup_failure_reason: Option<String>,
    pub terminal_reason: Option<String>,
    pub stop_reason: Option<String>,
    pub local_command: Option<String>,
    pub usage: Option<Tokens>,
    pub total_cost_usd: Option<f64>,
    #[serde(default, rename = "modelUsage")]
    pub model_usage: BTreeMap<String, ModelUsage>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelUsage {
    #[serde(default)]
    pub input_tokens: u64,
    #[serde(default)]
    pub cache_read_input_tokens: u64,
    #[serde(default)]
    pub cache_creation_input_tokens: u64,
    #[serde(default)]
    pub output_tokens: u64,
    pub context_window: Option<u64>,
}

#[derive(Deserialize)]
pub struct RateLimitEvent {
    pub rate_limit_info: RateLimit,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RateLimit {
    pub rate_limit_type: Option<String>,
    /// From 0 to 1.
    pub utilization: Option<f64>,
    pub status: String,
    /// In seconds.
    pub resets_at: Option<u64>,
}

#[derive(Deserialize)]
pub struct UsageReport {
    pub session: SessionUsage,
}

#[derive(Deserialize)]
pub struct SessionUsage {
    pub total_cost_usd: f64,
    pub model_usage: BTreeMap<String, ModelUsage>,
}
