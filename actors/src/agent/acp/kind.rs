//! Which agent is behind a command, and what it can be held to.

use std::path::Path;

use serde::{Deserialize, Serialize};
use threadkeeper_journal::Restriction;

use super::codex;
use crate::agent::Launch;

/// The agents whose habits we allow for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Codex,
    Claude,
    Opencode,
    #[default]
    Other,
}

impl Kind {
    pub fn named(name: &str) -> Self {
        let name = name.to_lowercase();
        let known = [("opencode", Self::Opencode), ("codex", Self::Codex), ("claude", Self::Claude)];
        known.into_iter().find(|(word, _)| name.contains(word)).map_or(Self::Other, |(_, kind)| kind)
    }

    /// Looks past a launcher such as `npx`, but not at directories or at the agent's own flags.
    pub fn run_by(command: &[String]) -> Self {
        let words = command.iter().filter(|word| !word.starts_with('-')).take(2);
        let names = words.filter_map(|word| Path::new(word).file_name()?.to_str());
        names.map(Self::named).find(|kind| *kind != Self::Other).unwrap_or_default()
    }

    /// The kind whose restrictions an agent of this name obeys. Other adapters for Claude Code take no options.
    pub fn obeyed_by(name: &str) -> Self {
        let takes_options = ["claude-agent-acp", "claude-code-acp"].iter().any(|it| name.ends_with(it));
        Some(Self::named(name)).filter(|kind| *kind != Self::Claude || takes_options).unwrap_or_default()
    }

    /// A restriction of the launch's that nothing would hold an agent of this kind to.
    pub fn unenforceable(self, launch: &Launch) -> Option<Restriction> {
        let permissions = &launch.permissions;
        let tool = match self {
            Self::Claude | Self::Opencode => return None,
            Self::Codex => permissions.tools.denials().find(|glob| !codex::can_deny(glob)),
            Self::Other => permissions.tools.denials().next(),
        };
        if permissions.read_only && !(launch.sandbox.is_some() && needs_read_only_directory(launch)) {
            return Some(Restriction::ReadOnly {});
        }
        let skill = permissions.skills.denials().next().map(|glob| Restriction::Skills { glob: glob.into() });
        tool.map(|glob| Restriction::Tools { glob: glob.into() }).or(skill)
    }
}

/// Claude Code holds itself to a read-only mode, and leaves it in the middle of a turn once its plan is approved.
pub fn needs_read_only_directory(launch: &Launch) -> bool {
    launch.permissions.read_only && Kind::run_by(&launch.command) != Kind::Claude
}
