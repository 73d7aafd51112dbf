#![no_main]

libfuzzer_sys::fuzz_target!(|output: &[u8]| {
    threadkeeper::fuzz::git(output);
});
