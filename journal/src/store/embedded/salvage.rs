//! Makes a sound journal of all that can be read in a damaged file.
//!
//! Records are [carved](super::carve) out of its bytes. Its tables only say how far each stream went, and add the
//! receipts and notes. A stream that is not certainly whole gets a mark for each record that is lost, and ends
//! with [`Event::Repaired`], on which its session asks before it runs anything.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use redb::{Key, ReadTransaction, ReadableTable, TableDefinition, Value};

use super::carve::{self, Found};
use super::sealed::{NOTES, RECEIPTS, check_seals, note_row, receipt_row};
use super::write::Open;
use super::{HEADS, builder, contained, create, open_to_read, path, set_aside};
use crate::store::decode_head;
use crate::*;

/// A claim raises the generation and leaves no record, so a head that is made anew starts far above them.
const UNSEEN_GENERATIONS: u64 = 1 << 20;

#[derive(Debug, Default)]
pub struct Salvage {
    pub threads: usize,
    /// The threads that are not certainly whole.
    pub losses: Vec<Loss>,
    /// Some receipts or notes were lost, so it is no longer known of every old message whether it has run.
    pub lost_receipts: bool,
    /// Some heads were lost, so a thread of which no record is left would not be missed.
    pub lost_heads: bool,
}

#[derive(Debug)]
pub struct Loss {
    pub stream: StreamId,
    /// Empty if only its head was lost.
    pub records: Vec<Seq>,
}

#[derive(Default)]
struct Tables {
    has_all_heads: bool,
    heads: BTreeMap<StreamId, Head>,
    receipts: BTreeMap<IdempotencyKey, (StreamId, Seq)>,
    notes: BTreeMap<String, u64>,
}

/// Replaces the journal of `data_dir` by its salvage. Also returns where the damaged file is kept.
pub(crate) fn repair(data_dir: &Path) -> Result<(Salvage, PathBuf), Error> {
    let kept = set_aside(data_dir)?;
    let salvage = salvage(data_dir, data_dir).inspect_err(|_| drop(std::fs::remove_file(&kept)))?;
    Ok((salvage, kept))
}

/// Writes the journal of `to` from that of `from`.
pub(crate) fn salvage(from: &Path, to: &Path) -> Result<Salvage, Error> {
    let (file, mut tables) = (File::open(path(from))?, Tables::default());
    // While this is open, a running bridge reuses none of the pages that the tables refer to.
    let db = open_to_read(from, &builder());
    let carved = db
        .as_ref()
        .map_err(Error::clone)
        .and_then(|db| db.read(|transaction| Ok((tables.read(transaction), carve::records(&file)))));
    let (has_all_receipts, mut streams) = match carved {
        Ok((is_whole, streams)) => (is_whole, streams?),
        Err(Error::Damaged(_)) => (false, carve::records(&file)?),
        Err(error) => return Err(error),
    };
    tables.heads.keys().for_each(|stream| _ = streams.entry(*stream).or_default());

    let mut salvage =
        Salvage { lost_receipts: !has_all_receipts, lost_heads: !tables.has_all_heads, ..Salvage::default() };
    create(to, |new| {
        for (stream, records) in streams {
            tables.save_stream(stream, records, &file, new, &mut salvage)?;
        }
        if salvage.lost_receipts {
            tables.notes.insert(RESTORED.into(), Timestamp::now().0);
        }
        let receipts =
            tables.receipts.into_iter().map(|(cause, (stream, seq))| Stored::Receipt { cause, stream, seq });
        let notes = tables.notes.into_iter().map(|(name, value)| Stored::Note { name, value });
        receipts.chain(notes).try_for_each(|row| new.put_row(row))
    })?;
    Ok(salvage)
}

impl Tables {
    /// Takes each row that is sound. True if that was every receipt and note.
    fn read(&mut self, transaction: &ReadTransaction) -> bool {
        let mut take = |row| match row {
            Stored::Head { stream, head } => drop(self.heads.insert(stream, head)),
            Stored::Receipt { cause, stream, seq } => drop(self.receipts.insert(cause, (stream, seq))),
            Stored::Note { name, value } => drop(self.notes.insert(name, value)),
            Stored::Event { .. } => {}
        };
        let head_row = |stream, bytes: &[u8]| Ok(Stored::Head { stream, head: decode_head(stream, bytes)? });
        self.has_all_heads =
            scan(transaction, HEADS, |stream, bytes| head_row(StreamId(stream), bytes).map(&mut take));
        scan(transaction, RECEIPTS, |cause, stored| receipt_row(cause, stored).map(&mut take))
            & scan(transaction, NOTES, |name, value| note_row(transaction, name, value).map(&mut take))
            & contained(|| check_seals(transaction)).is_ok()
    }

    fn save_stream(
        &mut self,
        stream: StreamId,
        mut records: BTreeMap<Seq, Found>,
        file: &File,
        new: &mut Open<'_>,
        salvage: &mut Salvage,
    ) -> Result<(), Error> {
        let head = self.heads.remove(&stream);
        self.drop_leftovers(&mut records, head.as_ref());
        let last =
            records.keys().next_back().copied().max(head.as_ref().map(|head| head.last)).unwrap_or_default();
        let head = head.filter(|head| head.last == last);
        let latest = records.values().map(|found| found.generation).max().unwrap_or_default();
        let (mut lost, mut title, mut generation) = (Vec::new(), None, Generation::default());
        let mark = |seq, generation, event| {
            Record { stream, seq, generation, at: Timestamp::now(), cause: None, event }.encode()
        };
        for seq in (1..=last.0).map(Seq) {
            let bytes = match records.remove(&seq) {
                Some(found) => {
                    let bytes = found.bytes(file)?;
                    generation = found.generation;
                    if let Some(cause) = found.cause {
                        self.receipts.insert(cause, (stream, seq));
                    }
                    bytes
                }
                None => mark(*lost.push_mut(seq), generation, Event::RecordLost {}),
            };
            if title.is_none()
                && let Ok(Record { event: Event::ThreadOpened { title: named, .. }, .. }) =
                    Record::decode(&bytes)
            {
                title = Some(named);
            }
            new.put_row(Stored::Event { stream, seq, bytes })?;
        }
        salvage.threads += usize::from(last > Seq(0));
        let head = match head {
            Some(head) if lost.is_empty() => head,
            _ if last == Seq(0) => return Ok(()),
            known => {
                let generation =
                    Generation(known.map_or(latest, |head| head.generation).0 + UNSEEN_GENERATIONS);
                let (last, event) = (last.next(), Event::Repaired { lost: lost.len() as u64 });
                new.put_row(Stored::Event { stream, seq: last, bytes: mark(last, generation, event) })?;
                salvage.losses.push(Loss { stream, records: lost });
                let summary = Summary {
                    title: title.unwrap_or_default(),
                    state: State::Paused,
                    wake: Some(Timestamp(0)),
                    ..Summary::default()
                };
                Head { generation, last, updated: Timestamp::now(), summary }
            }
        };
        new.put_row(Stored::Head { stream, head })
    }

    /// Drops the records of commits that failed, and of a history that the first release has forgotten, with no tombstone.
    fn drop_leftovers(&self, records: &mut BTreeMap<Seq, Found>, head: Option<&Head>) {
        let is_forgotten = |found: &Found| {
            found
                .cause
                .as_ref()
                .and_then(|cause| self.receipts.get(cause))
                .is_some_and(|(by, _)| *by == StreamId(0))
        };
        let forgotten =
            records.values().filter(|found| is_forgotten(found)).map(|found| found.generation).max();
        let mut least = forgotten.filter(|_| head.is_none()).map_or(Generation(0), Generation::next);
        records.retain(|seq, found| {
            // A record beyond the head counts only if nobody has claimed the stream since: the head may be stale.
            least = least
                .max(head.filter(|head| *seq > head.last).map(|head| head.generation).unwrap_or_default());
            least = least.max(found.generation);
            found.generation == least
        });
    }
}

/// Reads a table from its start and, if it breaks off, from its end. True if every row was read and taken.
fn scan<K: Key + 'static, V: Value + 'static>(
    transaction: &ReadTransaction,
    table: TableDefinition<K, V>,
    mut take: impl FnMut(K::SelfType<'_>, V::SelfType<'_>) -> Result<(), Error>,
) -> bool {
    let mut pass = |is_forward: bool| {
        let table = transaction.open_table(table)?;
        let (mut rows, mut left, mut is_whole) =
            (table.iter()?, redb::ReadableTableMetadata::len(&table)?, true);
        while let Some(row) = if is_forward { rows.next() } else { rows.next_back() } {
            // A misplaced page can lead in a circle.
            left = left.checked_sub(1).ok_or(Error::Damaged(String::new()))?;
            let (key, value) = row?;
            is_whole &= take(key.value(), value.value()).is_ok();
        }
        Ok(is_whole && left == 0)
    };
    let is_whole = contained(|| pass(true)) == Ok(true);
    if !is_whole {
        let _ = contained(|| pass(false));
    }
    is_whole
}
