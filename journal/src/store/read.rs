//! Reading, from the bridge or from another process.
//!
//! An open read transaction stops redb from reusing pages, so each call takes a bounded page and
//! ends its transaction before the caller sees anything.

use std::path::Path;
use std::sync::Arc;

use redb::{DatabaseError, ReadableDatabase, ReadableTable};

use super::{EVENTS, HEADS, NOTES, RECEIPTS, WAKES, builder, decode_head, head_in, path, patiently};
use crate::{Cause, Damage, Error, Head, Record, Seq, StreamId, Timestamp};

const PAGE: usize = 1024;

#[derive(Clone)]
pub struct Reader(pub(crate) Arc<dyn ReadableDatabase + Send + Sync>);

impl Reader {
    /// Opens the journal in `data_dir`, whether its bridge is running, stopped or was just killed.
    pub fn open(data_dir: &Path) -> Result<Self, Error> {
        let path = path(data_dir);
        if !path.exists() {
            return Err(Error::Missing(data_dir.to_owned()));
        }
        let db = patiently(|| match builder().open_read_only(&path) {
            // Only a writer can repair the file after a crash, so be one for a moment.
            Err(DatabaseError::RepairAborted) => {
                builder().open(&path)?.close()?;
                builder().open_read_only(&path)
            }
            opened => opened,
        })?;
        Ok(Self(Arc::new(db)))
    }

    pub fn head(&self, stream: StreamId) -> Result<Option<Head>, Error> {
        head_in(&self.0.begin_read()?.open_table(HEADS)?, stream)
    }

    /// Every stream that has events, by id.
    pub fn heads(&self) -> Result<Vec<(StreamId, Head)>, Error> {
        let mut heads = Vec::new();
        for row in self.0.begin_read()?.open_table(HEADS)?.iter()? {
            let (stream, bytes) = row?;
            let stream = StreamId(stream.value());
            heads.push((stream, decode_head(stream, bytes.value())?));
        }
        heads.retain(|(_, head)| head.last > Seq(0));
        Ok(heads)
    }

    /// The records that follow `after`, in order. Ends after the first one that cannot be read.
    pub fn records(
        &self,
        stream: StreamId,
        after: Seq,
    ) -> impl Iterator<Item = Result<Record, Error>> + use<> {
        let reader = self.clone();
        let mut next = Some(after.next());
        let pages = std::iter::from_fn(move || {
            let page = reader.page(stream, next?).unwrap_or_else(|error| vec![Err(error)]);
            next = page.last()?.as_ref().ok().map(|record| record.seq.next());
            Some(page)
        });
        pages.flatten()
    }

    fn page(&self, stream: StreamId, from: Seq) -> Result<Vec<Result<Record, Error>>, Error> {
        let transaction = self.0.begin_read()?;
        let last = head_in(&transaction.open_table(HEADS)?, stream)?.unwrap_or_default().last;
        let events = transaction.open_table(EVENTS)?;
        let mut rows = events.range((stream.0, from.0)..=(stream.0, u64::MAX))?;
        let mut page = Vec::new();
        for seq in (from.0..=last.0).take(PAGE).map(Seq) {
            let row = rows.next().transpose()?.ok_or(Damage::Misplaced);
            let record = row.and_then(|(_, bytes)| Record::decode(bytes.value())).and_then(|record| {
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

    /// The streams that need an actor by `now`, and the first wake-up after it.
    pub fn wakes(&self, now: Timestamp) -> Result<(Vec<StreamId>, Option<Timestamp>), Error> {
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

    /// Where `cause` was settled, if it was. Stream 0 means that it was turned away.
    pub fn receipt(&self, cause: &Cause) -> Result<Option<(StreamId, Seq)>, Error> {
        let receipt =
            self.0.begin_read()?.open_table(RECEIPTS)?.get(cause.0.as_bytes())?.map(|at| at.value());
        Ok(receipt.map(|(stream, seq)| (StreamId(stream), Seq(seq))))
    }

    pub fn note(&self, name: &str) -> Result<Option<u64>, Error> {
        Ok(self.0.begin_read()?.open_table(NOTES)?.get(name.as_bytes())?.map(|value| value.value()))
    }

    /// The notes whose names start with `prefix`, by the rest of their names.
    pub fn notes(&self, prefix: &str) -> Result<Vec<(String, u64)>, Error> {
        let mut notes = Vec::new();
        for row in self.0.begin_read()?.open_table(NOTES)?.range(prefix.as_bytes()..)? {
            let (name, value) = row?;
            let Some(rest) = name.value().strip_prefix(prefix.as_bytes()) else { break };
            notes.push((String::from_utf8_lossy(rest).into_owned(), value.value()));
        }
        Ok(notes)
    }
}
