#![no_main]

libfuzzer_sys::fuzz_target!(|output: &[u8]| _ = threadkeeper::fuzz::git(output));
