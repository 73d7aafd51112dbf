//! One transaction for a whole group of changes.

use redb::{Database, ReadableTable, Table};

use super::{EVENTS, HEADS, NOTES, RECEIPTS, WAKES, head_in};
use crate::{Append, Cause, Error, Head, StreamId};

pub(crate) enum Change {
    Claim(StreamId),
    Append(Append),
    TurnAway(Cause),
    Note(String, u64),
}

/// Applies and syncs `changes`. A change that is refused leaves the others alone; one that is made
/// yields its stream's new head.
pub(crate) fn commit(db: &Database, changes: Vec<Change>) -> Result<Vec<Result<Head, Error>>, Error> {
    let mut transaction = db.begin_write()?;
    // Without this on every commit, opening after a crash takes as long as reading the whole file.
    transaction.set_quick_repair(true);
    let mut tables = Tables {
        events: transaction.open_table(EVENTS)?,
        heads: transaction.open_table(HEADS)?,
        wakes: transaction.open_table(WAKES)?,
        receipts: transaction.open_table(RECEIPTS)?,
        notes: transaction.open_table(NOTES)?,
    };
    let mut results = Vec::with_capacity(changes.len());
    for change in changes {
        match tables.apply(change) {
            Err(failure @ Error::Storage(_)) => return Err(failure),
            result => results.push(result),
        }
    }
    drop(tables);
    transaction.commit()?;
    Ok(results)
}

struct Tables<'t> {
    events: Table<'t, (u64, u64), &'static [u8]>,
    heads: Table<'t, u64, &'static [u8]>,
    wakes: Table<'t, (u64, u64), ()>,
    receipts: Table<'t, &'static [u8], (u64, u64)>,
    notes: Table<'t, &'static [u8], u64>,
}

impl Tables<'_> {
    fn apply(&mut self, change: Change) -> Result<Head, Error> {
        match change {
            Change::Claim(stream) => {
                let mut head = head_in(&self.heads, stream)?.unwrap_or_default();
                head.generation = head.generation.next();
                self.put_head(stream, head)
            }
            Change::Append(append) => self.append(append),
            Change::TurnAway(cause) => {
                self.check_fresh(&cause)?;
                self.receipts.insert(cause.0.as_bytes(), (0, 0))?;
                Ok(Head::default())
            }
            Change::Note(name, value) => {
                self.notes.insert(name.as_bytes(), value)?;
                Ok(Head::default())
            }
        }
    }

    /// Every check comes before the first write, so a refusal needs no undoing.
    fn append(&mut self, append: Append) -> Result<Head, Error> {
        let stream = append.stream;
        let mut head = head_in(&self.heads, stream)?.ok_or(Error::Fenced)?;
        let old_wake = head.summary.wake;
        let records = head.admit(append)?;
        for cause in records.iter().filter_map(|record| record.cause.as_ref()) {
            self.check_fresh(cause)?;
        }

        for record in &records {
            let key = (stream.0, record.seq.0);
            self.events.insert(key, record.encode().as_slice())?;
            if let Some(cause) = &record.cause {
                self.receipts.insert(cause.0.as_bytes(), key)?;
            }
        }
        if old_wake != head.summary.wake {
            if let Some(at) = old_wake {
                self.wakes.remove((at.0, stream.0))?;
            }
            if let Some(at) = head.summary.wake {
                self.wakes.insert((at.0, stream.0), ())?;
            }
        }
        self.put_head(stream, head)
    }

    fn check_fresh(&self, cause: &Cause) -> Result<(), Error> {
        match self.receipts.get(cause.0.as_bytes())? {
            Some(_) => Err(Error::Duplicate),
            None => Ok(()),
        }
    }

    fn put_head(&mut self, stream: StreamId, head: Head) -> Result<Head, Error> {
        let bytes = rmp_serde::to_vec_named(&head).expect("a head is plain data");
        self.heads.insert(stream.0, bytes.as_slice())?;
        Ok(head)
    }
}
