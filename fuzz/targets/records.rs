#![no_main]

use threadkeeper_actors::session::Session;
use threadkeeper_journal::Record;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Record::decode(bytes);
    // With the checksum put right, the fuzzer gets through to what lies behind it.
    let [version, _, _, _, _, payload @ ..] = bytes else { return };
    let checksum = crc32fast::hash(&[&[*version], payload].concat()).to_be_bytes();
    if let Ok(record) = Record::decode(&[&[*version], checksum.as_slice(), payload].concat()) {
        assert_eq!(Record::decode(&record.encode()).as_ref(), Ok(&record));
        Session::default().evolve(record.at, &record.event);
    }
});
