//! The sandbox around an agent.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Enforcer {
    Bubblewrap,
    /// A sandbox that is built on bubblewrap, such as Codex's, cannot start under it.
    Landlock,
}
