//! The stored form of one event: `version (1 byte) | CRC-32 (4 bytes, big-endian) | named MessagePack`.
//!
//! The CRC covers the version and the payload. The store does not verify what it reads, so this is
//! what stands between a flipped bit and a wrong decision.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Event, Generation, MessageId, Seq, StreamId, Timestamp};

const VERSION: u8 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub stream: StreamId,
    pub seq: Seq,
    pub generation: Generation,
    pub at: Timestamp,
    /// On the first record of a commit: the input that it settles.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<IdempotencyKey>,
    pub event: Event,
}

/// Names an input that must take effect once, however often it arrives.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct IdempotencyKey(pub(crate) String);

impl IdempotencyKey {
    pub fn message(id: MessageId) -> Self {
        Self(format!("message:{id}"))
    }

    /// Of several hosts, the one that settles this answers the interaction.
    pub fn answering(interaction: MessageId) -> Self {
        Self(format!("answering:{interaction}"))
    }

    /// A key that a script or a tool call chose, which counts only within its thread.
    pub fn key(stream: StreamId, key: &str) -> Self {
        Self(format!("key:{stream}:{key}"))
    }
}

impl fmt::Display for IdempotencyKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Why a record cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("is damaged: its checksum does not match")]
    Checksum,
    #[error("is missing or out of place")]
    Misplaced,
    #[error("was written by a newer version of Threadkeeper ({0})")]
    Newer(String),
    /// It is the stream's head, and no record, that is at fault.
    #[error("is damaged, or of a newer version")]
    Head,
}

impl Record {
    pub fn encode(&self) -> Vec<u8> {
        seal(VERSION, &rmp_serde::to_vec_named(self).expect("events are plain data"))
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Damage> {
        let [version, a, b, c, d, payload @ ..] = bytes else { return Err(Damage::Checksum) };
        if checksum(*version, payload) != [*a, *b, *c, *d] {
            return Err(Damage::Checksum);
        }
        if *version != VERSION {
            return Err(Damage::Newer(format!("format {version}")));
        }
        // The checksum holds, so some version meant these very bytes.
        rmp_serde::from_slice(payload).map_err(|error| {
            let error = error.to_string();
            Damage::Newer(error.split(", expected").next().unwrap_or_default().to_owned())
        })
    }
}

fn seal(version: u8, payload: &[u8]) -> Vec<u8> {
    [&[version], checksum(version, payload).as_slice(), payload].concat()
}

pub(crate) fn checksum(version: u8, payload: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new();
    crc.update(&[version]);
    crc.update(payload);
    crc.finalize().to_be_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record() -> Record {
        Record {
            stream: StreamId(u64::MAX),
            seq: Seq(1),
            generation: Generation(1),
            at: Timestamp(5),
            cause: Some(IdempotencyKey::message(MessageId(9))),
            event: Event::AgentSpoke { text: "hello".into() },
        }
    }

    #[test]
    fn any_flipped_bit_is_noticed() {
        let bytes = record().encode();
        assert_eq!(Record::decode(&bytes), Ok(record()));
        for bit in 0..bytes.len() * 8 {
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(Record::decode(&damaged), Err(Damage::Checksum), "bit {bit}");
        }
    }

    #[test]
    fn a_newer_format_or_event_is_told_apart_from_damage() {
        assert_eq!(Record::decode(&seal(2, b"anything")), Err(Damage::Newer("format 2".into())));

        let mut future = serde_json::to_value(record()).unwrap();
        future["event"]["type"] = "Teleported".into();
        let bytes = seal(VERSION, &rmp_serde::to_vec_named(&future).unwrap());
        assert_eq!(Record::decode(&bytes), Err(Damage::Newer("unknown variant `Teleported`".into())));
    }
}
