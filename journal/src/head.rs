//! The tip of a stream, and the fence that every append must pass.

use serde::{Deserialize, Serialize};

use crate::{Error, Event, Generation, IdempotencyKey, Record, Seq, StreamId, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Head {
    pub generation: Generation,
    pub last: Seq,
    pub updated: Timestamp,
    pub summary: Summary,
}

/// What can be known of a thread without replaying it. Written in the same commit as its events.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub title: String,
    pub state: State,
    pub agent: String,
    pub queued: usize,
    pub undelivered: usize,
    /// When the thread next needs an actor. The epoch means that it has unfinished work now.
    pub wake: Option<Timestamp>,
    /// Set once the thread has been on one of several hosts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,
    /// The working tree in which it is writing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<std::path::PathBuf>,
}

/// All that deciding who may hold a thread needs to know of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Placement {
    pub host: String,
    pub project: String,
    pub moving_to: Option<String>,
    pub has_agent: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Idle,
    /// Queued work is about to run.
    Starting,
    Running,
    /// A question or an approval is open.
    Asking,
    /// A person must decide about an interrupted turn or a held message.
    Paused,
    Deleted,
}

/// Events to be committed together.
#[derive(Clone, Debug)]
pub struct Append {
    pub stream: StreamId,
    pub generation: Generation,
    /// The last record that the writer knows of.
    pub after: Seq,
    pub at: Timestamp,
    pub cause: Option<IdempotencyKey>,
    pub events: Vec<Event>,
    pub summary: Summary,
}

impl Head {
    /// Moves the head past `append` and numbers its records, unless its writer is out of date.
    pub fn admit(&mut self, append: Append) -> Result<Vec<Record>, Error> {
        let Append { stream, generation, after, at, mut cause, events, summary } = append;
        if generation != self.generation || after != self.last {
            return Err(Error::Fenced);
        }
        (self.updated, self.summary) = (at, summary);
        let number = |event| {
            self.last = self.last.next();
            Record { stream, seq: self.last, generation, at, cause: cause.take(), event }
        };
        Ok(events.into_iter().map(number).collect())
    }
}
