//! The commands of a thread: what each does, what it refuses, and that it survives a kill.

mod agents;
mod config;
mod conversations;
mod models;
mod modes;
mod parsing;
mod queue;
mod repository;
mod slash;

use serde_json::Value;

use crate::support::*;

const FRIEND: u64 = 71;
/// The owner is the admin, and the friend is not.
const TWO_PEOPLE: &str = "discord.allow_users = [71, 1100000000000000002]\n";
/// A second agent: the same program, with options of its own.
const OTHER: &str = "
[agents.other]
command = ['${TEST_AGENT}', '${TEST_ROOT}/agent']
env = { WHO = 'other' }
";

/// A bridge, and a thread in it that has had one turn.
fn talking(config: &str) -> (Rig, u64) {
    let rig = Rig::serving(config);
    let thread = rig.thread("hello");
    (rig, thread)
}

/// The same, with a turn that runs until there is a file `work/go`.
fn busy(config: &str) -> (Rig, u64) {
    let rig = Rig::serving(config);
    let thread = rig.discord.mention(CHANNEL, "@wait go\n@model");
    rig.wait_events(thread, "ToolStarted", 1);
    (rig, thread)
}

/// Checks that each command gets its explanation, and leaves no event but that reply.
#[track_caller]
fn assert_refused(rig: &Rig, thread: u64, cases: &[(&str, &str)]) {
    let changes = || {
        let mut events = rig.events(thread);
        let is_incidental =
            |kind: &str| kind.starts_with("Reply") || ["AgentDetached", "AgentReattached"].contains(&kind);
        events.retain(|event| !is_incidental(event["type"].as_str().unwrap()));
        events
    };
    let before = changes();
    for (command, explanation) in cases {
        rig.ask(thread, command, explanation);
    }
    assert_eq!(changes(), before);
}

/// The `cwd` and `env` of the latest agent process.
fn launch(rig: &Rig) -> Value {
    rig.agent_calls("started").pop().unwrap()
}

/// As the agent sees it, with symlinks resolved.
fn real(rig: &Rig, relative: &str) -> String {
    rig.path(relative).canonicalize().unwrap().display().to_string()
}

#[track_caller]
fn pick(rig: &Rig, message: &Message, value: &str) -> Interaction {
    let menu = message.menu().expect("a menu");
    assert!(menu.options.iter().any(|(_, offered)| offered == value), "{menu:?}");
    rig.discord.select(message.id, &menu.custom_id, &[value])
}
