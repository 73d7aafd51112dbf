//! Looking at what happened, and waiting for it.

use std::fmt::Write;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::world::World;
use crate::{BOT, Channel, Discord, Message, Request};

/// How long a wait lasts before its test fails. `THREADKEEPER_TEST_PATIENCE` gives other seconds.
pub fn patience() -> Duration {
    Duration::from_secs(
        std::env::var("THREADKEEPER_TEST_PATIENCE").map_or(90, |seconds| seconds.parse().unwrap()),
    )
}
/// A condition may also depend on things outside Discord, such as a file.
const RECHECK: Duration = Duration::from_millis(50);
/// How many of the latest messages in each channel, and of the latest requests, a timeout prints.
const SHOWN: usize = 40;

impl World {
    fn visible(&self, channel: u64) -> impl DoubleEndedIterator<Item = &Message> {
        let ids = self.histories.get(&channel).into_iter().flatten();
        ids.map(|id| &self.messages[id]).filter(|message| !message.is_system())
    }
}

impl Discord {
    /// Oldest first, without system or ephemeral messages. Empty if the channel does not exist (yet).
    pub fn messages(&self, channel: u64) -> Vec<Message> {
        self.shared.read().visible(channel).cloned().collect()
    }

    /// The bot's share of [`Self::messages`].
    pub fn replies(&self, channel: u64) -> Vec<Message> {
        self.shared.read().visible(channel).filter(|it| it.author == BOT).cloned().collect()
    }

    pub fn latest(&self, channel: u64) -> Option<Message> {
        self.shared.read().visible(channel).next_back().cloned()
    }

    pub fn message(&self, id: u64) -> Option<Message> {
        self.shared.read().messages.get(&id).cloned()
    }

    /// The messages deleted from a channel or with it, in order of deletion.
    pub fn deleted(&self, channel: u64) -> Vec<Message> {
        self.shared
            .read()
            .deleted
            .iter()
            .filter(|it| it.channel == channel && !it.is_system())
            .cloned()
            .collect()
    }

    pub fn channel(&self, id: u64) -> Option<Channel> {
        self.shared.read().channels.get(&id).cloned()
    }

    pub fn threads(&self, parent: u64) -> Vec<Channel> {
        self.shared.read().channels.values().filter(|it| it.parent == Some(parent)).cloned().collect()
    }

    /// The latest 100,000 requests, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.read().requests.iter().cloned().collect()
    }

    pub fn requests_since(&self, since: Instant) -> Vec<Request> {
        let world = self.shared.read();
        world
            .requests
            .range(world.requests.partition_point(|request| request.at < since)..)
            .cloned()
            .collect()
    }

    /// The registered application commands.
    pub fn commands(&self) -> Vec<Value> {
        self.shared.read().commands.clone()
    }

    /// Every rule of Discord's that a client broke. Injected faults and lost races are not listed.
    pub fn violations(&self) -> Vec<String> {
        self.shared.read().violations.clone()
    }

    /// Blocks until `check` gives a value. Panics with a transcript after 60 seconds.
    #[track_caller]
    pub fn wait_for<T>(&self, what: &str, mut check: impl FnMut(&Self) -> Option<T>) -> T {
        let deadline = Instant::now() + patience();
        loop {
            let version = self.shared.read().version;
            if let Some(found) = check(self) {
                return found;
            }
            assert!(Instant::now() < deadline, "gave up waiting for {what}\n{}", self.transcript());
            self.shared.wait_past(version, RECHECK);
        }
    }

    /// The bot's first message in `channel` that contains the text.
    #[track_caller]
    pub fn wait_reply(&self, channel: u64, containing: &str) -> Message {
        self.wait_for(&format!("a reply in {channel} containing {containing:?}"), |discord| {
            let world = discord.shared.read();
            world.visible(channel).find(|it| it.author == BOT && it.content.contains(containing)).cloned()
        })
    }

    /// The end of every channel and of the request log, and all violations, for a failure message.
    pub fn transcript(&self) -> String {
        let world = self.shared.read();
        let mut out = String::new();
        let mut line = |line: String| writeln!(out, "{line}").expect("a string accepts writes");
        for channel in world.channels.values() {
            line(format!("{:?} {} {:?}", channel.kind, channel.id, channel.name));
            let mut messages: Vec<_> =
                world.messages.values().filter(|it| it.channel == channel.id && !it.is_system()).collect();
            messages.sort_by_key(|it| it.id);
            for it in messages.iter().rev().take(SHOWN).rev() {
                let author = if it.author == BOT { "bot".to_owned() } else { it.author.to_string() };
                let private = if it.ephemeral() { " (ephemeral)" } else { "" };
                let labels: Vec<_> = it.components.iter().map(|it| &it.label).collect();
                line(format!("  {author}{private}: {:?} {labels:?} {:?}", it.content, it.files));
            }
        }
        for request in world.requests.iter().rev().take(SHOWN).rev() {
            line(format!("{} {} -> {:?}", request.method, request.path, request.status));
        }
        world.violations.iter().for_each(|violation| line(format!("violation: {violation}")));
        out
    }
}
