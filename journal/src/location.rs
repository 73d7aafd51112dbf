//! Which journal is meant, and the upkeep that works on it as a whole. Every call blocks.

use std::path::{Path, PathBuf};

use crate::error::carrying;
use crate::journal::lock;
use crate::store::embedded;
use crate::{Error, Journal, Reader, Stored};

#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    data_dir: PathBuf,
}

/// What [`Location::load`] does about a journal that is not empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    Refuse,
    /// Even one that is too damaged to open.
    Replace,
}

impl Location {
    /// The journal file in `data_dir`.
    pub fn embedded(data_dir: &Path) -> Self {
        Self { data_dir: data_dir.to_owned() }
    }

    /// Opens or creates the journal, as the only writer that uses this `data_dir`.
    pub fn open(&self) -> Result<Journal, Error> {
        Journal::open(&self.data_dir)
    }

    /// Works beside a running bridge.
    pub fn reader(&self) -> Result<Reader, Error> {
        Reader::open(&self.data_dir)
    }

    /// What the engine finds wrong with its own pages and indexes. Works beside a running bridge.
    /// The records' checksums are left to whoever reads a [dump](Reader::dump).
    pub fn check(&self) -> Result<Vec<String>, Error> {
        embedded::check(&self.data_dir)
    }

    /// Makes `rows`, in any order, the whole journal. After any error, from `rows` too, it is as it was.
    /// No bridge may be running. A journal with neither events nor receipts counts as empty.
    pub fn load<E: From<Error>>(
        &self,
        existing: Existing,
        rows: impl IntoIterator<Item = Result<Stored, E>>,
    ) -> Result<(), E> {
        let _lock = lock(&self.data_dir)?;
        carrying(|carry| {
            let rows = &mut rows.into_iter().map(|row| row.map_err(&mut *carry));
            embedded::load(&self.data_dir, existing, rows)
        })
    }

    /// Rewrites the journal, which leaves no trace of what was forgotten, and returns its size in bytes
    /// before and after. No bridge may be running.
    pub fn compact(&self) -> Result<(u64, u64), Error> {
        let _lock = lock(&self.data_dir)?;
        embedded::compact(&self.data_dir)
    }
}
