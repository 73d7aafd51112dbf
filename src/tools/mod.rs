//! The ways into a thread for programs: the agent's tools, and `threadkeeper send` for scripts.
//!
//! ```text
//! agent ─ MCP ─▶ server ─ its thread's socket ─┐
//!                                               ├─▶ desk (in the bridge) ─▶ session
//! script ──────▶ send ─── the control socket ───┘
//! ```
//!
//! Each request has a key, which is committed with its effect. So a client that gets no answer just
//! asks again, of whichever bridge is running by then.

mod desk;
mod file;
mod reminders;
mod schema;
mod send;
mod server;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use threadkeeper_journal::StreamId;

pub use self::desk::{obey, serve};
use crate::config::Config;
use crate::control::{self, Reply};

const SERVER_SUBCOMMAND: &str = "tool-server";
/// For a prompt, or a call's arguments as JSON. Even escaped, it fits the control socket's line.
const MAX_INPUT_BYTES: usize = 128 << 10;
const RETRY_EVERY: Duration = Duration::from_millis(200);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Queue a prompt in a thread, from a script
    Send(send::Send),
    #[command(name = SERVER_SUBCOMMAND, hide = true)]
    Server { data_dir: PathBuf, thread: StreamId },
}

impl Command {
    pub async fn run(self, config: impl FnOnce() -> anyhow::Result<Config>) -> anyhow::Result<()> {
        match self {
            Self::Send(send) => send.run(&config()?).await,
            Self::Server { data_dir, thread } => server::run(data_dir, thread).await,
        }
    }
}

/// The command line of the MCP server for one thread. It needs neither the config nor the environment.
pub fn server_command(config: &Config, stream: StreamId) -> Vec<String> {
    let [binary, data_dir] =
        [&config.source.own_binary, &config.data_dir].map(|path| path.display().to_string());
    vec![binary, SERVER_SUBCOMMAND.into(), data_dir, stream.to_string()]
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub thread: StreamId,
    key: String,
    #[serde(flatten)]
    errand: Errand,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "errand", rename_all = "snake_case")]
enum Errand {
    /// Answered with whether this request was the one that queued it.
    Prompt { text: String },
    /// Answered with the text for the agent, or with null if there is none yet: ask again.
    Call { name: String, arguments: Value },
    /// The agent no longer waits for the call that had this key.
    Cancel {},
}

impl Request {
    pub fn is_from_tool(&self) -> bool {
        matches!(self.errand, Errand::Call { .. } | Errand::Cancel {})
    }

    /// Asks until a bridge answers on `socket`.
    async fn deliver(&self, socket: &Path) -> Reply {
        let request = control::Request::Thread(self.clone());
        loop {
            match control::call(socket, &request).await {
                Ok(Some(reply)) => return reply,
                Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                    return Err(format!("cannot reach the bridge at {}: {error}", socket.display()));
                }
                Ok(None) | Err(_) => tokio::time::sleep(RETRY_EVERY).await,
            }
        }
    }
}
