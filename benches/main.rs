//! Every figure in `docs/performance.md`, each beside its floor from the same run.
//!
//! `cargo bench` takes them all. `cargo bench -- NAME…` takes some, and `-- --large` takes them at ten
//! times the size. The real binary runs between the Discord double and an agent that answers at once.

mod agent;
mod checkpoints;
mod console;
mod footprint;
mod journal;
mod latency;
mod overview;
#[path = "../tests/agents/rig.rs"]
mod real;
mod sandbox;
mod stage;
#[path = "../tests/support/mod.rs"]
mod support;
mod turns;
mod waiting;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Takes how many times the usual size to work at.
type Benchmark = fn(usize);

const BENCHMARKS: [(&str, Benchmark); 16] = [
    ("latency", latency::of_a_turn),
    ("noise", latency::beside_a_flood),
    ("idle", footprint::idle),
    ("reminders", footprint::reminders),
    ("threads", footprint::live_threads),
    ("appends", journal::appends),
    ("start", journal::start),
    ("replay", journal::replay),
    ("age", turns::in_an_old_thread),
    ("throughput", turns::throughput),
    ("sandbox", sandbox::start_of_an_agent),
    ("checkpoints", checkpoints::in_a_large_repository),
    ("waiting", waiting::for_an_agent),
    ("overview", overview::over_many_threads),
    ("console", console::pages),
    ("soak", turns::soak),
];

fn main() {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let has = |word: &str| args.iter().any(|arg| arg == word);
    if has(agent::ARGUMENT) {
        return agent::run();
    }
    // `cargo test --all-targets` runs this too, unoptimised and without the flag.
    if !has("--bench") {
        return;
    }
    // The bridge inherits this, and needs two descriptors for each live agent.
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
    let takes_all = args.iter().all(|arg| arg.starts_with("--"));
    for (name, benchmark) in BENCHMARKS.into_iter().filter(|(name, _)| takes_all || has(name)) {
        println!("{name}");
        benchmark(if has("--large") { 10 } else { 1 });
    }
}
