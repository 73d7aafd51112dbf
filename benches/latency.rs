//! What the bridge adds to a turn.

use std::time::{Duration, Instant};

use threadkeeper_journal::{Event, Journal, Summary};

use crate::agent;
use crate::stage::*;
use crate::support::*;

const ROUND_TRIP: Duration = Duration::from_millis(100);
/// People do not write back within microseconds, so each turn finds the last one's commits done.
const BREATH: Duration = Duration::from_millis(5);

struct Sample {
    /// From the message being posted to the agent reading its prompt.
    inward: Duration,
    /// From the agent's answer to our request arriving at Discord.
    outward: Duration,
    calls_inward: usize,
    calls: usize,
}

fn sample(rig: &Rig, thread: u64) -> Sample {
    let (posted, posted_at) = (agent::now(), Instant::now());
    let [read, answered] = agent::times_in(&turn(rig, thread).content).unwrap().map(|at| at - posted);
    std::thread::sleep(BREATH);
    let calls = rig.discord.requests_since(posted_at);
    let reply = calls.iter().rfind(|call| call.method == "POST" && call.path.ends_with("/messages")).unwrap();
    Sample {
        inward: read,
        outward: (reply.at - posted_at).saturating_sub(answered),
        calls_inward: calls.iter().filter(|call| call.at < posted_at + read).count(),
        calls: calls.len(),
    }
}

/// In the latest turn: from its message to its guard, and from its end to its reply. The events of one
/// commit share a time.
fn commits_on_the_path(rig: &Rig, thread: u64) -> [usize; 2] {
    let events = rig.events(thread);
    let latest = |kind| events.iter().rposition(|event| event["type"] == kind).unwrap();
    [("MessageAdmitted", "TurnStarted"), ("TurnFinished", "ReplyQueued")]
        .map(|(from, to)| events[latest(from)..=latest(to)].chunk_by(|a, b| a["at"] == b["at"]).count())
}

pub fn of_a_turn(size: usize) {
    let rig = serving();
    // The other threads are there to be in the way.
    let thread = open_threads(&rig, size)[0];
    let bare = Journal::open(&rig.path("bare")).unwrap();
    let (samples, commits): (Vec<_>, Vec<_>) = block_on(async {
        let (mut appender, mut pairs) = (Appender::claim(&bare, 0).await, Vec::new());
        for _ in 0..300 * size {
            let sample = sample(&rig, thread);
            let started = Instant::now();
            appender.append(vec![Event::AgentSpoke { text: "x".repeat(100) }], Summary::default()).await;
            pairs.push((sample, started.elapsed()));
            std::thread::sleep(BREATH);
        }
        pairs.into_iter().unzip()
    });
    let commit = median(commits);
    compare("message → prompt, p50", median(samples.iter().map(|it| it.inward)), "a bare commit", commit);
    compare("agent's end → reply, p50", median(samples.iter().map(|it| it.outward)), "a bare commit", commit);
    let [inward, outward] = commits_on_the_path(&rig, thread);
    println!("  commits on those paths: {inward} and {outward}");
    println!("  REST calls for a short turn: {}", median(samples.iter().map(|it| it.calls)));

    rig.discord.set_latency(ROUND_TRIP);
    let distant = |_| {
        let sample = sample(&rig, thread);
        std::thread::sleep(ROUND_TRIP);
        sample
    };
    let samples: Vec<_> = (0..20 * size).map(distant).collect();
    compare(
        "message → prompt, Discord 50 ms away, p50",
        median(samples.iter().map(|it| it.inward)),
        "a round trip",
        ROUND_TRIP,
    );
    println!("  REST calls before the prompt: {}", samples.iter().map(|it| it.calls_inward).sum::<usize>());
}

pub fn beside_a_flood(size: usize) {
    let rig = serving();
    let (quiet, noisy) = (open_thread(&rig), open_threads(&rig, size));
    let timed_turn = || {
        std::thread::sleep(BREATH);
        time(|| _ = turn(&rig, quiet))
    };
    let alone: Vec<_> = std::iter::repeat_with(timed_turn).take(300).collect();
    noisy.iter().for_each(|thread| _ = rig.discord.say(*thread, agent::FLOOD));
    let all_are_printing = || !rig.path("work").join(agent::FLOOD_OVER).exists();
    let beside: Vec<_> = std::iter::from_fn(|| all_are_printing().then(timed_turn)).take(3000).collect();
    for percent in [50, 99] {
        let what = format!("a whole turn beside {size} flooding, p{percent} of {}", beside.len());
        compare(&what, percentile(percent, beside.clone()), "one alone", percentile(percent, alone.clone()));
    }
}
