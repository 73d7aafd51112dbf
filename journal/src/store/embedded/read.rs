//! Each call is one read transaction.

use redb::{ReadableDatabase, ReadableTable};

use super::recent::recent_in;
use super::{EVENTS, Embedded, HEADS, NOTES, RECEIPTS, WAKES, head_in, heads_in};
use crate::store::{Heads, Page, Source, page};
use crate::{Error, Head, IdempotencyKey, Record, Seq, Stored, StreamId, Timestamp};

impl<D: ReadableDatabase + Send + Sync> Source for Embedded<D> {
    fn head(&self, stream: StreamId) -> Result<Option<Head>, Error> {
        head_in(&self.0.begin_read()?.open_table(HEADS)?, stream)
    }

    fn heads(&self) -> Result<Heads, Error> {
        heads_in(&self.0.begin_read()?)
    }

    fn page(&self, stream: StreamId, from: Seq) -> Result<Page, Error> {
        let transaction = self.0.begin_read()?;
        let events = transaction.open_table(EVENTS)?;
        let keys = (stream.0, from.0)..=(stream.0, u64::MAX);
        let recent = || recent_in(&transaction, |key| keys.contains(&key));
        let last = match head_in(&transaction.open_table(HEADS)?, stream) {
            // Nobody can claim the stream, but its records can still be read.
            Err(Error::Unreadable { .. }) => {
                let filed = events.range(keys.clone())?.next_back().transpose()?.map(|(key, _)| key.value());
                Seq(recent()?.pop().map(|(key, _)| key).or(filed).map_or(0, |(_, seq)| seq))
            }
            head => head?.unwrap_or_default().last,
        };
        let filed = events.range(keys.clone())?.map(|row| Ok(Record::decode(row?.1.value())));
        let waiting = std::iter::once_with(recent).flat_map(|rows| match rows {
            Ok(rows) => rows.iter().map(|(_, bytes)| Ok(Record::decode(bytes))).collect(),
            Err(error) => vec![Err(error)],
        });
        page(stream, (from, last), filed.chain(waiting))
    }

    fn wakes(&self, now: Timestamp) -> Result<(Vec<StreamId>, Option<Timestamp>), Error> {
        let mut due = Vec::new();
        for row in self.0.begin_read()?.open_table(WAKES)?.iter()? {
            let (at, stream) = row?.0.value();
            if at > now.0 {
                return Ok((due, Some(Timestamp(at))));
            }
            due.push(StreamId(stream));
        }
        Ok((due, None))
    }

    fn receipt(&self, cause: &IdempotencyKey) -> Result<Option<(StreamId, Seq)>, Error> {
        let receipt =
            self.0.begin_read()?.open_table(RECEIPTS)?.get(cause.0.as_bytes())?.map(|at| at.value());
        Ok(receipt.map(|(stream, seq)| (StreamId(stream), Seq(seq))))
    }

    fn note(&self, name: &str) -> Result<Option<u64>, Error> {
        Ok(self.0.begin_read()?.open_table(NOTES)?.get(name.as_bytes())?.map(|value| value.value()))
    }

    fn notes(&self, prefix: &str) -> Result<Vec<(String, u64)>, Error> {
        let mut notes = Vec::new();
        for row in self.0.begin_read()?.open_table(NOTES)?.range(prefix.as_bytes()..)? {
            let (name, value) = row?;
            let Some(rest) = name.value().strip_prefix(prefix.as_bytes()) else { break };
            notes.push((text(rest), value.value()));
        }
        Ok(notes)
    }

    fn dump(&self, take: &mut dyn FnMut(Stored) -> Result<(), Error>) -> Result<(), Error> {
        let transaction = self.0.begin_read()?;
        for head in heads_in(&transaction)? {
            let (stream, head) = head?;
            take(Stored::Head { stream, head })?;
        }
        let event = |((stream, seq), bytes)| Stored::Event { stream: StreamId(stream), seq: Seq(seq), bytes };
        let mut recent = recent_in(&transaction, |_| true)?.into_iter().peekable();
        for row in transaction.open_table(EVENTS)?.iter()? {
            let (key, bytes) = row?;
            while let Some(earlier) = recent.next_if(|(waiting, _)| *waiting < key.value()) {
                take(event(earlier))?;
            }
            take(event((key.value(), bytes.value().to_vec())))?;
        }
        recent.map(event).try_for_each(&mut *take)?;
        for row in transaction.open_table(RECEIPTS)?.iter()? {
            let (cause, settled) = row?;
            let (cause, (stream, seq)) = (IdempotencyKey(text(cause.value())), settled.value());
            take(Stored::Receipt { cause, stream: StreamId(stream), seq: Seq(seq) })?;
        }
        for row in transaction.open_table(NOTES)?.iter()? {
            let (name, value) = row?;
            take(Stored::Note { name: text(name.value()), value: value.value() })?;
        }
        Ok(())
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
