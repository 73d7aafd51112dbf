//! Finds records in the bytes of a file, with no help from its tables.
//!
//! Each record names its own place and has its own checksum, so this works whichever page is damaged. It also
//! finds copies that redb has since moved, failed to commit, or was told to remove.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

use memchr::memmem::find_iter;
use serde::Deserialize;

use crate::record::checksum;
use crate::{Generation, IdempotencyKey, Seq, StreamId};

/// The name of a record's first field. Its version, its checksum and the size of its map come before that.
const FIRST_FIELD: &[u8] = b"\xa6stream";
const BEFORE_FIRST_FIELD: u64 = 6;
const BEFORE_PAYLOAD: usize = 5;
const TOMBSTONE: &str = "\u{7f}forgotten:";
const WINDOW: usize = 1 << 20;
const PAGE: usize = 4096;
/// Far more than any event takes. It bounds what a damaged length can make us read.
const MAX_RECORD: u64 = 256 << 20;

pub(super) struct Found {
    pub generation: Generation,
    pub cause: Option<IdempotencyKey>,
    offset: u64,
    length: usize,
}

/// What every release's records have.
#[derive(Deserialize)]
struct Envelope {
    stream: StreamId,
    seq: Seq,
    generation: Generation,
    cause: Option<IdempotencyKey>,
}

impl Found {
    pub fn bytes(&self, file: &File) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.length];
        file.read_exact_at(&mut bytes, self.offset).map(|()| bytes)
    }
}

/// The name of a note which says that the records of `stream` before `generation` were forgotten. It is all in the
/// name, so that it is found like a record.
pub(super) fn tombstone(stream: StreamId, generation: Generation) -> String {
    format!("{TOMBSTONE}{stream}:{generation};")
}

/// For each place in each stream, the record of the latest generation that has written there and was not forgotten.
pub(super) fn records(file: &File) -> io::Result<BTreeMap<StreamId, BTreeMap<Seq, Found>>> {
    let (mut streams, mut tombstones) = (BTreeMap::<_, BTreeMap<_, Found>>::new(), Vec::new());
    for start in (0..file.metadata()?.len()).step_by(WINDOW) {
        let mut window = vec![0; WINDOW + PAGE];
        for (page, offset) in window.chunks_mut(PAGE).zip((start..).step_by(PAGE)) {
            // What lies past the end, or on a bad sector, stays zero.
            let _ = file.read_at(page, offset);
        }
        tombstones.extend(
            find_iter(&window, TOMBSTONE).filter_map(|at| tombstone_in(&window[at + TOMBSTONE.len()..])),
        );
        let offsets = find_iter(&window, FIRST_FIELD).map(|at| start + at as u64);
        for (stream, seq, found) in
            offsets.filter_map(|at| record_at(file, at.checked_sub(BEFORE_FIRST_FIELD)?))
        {
            let records = streams.entry(stream).or_default();
            if records.get(&seq).is_none_or(|other| other.generation < found.generation) {
                records.insert(seq, found);
            }
        }
    }
    for (stream, generation) in tombstones {
        streams.entry(stream).or_default().retain(|_, found| found.generation >= generation);
    }
    Ok(streams)
}

fn tombstone_in(bytes: &[u8]) -> Option<(StreamId, Generation)> {
    let end = bytes.iter().take(64).position(|byte| *byte == b';')?;
    let (stream, generation) = std::str::from_utf8(&bytes[..end]).ok()?.split_once(':')?;
    Some((stream.parse().ok()?, generation.parse().ok()?))
}

fn record_at(mut file: &File, offset: u64) -> Option<(StreamId, Seq, Found)> {
    file.seek(SeekFrom::Start(offset + BEFORE_PAYLOAD as u64)).ok()?;
    let mut payload = BufReader::with_capacity(1024, file).take(MAX_RECORD);
    let Envelope { stream, seq, generation, cause } = rmp_serde::from_read(&mut payload).ok()?;
    let found =
        Found { generation, cause, offset, length: BEFORE_PAYLOAD + (MAX_RECORD - payload.limit()) as usize };
    let bytes = found.bytes(file).ok()?;
    (checksum(bytes[0], &bytes[BEFORE_PAYLOAD..]) == bytes[1..BEFORE_PAYLOAD]).then_some((stream, seq, found))
}

/// Whatever lies around a record, it is found whole.
#[cfg(any(test, feature = "fuzz"))]
pub fn fuzz(rubble: &[u8]) {
    let (stream, seq, generation) = (StreamId(7), Seq(7), Generation(u64::MAX));
    let event = crate::Event::AgentSpoke { text: "hello".into() };
    let record =
        crate::Record { stream, seq, generation, at: Default::default(), cause: None, event }.encode();
    let file = tempfile::tempfile().expect("a temporary file");
    file.write_all_at(&[rubble, &record, rubble].concat(), 0).expect("room for it");
    let found = records(&file).expect("it can be read");
    assert_eq!(found[&stream][&seq].bytes(&file).ok(), Some(record));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_found_among_false_starts_and_across_windows() {
        fuzz(&[b"\x01crc.\x85", FIRST_FIELD, b"\xdb\xff\xff\xff\xff"].concat());
        (WINDOW - 16..WINDOW).for_each(|length| fuzz(&vec![0; length]));
    }
}
