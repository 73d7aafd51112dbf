//! The chat service, as far as the actors need it.

use std::time::Duration;

use threadkeeper_journal::{Body, MessageId, StreamId, Undeliverable, UserId};

#[async_trait::async_trait]
pub trait Chat: Send + Sync {
    /// One journal can hold the threads of Discord and of the terminal. Each front end wakes its own.
    fn serves(&self, stream: StreamId) -> bool;

    /// Whether people can write in the thread while we are not listening.
    fn can_fall_behind(&self, _stream: StreamId) -> bool {
        true
    }

    /// Tries once, within a time limit. A send yields the message's id.
    async fn call(&self, stream: StreamId, call: Call<'_>) -> Result<Option<MessageId>, Failure>;

    /// Our first message since `after` that reads as `body`.
    async fn find(
        &self,
        stream: StreamId,
        after: Option<MessageId>,
        body: &Body,
    ) -> Result<Option<MessageId>, Failure>;

    /// The channel in which a message would begin a thread beside `near`, or in it, and that channel's latest message.
    /// `None` if there is none, or if more people would see the new thread.
    async fn channel_for(&self, _near: StreamId) -> Result<Option<(StreamId, MessageId)>, Failure> {
        Ok(None)
    }

    /// An address that takes a person to `message`, if the service has such things.
    async fn link(&self, _stream: StreamId, _message: MessageId) -> Option<String> {
        None
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Call<'a> {
    /// A thread that exists already counts as created.
    CreateThread {
        parent: StreamId,
        title: &'a str,
    },
    /// For a while, a repeat of `nonce` yields the first message and posts nothing.
    Send {
        nonce: &'a str,
        body: &'a Body,
    },
    Edit {
        message: MessageId,
        body: &'a Body,
    },
    Remove {
        message: MessageId,
    },
    React {
        message: MessageId,
        emoji: &'a str,
    },
    /// Tells a person something about the thread, in private. It yields no id.
    Direct {
        to: UserId,
        nonce: &'a str,
        body: &'a Body,
    },
    Rename {
        title: &'a str,
    },
    Pin {
        message: MessageId,
    },
    Typing,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// It certainly had no effect, and may be tried again after this long.
    RateLimited(Duration),
    /// It may or may not have had its effect.
    Doubtful(String),
    Refused(Undeliverable),
}
