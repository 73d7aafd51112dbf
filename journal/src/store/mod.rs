//! What the journal asks of a storage engine.

pub(crate) mod embedded;
pub(crate) mod postgres;
mod rules;

pub(crate) use self::rules::{Change, Tables};
use crate::{Damage, Error, Head, IdempotencyKey, Record, Roster, Seq, StreamId, Timestamp};

/// The most records that one read takes from a stream.
const PAGE: usize = 1024;

/// One row of a journal, the same in every engine. Indexes are not rows: loading rebuilds them.
#[derive(Clone, Debug, PartialEq)]
pub enum Stored {
    Head {
        stream: StreamId,
        head: Head,
    },
    /// As stored, so that a damaged record or one of a newer version is carried unchanged.
    Event {
        stream: StreamId,
        seq: Seq,
        bytes: Vec<u8>,
    },
    /// Zeros if the input was turned away, or its thread forgotten.
    Receipt {
        cause: IdempotencyKey,
        stream: StreamId,
        seq: Seq,
    },
    Note {
        name: String,
        value: u64,
    },
}

pub(crate) type Changes<'a> = &'a mut dyn Iterator<Item = Change>;
pub(crate) type Rows<'a> = &'a mut dyn Iterator<Item = Result<Stored, Error>>;
/// One that cannot be read is an error in its own place.
pub(crate) type Heads = Vec<Result<(StreamId, Head), Error>>;
pub(crate) type Page = Vec<Result<Record, Error>>;

/// The reading half. Every call blocks, and sees one moment. [`Reader`](crate::Reader) says what each returns.
pub(crate) trait Source: Send + Sync {
    fn head(&self, stream: StreamId) -> Result<Option<Head>, Error>;
    fn heads(&self) -> Result<Heads, Error>;
    fn page(&self, stream: StreamId, from: Seq) -> Result<Page, Error>;
    fn wakes(&self, now: Timestamp) -> Result<(Vec<StreamId>, Option<Timestamp>), Error>;
    fn receipt(&self, cause: &IdempotencyKey) -> Result<Option<(StreamId, Seq)>, Error>;
    fn note(&self, name: &str) -> Result<Option<u64>, Error>;
    fn notes(&self, prefix: &str) -> Result<Vec<(String, u64)>, Error>;
    fn dump(&self, take: &mut dyn FnMut(Stored) -> Result<(), Error>) -> Result<(), Error>;

    fn roster(&self) -> Result<Roster, Error> {
        Ok(Roster::default())
    }
}

pub(crate) trait Store: Source {
    /// Applies and syncs `changes` together. A change that is refused leaves the others
    /// alone; one that is made yields its stream's new head.
    fn commit(&self, changes: Changes<'_>) -> Result<Vec<Result<Head, Error>>, Error>;
}

/// Checks that `stored` are the records from `from` towards `last`, and ends after the first that is not.
fn page(
    stream: StreamId,
    (from, last): (Seq, Seq),
    mut stored: impl Iterator<Item = Result<Result<Record, Damage>, Error>>,
) -> Result<Page, Error> {
    let mut page = Vec::new();
    for seq in (from.0..=last.0).take(PAGE).map(Seq) {
        let record = stored.next().transpose()?.unwrap_or(Err(Damage::Misplaced)).and_then(|record| {
            if (record.stream, record.seq) == (stream, seq) { Ok(record) } else { Err(Damage::Misplaced) }
        });
        let damaged = record.is_err();
        page.push(record.map_err(|damage| Error::Unreadable { stream, seq, damage }));
        if damaged {
            break;
        }
    }
    Ok(page)
}

/// Named MessagePack, and then a checksum. A head that the first release wrote has none.
fn encode_head(stream: StreamId, head: &Head) -> Vec<u8> {
    let mut bytes = rmp_serde::to_vec_named(head).expect("a head is plain data");
    bytes.extend(seal(&stream.0.to_be_bytes(), &bytes).to_be_bytes());
    bytes
}

fn decode_head(stream: StreamId, bytes: &[u8]) -> Result<Head, Error> {
    let mut rest = bytes;
    let head = rmp_serde::from_read(&mut rest).ok();
    let expected = seal(&stream.0.to_be_bytes(), &bytes[..bytes.len() - rest.len()]).to_be_bytes();
    head.filter(|_| rest.is_empty() || rest == expected).ok_or(damaged_head(stream))
}

fn damaged_head(stream: StreamId) -> Error {
    Error::Unreadable { stream, seq: Seq(0), damage: Damage::Head }
}

/// Ties a value to its key. It is never 0, which stands for none.
fn seal(key: &[u8], value: &[u8]) -> u32 {
    let mut crc = crc32fast::Hasher::new();
    crc.update(key);
    crc.update(value);
    crc.finalize().max(1)
}
