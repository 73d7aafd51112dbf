//! What it costs to wait.

use std::thread::sleep;
use std::time::Duration;

use crate::stage::*;
use crate::support::*;

/// Long enough for start-up's helper threads to have retired.
const SETTLE: Duration = Duration::from_secs(12);
const WATCH: Duration = Duration::from_secs(45);

fn watch(rig: &Rig) {
    // The kernel may take back pages that lie unused, so the most that it held is what counts.
    let most_resident = (0..SETTLE.as_secs()).map(|_| {
        sleep(Duration::from_secs(1));
        memory(rig.pid(), "Rss:")
    });
    let resident = mib(most_resident.max().unwrap());
    let (pid, mut counts) = (rig.pid(), wake_ups(rig.pid()));
    let before = (counts.values().sum::<u64>(), cpu(pid));
    // A thread that retires takes its count with it.
    for _ in 0..WATCH.as_secs() {
        sleep(Duration::from_secs(1));
        counts.extend(wake_ups(pid).into_iter().filter(|(_, count)| *count > 0));
    }
    let (woken, busy) = (counts.values().sum::<u64>() - before.0, cpu(pid) - before.1);
    let own = mib(memory(pid, "Anonymous:"));
    println!("  RSS {resident}, of which {own} is not the binary or a library");
    println!("  in {WATCH:?}: {woken} wake-ups, {:.2}% of a core", 100.0 * busy.div_duration_f64(WATCH));
}

/// At the larger size it is idle over a journal of many threads.
pub fn idle(size: usize) {
    let mut rig = rig();
    fill(&rig.path("data"), 1000 * (size - 1), &sample_thread(|_, _| ()));
    rig.start();
    watch(&rig);
}

pub fn reminders(size: usize) {
    let thread = sample_thread(|rig, thread| {
        _ = rig.ask(thread, "/remind in 20h check the deploy", "check the deploy")
    });
    assert!(thread.1.wake.is_some_and(|at| at.0 > 0), "the thread sleeps until its reminder is due");
    let mut rig = rig();
    fill(&rig.path("data"), 10_000 * size, &thread);
    // The double does not know these threads, so catching up would take them for deleted.
    skip_catching_up(&rig);
    rig.start();
    println!("  {} threads with a pending reminder each", 10_000 * size);
    watch(&rig);
}

pub fn live_threads(size: usize) {
    let rig = serving();
    open_threads(&rig, 100 * size);
    let (keepers, bridge) = (keepers(&rig), memory(rig.pid(), "Pss:"));
    let sandboxes = rig
        .processes()
        .into_iter()
        .filter(|it| it.command.split(' ').next().is_some_and(|program| program.ends_with("bwrap")));
    let [kept, confined] = [keepers, sandboxes.map(|it| it.pid).collect()]
        .map(|pids| pids.iter().map(|pid| memory(*pid, "Pss:")).sum::<u64>());
    println!(
        "  PSS {}: the bridge {}, the keepers {}, the sandboxes {}",
        mib(bridge + kept + confined),
        mib(bridge),
        mib(kept),
        mib(confined)
    );
}
