//! What the sandbox adds to a real agent's start. `scripts/test-agents --bench` provides the agents.

use std::time::Duration;

use crate::real::{self, RealAgent};
use crate::stage::*;
use crate::support::*;

const SANDBOXES: [&str; 3] = ["enabled = false", "enforcer = 'bubblewrap'", "enforcer = 'landlock'"];

pub fn start_of_an_agent(scale: usize) {
    if std::env::var_os("THREADKEEPER_TEST_AGENT_PATH").is_none() {
        return println!("  not taken: run `scripts/test-agents --bench`");
    }
    for agent in [RealAgent::Codex, RealAgent::Claude, RealAgent::Pi, RealAgent::Opencode] {
        let rigs = SANDBOXES.map(|sandbox| real::serving(agent, &format!("sandbox.{sandbox}")));
        // In turn, so that the machine's moods fall on all three alike. The first round fills the caches.
        let rounds: Vec<_> =
            (0..=15 * scale).map(|_| rigs.each_ref().map(|(rig, _)| start(rig))).skip(1).collect();
        let [off, bubblewrap, landlock] = [0, 1, 2].map(|at| median(rounds.iter().map(|round| round[at])));
        compare(&format!("{agent:?} under bubblewrap"), bubblewrap, "no sandbox", off);
        compare(&format!("{agent:?} under Landlock"), landlock, "no sandbox", off);
    }
}

/// From the decision to start an agent to the end of its handshake.
fn start(rig: &Rig) -> Duration {
    let thread = rig.discord.mention(CHANNEL, "hello");
    rig.reply(thread, "ok");
    let at = |kind| {
        rig.wait_events(thread, kind, 1)[0]["at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap()
    };
    let taken = at("AgentReady").duration_since(at("AgentStarted")).unsigned_abs();
    rig.discord.delete_channel(thread);
    rig.wait_no_processes();
    taken
}
