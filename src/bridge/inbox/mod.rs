//! All that a front end can do: submit an input, follow a thread, and say what it may have missed.
//!
//! Every input has an id, which is committed with its effect, so a front end may submit anything twice.

mod click;
mod emergency;
mod gaps;
mod once;
mod overview;
mod sharing;
mod submit;
mod visitors;

use std::sync::Arc;
use std::time::Duration;

use threadkeeper_actors::agent::Launch;
use threadkeeper_actors::session::{Opening, Session};
use threadkeeper_actors::{SendError, Setup, Subscription};
use threadkeeper_journal::*;
use tokio::sync::watch;

pub use self::click::{Card, Click};
pub use self::sharing::Claim;
pub use self::submit::{Elsewhere, Submission};
use super::workspace::{Diff, Workspace};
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

    /// Keeps a file that a person has sent.
    pub async fn store(&self, name: &str, bytes: Vec<u8>) -> anyhow::Result<Attachment> {
        let (files, name) = (self.files().clone(), name.to_owned());
        // The content decides: a long paste arrives with no type, and a name can claim anything.
        let storing = move || match (Media::of_image(&bytes), crate::config::text::decode(&bytes)) {
            (Some(image), _) => files.put(&name, image, &bytes),
            (None, Some(text)) => files.put(&name, Media::Text {}, text.as_bytes()),
            (None, None) => files.put(&name, Media::Other {}, &bytes),
        };
        Ok(tokio::task::spawn_blocking(storing).await??)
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

    pub async fn head(&self, stream: StreamId) -> Result<Head, Error> {
        Ok(self.bridge.journal.read(move |reader| reader.head(stream)).await?.unwrap_or_default())
    }

    /// Runs `read` on the records that follow `after`, where it may block.
    pub async fn read_records<T: Send + 'static>(
        &self,
        stream: StreamId,
        after: Seq,
        read: impl FnOnce(&mut dyn Iterator<Item = Result<Record, Error>>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        self.bridge.journal.read(move |reader| read(&mut reader.records(stream, after))).await
    }

    /// What the thread has changed, or its `turn`. The error is for a person to read.
    pub async fn changes(&self, stream: StreamId, turn: Option<TurnId>) -> Result<Diff, String> {
        let config = self.config();
        let session =
            self.view(stream).await.map_err(|error| config.renderer().failure(&error).unwrap_or_default())?;
        let project = config.project_of(session.project(), &session.conversations.current().settings.dir);
        let project = project.ok_or_else(|| {
            config.renderer().cause(&ExitCause::ProjectMissing { project: session.project().into() })
        })?;
        commands::changes(Workspace { config: &config, project, thread: stream }, &session, turn, "".as_ref())
            .await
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

    /// Somebody who may act in the thread is typing there.
    pub async fn anticipate(&self, stream: StreamId) {
        let home =
            self.summary(stream).await.and_then(|summary| summary.placement).map(|placement| placement.host);
        if self.member().is_none_or(|us| home.as_deref() == Some(us.name())) {
            self.bridge.router.anticipate(stream).await;
        }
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

    /// Values for an option of the command `name`, given the arguments before it and what is typed of it.
    pub async fn suggest(
        &self,
        stream: StreamId,
        name: &str,
        option: &str,
        typed: (&str, &str),
    ) -> Vec<String> {
        match (commands::find(name), self.view(stream).await) {
            (Some(spec), Ok(session)) => {
                commands::complete(&self.bridge, (stream, &session), spec, option, typed).await
            }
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
