//! Checking, replacing and shrinking the file as a whole.

use std::collections::BTreeSet;
use std::path::Path;

use redb::{ReadTransaction, ReadableTable, ReadableTableMetadata};

use super::recent::recent_in;
use super::sealed::RECEIPTS;
use super::{EVENTS, WAKES, builder, create, heads_in, open_to_read, path, set_aside};
use crate::store::{Rows, Source};
use crate::{Error, Existing};

/// Checks every page against its parent's checksum. A commit computes those afresh, so the rows' own are checked too.
pub(crate) fn check(data_dir: &Path) -> Result<Vec<String>, Error> {
    let checking = open_to_read(data_dir, builder().set_check_integrity_on_open(true)).and_then(|db| {
        db.dump(&mut |_| Ok(()))?;
        db.read(wrong_wakes)
    });
    let mut problems = match checking {
        Err(Error::Damaged(problem)) => vec![problem],
        Err(Error::Unreadable { .. }) => Vec::new(),
        checked => return checked,
    };
    let heads = open_to_read(data_dir, &builder()).and_then(|db| db.heads()).unwrap_or_default();
    problems.extend(
        heads.into_iter().filter_map(|head| Some(head.err()?.to_string().lines().next()?.to_owned())),
    );
    Ok(problems)
}

fn wrong_wakes(transaction: &ReadTransaction) -> Result<Vec<String>, Error> {
    let heads = heads_in(transaction)?.into_iter().flatten();
    let wanted: BTreeSet<_> =
        heads.filter_map(|(stream, head)| Some((head.summary.wake?.0, stream.0))).collect();
    let wakes = transaction.open_table(WAKES)?;
    let indexed = wakes.iter()?.map(|row| Ok(row?.0.value())).collect::<Result<_, Error>>()?;
    let problem = |(_, stream): &(u64, u64)| format!("the index of wake-ups is wrong about thread {stream}");
    Ok(wanted.symmetric_difference(&indexed).map(problem).collect())
}

pub(crate) fn load(data_dir: &Path, existing: Existing, rows: Rows<'_>) -> Result<(), Error> {
    let is_empty = |old: &ReadTransaction| {
        let has_events = !old.open_table(EVENTS)?.is_empty()? || !recent_in(old, |_| true)?.is_empty();
        Ok(!has_events && old.open_table(RECEIPTS)?.is_empty()?)
    };
    if existing == Existing::Refuse && path(data_dir).exists() {
        match open_to_read(data_dir, &builder()).and_then(|db| db.read(is_empty)) {
            Err(Error::Damaged(_)) => drop(set_aside(data_dir)?),
            is_empty => is_empty?.then_some(()).ok_or(Error::NotEmpty)?,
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
