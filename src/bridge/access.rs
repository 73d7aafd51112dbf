//! Who may see and do what in a thread that they are not typing in. The chat service knows its own people.

use threadkeeper_journal::{Error, StreamId, UserId};

use super::Bridge;
use crate::config::Config;

/// Whoever can reach the bridge's files.
pub const OWNER: UserId = UserId(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rank {
    Stranger,
    User,
    Admin,
}

/// Somebody who may use the bridge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Person {
    pub id: UserId,
    pub is_admin: bool,
}

/// Whom an answer is for. It may name only what each of them can read.
#[derive(Clone, Copy, Debug)]
pub struct Readers {
    pub asker: Option<Person>,
    /// Everybody who can read this channel will see it.
    pub channel: Option<StreamId>,
}

/// Whatever it cannot find out, it denies.
#[async_trait::async_trait]
pub trait Directory: Send + Sync {
    /// Their rank in `channel`.
    async fn rank(&self, user: UserId, channel: StreamId) -> Rank;
    async fn may_read(&self, user: UserId, channel: StreamId) -> bool;
    async fn may_write(&self, user: UserId, channel: StreamId) -> bool;
    async fn name(&self, user: UserId, channel: StreamId) -> Option<String>;
    /// The name of the project that a new thread there would get.
    async fn project_in(&self, config: &Config, channel: StreamId) -> Option<String>;
    /// Whether all who can read `audience` can read `channel`.
    async fn is_open_to(&self, audience: StreamId, channel: StreamId) -> bool;
}

/// The note that holds who began a thread that is in no chat service.
fn author_note(thread: StreamId) -> String {
    format!("author:{thread}")
}

impl Person {
    pub fn alone(self) -> Readers {
        Readers { asker: Some(self), channel: None }
    }
}

impl Bridge {
    /// Of a thread that is in no chat service. `None` if that cannot be read.
    pub(super) async fn author_of(&self, thread: StreamId) -> Option<UserId> {
        Some(
            self.journal
                .read(move |reader| reader.note(&author_note(thread)))
                .await
                .ok()?
                .map_or(OWNER, UserId),
        )
    }

    pub(super) async fn set_author(&self, thread: StreamId, author: UserId) -> Result<(), Error> {
        self.retrying(|| self.journal.set_note(author_note(thread), author.0)).await
    }

    /// A thread that is in no chat service is its author's, and the owner's.
    pub(super) async fn may_read(&self, Readers { asker, channel }: Readers, thread: StreamId) -> bool {
        let directory = self.directory.get();
        let asker_may = match (asker, directory) {
            _ if channel == Some(thread) => return true,
            (None | Some(Person { id: OWNER, .. }), _) => true,
            (Some(asker), _) if thread.is_local() => self.author_of(thread).await == Some(asker.id),
            (Some(asker), Some(directory)) => directory.may_read(asker.id, thread).await,
            (Some(_), None) => false,
        };
        match (channel, directory) {
            _ if !asker_may => false,
            (None, _) => true,
            (Some(channel), _) if channel.is_local() => self
                .author_of(channel)
                .await
                .is_some_and(|author| asker.is_some_and(|asker| asker.id == author)),
            (Some(channel), Some(directory)) => {
                !thread.is_local() && directory.is_open_to(channel, thread).await
            }
            (Some(_), None) => false,
        }
    }

    /// Those of `items` that `readers` may see, up to `most`.
    pub(super) async fn readable<T: Send>(
        &self,
        readers: Readers,
        items: Vec<T>,
        most: usize,
        thread: fn(&T) -> StreamId,
    ) -> Vec<T> {
        let mut readable = Vec::new();
        for item in items {
            if readable.len() < most && self.may_read(readers, thread(&item)).await {
                readable.push(item);
            }
        }
        readable
    }
}
