//! Many turns: in one thread, in many at once, and for a long time.

use std::fs;
use std::path::Path;
use std::time::Duration;

use threadkeeper_actors::session::Session;
use threadkeeper_journal::{Reader, Seq, StreamId};

use crate::stage::*;
use crate::support::{Rig, Signal};

pub fn in_an_old_thread(size: usize) {
    let (mut rig, age) = (rig(), 10_000 * size);
    let old = aged_thread(&mut rig, age);
    println!("  its first turn with no snapshot, as after an upgrade: {:.2?}", time(|| _ = turn(&rig, old)));
    let new = open_thread(&rig);
    let timed_turn = |thread| time(|| _ = turn(&rig, thread));
    let (in_old, in_new): (Vec<_>, Vec<_>) = (0..300).map(|_| (timed_turn(old), timed_turn(new))).unzip();
    compare(&format!("a turn after {age}, p50"), median(in_old), "one in a new thread", median(in_new));

    let mut first_turn = |thread| {
        rig.end(Signal::INT);
        rig.start();
        time(|| _ = turn(&rig, thread))
    };
    let (in_old, in_new): (Vec<_>, Vec<_>) = (0..15).map(|_| (first_turn(old), first_turn(new))).unzip();
    compare("its first turn after a restart", median(in_old), "a new thread's", median(in_new));

    let reader = Reader::open(&rig.path("data")).unwrap();
    let [old, new] = [old, new].map(|thread| {
        format!("{:?}", Session::replay(reader.records(StreamId(thread), Seq(0))).unwrap()).len()
    });
    println!("  its state, printed: {old} bytes, against {new}");
}

/// `THREADKEEPER_BENCH_BESIDE` names another release's binary, which then takes turns with ours.
pub fn throughput(size: usize) {
    const TURNS: u32 = 3000;
    let other = std::env::var_os("THREADKEEPER_BENCH_BESIDE").map(|binary| {
        let mut other = rig();
        let mut config: toml::Table = other.read("config.toml").parse().unwrap();
        // The first release has no such keys.
        config.remove("sandbox");
        config["limits"].as_table_mut().unwrap().remove("join_within");
        other.write("config.toml", config.to_string());
        other.binary = binary.into();
        other.start();
        other
    });
    let rigs: Vec<_> =
        [serving()].into_iter().chain(other).map(|rig| (open_threads(&rig, 50 * size), rig)).collect();
    let lap = |(threads, rig): &(Vec<u64>, Rig)| {
        let keepers = keepers(rig);
        let spent = || [cpu(rig.pid()), keepers.iter().map(|pid| cpu(*pid)).sum::<Duration>()];
        let (before, took) = (spent(), time(|| traffic(rig, threads, TURNS as usize)));
        [took, spent()[0] - before[0], spent()[1] - before[1]].map(|all| all / TURNS)
    };
    let rounds: Vec<Vec<_>> = (0..5).map(|_| rigs.iter().map(lap).collect()).collect();
    for (at, name) in ["ours", "the other"].into_iter().enumerate().take(rigs.len()) {
        let [each, bridge, keeper] =
            [0, 1, 2].map(|figure| median(rounds.iter().map(|round| round[at][figure])));
        println!(
            "  {name}, {} threads: {:.0} turns a second; CPU a turn: the bridge {bridge:.2?}, its keeper {keeper:.2?}",
            50 * size,
            1.0 / each.as_secs_f64()
        );
    }
}

pub fn soak(size: usize) {
    const LAP: usize = 20_000;
    let rig = serving();
    let threads = open_threads(&rig, 50);
    for lap in 1..=5 * size {
        traffic(&rig, &threads, LAP);
        let pids = [vec![rig.pid()], keepers(&rig)];
        let [bridge, keepers] =
            pids.each_ref().map(|pids| mib(pids.iter().map(|pid| memory(*pid, "Anonymous:")).sum()));
        let open: usize =
            pids.concat().iter().map(|pid| fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count()).sum();
        let files = bytes_below(&rig.path("data/threads")) >> 10;
        println!(
            "  {} turns: heap {bridge}, keepers' {keepers}, {open} descriptors, files {files} KiB",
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
