//! The names of all events, taken from serde so that no second list can fall behind the first.

use serde::Deserialize;
use serde::de::{self, value::MapDeserializer};

use super::Event;

/// What serde says was expected, when it meets a variant that it does not know.
#[derive(Debug, thiserror::Error)]
#[error("expected one of {0:?}")]
struct Expected(&'static [&'static str]);

impl de::Error for Expected {
    fn custom<T>(_: T) -> Self {
        Self(&[])
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self(expected)
    }
}

impl Event {
    /// Every value that an event's `type` can have.
    pub fn types() -> &'static [&'static str] {
        let nameless = MapDeserializer::<_, Expected>::new([("type", "")].into_iter());
        Self::deserialize(nameless).expect_err("every event has a name").0
    }
}
