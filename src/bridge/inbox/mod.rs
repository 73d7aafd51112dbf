//! All that a front end can do: submit an input, follow a thread, and say what it may have missed.
//!
//! Every input has an id, which is committed with its effect, so a front end may submit anything twice.

mod click;
mod emergency;
mod gaps;
mod once;
mod sharing;
mod submit;

use std::sync::Arc;
use std::time::Duration;

use threadkeeper_actors::agent::Launch;
use threadkeeper_actors::session::{Opening, Session};
use threadkeeper_actors::{SendError, Setup, Subscription};
use threadkeeper_journal::*;
use tokio::sync::watch;

pub use self::click::Click;
pub use self::sharing::Claim;
pub use self::submit::{Elsewhere, Submission};
use super::{Bridge, commands};
use crate::config::{Config, Project};

#[derive(Clone)]
pub struct Inbox {
    bridge: Arc<Bridge>,
}

impl Inbox {
    pub fn new(bridge: Arc<Bridge>) -> Self {
        Self { bridge }
    }

    pub fn config(&self) -> Arc<Config> {
        self.bridge.config()
    }

    pub fn reloads(&self) -> watch::Receiver<Arc<Config>> {
        self.bridge.config.subscribe()
    }

    pub fn files(&self) -> &Files {
        &self.bridge.files
    }

    /// Whether this bridge would run the thread.
    pub fn serves(&self, stream: StreamId) -> bool {
        self.bridge.chat.serves(stream)
    }

    /// Whether `stream` is a thread of ours. Asking does not wake it.
    pub async fn knows(&self, stream: StreamId) -> bool {
        self.bridge.knows(stream).await
    }

    /// What is known of the thread without waking it.
    pub async fn summary(&self, stream: StreamId) -> Option<Summary> {
        Some(self.bridge.read(move |reader| reader.head(stream)).await.ok()??.summary)
    }

    pub async fn view(&self, stream: StreamId) -> Result<Arc<Session>, SendError> {
        self.bridge.router.view(stream).await
    }

    /// The thread once `ready` holds, or as it is after `patience`.
    pub async fn view_when(
        &self,
        stream: StreamId,
        patience: Duration,
        ready: impl Fn(&Session) -> bool,
    ) -> Result<Arc<Session>, SendError> {
        self.bridge.router.view_when(stream, patience, ready).await
    }

    pub fn subscribe(&self, stream: StreamId) -> Subscription {
        self.bridge.router.subscribe(stream)
    }

    /// How a new thread of `project` begins, and what its author must be told about that.
    pub async fn opening(
        &self,
        stream: StreamId,
        place: Place,
        project: &Project,
        title: &str,
    ) -> (Opening, Vec<Body>) {
        self.bridge.opening(stream, place, project, title).await
    }

    /// The thread that `key` stands for, among those that are in no chat service.
    pub async fn local_thread(&self, key: &str) -> Result<StreamId, Error> {
        self.bridge.claim_local_thread(key).await
    }

    /// How the thread's agent is started with `settings`.
    pub fn launch(&self, stream: StreamId, project: &str, settings: &Settings) -> Result<Launch, ExitCause> {
        self.config().launch(stream, project, settings)
    }

    /// Whole arguments of the command `name` that begin as `typed` does.
    pub async fn suggest(&self, stream: StreamId, name: &str, typed: &str) -> Vec<String> {
        match (commands::find(name), self.view(stream).await) {
            (Some(spec), Ok(session)) => commands::complete(&self.bridge, &session, spec, typed).await,
            _ => Vec::new(),
        }
    }

    /// What became of `message`, for the readers of `channel`.
    pub async fn explain(&self, channel: StreamId, message: MessageId) -> String {
        commands::why::explain(&self.bridge, &self.config().renderer(), channel, message).await
    }

    /// A number that a front end keeps for itself, such as a cursor.
    pub async fn note(&self, name: &str) -> Result<Option<u64>, Error> {
        let name = name.to_owned();
        self.bridge.read(move |reader| reader.note(&name)).await
    }

    /// Returns once it is on disk.
    pub async fn set_note(&self, name: &str, value: u64) -> Result<(), Error> {
        self.bridge.retrying(|| self.bridge.journal.set_note(name.to_owned(), value)).await
    }
}
