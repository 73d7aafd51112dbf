#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| _ = threadkeeper_actors::fuzz::words(text));
