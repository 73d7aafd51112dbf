//! One transaction for a whole group of changes.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use redb::{Database, ReadableTable, Table};

use super::recent::{self, RECENT};
use super::sealed::{NOTE_SEALS, NOTES, RECEIPTS, open_receipt, seal_note, seal_receipt};
use super::{EVENTS, Embedded, HEADS, WAKES, contained, head_in, path};
use super::{carve, reserve};
use crate::store::{Change, Changes, Store, Tables, encode_head};
use crate::{Error, Head, IdempotencyKey, Record, Seq, Stored, StreamId, Timestamp};

impl Store for Embedded<Database> {
    fn commit(&self, changes: Changes<'_>) -> Result<Vec<Result<Head, Error>>, Error> {
        let committing = |tables: &mut Open<'_>| {
            let mut results = Vec::new();
            for change in changes {
                let forgotten = change.stream().filter(|_| matches!(change, Change::Forget(..)));
                if let Some((data_dir, _)) = self.home.as_ref().filter(|_| forgotten.is_some()) {
                    // Removing takes room too.
                    reserve::keep_reserve(data_dir);
                }
                match change.apply(tables) {
                    Err(failure @ (Error::Storage(_) | Error::Damaged(_))) => return Err(failure),
                    result => {
                        if let (Some(stream), Ok(head)) = (forgotten, &result) {
                            tables.put_note(&carve::tombstone(stream, head.generation), 1)?;
                        }
                        results.push(result)
                    }
                }
            }
            Ok(results)
        };
        let results = contained(|| write(self.db(), committing))?;
        self.check_in_place().map(|()| results)
    }
}

impl Embedded<Database> {
    /// A file that has lost its name would take every commit with it when we exit.
    fn check_in_place(&self) -> Result<(), Error> {
        let is_in_place = |(data_dir, inode): &(PathBuf, u64)| {
            path(data_dir).metadata().is_ok_and(|file| file.ino() == *inode)
        };
        let moved =
            || Error::Storage("its file was removed or replaced while in use, and is opened again".into());
        self.home.as_ref().is_none_or(is_in_place).then_some(()).ok_or_else(moved)
    }
}

pub(super) fn write<T>(
    db: &Database,
    work: impl FnOnce(&mut Open<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut transaction = db.begin_write()?;
    // Without this on every commit, opening after a crash takes as long as reading the whole file.
    transaction.set_quick_repair(true);
    let done = work(&mut Open {
        events: transaction.open_table(EVENTS)?,
        recent: transaction.open_table(RECENT)?,
        heads: transaction.open_table(HEADS)?,
        wakes: transaction.open_table(WAKES)?,
        receipts: transaction.open_table(RECEIPTS)?,
        notes: transaction.open_table(NOTES)?,
        note_seals: transaction.open_table(NOTE_SEALS)?,
    })?;
    transaction.commit()?;
    Ok(done)
}

pub(super) struct Open<'t> {
    events: Table<'t, (u64, u64), &'static [u8]>,
    recent: Table<'t, (u64, u64, u64), &'static [u8]>,
    heads: Table<'t, u64, &'static [u8]>,
    wakes: Table<'t, (u64, u64), ()>,
    receipts: Table<'t, &'static [u8], (u64, u64)>,
    notes: Table<'t, &'static [u8], u64>,
    note_seals: Table<'t, &'static [u8], u32>,
}

impl Open<'_> {
    pub fn put_row(&mut self, row: Stored) -> Result<(), Error> {
        let is_repeat = match row {
            Stored::Head { stream, head } => {
                let is_repeat = self.heads.get(stream.0)?.is_some();
                self.put_head(stream, &head, None).map(|()| is_repeat)?
            }
            Stored::Event { stream, seq, bytes } => {
                self.events.insert((stream.0, seq.0), bytes.as_slice())?.is_some()
            }
            Stored::Receipt { cause, stream, seq } => {
                let is_repeat = self.has_receipt(&cause)?;
                self.put_receipt(&cause, stream, seq).map(|()| is_repeat)?
            }
            Stored::Note { name, value } => {
                let is_repeat = self.notes.get(name.as_bytes())?.is_some();
                self.put_note(&name, value).map(|()| is_repeat)?
            }
        };
        if is_repeat { Err(Error::RepeatedRow) } else { Ok(()) }
    }
}

impl Tables for Open<'_> {
    fn head(&self, stream: StreamId) -> Result<Option<Head>, Error> {
        head_in(&self.heads, stream)
    }

    fn has_receipt(&self, cause: &IdempotencyKey) -> Result<bool, Error> {
        let stored = self.receipts.get(cause.0.as_bytes())?;
        Ok(stored.map(|stored| open_receipt(cause.0.as_bytes(), stored.value())).transpose()?.is_some())
    }

    fn put_head(&mut self, stream: StreamId, head: &Head, old_wake: Option<Timestamp>) -> Result<(), Error> {
        if old_wake != head.summary.wake {
            if let Some(at) = old_wake {
                self.wakes.remove((at.0, stream.0))?;
            }
            if let Some(at) = head.summary.wake {
                self.wakes.insert((at.0, stream.0), ())?;
            }
        }
        self.heads.insert(stream.0, encode_head(stream, head).as_slice())?;
        Ok(())
    }

    fn put_record(&mut self, record: &Record) -> Result<(), Error> {
        recent::put(&mut self.recent, &mut self.events, record)
    }

    fn put_receipt(&mut self, cause: &IdempotencyKey, stream: StreamId, seq: Seq) -> Result<(), Error> {
        self.receipts.insert(cause.0.as_bytes(), seal_receipt(cause.0.as_bytes(), stream, seq))?;
        Ok(())
    }

    fn put_note(&mut self, name: &str, value: u64) -> Result<(), Error> {
        self.notes.insert(name.as_bytes(), value)?;
        self.note_seals.insert(name.as_bytes(), seal_note(name.as_bytes(), value))?;
        Ok(())
    }

    fn erase(&mut self, stream: StreamId) -> Result<(), Error> {
        recent::file(&mut self.recent, &mut self.events)?;
        let (mut causes, mut is_damaged) = (Vec::new(), false);
        self.events.retain_in((stream.0, 0)..=(stream.0, u64::MAX), |_, bytes| {
            match Record::decode(bytes) {
                Ok(record) => causes.extend(record.cause),
                Err(_) => is_damaged = true,
            }
            false
        })?;
        // A damaged record does not say what caused it, so every receipt is looked at.
        if is_damaged {
            for row in self.receipts.iter()? {
                let (cause, settled) = row?;
                if settled.value().0 == stream.0 {
                    causes.push(IdempotencyKey(String::from_utf8_lossy(cause.value()).into_owned()));
                }
            }
        }
        causes.iter().try_for_each(|cause| self.put_receipt(cause, StreamId(0), Seq(0)))?;
        Ok(self.wakes.retain(|(_, waking), ()| waking != stream.0)?)
    }
}
