//! The keeper's frames and its log, under any bytes.

use threadkeeper_journal::Position;

use super::Request;
use super::lines::{self, Lines};
use super::log::{Entry, Reader, Writer};

pub fn keeper(bytes: &[u8]) {
    let whole = &bytes[..bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1)];
    let (mut buffer, mut framed) = (Lines::new(bytes.len()), Vec::new());
    for mut piece in bytes.chunks(bytes.len() % 61 + 1) {
        buffer.fill(&mut piece).expect("a slice can be read");
        framed.extend(buffer.take().expect("no line is past the limit"));
    }
    assert_eq!(framed, whole, "where the reads fall must not matter");

    for request in lines::each(whole).filter_map(|line| serde_json::from_slice::<Request>(line).ok()) {
        let again = serde_json::to_vec(&request).expect("a request is plain data");
        assert!(!again.contains(&b'\n') && serde_json::from_slice::<Request>(&again).is_ok());
    }

    // Nothing that an agent prints can pass for a write of ours, or for its exit.
    let dir = tempfile::tempdir().expect("a temporary directory");
    let read = || {
        let mut reader = Reader::new(dir.path(), Position(0));
        std::iter::from_fn(|| reader.read().expect("a readable log")).flatten().collect::<Vec<_>>()
    };
    Writer::create(dir.path()).and_then(|mut log| log.heard(whole)).expect("a writable log");
    let printed = lines::each(whole).map(|line| Entry::Heard(line.into()));
    assert!(read().into_iter().map(|(_, entry)| entry).eq(printed));

    // And a log that power loss has garbled is still read to its end.
    std::fs::write(dir.path().join("log.0"), bytes).expect("a writable log");
    assert!(read().iter().all(|(position, _)| position.0 <= whole.len() as u64));
}
