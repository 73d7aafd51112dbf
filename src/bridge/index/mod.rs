//! What the board, usage and search are answered from: an SQLite file that can be deleted at any time.
//!
//! Nothing is written to it as turns run. Whoever asks a question first has it read what it lacks from the journal.

mod board;
mod ingest;
mod search;
mod usage;

use std::collections::HashSet;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::tz::TimeZone;
use rusqlite::Connection;
use threadkeeper_journal::{Reader, StreamId, sha256};

pub use self::board::{Activity, Listed};
pub use self::search::{Hit, MARKS};
pub use self::usage::{Dimension, Reported, Spent};
use crate::config::Config;

const SCHEMA: &str = include_str!("schema.sql");
/// Another process may be reading a whole journal into it.
const BUSY_PATIENCE: Duration = Duration::from_mins(5);

pub struct Index {
    db: Connection,
    zone: TimeZone,
    /// It was empty, so it lacks more than the latest commits.
    is_new: bool,
}

fn path(data_dir: &Path) -> PathBuf {
    data_dir.join("index.sqlite")
}

impl Index {
    /// Runs `ask` on an index that has all that `reader` shows. Only the `changed` threads are read, if those are known.
    pub fn ask<T>(
        config: &Config,
        reader: &Reader,
        changed: Option<&HashSet<StreamId>>,
        ask: impl Fn(&Self) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let attempt = || {
            let mut index = Self::open(&config.data_dir, config.time_zone.clone())?;
            index.catch_up(reader, changed.filter(|_| !index.is_new))?;
            ask(&index)
        };
        attempt().or_else(|error| {
            anyhow::ensure!(error.is::<rusqlite::Error>(), error);
            tracing::warn!(%error, "building the index anew");
            Self::delete(&config.data_dir);
            attempt()
        })
    }

    /// Takes out what the journal has forgotten. If that fails, the whole file goes.
    pub fn forget(data_dir: &Path, zone: TimeZone, threads: &[StreamId]) {
        let forgetting = || {
            threads.iter().try_fold(Self::open(data_dir, zone)?, |index, thread| {
                ingest::remove(&index.db, *thread).map(|()| index).map_err(anyhow::Error::from)
            })
        };
        if path(data_dir).exists() && forgetting().is_err() {
            Self::delete(data_dir);
        }
    }

    fn delete(data_dir: &Path) {
        let _ = [path(data_dir), path(data_dir).with_extension("sqlite-journal")].map(std::fs::remove_file);
    }

    fn open(data_dir: &Path, zone: TimeZone) -> anyhow::Result<Self> {
        let path = path(data_dir);
        std::fs::File::options().create_new(true).write(true).mode(0o600).open(&path).ok();
        let mut db = Connection::open(&path)?;
        db.busy_timeout(BUSY_PATIENCE)?;
        db.execute_batch("pragma secure_delete = on")?;
        // Another build may count in another way, and another zone has other days.
        let digest =
            sha256([SCHEMA, include_str!("ingest.rs"), zone.iana_name().unwrap_or_default()].concat());
        let version = i64::from_str_radix(&digest[..7], 16)? + 1;
        let stored =
            |db: &Connection| db.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0));
        if stored(&db)? != version {
            let creating = db.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
            if stored(&creating)? != version {
                creating.execute_batch(SCHEMA)?;
                creating.pragma_update(None, "user_version", version)?;
            }
            creating.commit()?;
        }
        let is_new = db.pragma_query_value(None, "application_id", |row| row.get::<_, i64>(0))? == 0;
        Ok(Self { db, zone, is_new })
    }
}

/// SQLite has no unsigned numbers.
fn signed(number: u64) -> i64 {
    number.cast_signed()
}

fn unsigned(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}
