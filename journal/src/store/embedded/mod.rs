//! The journal's tables in redb. Keys and values are only integers and bytes, whose encoding does
//! not change between redb's versions.

pub(crate) mod carve;
mod contain;
mod file;
mod read;
mod recent;
mod reserve;
mod salvage;
mod sealed;
mod upkeep;
mod write;

use std::fs::{self, File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use redb::{
    Builder, CompactionMode, ConcurrencyMode, DatabaseError, ReadOnlyDatabase, ReadTransaction,
    ReadableDatabase, ReadableTable, TableDefinition,
};

use self::contain::contained;
pub(crate) use self::file::JournalFile;
pub use self::reserve::check_room;
pub(crate) use self::reserve::keep_reserve;
pub use self::salvage::{Loss, Salvage};
pub(crate) use self::salvage::{repair, salvage};
pub(crate) use self::upkeep::{check, compact, load};
use super::{Heads, decode_head};
use crate::{Error, Head, StreamId};

/// (stream, seq) → an encoded record, but for the [`recent`] ones.
const EVENTS: TableDefinition<(u64, u64), &[u8]> = TableDefinition::new("events");
/// stream → its [`Head`].
const HEADS: TableDefinition<u64, &[u8]> = TableDefinition::new("heads");
/// (time, stream): the threads that need an actor, soonest first.
const WAKES: TableDefinition<(u64, u64), ()> = TableDefinition::new("wakes");

const UNFINISHED: &str = "journal.redb.new";
const CACHE_BYTES: usize = 8 << 20;
/// A reader that repairs the file after a crash holds the writer's lock for a moment.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Embedded<D> {
    /// Taken only to be closed.
    db: Option<D>,
    /// The `data_dir` of a writer, and the inode that its file had when it was opened.
    home: Option<(PathBuf, u64)>,
}

impl<D> Embedded<D> {
    pub fn new(db: D) -> Self {
        Self { db: Some(db), home: None }
    }

    fn db(&self) -> &D {
        self.db.as_ref().expect("it is open until it is dropped")
    }
}

impl<D: ReadableDatabase> Embedded<D> {
    /// One read transaction.
    fn read<T>(&self, read: impl FnOnce(&ReadTransaction) -> Result<T, Error>) -> Result<T, Error> {
        contained(|| read(&self.db().begin_read()?))
    }
}

/// Closing reads and writes pages too.
impl<D> Drop for Embedded<D> {
    fn drop(&mut self) {
        let _ = contained(|| Ok(self.db.take().map(drop)));
    }
}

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

pub(crate) fn open_to_read(data_dir: &Path, builder: &Builder) -> Result<Embedded<ReadOnlyDatabase>, Error> {
    let path = path(data_dir);
    if !path.exists() {
        return Err(Error::Missing(data_dir.to_owned()));
    }
    let recover = |path: &Path| {
        self::builder().open(path)?.close()?;
        builder.open_read_only(path)
    };
    let db = retrying(|| match builder.open_read_only(&path) {
        // Only a writer can recover the file after a crash, so be one for a moment, if need be of a copy.
        Err(DatabaseError::RepairAborted) if OpenOptions::new().write(true).open(&path).is_ok() => {
            recover(&path)
        }
        Err(DatabaseError::RepairAborted) => {
            let mut copy = tempfile::NamedTempFile::new()?;
            std::io::copy(&mut File::open(&path)?, &mut copy)?;
            recover(copy.path())
        }
        opened => opened,
    });
    db.map(Embedded::new)
}

/// Gives the file a second name, under which it outlasts being replaced.
fn set_aside(data_dir: &Path) -> Result<PathBuf, Error> {
    let kept = data_dir.join(format!("journal.damaged-{}.redb", crate::Timestamp::now().0));
    fs::hard_link(path(data_dir), &kept)?;
    Ok(kept)
}

/// Builds the file under another name, so that a crash or a reader never meets half a journal.
fn create(
    data_dir: &Path,
    fill: impl FnOnce(&mut write::Open<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    // A copy that a killed process left would outlast whatever is forgotten later. We hold the lock.
    let _ = fs::remove_file(data_dir.join(UNFINISHED));
    let fresh = tempfile::Builder::new().prefix(UNFINISHED).rand_bytes(0).tempfile_in(data_dir)?;
    let path = path(data_dir);
    let mut db = builder().create(fresh.path())?;
    write::write(&db, fill)?;
    if path.exists() {
        db.compact(CompactionMode::Maximum)?;
    }
    db.close()?;
    fresh.persist(path).map_err(|error| error.error)?;
    Ok(File::open(data_dir)?.sync_all()?)
}

fn retrying<T>(mut open: impl FnMut() -> Result<T, DatabaseError>) -> Result<T, Error> {
    let started = Instant::now();
    loop {
        match contained(|| Ok(open()))? {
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

fn heads_in(transaction: &ReadTransaction) -> Result<Heads, Error> {
    let mut heads = Vec::new();
    for row in transaction.open_table(HEADS)?.iter()? {
        let (stream, bytes) = row?;
        let stream = StreamId(stream.value());
        heads.push(decode_head(stream, bytes.value()).map(|head| (stream, head)));
    }
    Ok(heads)
}
