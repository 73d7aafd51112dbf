//! Where a thread lives, and how its conversations are set up.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::ids::StreamId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Place {
    /// A thread that we create, on the message in `parent` that mentioned us.
    Mention {
        parent: StreamId,
    },
    /// A thread or forum post that somebody else created.
    Thread {
        parent: StreamId,
    },
    Direct {},
    Terminal {},
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// The agent's name in the config.
    pub agent: String,
    pub dir: PathBuf,
    pub provider: Option<String>,
    /// `None` leaves the choice to the agent, as it does for `reasoning`.
    pub model: Option<String>,
    pub reasoning: Option<String>,
    pub mode: String,
    pub approvals: Approvals,
}

/// How much is allowed without asking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approvals {
    #[default]
    Ask,
    Edits,
    All,
}

/// How much of a running turn the thread shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verbosity {
    #[default]
    Full,
    Compact,
    Quiet,
}
