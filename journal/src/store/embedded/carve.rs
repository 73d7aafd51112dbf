//! Finds records in the bytes of a file, with no help from its tables.
//!
//! Each record names its own place and has its own checksum, so this works whichever page is damaged. It also
//! finds copies that redb has since moved, failed to commit, or was told to remove.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

use serde::Deserialize;

use crate::record::checksum;
use crate::{Generation, IdempotencyKey, Seq, StreamId};

/// The name of a record's first field. Its version, its checksum and the size of its map come before that.
const FIRST_FIELD: &[u8] = b"\xa6stream";
const BEFORE_FIRST_FIELD: u64 = 6;
const BEFORE_PAYLOAD: usize = 5;
const WINDOW: u64 = 4 << 20;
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

/// For each place in each stream, the record of the latest generation that has written there.
pub(super) fn records(mut file: &File) -> io::Result<BTreeMap<StreamId, BTreeMap<Seq, Found>>> {
    let mut streams = BTreeMap::<_, BTreeMap<_, Found>>::new();
    for start in (0..file.metadata()?.len()).step_by(WINDOW as usize) {
        let mut window = Vec::new();
        file.seek(SeekFrom::Start(start))?;
        file.take(WINDOW + FIRST_FIELD.len() as u64).read_to_end(&mut window)?;
        let offsets = memchr::memmem::find_iter(&window, FIRST_FIELD).map(|at| start + at as u64);
        for (stream, seq, found) in
            offsets.filter_map(|at| record_at(file, at.checked_sub(BEFORE_FIRST_FIELD)?))
        {
            let records = streams.entry(stream).or_default();
            if records.get(&seq).is_none_or(|other| other.generation < found.generation) {
                records.insert(seq, found);
            }
        }
    }
    Ok(streams)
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
