#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| _ = threadkeeper::fuzz::import(text));
