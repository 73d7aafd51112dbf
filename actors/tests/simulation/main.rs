//! A deterministic simulation of one thread under every fault that we know of.
//!
//! The session core, the drivers around it, the journal's fence, the ACP module, the keeper's rules and the
//! courier are the real ones. Discord, the disk, the agent, the people and the scheduling that tokio
//! supplies in production are models. A seed decides everything, one small step at a time, so a
//! crash can fall between any commit and its effect. [`audit`] holds the promises.
//!
//! ```text
//! cargo test -p threadkeeper-actors --test simulation
//! SEEDS=1000000 THREADS=2 cargo test --release -p threadkeeper-actors --test simulation -- --nocapture
//! SEED=17 cargo test -p threadkeeper-actors --test simulation -- --nocapture
//! ```

mod actor;
mod agent;
mod audit;
mod backend;
mod discord;
mod disk;
mod env;
mod faults;
mod files;
mod ingress;
mod keeper;
mod people;
mod reminders;
mod renderer;
mod world;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;
use std::{panic, thread};

use self::env::Totals;
use self::world::World;

const QUICK_SEEDS: u64 = 400;
/// A long run goes on after a failure, since the next may have another cause.
const MAX_FAILURES: u64 = 20;
const ONE_SEED: &str = "cargo test -p threadkeeper-actors --test simulation -- --nocapture";

/// A run in which one of these never happened has proved less than it claims.
const MUST_HAPPEN: [&str; 29] = [
    "session: commands run",
    "session: snapshots resumed",
    "agent: recaps taken",
    "session: forks",
    "session: merges",
    "session: redos",
    "session: undos",
    "session: waits for the tree",
    "agent: late answers taken",
    "agent: approvals granted",
    "agent: forms filled",
    "agent: prompts taken",
    "agent: steers taken",
    "discord: doubts settled by history",
    "discord: repeats stopped by the nonce",
    "fault: bridge killed",
    "fault: clock jumped",
    "fault: power lost",
    "journal: appends fenced",
    "journal: repeats stopped by a receipt",
    "keeper: older generations refused",
    "keeper: repeats stopped by a key",
    "session: pauses",
    "session: reminders armed again",
    "session: reminders fired",
    "session: reminders paused",
    "session: reminders run late",
    "session: turns reattached",
    "session: waits for capacity",
];

#[test]
fn the_promises_hold_under_every_fault() {
    if let Some(seed) = setting("SEED") {
        World::new(seed, true).run();
        return;
    }
    let (seeds, started) = (setting("SEEDS").unwrap_or(QUICK_SEEDS), Instant::now());
    let (next, failures) = (AtomicU64::new(0), AtomicU64::new(0));
    let work = || {
        let mut totals = Totals::default();
        let unclaimed = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        for seed in unclaimed.take_while(|seed| *seed < seeds && failures.load(Relaxed) < MAX_FAILURES) {
            match panic::catch_unwind(|| World::new(seed, false).run()) {
                Ok(counted) => totals.add(counted),
                Err(_) => {
                    eprintln!("To see each step of that: SEED={seed} {ONE_SEED}");
                    failures.fetch_add(1, Relaxed);
                }
            }
        }
        totals
    };
    let mut totals = Totals::default();
    thread::scope(|scope| {
        let workers: Vec<_> = (0..setting("THREADS").unwrap_or(1)).map(|_| scope.spawn(work)).collect();
        workers.into_iter().for_each(|worker| totals.add(worker.join().unwrap()));
    });

    assert_eq!(failures.into_inner(), 0, "seeds failed, as reported above");
    println!("{totals}\n{seeds} seeds kept every promise, in {:.1?}", started.elapsed());
    for what in MUST_HAPPEN.iter().filter(|_| seeds >= QUICK_SEEDS) {
        assert!(totals.has(what), "no seed got as far as {what:?}");
    }
}

fn setting(name: &str) -> Option<u64> {
    let value = std::env::var(name).ok()?;
    Some(value.parse().unwrap_or_else(|_| panic!("{name} must be a number, not {value:?}")))
}
