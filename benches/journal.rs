//! Writing, opening and reading the journal.

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use threadkeeper_actors::session::Session;
use threadkeeper_journal::{Event, Generation, Journal, Reader, Record, Seq, StreamId, Summary, Timestamp};
use tokio::task::JoinSet;

use crate::stage::*;
use crate::support::*;

const ROUNDS: usize = 7;
const WINDOW: Duration = Duration::from_secs(1);

fn event() -> Event {
    Event::AgentSpoke { text: "x".repeat(120) }
}

/// Times `ours` and `floor` by turns, and returns their medians.
fn interleave(mut ours: impl FnMut() -> Duration, mut floor: impl FnMut() -> Duration) -> [Duration; 2] {
    let (ours, floor): (Vec<_>, Vec<_>) = (0..ROUNDS).map(|_| (ours(), floor())).unzip();
    [median(ours), median(floor)]
}

pub fn appends(size: usize) {
    let (dir, threads) = (tempfile::tempdir().unwrap(), 64 * size);
    let journal = Journal::open(dir.path()).unwrap();
    let (sqlite, mut seq) = (sqlite(&dir.path().join("floor.sqlite")), 0);

    let append_until = |stream, deadline| {
        let journal = journal.clone();
        async move {
            let (mut appender, mut count) = (Appender::claim(&journal, stream).await, 0);
            while Instant::now() < deadline {
                appender.append(vec![event()], Summary::default()).await;
                count += 1;
            }
            count
        }
    };
    let ours = || {
        let started = Instant::now();
        let writers = (0..threads).map(|stream| append_until(stream, started + WINDOW));
        let counts = block_on(async { writers.collect::<JoinSet<u32>>().join_all().await });
        started.elapsed() / counts.into_iter().sum::<u32>()
    };
    // SQLite has one writer at a time, so one that never waits for a lock is its best case.
    let floor = || {
        let (started, first) = (Instant::now(), seq);
        let mut insert = sqlite.prepare_cached("INSERT INTO events VALUES (?, ?, ?)").unwrap();
        while started.elapsed() < WINDOW {
            let (stream, at) = (StreamId(u64::from(seq) % threads as u64), Timestamp::now());
            let record = Record {
                stream,
                seq: Seq(seq.into()),
                generation: Generation(1),
                at,
                cause: None,
                event: event(),
            };
            insert.execute((stream.0.cast_signed(), seq, record.encode())).unwrap();
            seq += 1;
        }
        started.elapsed() / (seq - first)
    };
    let [ours, floor] = interleave(ours, floor).map(|each| 1.0 / each.as_secs_f64());
    println!("  {threads} threads: {ours:.0} events a second, {:.1}× SQLite ({floor:.0})", ours / floor);
}

fn sqlite(file: &Path) -> rusqlite::Connection {
    let sqlite = rusqlite::Connection::open(file).unwrap();
    let schema = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
        CREATE TABLE events (stream INTEGER, seq INTEGER, record BLOB, PRIMARY KEY (stream, seq)) WITHOUT ROWID;";
    sqlite.execute_batch(schema).unwrap();
    sqlite
}

/// Ready means that a message which waited for the bridge has its answer.
pub fn start(size: usize) {
    let (events, summary) = sample_thread(|_, _| ());
    let (threads, events) = (100_000 * size, events.iter().cycle().take(20).cloned().collect());
    let [mut full, mut empty] = [rig(), rig()];
    fill(&full.path("data"), threads, &(events, summary));

    let mut resident = [Vec::new(), Vec::new()];
    let [of_full, of_empty] = &mut resident;
    let restart = |rig: &mut Rig, thread, resident: &mut Vec<u64>| {
        rig.kill();
        rig.discord.say(thread, "are you back?");
        let took = time(|| {
            rig.start();
            rig.discord.wait_for("the answer", |_| answer(rig, thread));
        });
        resident.push(memory(rig.pid(), "Rss:"));
        took
    };
    let [in_full, in_empty] = [&mut full, &mut empty].map(|rig| {
        rig.start();
        open_thread(rig)
    });
    let [ours, floor] =
        interleave(|| restart(&mut full, in_full, of_full), || restart(&mut empty, in_empty, of_empty));
    compare(&format!("{threads} threads of 20 events"), ours, "an empty journal", floor);
    let [ours, floor] = resident.map(median);
    println!("  RSS {}, {:.2}× ({})", mib(ours), ours as f64 / floor as f64, mib(floor));
}

pub fn replay(size: usize) {
    let (events, _) = sample_thread(|rig, thread| traffic(rig, &[thread], 100));
    let dir = tempfile::tempdir().unwrap();
    let stream = block_on(async {
        let mut appender = Appender::claim(&Journal::open(dir.path()).unwrap(), 0).await;
        let mut endless = events.iter().cycle().cloned();
        for _ in 0..100 * size {
            appender.append(endless.by_ref().take(1000).collect(), Summary::default()).await;
        }
        appender.stream()
    });
    let reader = Reader::open(dir.path()).unwrap();
    let [ours, floor] = interleave(
        || time(|| _ = black_box(Session::replay(reader.records(stream, Seq(0))).unwrap())),
        || time(|| assert_eq!(reader.records(stream, Seq(0)).map(black_box).count(), 100_000 * size)),
    );
    compare(&format!("{} events", 100_000 * size), ours, "a scan that only decodes", floor);
}
