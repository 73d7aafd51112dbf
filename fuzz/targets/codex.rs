#![no_main]

use threadkeeper_actors::{agent::Dialect, fuzz::protocol};

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    protocol(Dialect::Codex, script);
});
