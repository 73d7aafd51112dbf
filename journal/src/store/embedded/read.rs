//! Each call is one read transaction.

use redb::{ReadTransaction, ReadableDatabase, ReadableTable};

use super::recent::recent_in;
use super::sealed::{NOTES, RECEIPTS, check_seals, note_row, open_note, open_receipt, receipt_row, text};
use super::{EVENTS, Embedded, HEADS, WAKES, head_in, heads_in};
use crate::store::{Heads, Page, Source, damaged_head, page};
use crate::{Error, Head, IdempotencyKey, Record, Seq, Stored, StreamId, Timestamp};

impl<D: ReadableDatabase + Send + Sync> Source for Embedded<D> {
    fn head(&self, stream: StreamId) -> Result<Option<Head>, Error> {
        self.read(|transaction| head_in(&transaction.open_table(HEADS)?, stream))
    }

    fn heads(&self) -> Result<Heads, Error> {
        self.read(heads_in)
    }

    fn page(&self, stream: StreamId, from: Seq) -> Result<Page, Error> {
        self.read(|transaction| page_in(transaction, stream, from))
    }

    fn wakes(&self, now: Timestamp) -> Result<(Vec<StreamId>, Option<Timestamp>), Error> {
        self.read(|transaction| {
            let mut due = Vec::new();
            for row in transaction.open_table(WAKES)?.iter()? {
                let (at, stream) = row?.0.value();
                if at > now.0 {
                    return Ok((due, Some(Timestamp(at))));
                }
                due.push(StreamId(stream));
            }
            Ok((due, None))
        })
    }

    fn receipt(&self, IdempotencyKey(cause): &IdempotencyKey) -> Result<Option<(StreamId, Seq)>, Error> {
        self.read(|transaction| {
            let stored = transaction.open_table(RECEIPTS)?.get(cause.as_bytes())?.map(|it| it.value());
            stored.map(|stored| open_receipt(cause.as_bytes(), stored)).transpose()
        })
    }

    fn note(&self, name: &str) -> Result<Option<u64>, Error> {
        self.read(|transaction| {
            let value = transaction.open_table(NOTES)?.get(name.as_bytes())?.map(|value| value.value());
            open_note(transaction, name.as_bytes(), value)
        })
    }

    fn notes(&self, prefix: &str) -> Result<Vec<(String, u64)>, Error> {
        self.read(|transaction| {
            let mut notes = Vec::new();
            for row in transaction.open_table(NOTES)?.range(prefix.as_bytes()..)? {
                let (name, value) = row?;
                let Some(rest) = name.value().strip_prefix(prefix.as_bytes()) else { break };
                notes.extend(
                    open_note(transaction, name.value(), Some(value.value()))?.map(|it| (text(rest), it)),
                );
            }
            Ok(notes)
        })
    }

    fn dump(&self, take: &mut dyn FnMut(Stored) -> Result<(), Error>) -> Result<(), Error> {
        self.read(|transaction| dump_in(transaction, take))
    }
}

fn page_in(transaction: &ReadTransaction, stream: StreamId, from: Seq) -> Result<Page, Error> {
    let events = transaction.open_table(EVENTS)?;
    let keys = (stream.0, from.0)..=(stream.0, u64::MAX);
    let recent = || recent_in(transaction, |key| keys.contains(&key));
    let last_stored = || {
        let filed = events.range(keys.clone())?.next_back().transpose()?.map(|(key, _)| key.value());
        Ok::<_, Error>(Seq(recent()?.pop().map(|(key, _)| key).or(filed).map_or(0, |(_, seq)| seq)))
    };
    let last = match head_in(&transaction.open_table(HEADS)?, stream) {
        // Nobody can claim the stream, but its records can still be read.
        Err(Error::Unreadable { .. }) => last_stored()?,
        head => head?.unwrap_or_default().last,
    };
    // A stale page gives a head that is sound, and behind its records.
    if from == Seq(1) && last_stored()? > last {
        return Err(damaged_head(stream));
    }
    let filed = events.range(keys.clone())?.map(|row| Ok(Record::decode(row?.1.value())));
    let waiting = std::iter::once_with(recent).flat_map(|rows| match rows {
        Ok(rows) => rows.iter().map(|(_, bytes)| Ok(Record::decode(bytes))).collect(),
        Err(error) => vec![Err(error)],
    });
    page(stream, (from, last), filed.chain(waiting))
}

fn dump_in(
    transaction: &ReadTransaction,
    take: &mut dyn FnMut(Stored) -> Result<(), Error>,
) -> Result<(), Error> {
    for head in heads_in(transaction)? {
        let (stream, head) = head?;
        take(Stored::Head { stream, head })?;
    }
    let event = |((stream, seq), bytes)| Stored::Event { stream: StreamId(stream), seq: Seq(seq), bytes };
    let mut recent = recent_in(transaction, |_| true)?.into_iter().peekable();
    for row in transaction.open_table(EVENTS)?.iter()? {
        let (key, bytes) = row?;
        while let Some(earlier) = recent.next_if(|(waiting, _)| *waiting < key.value()) {
            take(event(earlier))?;
        }
        take(event((key.value(), bytes.value().to_vec())))?;
    }
    recent.map(event).try_for_each(&mut *take)?;
    for row in transaction.open_table(RECEIPTS)?.iter()? {
        let (cause, stored) = row?;
        take(receipt_row(cause.value(), stored.value())?)?;
    }
    for row in transaction.open_table(NOTES)?.iter()? {
        let (name, value) = row?;
        take(note_row(transaction, name.value(), value.value())?)?;
    }
    check_seals(transaction)
}
