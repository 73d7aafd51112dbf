//! The actors, and what they need of the world outside.
//!
//! ```text
//! supervisor ─┬─ session ─┬─ backend ── (keeper process)
//!             │           ├─ courier
//!             │           └─ (a job in the working tree)
//!             └─ session …
//! ```

mod backend;
mod chat;
mod child;
mod courier;
mod feed;
mod progress;
mod project_files;
mod router;
mod session_actor;
mod slots;
mod snapshots;
mod supervisor;
mod survey;
mod tool_socket;
mod trees;
mod trust;
mod worker;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use threadkeeper_journal::{ExitCause, Files, Journal, Settings, StreamId, Timestamp};
use tokio::sync::{mpsc, watch};

pub use self::chat::{Call, Chat, Failure};
pub use self::courier::Courier;
pub use self::feed::{Commits, Subscription, ThreadView};
pub use self::router::{Options, SendError, SessionRouter};
pub use self::snapshots::Snapshots;
pub use self::survey::Survey;
pub use self::tool_socket::ToolClient;
pub use self::worker::{Assignment, Worker};
use crate::agent::Launch;
use crate::session::{Policy, Renderer};

/// One reading of the config.
pub trait Setup: Send + Sync {
    fn policy(&self, project: &str) -> &Policy;

    fn renderer(&self, project: &str) -> Box<dyn Renderer>;

    /// All of a launch that follows from the config and `settings`, or why there can be none.
    fn launch(&self, stream: StreamId, project: &str, settings: &Settings) -> Result<Launch, ExitCause>;

    /// The variables of ours that no agent may inherit.
    fn secret_variables(&self) -> Vec<String>;

    fn live_agents(&self) -> usize;
}

/// What all actors share.
struct RuntimeContext {
    data_dir: PathBuf,
    journal: Journal,
    files: Files,
    chat: Arc<dyn Chat>,
    worker: Arc<dyn Worker>,
    trees: trees::Trees,
    tools: mpsc::Sender<ToolClient>,
    setup: watch::Sender<Arc<dyn Setup>>,
    restored: Option<Timestamp>,
    slots: slots::AgentSlots,
    snapshots: Snapshots,
    gate: Mutex<Gate>,
    feeds: feed::Feeds,
    /// Backends that read a flood take turns here, so that many delay other threads no more than one does.
    floods: tokio::sync::Mutex<()>,
}

impl RuntimeContext {
    fn setup(&self) -> Arc<dyn Setup> {
        self.setup.borrow().clone()
    }

    /// Our name, if there are several hosts.
    fn host(&self) -> Option<&str> {
        self.journal.member().map(|member| member.name())
    }

    /// Whether the thread may start new work.
    fn is_caught_up(&self, stream: StreamId) -> bool {
        match &*self.gate() {
            Gate::ShutDown => false,
            _ if !self.chat.can_fall_behind(stream) => true,
            Gate::Closed => false,
            Gate::OpenExcept(behind) => !behind.contains(&stream),
        }
    }

    fn gate(&self) -> MutexGuard<'_, Gate> {
        self.gate.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Which threads may start new work. One that has unread messages may not: they could hold a `/stop`.
enum Gate {
    Closed,
    OpenExcept(HashSet<StreamId>),
    ShutDown,
}

impl Gate {
    fn set(&mut self, to: Self) {
        if !matches!(self, Self::ShutDown) {
            *self = to;
        }
    }
}
