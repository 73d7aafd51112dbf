//! Many turns: in one thread, in many at once, and for a long time.

use std::fs;
use std::path::Path;
use std::time::Duration;

use threadkeeper_actors::session::Session;
use threadkeeper_journal::{Reader, Seq, StreamId};

use crate::stage::*;
use crate::support::Signal;

pub fn in_an_old_thread(size: usize) {
    let (mut rig, age) = (serving(), 10_000 * size);
    let old = open_thread(&rig);
    traffic(&rig, &[old], age);
    let new = open_thread(&rig);
    let timed_turn = |thread| time(|| _ = turn(&rig, thread));
    let (in_old, in_new): (Vec<_>, Vec<_>) = (0..300).map(|_| (timed_turn(old), timed_turn(new))).unzip();
    compare(&format!("a turn after {age}, p50"), median(in_old), "one in a new thread", median(in_new));

    // Catching up would read the last two minutes, which here hold thousands of turns.
    skip_catching_up(&rig);
    // Its actor is built again from all its events, as it is after a quiet minute.
    let mut first_turn = |thread| {
        rig.end(Signal::INT);
        rig.start();
        time(|| _ = turn(&rig, thread))
    };
    let (in_old, in_new): (Vec<_>, Vec<_>) = (0..3).map(|_| (first_turn(old), first_turn(new))).unzip();
    compare("its first turn after a restart", median(in_old), "a new thread's", median(in_new));

    let reader = Reader::open(&rig.path("data")).unwrap();
    let [old, new] = [old, new].map(|thread| {
        format!("{:?}", Session::replay(reader.records(StreamId(thread), Seq(0))).unwrap()).len()
    });
    println!("  its state, printed: {old} bytes, against {new}");
}

pub fn throughput(size: usize) {
    const TURNS: u32 = 10_000;
    let rig = serving();
    let threads = open_threads(&rig, 50 * size);
    let keepers = keepers(&rig);
    let spent = || [cpu(rig.pid()), keepers.iter().map(|pid| cpu(*pid)).sum::<Duration>()];
    let before = spent();
    let took = time(|| traffic(&rig, &threads, TURNS as usize));
    let [bridge, keeper] = [0, 1].map(|which| (spent()[which] - before[which]) / TURNS);
    println!("  {} threads: {:.0} turns a second", threads.len(), f64::from(TURNS) / took.as_secs_f64());
    println!("  CPU a turn: the bridge {bridge:.2?}, its keeper {keeper:.2?}");
}

/// It is long enough as it is, so it has one size.
pub fn soak(_: usize) {
    const LAP: usize = 20_000;
    let rig = serving();
    let threads = open_threads(&rig, 50);
    for lap in 1..=5 {
        traffic(&rig, &threads, LAP);
        let pids = [vec![rig.pid()], keepers(&rig)];
        let [bridge, keepers] =
            pids.each_ref().map(|pids| mib(pids.iter().map(|pid| memory(*pid, "Anonymous:")).sum()));
        let open: usize =
            pids.concat().iter().map(|pid| fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count()).sum();
        let logs = bytes_below(&rig.path("data/threads")) >> 10;
        println!(
            "  {} turns: heap {bridge}, keepers' {keepers}, {open} descriptors, logs {logs} KiB",
            lap * LAP
        );
    }
}

fn bytes_below(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| bytes_below(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}
