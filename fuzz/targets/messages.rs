#![no_main]

libfuzzer_sys::fuzz_target!(|json: &str| _ = threadkeeper::fuzz::messages(json));
