//! Checking, replacing and shrinking the file as a whole.

use std::collections::BTreeSet;
use std::path::Path;

use redb::{ReadableDatabase, ReadableTable, ReadableTableMetadata};

use super::recent::recent_in;
use super::{EVENTS, RECEIPTS, WAKES, builder, create, heads_in, open_to_read, path};
use crate::store::{Rows, Source};
use crate::{Error, Existing};

pub(crate) fn check(data_dir: &Path) -> Result<Vec<String>, Error> {
    let db = match open_to_read(data_dir, builder().set_check_integrity_on_open(true)) {
        Err(Error::Storage(problem)) => return Ok(vec![problem]),
        opened => opened?,
    };
    let transaction = db.0.begin_read()?;
    let wanted: BTreeSet<_> = heads_in(&transaction)?
        .into_iter()
        .flatten()
        .filter_map(|(stream, head)| Some((head.summary.wake?.0, stream.0)))
        .collect();
    let wakes = transaction.open_table(WAKES)?;
    let indexed = wakes.iter()?.map(|row| Ok(row?.0.value())).collect::<Result<_, Error>>()?;
    let problem = |(_, stream): &(u64, u64)| format!("the index of wake-ups is wrong about thread {stream}");
    Ok(wanted.symmetric_difference(&indexed).map(problem).collect())
}

pub(crate) fn load(data_dir: &Path, existing: Existing, rows: Rows<'_>) -> Result<(), Error> {
    if existing == Existing::Refuse && path(data_dir).exists() {
        let db = open_to_read(data_dir, &builder())?;
        let old = db.0.begin_read()?;
        let has_events = !old.open_table(EVENTS)?.is_empty()? || !recent_in(&old, |_| true)?.is_empty();
        if has_events || !old.open_table(RECEIPTS)?.is_empty()? {
            return Err(Error::NotEmpty);
        }
    }
    create(data_dir, |tables| {
        for row in rows {
            tables.put_row(row?)?;
        }
        Ok(())
    })
}

/// Into a new file, since redb's own compaction can leave removed bytes in the pages that it keeps.
pub(crate) fn compact(data_dir: &Path) -> Result<(u64, u64), Error> {
    let old = open_to_read(data_dir, &builder())?;
    let size = || path(data_dir).metadata().map(|file| file.len());
    let before = size()?;
    create(data_dir, |tables| old.dump(&mut |row| tables.put_row(row)))?;
    Ok((before, size()?))
}
