#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| drop(threadkeeper_actors::fuzz::words(text)));
