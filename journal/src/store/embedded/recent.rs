//! Records wait in the order of their arrival, and are filed by stream many at a time.
//!
//! redb copies every page that a commit touches. Filed at once, each thread's record would cost a leaf
//! and a branch of its own. Here a whole group's records share a few pages.

use redb::{ReadTransaction, ReadableTable, Table, TableDefinition, TableError};

use crate::{Error, Record};

/// (offset, stream, seq) → an encoded record. The offset counts the bytes of those before it.
pub(super) const RECENT: TableDefinition<(u64, u64, u64), &[u8]> = TableDefinition::new("recent");
/// Reading the end of a stream can take a look at all of these.
const MOST_BYTES: u64 = 512 << 10;

/// As `events` would hold it.
pub(super) type Row = ((u64, u64), Vec<u8>);

type Recent<'t> = Table<'t, (u64, u64, u64), &'static [u8]>;
type Events<'t> = Table<'t, (u64, u64), &'static [u8]>;

pub(super) fn put(recent: &mut Recent<'_>, events: &mut Events<'_>, record: &Record) -> Result<(), Error> {
    let end = recent.last()?.map_or(0, |(key, bytes)| key.value().0 + bytes.value().len() as u64);
    recent.insert((end, record.stream.0, record.seq.0), record.encode().as_slice())?;
    if end >= MOST_BYTES { file(recent, events) } else { Ok(()) }
}

pub(super) fn file(recent: &mut Recent<'_>, events: &mut Events<'_>) -> Result<(), Error> {
    for (key, bytes) in sorted(recent, |_| true)? {
        events.insert(key, bytes.as_slice())?;
    }
    Ok(recent.retain(|_, _| false)?)
}

/// The waiting records whose (stream, seq) is `wanted`, in that order. Each follows all that its stream has filed.
pub(super) fn recent_in(
    transaction: &ReadTransaction,
    wanted: impl Fn((u64, u64)) -> bool,
) -> Result<Vec<Row>, Error> {
    match transaction.open_table(RECENT) {
        // The first commit will create it.
        Err(TableError::TableDoesNotExist(_)) => Ok(Vec::new()),
        recent => sorted(&recent?, wanted),
    }
}

fn sorted(
    recent: &impl ReadableTable<(u64, u64, u64), &'static [u8]>,
    wanted: impl Fn((u64, u64)) -> bool,
) -> Result<Vec<Row>, Error> {
    let mut rows = Vec::new();
    for row in recent.iter()? {
        let (key, bytes) = row?;
        let (_, stream, seq) = key.value();
        if wanted((stream, seq)) {
            rows.push(((stream, seq), bytes.value().to_vec()));
        }
    }
    rows.sort_unstable();
    Ok(rows)
}
