//! How much of a real agent's start a person waits for. `scripts/test-agents --bench` provides the agents.

use std::time::Duration;

use serde_json::Value;

use crate::real::{self, RealAgent};
use crate::stage::*;
use crate::support::*;

/// Making a thread then takes about as long as it does at Discord.
const ROUND_TRIP: Duration = Duration::from_millis(300);

pub fn for_an_agent(scale: usize) {
    if std::env::var_os("THREADKEEPER_TEST_AGENT_PATH").is_none() {
        return println!("  not taken: run `scripts/test-agents --bench`");
    }
    for agent in [RealAgent::Codex, RealAgent::Claude, RealAgent::Pi, RealAgent::Opencode] {
        let (rig, _model) = real::serving(agent, "limits.idle_timeout = '3s'");
        rig.provide_repository();
        let round = |_| {
            rig.discord.set_latency(ROUND_TRIP);
            let thread = rig.discord.mention(CHANNEL, "hello");
            rig.reply(thread, "ok");
            let events = rig.events(thread);
            let made = events.iter().position(|event| event["type"] == "ReplyDelivered").unwrap();
            let in_turn = between(&events[..=made], "MessageAdmitted", "ReplyDelivered")
                + between(&events, "AgentStarted", "AgentReady");
            let new = between(&events, "MessageAdmitted", "TurnStarted");
            rig.discord.set_latency(Duration::ZERO);
            let [cold, typed] = [false, true].map(|types| {
                rig.wait_no_processes();
                rig.wait_events(thread, "AgentExited", 1 + usize::from(types));
                if types {
                    rig.discord.start_typing(thread);
                    rig.wait_events(thread, "AgentReady", 3);
                }
                rig.ask(thread, "again", "ok");
                between(&rig.events(thread), "MessageAdmitted", "TurnStarted")
            });
            rig.discord.delete_channel(thread);
            [new, in_turn, typed, cold]
        };
        let rounds: Vec<_> = (0..3 * scale).map(round).collect();
        let [new, in_turn, typed, cold] = [0, 1, 2, 3].map(|at| median(rounds.iter().map(|round| round[at])));
        compare(
            &format!("{agent:?}, message → prompt in a new thread"),
            new,
            "the thread's making and then the start",
            in_turn,
        );
        compare(&format!("{agent:?}, message → prompt after typing"), typed, "without typing", cold);
    }
}

/// From the latest event of one type to the latest of another.
fn between(events: &[Value], from: &str, to: &str) -> Duration {
    let at = |kind| {
        events.iter().rfind(|event| event["type"] == kind).unwrap()["at"]
            .as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .unwrap()
    };
    at(to).duration_since(at(from)).unsigned_abs()
}
