#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| threadkeeper::fuzz::console(text));
