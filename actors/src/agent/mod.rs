//! Agent protocols, as state machines without I/O.
//!
//! A [`Protocol`] learns everything from the keeper's log, its own writes included, so following a
//! live agent and catching up after a crash are the same thing. It never sends: it is asked what
//! should have been written by now, and the keeper writes each key once.

mod acp;
mod claude;
mod codex;
pub(crate) mod frame;
mod intent;
mod launch;
mod pi;
mod rpc;
pub(crate) mod sessions;
mod signal;
mod stored;
#[cfg(test)]
mod testing;
mod tracker;
mod transcript;
mod wording;

use std::path::PathBuf;

use serde_json::Value;
use threadkeeper_journal::{Handshake, Restriction};

pub use self::sessions::{Sessions, StoredSession};
pub use self::transcript::{CUT_MARK, Transcript};
pub(crate) use self::wording::skill_of_command;
pub use self::{intent::*, launch::*, pi::adopt_pi_session, signal::*};

pub trait Protocol: Send {
    /// The agent printed `frame`. A kind of frame that means nothing to us is skipped. A request that
    /// cannot be read is denied, and a result that cannot be read fails its turn.
    fn heard(&mut self, frame: &Value, signals: &mut Vec<Signal>);

    /// The log shows that we wrote `frame` under `key`. A mark or a secret is logged as `null`.
    fn wrote(&mut self, key: &str, frame: &Value, signals: &mut Vec<Signal>);

    /// Offers whatever `intent` calls for in this state. Offering a key again does nothing.
    fn due(&self, intent: &Intent, out: &mut Writes<'_>);

    /// What the agent has said and no signal has carried yet.
    fn transcript(&mut self) -> Option<&mut Transcript>;
}

/// All that is particular to one kind of agent.
pub struct Driver {
    /// The state machine for a launch: at the start of the log or, given the handshake that it
    /// reported, at any later turn boundary.
    pub protocol: fn(&Launch, Option<&Handshake>) -> Box<dyn Protocol>,
    /// The process to run for a launch. May create files in its `state_dir`.
    pub prepare: fn(&Launch) -> std::io::Result<Process>,
    /// The command line that continues a launch's session in a terminal, where there is one.
    pub handoff: fn(&Launch) -> Option<Vec<String>>,
    /// A restriction of the launch's that neither the agent nor the launch's sandbox would hold it to.
    pub unenforceable: fn(&Launch) -> Option<Restriction>,
    /// The files and directories in a launch's repository by which it could start programs or allow tools.
    /// Empty if there are none, or if the user's own settings for the agent trust them already.
    pub repository_settings: fn(&Launch) -> Vec<PathBuf>,
    pub sessions: Sessions,
}

impl Dialect {
    pub fn driver(self) -> &'static Driver {
        match self {
            Self::Acp => &acp::DRIVER,
            Self::Claude => &claude::DRIVER,
            Self::Codex => &codex::DRIVER,
            Self::Pi => &pi::RPC,
            Self::PiOneShot => &pi::ONE_SHOT,
        }
    }
}
