//! Three hosts under traffic, through random faults. The seed fixes the faults and the traffic, though
//! not how they interleave.

use std::collections::BTreeMap;
use std::process::Child;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::cluster::Cluster;
use crate::proxy::Wire;
use crate::server;
use crate::support::*;

const LEASE: &str = "host.lease = '2s'\n";
/// Two minutes, shortened in the same proportion as the lease.
const NONCE_LIFE: Duration = Duration::from_secs(16);
const PAST_THE_LEASE: std::ops::Range<u64> = 2500..7000;
const PAST_THE_NONCES: std::ops::Range<u64> = 19_000..22_000;
const BUSY_THREADS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Kill,
    Freeze,
    Cut,
    Stall,
    LostCommits,
    DatabaseRestart,
}

/// Hosts that were down half the time have a backlog, which Discord lets them post only so fast.
const SETTLING: Duration = Duration::from_mins(5);

const KINDS: [Kind; 6] =
    [Kind::Kill, Kind::Freeze, Kind::Cut, Kind::Stall, Kind::LostCommits, Kind::DatabaseRestart];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(format!("THREADKEEPER_TEST_{name}")).map_or(default, |value| value.parse().unwrap())
}

struct Run {
    cluster: Cluster,
    traffic: Rng,
    moves: bool,
    /// Each thread's tasks, in the order of posting.
    tasks: BTreeMap<u64, Vec<usize>>,
    posted: usize,
    /// By host: when its fault ends.
    cures: [Option<Instant>; 3],
    restart: Option<Child>,
    suffered: BTreeMap<Kind, u32>,
}

impl Run {
    fn through(faults: u64, config: &str, moves: bool) -> Self {
        let seed = setting("SEED", 1);
        println!("seed {seed}, {faults} faults");
        let mut rng = Rng::with_seed(seed);
        let (cluster, traffic) = (Cluster::serving(&[format!("{LEASE}{config}").as_str(); 3]), rng.fork());
        cluster.discord.set_nonce_life(NONCE_LIFE);
        let (tasks, restart, suffered) = Default::default();
        let mut run = Self { cluster, traffic, moves, tasks, posted: 0, cures: [None; 3], restart, suffered };
        for kind in KINDS.into_iter().cycle().take(faults as usize) {
            run.carry_on(Duration::from_millis(rng.u64(200..3000)));
            let host = rng.usize(..3);
            while run.cures[host].is_some() || (kind == Kind::DatabaseRestart && run.restart.is_some()) {
                run.carry_on(Duration::from_millis(100));
            }
            let lasts = match rng.u8(..12) {
                0 => PAST_THE_NONCES,
                1..7 if kind != Kind::Freeze => 0..1000,
                _ => PAST_THE_LEASE,
            };
            run.strike(kind, host, Duration::from_millis(rng.u64(lasts)));
        }
        while run.cures.iter().any(Option::is_some) || run.restart.is_some() {
            run.carry_on(Duration::from_millis(100));
        }
        run.settle();
        run
    }

    fn strike(&mut self, kind: Kind, host: usize, lasts: Duration) {
        *self.suffered.entry(kind).or_default() += 1;
        let victim = &mut self.cluster.hosts[host];
        match kind {
            Kind::Kill => victim.end(Signal::KILL),
            Kind::Freeze => victim.signal(Signal::STOP),
            Kind::Cut => victim.proxy.set(Wire::Cut),
            Kind::Stall => victim.proxy.set(Wire::Stalled),
            Kind::LostCommits => victim.proxy.set(Wire::LosingCommits),
            Kind::DatabaseRestart => return self.restart = Some(server::crash_and_restart()),
        }
        self.cures[host] = Some(Instant::now() + lasts);
    }

    fn carry_on(&mut self, span: Duration) {
        let end = Instant::now() + span;
        while Instant::now() < end {
            self.post();
            std::thread::sleep(Duration::from_millis(self.traffic.u64(0..400)));
            self.heal();
        }
    }

    fn heal(&mut self) {
        self.restart
            .take_if(|restart| restart.try_wait().unwrap().inspect(|it| assert!(it.success())).is_some());
        for (host, cure) in self.cluster.hosts.iter_mut().zip(&mut self.cures) {
            if cure.take_if(|at| *at <= Instant::now()).is_some() {
                host.signal(Signal::CONT);
                host.proxy.set(Wire::Whole);
            }
            if cure.is_none() {
                host.revive();
            }
        }
    }

    fn post(&mut self) {
        let (discord, rng) = (&self.cluster.discord, &mut self.traffic);
        let open = self.tasks.keys().rev().filter(|thread| discord.channel(**thread).is_some());
        let thread =
            rng.choice(open.take(BUSY_THREADS).copied().collect::<Vec<_>>()).filter(|_| rng.u8(..25) > 0);
        if let Some(thread) = thread.filter(|_| self.moves && rng.u8(..12) == 0) {
            discord.say(thread, &format!("/move {}", rng.char('a'..='c')));
            return;
        }
        let task = self.posted;
        let text = format!("task {task}.\n@sh sleep 0.{}\n@say done {task}.", rng.u8(..6));
        let thread = thread.inspect(|thread| _ = discord.say(*thread, &text));
        self.tasks.entry(thread.unwrap_or_else(|| discord.mention(CHANNEL, &text))).or_default().push(task);
        self.posted += 1;
    }

    /// Waits until every task has been answered, or was shown as interrupted and then skipped.
    fn settle(&mut self) {
        for (thread, tasks) in self.tasks.clone() {
            let (id, mut skipped) = (thread.to_string(), 0);
            for task in tasks {
                wait_within(SETTLING, &format!("task {task} in thread {thread}"), || {
                    self.heal();
                    let replies = self.cluster.replies(thread);
                    if let Some(pause) = replies.iter().rfind(|it| is_pause(it)).filter(|it| it.id > skipped)
                    {
                        skipped = pause.id;
                        self.cluster.discord.say(thread, "/skip");
                    }
                    replies.iter().any(|reply| settles(reply, task)).then_some(())
                });
            }
            wait_until("an empty outbox", || {
                let is_done = |it: &serde_json::Value| it["thread"] == id.as_str() && it["undelivered"] == 0;
                self.cluster.json(&["sessions"]).iter().any(is_done).then_some(())
            });
        }
    }

    fn told(&self, text: &str) -> usize {
        self.tasks.keys().map(|thread| self.cluster.count_replies(*thread, text)).sum()
    }

    /// Checks the promises against the agents' own records and Discord's. Returns how many turns were paused.
    fn audit(&self, prompts: &[String]) -> usize {
        let mut paused = 0;
        for (thread, tasks) in &self.tasks {
            let replies = self.cluster.replies(*thread);
            let settled: Vec<_> =
                replies.iter().filter_map(|it| tasks.iter().find(|task| settles(it, **task))).collect();
            let mut sorted = settled.clone();
            sorted.sort();
            assert_eq!(sorted, Vec::from_iter(tasks), "one answer or one pause for each task in {thread}");
            let pauses = replies.iter().filter(|reply| is_pause(reply)).count();
            // A message that follows a pause goes ahead of the queue.
            assert!(pauses > 0 || settled == sorted, "answers out of order in {thread}: {settled:?}");
            paused += pauses;

            // Notices have no number of their own, so they are counted against the journal.
            let events = self.cluster.events(*thread);
            let is_post = |it: &&serde_json::Value| {
                it["item"]["kind"] == "message" && it["item"]["topic"]["kind"] != "progress"
            };
            assert_eq!(replies.len(), events.iter().filter(is_post).count(), "posts in {thread}");
        }
        for task in 0..self.posted {
            let runs = prompts.iter().filter(|prompt| prompt.contains(&format!("task {task}."))).count();
            assert!(runs <= 1, "task {task} ran {runs} times");
        }
        assert!(prompts.len() + paused >= self.posted);

        println!(
            "{:?}\n{} messages in {} threads, {} prompts, {paused} paused; {} notices of a missing host, {} moves",
            self.suffered,
            self.posted,
            self.tasks.len(),
            prompts.len(),
            self.told("is gone"),
            self.told("now runs on"),
        );
        println!("sent again within their nonce's life, after {:.1?}", self.cluster.discord.repeated_sends());
        paused
    }
}

fn is_pause(reply: &Message) -> bool {
    reply.content.contains("**Paused.**")
}

fn settles(reply: &Message, task: usize) -> bool {
    reply.content.starts_with(&format!("done {task}."))
        || (is_pause(reply) && reply.content.replace('\\', "").contains(&format!("task {task}.")))
}

needs_postgres! {
    fn every_message_runs_once_and_is_answered_once() {
        let run = Run::through(setting("FAULTS", 20), "", false);
        assert_eq!(run.audit(&run.cluster.all_prompts()), 0, "every agent outlives these faults");
    }

    fn with_moves_and_takeovers_too_no_turn_is_repeated_and_none_is_lost_in_silence() {
        let config = "recovery.detach_grace = '2s'\nhost.shared_storage = 'nfs'";
        let run = Run::through(setting("FAULTS", 20) / 2, config, true);
        run.audit(&run.cluster.all_prompts());
        assert!(run.told("now runs on") > 0, "nothing moved, so this has shown nothing");
    }
}
