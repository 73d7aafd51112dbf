//! Names for things, each its own type so that they cannot be mixed up.

use std::fmt;
use std::ops::Add;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

macro_rules! number {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = std::num::ParseIntError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    };
}

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident),+ $(,)?) => {$(
        number!($(#[$doc])* #[derive(Serialize, Deserialize)] #[serde(transparent)] $name);

        impl $name {
            #[must_use]
            pub fn next(self) -> Self {
                Self(self.0 + 1)
            }
        }
    )+};
}

/// Ids that the chat service gives out. They pass 2^53, so JSON carries them as strings.
macro_rules! foreign_ids {
    ($($(#[$doc:meta])* $name:ident),+ $(,)?) => {$(
        number!($(#[$doc])* $name);

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                if to.is_human_readable() { to.collect_str(self) } else { to.serialize_u64(self.0) }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                from.deserialize_any(NumberOrDigits).map(Self)
            }
        }
    )+};
}

counters! {
    /// A record's place in its stream, from 1.
    Seq,
    /// Raised by each actor that claims a stream. Whatever carries an older one is refused.
    Generation,
    /// A byte offset in a keeper's log.
    Position,
    /// One life of one agent process in a thread.
    KeeperId,
    /// A conversation's number in its thread, from 1.
    ConversationId,
    /// A place in a thread's queue.
    EntryId,
    TurnId,
    /// An item of a thread's outbox.
    PostId,
    /// Taken from the clock, so that a button from before a restore never matches a newer question.
    QuestionId,
    ReminderId,
    /// A piece of work that the bridge does in a thread's working tree.
    JobId,
}

foreign_ids! {
    /// A thread, and so its stream.
    StreamId,
    /// A message or an interaction. Later ones have greater ids.
    MessageId,
    UserId,
}

impl UserId {
    /// Whether it is one that we gave out, and no chat service.
    pub fn is_local(self) -> bool {
        self.0 == 1
    }
}

impl StreamId {
    /// The threads that we number ourselves count from 1, and exist in no chat service, whose ids are far larger.
    pub fn is_local(self) -> bool {
        self.0 < 1 << 32
    }
}

number! {
    /// Milliseconds since the Unix epoch.
    #[derive(Serialize, Deserialize)]
    #[serde(transparent)]
    Timestamp
}

impl Timestamp {
    pub fn now() -> Self {
        let since_epoch = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self(0) + since_epoch
    }

    /// Zero if `earlier` is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span.as_millis().try_into().unwrap_or(u64::MAX)))
    }
}

struct NumberOrDigits;

impl serde::de::Visitor<'_> for NumberOrDigits {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an id, as a number or a string of digits")
    }

    fn visit_u64<E>(self, id: u64) -> Result<u64, E> {
        Ok(id)
    }

    fn visit_str<E: serde::de::Error>(self, digits: &str) -> Result<u64, E> {
        digits.parse().map_err(E::custom)
    }
}
