#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| threadkeeper_journal::fuzz_carve(bytes));
