//! The config file's syntax. Every key is optional, and an unknown one is an error.

use std::collections::BTreeMap;

use serde::Deserialize;
use threadkeeper_actors::sandbox::Enforcer;
use threadkeeper_journal::{Approvals, Verbosity};

use super::presentation::Language;
use super::values::{Count, Ids, Limit, Listen, Retention, Span, Template, Text, Words};

macro_rules! tables {
    ($($item:item)+) => {$(
        #[derive(Clone, Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        $item
    )+};
}

tables! {
    pub struct File {
        pub data_dir: Option<Text>,
        pub language: Language,
        pub time_zone: Option<Text>,
        pub discord: Discord,
        pub journal: Journal,
        pub host: Host,
        pub queue: Queue,
        pub limits: Limits,
        pub recovery: Recovery,
        pub questions: Questions,
        pub display: Display,
        pub stream_preview: StreamPreview,
        pub speech: Option<Speech>,
        pub monitoring: Monitoring,
pub web: Web,
        pub sandbox: Sandbox,
        pub agents: BTreeMap<String, Agent>,
        pub modes: BTreeMap<String, Mode>,
        pub projects: Vec<Project>,
    }

    pub struct Discord {
        pub token: Option<Template>,
        pub allow_users: Ids,
        pub allow_roles: Ids,
        pub allow_channels: Option<Ids>,
        pub admins: Ids,
        pub admin_commands: Vec<String>,
        pub ack_style: AckStyle,
        pub api_url: Option<Text>,
        pub proxy: Option<Template>,
        pub request_timeout: Option<Span>,
        pub requests_per_second: Option<Count>,
    }

    pub struct Journal {
        pub url: Option<Template>,
        pub retention: Option<Retention>,
    }

    pub struct Host {
        pub name: Option<Text>,
        pub lease: Option<Span>,
        pub shared_storage: Option<Text>,
    }

    pub struct Queue {
        pub busy_behavior: BusyBehavior,
        pub max_length: Option<Count>,
    }

    pub struct Limits {
        pub live_agents: Option<Count>,
        pub idle_timeout: Option<Span>,
        pub max_turn_time: Option<Limit>,
        pub join_within: Option<Limit>,
        pub silence_timeout: Option<Limit>,
        pub start_timeout: Option<Span>,
        pub stop_grace: Option<Span>,
        pub run_timeout: Option<Span>,
        pub reminders: Option<Count>,
        pub attachment_mib: Option<Count>,
        pub messages_per_minute: Option<Count>,
    }

    pub struct Recovery {
        pub catch_up: Option<bool>,
        pub ask_after: Option<Limit>,
        pub auto_continue: u32,
        pub detach_grace: Option<Span>,
    }

    pub struct Questions {
        pub ttl: Option<Limit>,
        pub approval_ttl: Option<Limit>,
    }

    pub struct Display {
        pub mode: Option<Verbosity>,
        pub thinking_messages: Option<bool>,
        pub tool_messages: Option<bool>,
        pub reply_footer: Option<bool>,
        pub ping_after: Option<Limit>,
    }

    pub struct StreamPreview {
        pub disabled_agents: Vec<String>,
    }

    pub struct Monitoring {
        pub listen: Option<Listen>,
    }

    pub struct Web {
        pub listen: Option<Listen>,
        pub public_url: Option<Text>,
    }

    pub struct Sandbox {
        pub enabled: Option<bool>,
        pub enforcer: Option<Enforcer>,
        pub writable: Vec<Text>,
        pub hidden: Vec<Text>,
        pub visible: Vec<Text>,
    }

    pub struct Agent {
        pub protocol: Option<Protocol>,
        pub command: Option<Words>,
        pub rpc: Option<bool>,
        pub env: BTreeMap<String, Template>,
        pub work_dir: Option<Text>,
        pub model: Option<Text>,
        pub reasoning: Option<Text>,
        pub mode: Option<String>,
        pub approvals: Option<Approvals>,
        pub provider: Option<String>,
        pub providers: BTreeMap<String, Provider>,
    }

    pub struct Provider {
        pub env: BTreeMap<String, Template>,
        pub models: Vec<String>,
    }

    pub struct Mode {
        pub group: Option<String>,
        pub read_only: Option<bool>,
        pub approvals: Option<Approvals>,
        pub instructions: Option<String>,
        pub allow_tools: Vec<String>,
        pub deny_tools: Vec<String>,
        pub allow_skills: Vec<String>,
        pub deny_skills: Vec<String>,
    }

    pub struct Project {
        pub name: Option<String>,
        pub work_dir: Option<Text>,
        pub agent: Option<String>,
        pub channels: Option<Ids>,
        pub allowed_roots: Vec<Text>,
        pub worktree: bool,
        pub worktree_base: Option<Text>,
        pub worktree_copy: Vec<Text>,
        pub worktree_setup: Option<String>,
        pub checkpoints: Option<bool>,
        pub concurrent_turns: bool,
        pub daily_tokens: Option<Count>,
        pub sandbox: Sandbox,
        pub display: Display,
        pub agents: BTreeMap<String, Agent>,
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Speech {
    pub url: Text,
    pub model: Option<Text>,
    pub api_key: Option<Template>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AckStyle {
    #[default]
    Reaction,
    Text,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BusyBehavior {
    #[default]
    Queue,
    Steer,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    Acp,
    Codex,
    Claude,
    Pi,
}

impl Agent {
    /// This agent, with whatever `over` sets.
    pub fn under(mut self, over: Self) -> Self {
        self.env.extend(over.env);
        self.providers.extend(over.providers);
        Self {
            protocol: over.protocol.or(self.protocol),
            command: over.command.or(self.command),
            rpc: over.rpc.or(self.rpc),
            work_dir: over.work_dir.or(self.work_dir),
            model: over.model.or(self.model),
            reasoning: over.reasoning.or(self.reasoning),
            mode: over.mode.or(self.mode),
            approvals: over.approvals.or(self.approvals),
            provider: over.provider.or(self.provider),
            ..self
        }
    }
}
