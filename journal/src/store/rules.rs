//! What each change does to the tables, whichever engine holds them.

use crate::{Append, Error, Generation, Head, IdempotencyKey, Record, Seq, StreamId, Timestamp};

#[expect(clippy::large_enum_variant, reason = "nearly every change is an append")]
pub(crate) enum Change {
    Claim(StreamId),
    Append(Append),
    TurnAway(IdempotencyKey),
    Note(String, u64),
    /// With a sequence number, only if that is still the stream's last.
    Forget(StreamId, Option<Seq>),
}

/// The tables inside one transaction.
pub(crate) trait Tables {
    fn head(&self, stream: StreamId) -> Result<Option<Head>, Error>;
    fn has_receipt(&self, cause: &IdempotencyKey) -> Result<bool, Error>;

    /// `old_wake` is what the index of wake-ups holds for the stream so far.
    fn put_head(&mut self, stream: StreamId, head: &Head, old_wake: Option<Timestamp>) -> Result<(), Error>;
    fn put_record(&mut self, record: &Record) -> Result<(), Error>;
    fn put_receipt(&mut self, cause: &IdempotencyKey, stream: StreamId, seq: Seq) -> Result<(), Error>;
    fn put_note(&mut self, name: &str, value: u64) -> Result<(), Error>;
    /// Removes the stream's records and its wake-up, and turns its receipts into refusals.
    fn erase(&mut self, stream: StreamId) -> Result<(), Error>;
}

impl Change {
    pub(super) fn stream(&self) -> Option<StreamId> {
        match self {
            Self::Claim(stream) | Self::Forget(stream, _) | Self::Append(Append { stream, .. }) => {
                Some(*stream)
            }
            Self::TurnAway(_) | Self::Note(..) => None,
        }
    }

    /// The receipt or the note that it writes.
    pub(super) fn key(&self) -> Option<&str> {
        match self {
            Self::Append(append) => Some(&append.cause.as_ref()?.0),
            Self::TurnAway(IdempotencyKey(key)) | Self::Note(key, _) => Some(key),
            Self::Claim(_) | Self::Forget(..) => None,
        }
    }

    /// Every check comes before the first write, so a refusal needs no undoing.
    pub(super) fn apply(self, tables: &mut impl Tables) -> Result<Head, Error> {
        match self {
            Self::Claim(stream) => {
                let mut head = tables.head(stream)?.unwrap_or_default();
                head.generation = head.generation.next();
                tables.put_head(stream, &head, head.summary.wake).map(|()| head)
            }
            Self::Append(events) => append(tables, events),
            Self::TurnAway(cause) => {
                check_fresh(tables, &cause)?;
                tables.put_receipt(&cause, StreamId(0), Seq(0)).map(|()| Head::default())
            }
            Self::Note(name, value) => tables.put_note(&name, value).map(|()| Head::default()),
            Self::Forget(stream, last) => forget(tables, stream, last),
        }
    }
}

fn append(tables: &mut impl Tables, append: Append) -> Result<Head, Error> {
    let stream = append.stream;
    let mut head = tables.head(stream)?.ok_or(Error::Fenced)?;
    let old_wake = head.summary.wake;
    let records = head.admit(append)?;
    for cause in records.iter().filter_map(|record| record.cause.as_ref()) {
        check_fresh(tables, cause)?;
    }

    for record in &records {
        tables.put_record(record)?;
        if let Some(cause) = &record.cause {
            tables.put_receipt(cause, stream, record.seq)?;
        }
    }
    tables.put_head(stream, &head, old_wake).map(|()| head)
}

/// An empty head stays behind, whose generation shuts out any actor that still holds the stream.
fn forget(tables: &mut impl Tables, stream: StreamId, last: Option<Seq>) -> Result<Head, Error> {
    let old = match tables.head(stream) {
        // Forgetting is the way to be rid of a damaged thread. No generation of it can have come near the clock.
        Err(Error::Unreadable { .. }) => {
            Head { generation: Generation(Timestamp::now().0), ..Head::default() }
        }
        head => head?.unwrap_or_default(),
    };
    if last.is_some_and(|last| last != old.last) {
        return Err(Error::Fenced);
    }
    let head = Head { generation: old.generation.next(), ..Head::default() };
    tables.erase(stream)?;
    tables.put_head(stream, &head, None).map(|()| head)
}

fn check_fresh(tables: &impl Tables, cause: &IdempotencyKey) -> Result<(), Error> {
    if tables.has_receipt(cause)? { Err(Error::Duplicate) } else { Ok(()) }
}
