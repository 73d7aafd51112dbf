//! Reading, from the bridge or from another process.
//!
//! An open read transaction stops an engine from reusing space, so each call takes a bounded page
//! and ends its transaction before the caller sees anything. Only [`Reader::dump`] holds one open.

use std::path::Path;
use std::sync::Arc;

use crate::error::carrying;
use crate::store::{Source, embedded};
use crate::{Error, Head, IdempotencyKey, Record, Roster, Seq, Stored, StreamId, Timestamp};

/// Every call blocks.
#[derive(Clone)]
pub struct Reader(pub(crate) Arc<dyn Source>);

impl Reader {
    /// Opens the journal file in `data_dir`, whether its bridge is running, stopped or was just killed.
    pub fn open(data_dir: &Path) -> Result<Self, Error> {
        Ok(Self(Arc::new(embedded::open_to_read(data_dir, &embedded::builder())?)))
    }

    pub fn head(&self, stream: StreamId) -> Result<Option<Head>, Error> {
        self.0.head(stream)
    }

    /// Every stream that has events, by id.
    pub fn heads(&self) -> Result<Vec<(StreamId, Head)>, Error> {
        Ok(self.0.heads()?.into_iter().flatten().filter(|(_, head)| head.last > Seq(0)).collect())
    }

    /// Fails if [`heads`](Self::heads) leaves out a stream because its head cannot be read.
    pub fn check_heads(&self) -> Result<(), Error> {
        self.0.heads()?.into_iter().try_for_each(|head| head.map(drop))
    }

    /// The records that follow `after`, in order. Ends after the first one that cannot be read.
    pub fn records(
        &self,
        stream: StreamId,
        after: Seq,
    ) -> impl Iterator<Item = Result<Record, Error>> + use<> {
        let source = self.0.clone();
        let mut next = Some(after.next());
        let pages = std::iter::from_fn(move || {
            let page = source.page(stream, next?).unwrap_or_else(|error| vec![Err(error)]);
            next = page.last()?.as_ref().ok().map(|record| record.seq.next());
            Some(page)
        });
        pages.flatten()
    }

    /// The streams that need an actor by `now`, and the first wake-up after it.
    pub fn wakes(&self, now: Timestamp) -> Result<(Vec<StreamId>, Option<Timestamp>), Error> {
        self.0.wakes(now)
    }

    /// Where `cause` was settled, if it was. Stream 0 means that it was turned away, or forgotten.
    pub fn receipt(&self, cause: &IdempotencyKey) -> Result<Option<(StreamId, Seq)>, Error> {
        self.0.receipt(cause)
    }

    pub fn note(&self, name: &str) -> Result<Option<u64>, Error> {
        self.0.note(name)
    }

    /// The notes whose names start with `prefix`, by the rest of their names.
    pub fn notes(&self, prefix: &str) -> Result<Vec<(String, u64)>, Error> {
        self.0.notes(prefix)
    }

    /// The hosts that share the journal. A journal file has none.
    pub fn roster(&self) -> Result<Roster, Error> {
        self.0.roster()
    }

    /// Every row as of one moment, however busy the bridge is: heads, then events, receipts and
    /// notes, each in the order of their keys. Ends at the first error of `take`.
    pub fn dump<E: From<Error>>(&self, mut take: impl FnMut(Stored) -> Result<(), E>) -> Result<(), E> {
        carrying(|carry| self.0.dump(&mut |row| take(row).map_err(&mut *carry)))
    }
}
