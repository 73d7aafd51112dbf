//! The journal's tables in redb. Keys and values are only integers and bytes, whose encoding does
//! not change between redb's versions.

mod read;
mod write;

use std::fs::{File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use redb::{Builder, ConcurrencyMode, Database, DatabaseError, ReadableTable, TableDefinition};

pub use self::read::Reader;
pub(crate) use self::write::{Change, commit};
use crate::{Damage, Error, Head, Seq, StreamId};

/// (stream, seq) → an encoded record.
const EVENTS: TableDefinition<(u64, u64), &[u8]> = TableDefinition::new("events");
/// stream → its [`Head`], in named MessagePack.
const HEADS: TableDefinition<u64, &[u8]> = TableDefinition::new("heads");
/// (time, stream): the threads that need an actor, soonest first.
const WAKES: TableDefinition<(u64, u64), ()> = TableDefinition::new("wakes");
/// cause → the (stream, seq) that settled it, or zeros if it was turned away outside any stream.
const RECEIPTS: TableDefinition<&[u8], (u64, u64)> = TableDefinition::new("receipts");
/// name → a number that belongs to no thread, such as a channel's cursor.
const NOTES: TableDefinition<&[u8], u64> = TableDefinition::new("notes");

const CACHE_BYTES: usize = 8 << 20;
/// A reader that repairs the file after a crash holds the writer's lock for a moment.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

pub(crate) fn path(data_dir: &Path) -> PathBuf {
    data_dir.join("journal.redb")
}

pub(crate) fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_concurrency_mode(ConcurrencyMode::SingleWriter).set_cache_size(CACHE_BYTES);
    builder
}

pub(crate) fn private_file(path: &Path) -> std::io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path)
}

pub(crate) fn open(data_dir: &Path) -> Result<Database, Error> {
    let path = path(data_dir);
    if !path.exists() {
        // Built under another name, so that a crash or a reader never meets half a journal.
        let fresh = tempfile::NamedTempFile::new_in(data_dir)?;
        commit(&builder().create(fresh.path())?, Vec::new())?;
        fresh.persist(&path).map_err(|error| error.error)?;
        File::open(data_dir)?.sync_all()?;
    }
    patiently(|| builder().open(&path))
}

fn patiently<T>(mut open: impl FnMut() -> Result<T, DatabaseError>) -> Result<T, Error> {
    let started = Instant::now();
    loop {
        match open() {
            Err(DatabaseError::DatabaseAlreadyOpen) if started.elapsed() < LOCK_PATIENCE => {
                std::thread::sleep(Duration::from_millis(10));
            }
            opened => return Ok(opened?),
        }
    }
}

fn head_in(heads: &impl ReadableTable<u64, &'static [u8]>, stream: StreamId) -> Result<Option<Head>, Error> {
    heads.get(stream.0)?.map(|bytes| decode_head(stream, bytes.value())).transpose()
}

fn decode_head(stream: StreamId, bytes: &[u8]) -> Result<Head, Error> {
    rmp_serde::from_slice(bytes).map_err(|_| Error::Unreadable {
        stream,
        seq: Seq(0),
        damage: Damage::Checksum,
    })
}
