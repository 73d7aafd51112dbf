//! Reminders and monitors, the agent's tools, and `send`.

pub mod clock;
mod commands;
mod files;
mod mcp;
mod rules;
mod send;
mod time;
mod tools;

use std::ops::{Deref, DerefMut};

use serde_json::Value;

use self::clock::Clock;
use crate::support::*;

const HOUR: i64 = 3600;

/// One thread of a bridge whose wall clock the test can set.
struct Scene {
    rig: Rig,
    clock: Clock,
    thread: u64,
}

impl Scene {
    fn new(config: &str) -> Self {
        // To a clock that is ahead, every message looks old.
        let mut rig = Rig::new(&format!("recovery.ask_after = 'never'\n{config}"));
        let clock = Clock::install(&mut rig);
        rig.start();
        let thread = rig.thread("hello");
        Self { rig, clock, thread }
    }

    /// Says `text`, and waits for a reply that contains `expected`.
    #[track_caller]
    fn say(&self, text: &str, expected: &str) -> Message {
        self.ask(self.thread, text, expected)
    }

    /// Moves the clock on, and has the thread look at it. Returns a message id that precedes whatever comes of that.
    #[track_caller]
    fn pass(&self, seconds: i64) -> u64 {
        let before = self.discord.messages(self.thread).last().unwrap().id;
        self.clock.advance(seconds);
        self.say("/queue drop", "Usage");
        before
    }

    /// Moves the clock on, and waits for a reply that contains `expected`.
    #[track_caller]
    fn after(&self, seconds: i64, expected: &str) -> Message {
        self.reply_after(self.thread, self.pass(seconds), expected)
    }

    /// Starts a turn that lasts until [`Self::release`].
    fn occupy(&self) {
        self.discord.say(self.thread, "@wait released\n@say free again");
        self.wait_events(self.thread, "ToolStarted", 1);
    }

    fn release(&self) {
        self.write("work/released", "");
    }

    fn all(&self, kind: &str) -> Vec<Value> {
        self.events(self.thread).into_iter().filter(|event| event["type"] == kind).collect()
    }

    /// The prompts that reminders gave the agent, by its own record.
    fn runs(&self) -> Vec<String> {
        self.prompts().into_iter().filter(|prompt| prompt.starts_with("[Scheduled reminder")).collect()
    }

    fn count(&self, text: &str) -> usize {
        self.replies(self.thread).iter().filter(|reply| reply.content.contains(text)).count()
    }
}

impl Deref for Scene {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

impl DerefMut for Scene {
    fn deref_mut(&mut self) -> &mut Rig {
        &mut self.rig
    }
}

fn second(time: &str) -> i64 {
    time.parse::<jiff::Timestamp>().unwrap().as_second()
}

/// As Discord is told to show `time` in each reader's own zone.
fn stamp(time: &str) -> String {
    format!("<t:{}:f>", second(time))
}
