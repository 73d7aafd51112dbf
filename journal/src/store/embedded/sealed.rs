//! Receipts and notes, each stored with a checksum of its key and value.

use redb::{ReadTransaction, ReadableTable, TableDefinition, TableError};

use crate::store::seal;
use crate::{Error, IdempotencyKey, Seq, Stored, StreamId};

/// cause → the stream that settled it, and the checksum above the low 32 bits of the sequence number. Both
/// numbers are 0 if it was turned away outside any stream. The first release wrote no checksum.
pub(super) const RECEIPTS: TableDefinition<&[u8], (u64, u64)> = TableDefinition::new("receipts");
/// name → a number that belongs to no thread, such as a channel's cursor.
pub(super) const NOTES: TableDefinition<&[u8], u64> = TableDefinition::new("notes");
/// name → the checksum of that note, unless the first release wrote it.
pub(super) const NOTE_SEALS: TableDefinition<&[u8], u32> = TableDefinition::new("note_seals");

pub(super) fn seal_receipt(cause: &[u8], stream: StreamId, seq: Seq) -> (u64, u64) {
    let checksum = seal(cause, [stream.0.to_be_bytes(), seq.0.to_be_bytes()].as_flattened());
    (stream.0, u64::from(checksum) << 32 | seq.0)
}

pub(super) fn open_receipt(cause: &[u8], stored: (u64, u64)) -> Result<(StreamId, Seq), Error> {
    let (stream, seq) = (StreamId(stored.0), Seq(stored.1 & u64::from(u32::MAX)));
    let is_sound = stored.1 == seq.0 || stored == seal_receipt(cause, stream, seq);
    is_sound.then_some((stream, seq)).ok_or_else(|| mismatch("receipt", cause))
}

pub(super) fn receipt_row(cause: &[u8], stored: (u64, u64)) -> Result<Stored, Error> {
    let (stream, seq) = open_receipt(cause, stored)?;
    Ok(Stored::Receipt { cause: IdempotencyKey(text(cause)), stream, seq })
}

pub(super) fn seal_note(name: &[u8], value: u64) -> u32 {
    seal(name, &value.to_be_bytes())
}

/// `value` is what the table of notes has under `name`.
pub(super) fn open_note(
    transaction: &ReadTransaction,
    name: &[u8],
    value: Option<u64>,
) -> Result<Option<u64>, Error> {
    let stored = match transaction.open_table(NOTE_SEALS) {
        Err(TableError::TableDoesNotExist(_)) => None,
        seals => seals?.get(name)?.map(|it| it.value()),
    };
    let is_sound = stored.is_none() || stored == value.map(|value| seal_note(name, value));
    is_sound.then_some(value).ok_or_else(|| mismatch("note", name))
}

pub(super) fn note_row(transaction: &ReadTransaction, name: &[u8], value: u64) -> Result<Stored, Error> {
    open_note(transaction, name, Some(value)).map(|_| Stored::Note { name: text(name), value })
}

/// Fails if a seal has lost its note, as when a bit of the note's name has flipped.
pub(super) fn check_seals(transaction: &ReadTransaction) -> Result<(), Error> {
    let seals = match transaction.open_table(NOTE_SEALS) {
        Err(TableError::TableDoesNotExist(_)) => return Ok(()),
        seals => seals?,
    };
    let notes = transaction.open_table(NOTES)?;
    for row in seals.iter()? {
        let name = row?.0;
        notes.get(name.value())?.ok_or_else(|| mismatch("note", name.value()))?;
    }
    Ok(())
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn mismatch(what: &str, key: &[u8]) -> Error {
    Error::Damaged(format!("the {what} {:?} does not match its checksum", text(key)))
}
