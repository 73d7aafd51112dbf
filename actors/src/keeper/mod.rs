//! The keeper: a small process that owns one agent, and outlives the bridge.
//!
//! It knows no agent protocol. It logs the lines of both directions, writes each key once, refuses
//! an older generation, and leaves no process behind. The bridge reads the log from disk, so a live
//! keeper and a dead one are read in the same way; the socket carries requests one way, and the
//! other way only a byte that says the log has grown.

mod connection;
#[cfg(any(test, feature = "fuzz"))]
pub(crate) mod fuzz;
mod lines;
pub mod log;
mod process;
mod rules;
mod spawn;
mod thread_dir;
mod tree;

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use threadkeeper_journal::{Generation, Position};

pub(crate) use self::connection::Connection;
pub use self::connection::Contact;
pub use self::{process::run, rules::Rules, thread_dir::ThreadDir};
use crate::agent::Line;
use crate::sandbox::Enforcer;
use crate::socket::Proof;

/// The hidden subcommand under which our binary must call [`run`].
pub const SUBCOMMAND: &str = "keeper";

/// Tells an agent the process id of its keeper, which in a sandbox is not its parent.
pub const PID_VARIABLE: &str = "THREADKEEPER_KEEPER";

const SOCKET: &str = "socket";
/// A bridge may meet a keeper from an earlier release, so requests and the log only ever gain things.
const VERSION: u32 = 1;
const ATTACHED: u8 = b'+';
const GREW: u8 = b'.';

/// One line of JSON on the socket.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Comes first. A keeper that will not serve this client hangs up.
    Attach {
        version: u32,
        generation: Generation,
        position: Position,
        /// The client will keep making requests, and counts as gone from the latest of them. Another
        /// host may take over from a bridge that has only frozen, whose socket never closes.
        #[serde(default)]
        beats: bool,
        #[serde(default)]
        proof: Option<Proof>,
    },
    Write {
        key: String,
        line: Line,
    },
    /// The journal has taken over the log before `position`.
    Trim {
        position: Position,
    },
    End {},
}

/// The keeper's one argument.
#[derive(Serialize, Deserialize)]
struct KeeperArgs {
    /// With whatever puts it in its sandbox.
    command: Vec<String>,
    sandbox: Option<Enforcer>,
    dir: PathBuf,
    temp_dir: PathBuf,
    log_dir: PathBuf,
    detach_grace: Duration,
}
