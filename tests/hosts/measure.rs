//! The figures in `docs/scaling.md`. They are printed, and never asserted.

use std::time::{Duration, Instant};

use threadkeeper_journal::*;
use tokio::task::JoinSet;

use crate::cluster::Cluster;
use crate::conformance::{block_on, say};
use crate::fence::join;
use crate::server::Database;
use crate::support::{Signal, wait_until};

const SPAN: Duration = Duration::from_secs(5);

/// Appends one 200-byte event after another, each with a receipt, and returns how long each took.
async fn write(journal: Journal, stream: StreamId, until: Instant) -> Vec<Duration> {
    let (mut head, mut times) = (journal.claim(stream).await.unwrap(), Vec::new());
    let host = journal.member().unwrap().name().to_owned();
    head.summary.placement = Some(Placement { host, ..Placement::default() });
    while Instant::now() < until {
        let (cause, began) = (Some(IdempotencyKey::key(stream, &times.len().to_string())), Instant::now());
        head = journal.append(Append { stream, cause, ..say(&head, &"x".repeat(200)) }).await.unwrap();
        times.push(began.elapsed());
    }
    times
}

needs_postgres! {
    fn append_rate() {
        println!("\n| Hosts | Writing threads | Appends a second | Median | 99th percentile |");
        for (hosts, threads) in [(1, 1), (1, 30), (3, 30), (3, 300)] {
            let database = Database::create();
            let (mut times, span) = block_on(async {
                let mut journals = Vec::new();
                for name in &["a", "b", "c"][..hosts] {
                    journals.push(join(&database, name).await);
                }
                let began = Instant::now();
                let writers = journals.into_iter().cycle().zip(1..=threads);
                let writers: JoinSet<_> = writers.map(|(journal, n)| write(journal, StreamId(n), began + SPAN)).collect();
                (writers.join_all().await.concat(), began.elapsed())
            });
            assert_eq!(database.sql("SELECT count(*) FROM threadkeeper.events"), times.len().to_string());
            times.sort();
            let (rate, percentile) = (times.len() as f64 / span.as_secs_f64(), |p| times[times.len() * p / 100]);
            println!("| {hosts} | {threads} | {rate:.0} | {:.1?} | {:.1?} |", percentile(50), percentile(99));
        }
    }

    fn failover_time() {
        println!("\n| Next message admitted | Thread told | Taken over, beyond `detach_grace` |");
        let config = "host.lease = '15s'\nhost.shared_storage = 'nfs'\nrecovery.detach_grace = '10s'";
        for _ in 0..3 {
            let (mut cluster, thread) = Cluster::with_thread(&[config; 2]);
            cluster.begin_turn(thread);
            let settled = "SELECT bool_and(held_since < now() - interval '15s') FROM threadkeeper.hosts";
            wait_until("both hosts to settle", || (cluster.database.sql(settled) == "t").then_some(()));
            cluster.hosts[0].end(Signal::KILL);
            let (killed, message) = (Instant::now(), cluster.discord.say(thread, "meanwhile"));

            cluster.reply(thread, "is gone");
            let told = killed.elapsed();
            cluster.discord.wait_for("an acknowledgement", |it| it.message(message).filter(|it| !it.reactions.is_empty()));
            let admitted = killed.elapsed();
            cluster.reply(thread, "now runs on");
            println!("| {admitted:.1?} | {told:.1?} | {:.1?} |", killed.elapsed() - Duration::from_secs(10));
        }
    }
}
