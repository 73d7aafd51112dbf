//! What the benchmarks share: a bridge to drive, a journal to fill, and ways to read a process's costs.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use threadkeeper_journal::{Append, Event, Head, Journal, Reader, Seq, StreamId, Summary, Timestamp};

use crate::agent;
use crate::support::*;

/// Discord's own limit of 50 requests a second is lifted, since it would be all that is measured.
const CONFIG: &str = r#"
discord.requests_per_second = 1000000
limits = { live_agents = 2000, messages_per_minute = 1000000 }
agents.scripted.command = ["${TEST_AGENT}", "--as-agent"]
"#;

pub fn rig() -> Rig {
    rig_with("")
}

pub fn rig_with(config: &str) -> Rig {
    let rig = Rig::with_agent(&std::env::current_exe().unwrap(), &format!("{CONFIG}{config}"));
    rig.discord.set_global_limit(false);
    rig
}

pub fn serving() -> Rig {
    let mut rig = rig();
    rig.start();
    rig
}

/// Starts the bridge with a thread that has had so many turns: a hundred real ones, and copies of their events.
pub fn aged_thread(rig: &mut Rig, turns: usize) -> u64 {
    skip_catching_up(rig);
    rig.start();
    let thread = StreamId(open_thread(rig));
    traffic(rig, &[thread.0], 99);
    rig.end(Signal::INT);
    let events =
        Reader::open(&rig.path("data")).unwrap().records(thread, Seq(0)).map(|record| record.unwrap().event);
    let events: Vec<_> = events.skip_while(|event| !matches!(event, Event::MessageAdmitted { .. })).collect();
    block_on(async {
        let journal = Journal::open(&rig.path("data")).unwrap();
        let mut appender = Appender { head: journal.claim(thread).await.unwrap(), journal, stream: thread };
        for _ in 1..turns / 100 {
            appender.append(events.clone(), appender.head.summary.clone()).await;
        }
    });
    rig.start();
    thread.0
}

/// From its next start.
pub fn skip_catching_up(rig: &Rig) {
    rig.write("config.toml", rig.read("config.toml") + "\n[recovery]\ncatch_up = false\n");
}

/// The agent's answer, if it is the latest thing in the thread.
pub fn answer(rig: &Rig, thread: u64) -> Option<Message> {
    rig.discord.latest(thread).filter(|message| agent::times_in(&message.content).is_some())
}

/// A thread whose agent is warm.
pub fn open_thread(rig: &Rig) -> u64 {
    let thread = rig.discord.mention(CHANNEL, "hello");
    rig.discord.wait_for("the first answer", |_| answer(rig, thread));
    thread
}

pub fn open_threads(rig: &Rig, count: usize) -> Vec<u64> {
    (0..count).map(|_| open_thread(rig)).collect()
}

pub fn turn(rig: &Rig, thread: u64) -> Message {
    rig.discord.say(thread, "next");
    rig.discord.wait_for("an answer", |_| answer(rig, thread))
}

/// Keeps one turn going in each of `threads`, until `turns` have been answered.
pub fn traffic(rig: &Rig, threads: &[u64], turns: usize) {
    let mut left = turns;
    while left > 0 {
        let ready = rig.discord.wait_for("any answer", |_| {
            let ready: Vec<_> =
                threads.iter().filter(|thread| answer(rig, **thread).is_some()).take(left).collect();
            Some(ready).filter(|ready| !ready.is_empty())
        });
        left -= ready.len();
        ready.into_iter().for_each(|thread| _ = rig.discord.say(*thread, "next"));
    }
    threads.iter().for_each(|thread| _ = rig.discord.wait_for("the last answers", |_| answer(rig, *thread)));
}

/// The events that the real bridge journals for a thread in which `act` happens, and then its head.
pub fn sample_thread(act: impl FnOnce(&Rig, u64)) -> (Vec<Event>, Summary) {
    let mut rig = serving();
    let thread = open_thread(&rig);
    act(&rig, thread);
    rig.run(&["stop"]);
    rig.reap();
    let reader = Reader::open(&rig.path("data")).unwrap();
    let events = reader.records(StreamId(thread), Seq(0)).map(|record| record.unwrap().event).collect();
    (events, reader.head(StreamId(thread)).unwrap().unwrap().summary)
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

/// The holder of one stream, as a session actor is.
pub struct Appender {
    journal: Journal,
    stream: StreamId,
    head: Head,
}

impl Appender {
    pub async fn claim(journal: &Journal, stream: usize) -> Self {
        // Ids like Discord's, so that the bridge takes the threads for its own.
        let stream = StreamId(CHANNEL + 1000 + stream as u64);
        Self { journal: journal.clone(), stream, head: journal.claim(stream).await.unwrap() }
    }

    pub fn stream(&self) -> StreamId {
        self.stream
    }

    pub async fn append(&mut self, events: Vec<Event>, summary: Summary) {
        let (stream, Head { generation, last: after, .. }) = (self.stream, self.head.clone());
        let append = Append { stream, generation, after, at: Timestamp::now(), cause: None, events, summary };
        self.head = self.journal.append(append).await.unwrap();
    }
}

/// Writes a journal of `threads` copies of one thread.
pub fn fill(data_dir: &Path, threads: usize, (events, summary): &(Vec<Event>, Summary)) {
    const WRITERS: usize = 1000;
    let journal = Journal::open(data_dir).unwrap();
    let write = |first| {
        let (journal, events, summary) = (journal.clone(), events.clone(), summary.clone());
        async move {
            for stream in (first..threads).step_by(WRITERS) {
                Appender::claim(&journal, stream).await.append(events.clone(), summary.clone()).await;
            }
        }
    };
    block_on(async { (0..WRITERS).map(write).collect::<tokio::task::JoinSet<_>>().join_all().await });
}

pub fn time(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

pub fn median<T: Ord + Copy>(samples: impl IntoIterator<Item = T>) -> T {
    percentile(50, samples)
}

pub fn percentile<T: Ord + Copy>(percent: usize, samples: impl IntoIterator<Item = T>) -> T {
    let mut samples: Vec<_> = samples.into_iter().collect();
    samples.sort();
    samples[samples.len() * percent / 100]
}

/// A figure beside its floor.
pub fn compare(what: &str, ours: Duration, floor_name: &str, floor: Duration) {
    println!("  {what}: {ours:.2?}, {:.2}× {floor_name} ({floor:.2?})", ours.div_duration_f64(floor));
}

fn proc_number(file: impl AsRef<Path>, field: &str) -> u64 {
    let text = fs::read_to_string(file).unwrap_or_default();
    text.lines()
        .find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok())
        .unwrap_or(0)
}

/// `Rss:`, `Pss:` or `Anonymous:`, in KiB.
pub fn memory(pid: u32, field: &str) -> u64 {
    proc_number(format!("/proc/{pid}/smaps_rollup"), field)
}

pub fn mib(kib: u64) -> String {
    format!("{:.1} MiB", kib as f64 / 1024.0)
}

/// How often each of its live threads has gone to sleep, and so has been woken.
pub fn wake_ups(pid: u32) -> HashMap<OsString, u64> {
    let tasks = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    tasks
        .map(|task| (task.file_name(), proc_number(task.path().join("status"), "voluntary_ctxt_switches:")))
        .collect()
}

/// User and system time, to 10 ms.
pub fn cpu(pid: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let ticks = stat.rsplit_once(')').unwrap().1.split_whitespace().skip(11).take(2);
    Duration::from_millis(10 * ticks.map(|ticks| ticks.parse::<u64>().unwrap()).sum::<u64>())
}

pub fn keepers(rig: &Rig) -> Vec<u32> {
    rig.processes().iter().filter(|process| process.is_keeper()).map(|process| process.pid).collect()
}
