//! What is fixed for the life of an agent process.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use threadkeeper_journal::Approvals;
use wildmatch::WildMatch;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    #[default]
    Acp,
    Codex,
    Claude,
    Pi,
    PiOneShot,
}

/// Saved beside the keeper's log, so that a bridge with another config still reads that log aright.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    pub dialect: Dialect,
    /// The program and the user's own arguments.
    pub command: Vec<String>,
    /// Added to the bridge's environment. It may hold API keys, so it is not saved.
    #[serde(skip)]
    pub env: BTreeMap<String, String>,
    pub dir: PathBuf,
    /// A private directory that lasts as long as the thread.
    pub state_dir: PathBuf,
    /// The agent's session to resume, if the conversation has one.
    pub session: Option<String>,
    /// A UUID that no other launch has: for naming a new session, and for deriving request ids.
    pub unique: String,
    pub title: String,
    pub system_prompt: String,
    pub model: Option<String>,
    pub reasoning: Option<String>,
    pub permissions: Permissions,
    /// The command line of the MCP server that offers our tools over stdio. Empty for none.
    pub tool_server: Vec<String>,
    /// This launch only finds out which models the agent offers, and will take no turn.
    pub survey: bool,
}

/// The name under which agents know our MCP server.
pub const TOOL_SERVER: &str = "threadkeeper";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Permissions {
    pub approvals: Approvals,
    pub read_only: bool,
    pub tools: Rules,
    pub skills: Rules,
}

/// Globs over names, ignoring case. The last rule that matches decides; with none, a name is allowed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules(pub Vec<Rule>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    pub glob: String,
    pub allow: bool,
}

impl Rules {
    pub fn allows(&self, name: &str) -> bool {
        let decisive = self.0.iter().rfind(|rule| WildMatch::new_case_insensitive(&rule.glob).matches(name));
        decisive.is_none_or(|rule| rule.allow)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Enforcement {
    pub read_only: bool,
    pub tools: bool,
    pub skills: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Process {
    pub command: Vec<String>,
    /// All that is added to the bridge's environment, the launch's own variables included.
    pub env: BTreeMap<String, String>,
    /// Inherited variables that the agent must not see.
    pub unset: Vec<&'static str>,
}
