#![no_main]

libfuzzer_sys::fuzz_target!(|json: &str| drop(threadkeeper::fuzz::messages(json)));
