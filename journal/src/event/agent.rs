//! How an agent process begins and ends.

use serde::{Deserialize, Serialize};

/// What the handshake established: all that a protocol needs to pick up at a turn boundary.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handshake {
    pub can: Capabilities,
    /// The protocol module's own notes, as JSON.
    pub memo: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Capabilities {
    pub steer: bool,
    pub compact: bool,
    /// A turn can run on another model or reasoning level than the process started with.
    pub change_model: bool,
    /// The process takes one turn, and the only way to stop that turn is to end it.
    pub one_shot: bool,
    /// A denial can carry a person's reason to the model.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deny_with_reason: bool,
}

/// Why we ended an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dismissal {
    Idle,
    /// Another thread needed its slot.
    Evicted,
    /// The next turn needs another process.
    Replaced,
    Stopped,
    ThreadDeleted,
    Shutdown,
    Restored,
    /// The thread is going to another host.
    Moved,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    pub cause: ExitCause,
    /// The end of what the agent wrote to stderr.
    pub stderr: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ExitCause {
    Exited {
        code: i32,
    },
    Killed {
        signal: i32,
    },
    /// We asked its keeper to end it.
    Ended {},
    /// It was ended so that the thread could go to another host.
    Moved {},
    /// No bridge attached within the grace period.
    Abandoned {},
    /// The keeper is gone, and its log has no last word.
    KeeperLost {},
    /// The keeper could not log its output, or the output passed a bound.
    LogFailed {
        error: String,
    },
    ProgramMissing {
        program: String,
    },
    DirMissing {
        dir: String,
    },
    /// The directory is one that the sandbox hides, or a link that leads out of the project.
    DirForbidden {
        dir: String,
    },
    /// The sandbox is on, and nothing on this machine can enforce it.
    NoSandbox {
        error: String,
    },
    /// The thread's project has left the config.
    ProjectMissing {
        project: String,
    },
    LoginNeeded {
        error: String,
    },
    /// It printed something other than its protocol.
    Garbage {
        line: String,
    },
    HandshakeTimedOut {},
    /// Nothing would have held it to a restriction, so it was not started.
    Unenforceable {
        restriction: Restriction,
    },
    CannotStart {
        error: String,
    },
}

/// A limit that a person has put on an agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Restriction {
    ReadOnly {},
    /// A mode's `deny_tools`.
    Tools {
        glob: String,
    },
    /// A mode's `deny_skills`.
    Skills {
        glob: String,
    },
    /// One of the user's settings for the agent, which needs the agent's own sandbox. Landlock leaves no room for that.
    OwnSandbox {
        setting: String,
    },
}

impl From<ExitCause> for Exit {
    fn from(cause: ExitCause) -> Self {
        Self { cause, stderr: String::new() }
    }
}
