//! The frames that Codex prints. Unknown fields are ignored, and a missing one that matters is an error.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use threadkeeper_journal::Timestamp;

use super::user_config::UserConfig;

// Results of our requests.

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    pub data: Vec<T>,
    pub next_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelEntry {
    pub id: String,
    pub display_name: Option<String>,
    pub supported_reasoning_efforts: Vec<Effort>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Effort {
    pub reasoning_effort: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Login {
    pub account: Option<IgnoredAny>,
    pub requires_openai_auth: bool,
}

#[derive(Deserialize)]
pub struct SkillsOfDir {
    pub skills: Vec<Skill>,
}

#[derive(Deserialize)]
pub struct Skill {
    pub name: String,
    pub enabled: bool,
}

#[derive(Deserialize)]
pub struct ConfigRead {
    /// What the layers come to.
    pub config: UserConfig,
    pub layers: Option<Vec<Layer>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Layer {
    pub name: LayerName,
    pub config: UserConfig,
    pub disabled_reason: Option<String>,
}

#[derive(Deserialize, PartialEq, Eq)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum LayerName {
    User {
        profile: Option<String>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadOpened {
    pub thread: Identified,
    pub model: String,
    pub reasoning_effort: Option<String>,
    pub sandbox: SandboxPolicy,
}

#[derive(Deserialize, PartialEq, Eq)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum SandboxPolicy {
    DangerFullAccess,
    #[serde(other)]
    Confined,
}

#[derive(Deserialize)]
pub struct Identified {
    pub id: String,
}

#[derive(Deserialize)]
pub struct WithTurn<T> {
    pub turn: T,
}

/// The error with which Codex refuses a request.
#[derive(Deserialize)]
pub struct Refusal {
    pub data: Cause,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cause {
    pub codex_error_info: Option<ErrorInfo>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum ErrorInfo {
    Name(String),
    Http(BTreeMap<String, HttpFailure>),
    Other(IgnoredAny),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HttpFailure {
    pub http_status_code: Option<u16>,
}

// Notifications.

/// What a notification or a request is about.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    pub thread_id: String,
    turn_id: Option<String>,
    turn: Option<Identified>,
}

impl Scope {
    pub fn turn(&self) -> Option<&str> {
        self.turn_id.as_deref().or(self.turn.as_ref().map(|turn| turn.id.as_str()))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SettingsUpdated<T> {
    pub thread_settings: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resolved {
    pub request_id: Value,
}

#[derive(Deserialize)]
pub struct Delta {
    pub delta: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageUpdated {
    pub token_usage: TokenUsage,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TokenUsage {
    /// Of the model's latest response.
    pub last: Tokens,
    /// Of its whole thread.
    pub total: Option<Tokens>,
    pub model_context_window: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub total_tokens: u64,
}

#[derive(Deserialize)]
#[serde(tag = "status", rename_all = "camelCase")]
pub enum TurnEnd {
    Completed,
    Interrupted,
    Failed { error: TurnError },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnError {
    pub message: String,
    pub additional_details: Option<String>,
    #[serde(flatten)]
    pub cause: Cause,
}

/// The `error` notification.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trouble {
    pub will_retry: bool,
    pub error: TurnError,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RateLimitsUpdated {
    rate_limits: RateLimits,
}

#[derive(Deserialize)]
struct RateLimits {
    primary: Option<Window>,
    secondary: Option<Window>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Window {
    used_percent: f64,
    window_duration_mins: Option<u64>,
    resets_at: Option<u64>,
}

impl RateLimitsUpdated {
    pub fn quotas(self) -> Vec<threadkeeper_journal::Quota> {
        let quota = |it: Window| threadkeeper_journal::Quota {
            minutes: it.window_duration_mins,
            used_percent: it.used_percent as u8,
            resets: it.resets_at.map(|seconds| Timestamp(seconds.saturating_mul(1000))),
        };
        [self.rate_limits.primary, self.rate_limits.secondary].into_iter().flatten().map(quota).collect()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GeneratedImage {
    /// A PNG, in Base64.
    pub result: String,
}

#[derive(Deserialize)]
pub struct WithItem<T> {
    pub item: T,
}

/// An item by its kind alone, which can be read when its content cannot.
#[derive(Deserialize, PartialEq, Eq)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ItemKind {
    UserMessage,
    AgentMessage,
    Plan,
    CommandExecution,
    FileChange,
    ImageGeneration,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UserMessage {
    pub client_id: Option<String>,
}

/// An `agentMessage`, or a `plan`.
#[derive(Deserialize)]
pub struct Message {
    pub id: Option<String>,
    pub text: String,
    pub phase: Option<Phase>,
    pub delivery: Option<Delivery>,
    pub questions: Option<Vec<AsyncQuestion>>,
}

#[derive(Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Commentary,
    FinalAnswer,
    #[serde(other)]
    Other,
}

#[derive(Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    Async,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct AsyncQuestion {
    pub title: String,
    pub options: Option<Vec<String>>,
}

/// What the items of all [`Tool`]s have in common.
#[derive(Deserialize)]
pub struct Call {
    pub id: String,
    pub status: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Tool {
    CommandExecution {
        command: String,
        #[serde(default)]
        command_actions: Vec<CommandAction>,
    },
    FileChange {
        changes: Vec<Change>,
    },
    McpToolCall {
        server: String,
        tool: String,
    },
    DynamicToolCall {
        tool: String,
    },
    CollabAgentToolCall {
        tool: String,
    },
    WebSearch {
        query: Option<String>,
    },
    ImageView {
        path: String,
    },
    ImageGeneration,
    ContextCompaction,
    Sleep,
}

#[derive(Deserialize)]
pub struct CommandAction {
    pub command: String,
}

#[derive(Deserialize)]
pub struct Change {
    pub path: String,
    pub kind: ChangeKind,
    pub diff: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ChangeKind {
    Add,
    Delete,
    Update { move_path: Option<String> },
}

// Codex's requests.

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommandRequest {
    #[serde(default)]
    pub kind: CommandKind,
    /// These two are missing if it is a connection that needs approval.
    pub command: Option<String>,
    pub cwd: Option<PathBuf>,
    pub environment_id: Option<String>,
    pub reason: Option<String>,
    pub network_approval_context: Option<Connection>,
    pub additional_permissions: Option<Map<String, Value>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CommandKind {
    #[default]
    Command,
    WriteStdin,
}

#[derive(Deserialize)]
pub struct Connection {
    pub host: String,
    pub protocol: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PatchRequest {
    pub thread_id: String,
    pub item_id: String,
    pub reason: Option<String>,
    pub grant_root: Option<String>,
}

#[derive(Deserialize)]
pub struct PermissionsRequest {
    pub cwd: PathBuf,
    pub reason: Option<String>,
    pub permissions: Map<String, Value>,
}

#[derive(Deserialize)]
pub struct InputRequest {
    pub questions: Vec<InputQuestion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InputQuestion {
    pub id: String,
    pub question: String,
    pub is_secret: bool,
    pub options: Option<Vec<InputOption>>,
}

#[derive(Deserialize)]
pub struct InputOption {
    pub label: String,
    pub description: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Elicitation {
    pub server_name: String,
    #[serde(rename = "_meta")]
    pub meta: Option<ElicitationMeta>,
}

#[derive(Deserialize)]
pub struct ElicitationMeta {
    /// Set if it is Codex that asks, about the server.
    pub codex_approval_kind: Option<String>,
    pub tool_name: Option<String>,
    pub tool_params: Option<Value>,
}

#[derive(Deserialize)]
pub struct ListedThread {
    pub id: String,
    /// Its first prompt.
    pub preview: String,
}
