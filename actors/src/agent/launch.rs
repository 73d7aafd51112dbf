//! What is fixed for the life of an agent process.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use threadkeeper_journal::{Approvals, Restriction};
use wildmatch::WildMatch;

use crate::sandbox::{self, Enforcer};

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
    /// A private directory that lasts as long as the thread. The agent sees only what [`Footprint`] names in it.
    pub state_dir: PathBuf,
    /// For the files that we give this one process, such as an extension. It can read them and not change them.
    pub assets_dir: PathBuf,
    /// Where the thread's attachments are, for the agent to read.
    pub attachments_dir: PathBuf,
    /// What confines it, unless the sandbox is off.
    pub sandbox: Option<Enforcer>,
    #[serde(skip)]
    pub sandbox_paths: sandbox::Paths,
    /// The [settings in its repository](super::Driver::repository_settings) may take effect.
    pub trusts_repository: bool,
    /// The agent's session to resume, if the conversation has one.
    pub session: Option<String>,
    /// Without one: the place in another session from which the new one branches off.
    pub branch: Option<threadkeeper_journal::Point>,
    /// A UUID that no other launch has: for naming a new session, and for deriving request ids.
    pub unique: String,
    pub title: String,
    pub system_prompt: String,
    pub model: Option<String>,
    pub reasoning: Option<String>,
    pub permissions: Permissions,
    /// Those of the mode that an approved plan leads to, for an agent that goes on in the same turn.
    pub after_plan: Option<Permissions>,
    /// The command line of the MCP server that offers our tools over stdio. Empty for none.
    pub tool_server: Vec<String>,
    /// This launch only finds out which models the agent offers, and will take no turn.
    pub survey: bool,
    /// The survey is of its sessions instead.
    pub lists_sessions: bool,
}

impl Launch {
    /// A restriction of its own that nothing would hold the agent to.
    pub fn unenforceable(&self) -> Option<Restriction> {
        let by_arguments =
            self.permissions.tools.by_arguments().next().filter(|_| self.dialect != Dialect::Claude);
        let by_arguments = by_arguments.map(|glob| Restriction::Tools { glob: glob.into() });
        by_arguments.or_else(|| (self.dialect.driver().unenforceable)(self))
    }

    /// A variable as the agent will see it, unless it is empty.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.env.get(name).cloned().or_else(|| env::var(name).ok()).filter(|value| !value.is_empty())
    }

    /// The directory that `variable` names, or else `default` in the agent's home.
    pub fn configured_dir(&self, variable: &str, default: &str) -> PathBuf {
        self.variable(variable).map_or_else(|| self.home().join(default), PathBuf::from)
    }

    pub fn home(&self) -> PathBuf {
        self.variable("HOME").map(PathBuf::from).or_else(env::home_dir).unwrap_or_default()
    }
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
    /// Ours, and not the user's. It only tidies, so an agent that cannot obey it may run all the same.
    #[serde(default)]
    pub built_in: bool,
}

impl Rules {
    /// The globs that the user has denied.
    pub fn denials(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|rule| !rule.allow && !rule.built_in).map(|rule| rule.glob.as_str())
    }

    /// The denials such as `Bash(rm *)`, which only Claude Code understands.
    pub fn by_arguments(&self) -> impl Iterator<Item = &str> {
        self.denials().filter(|glob| glob.contains('('))
    }

    pub fn allows(&self, name: &str) -> bool {
        let decisive = self.0.iter().rfind(|rule| WildMatch::new_case_insensitive(&rule.glob).matches(name));
        decisive.is_none_or(|rule| rule.allow)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Process {
    pub command: Vec<String>,
    /// All that is added to the bridge's environment, the launch's own variables included.
    pub env: BTreeMap<String, String>,
    /// Inherited variables that the agent must not see.
    pub unset: Vec<&'static str>,
    pub footprint: Footprint,
}

/// What the sandbox must know of one agent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// Directories in which it keeps its login and its conversations. They are created if need be.
    pub state_dirs: Vec<PathBuf>,
    /// Single files of that kind.
    pub state_files: Vec<PathBuf>,
    /// What in those is the user's to change, since it says what the agent may do or run.
    pub settings: Vec<PathBuf>,
    /// The chief of those files, each with what it holds when it is empty. Only a file that exists can be guarded.
    pub blank_settings: Vec<(PathBuf, &'static str)>,
    /// What the user's settings deny it, where our sandbox stands in for its own.
    pub denied: Vec<PathBuf>,
    /// Our sandbox must keep it from writing to its directory. One that can leave a read-only mode in the
    /// middle of a turn, by an approved plan, has to hold itself to that mode.
    pub read_only: bool,
}
