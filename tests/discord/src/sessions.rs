//! Gateway sessions, the events owed to them, and the controls over both.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::BOT;
use crate::world::{id_of, list};

pub(crate) const GUILDS: u64 = 1 << 0;
pub(crate) const GUILD_MESSAGES: u64 = 1 << 9;
pub(crate) const DIRECT_MESSAGES: u64 = 1 << 12;
pub(crate) const GUILD_MESSAGE_TYPING: u64 = 1 << 11;
pub(crate) const MESSAGE_CONTENT: u64 = 1 << 15;

/// A client that falls further behind than this loses its session.
const BACKLOG: usize = 20_000;
/// How many sessions may wait for a resume. Killed clients leave one behind each.
const DETACHED_SESSIONS: usize = 8;

pub(crate) struct Event {
    pub intent: u64,
    pub name: &'static str,
    pub data: Value,
}

pub(crate) struct Session {
    intents: u64,
    /// The latest events; the last has the number `sequence`.
    backlog: VecDeque<Arc<Event>>,
    pub sequence: u64,
}

impl Session {
    pub fn new(intents: u64) -> Self {
        Self { intents, backlog: VecDeque::new(), sequence: 0 }
    }

    /// Queues an event for this session alone.
    pub fn tell(&mut self, intent: u64, name: &'static str, data: Value) {
        self.offer(&Arc::new(Event { intent, name, data }));
    }

    fn offer(&mut self, event: &Arc<Event>) {
        if self.intents & event.intent == event.intent {
            if self.backlog.len() == BACKLOG {
                self.backlog.pop_front();
            }
            self.backlog.push_back(event.clone());
            self.sequence += 1;
        }
    }

    /// The frames that follow number `seen`, or `None` if they are no longer all here.
    pub fn frames_after(&self, seen: u64) -> Option<impl Iterator<Item = Value>> {
        let start = self.backlog.len().checked_sub(self.sequence.checked_sub(seen)? as usize)?;
        Some(self.backlog.range(start..).zip(seen + 1..).map(
            |(event, sequence)| json!({ "op": 0, "s": sequence, "t": event.name, "d": self.redact(event) }),
        ))
    }

    fn redact(&self, event: &Event) -> Value {
        let mut data = event.data.clone();
        let is_bot = |user: &Value| id_of(&user["id"]) == Some(BOT);
        let readable = self.intents & MESSAGE_CONTENT != 0
            || is_bot(&data["author"])
            || list(&data["mentions"]).iter().any(is_bot);
        if event.intent == GUILD_MESSAGES && data.get("content").is_some() && !readable {
            data["content"] = json!("");
            data["attachments"] = json!([]);
        }
        data
    }
}

/// One open socket. Its task ends when this is removed.
#[derive(Default)]
pub(crate) struct Link {
    pub session: Option<u64>,
    pub sent: u64,
    pub silent: bool,
    /// When the last minute's commands arrived. Heartbeats are left out, since tests speed them up.
    pub commands: VecDeque<Instant>,
}

pub(crate) struct Gateway {
    pub sessions: BTreeMap<u64, Session>,
    pub links: BTreeMap<u64, Link>,
    pub heartbeat: Duration,
    pub identifies: usize,
    pub identifies_left: u32,
    pub resumes: usize,
    pub refuse_resumes: bool,
    /// The close code that every RESUME gets, and how many have.
    pub closes_resumes: Option<(u16, usize)>,
    pub content_intent: bool,
    pub withheld: bool,
    pub recent: VecDeque<Arc<Event>>,
}

impl Default for Gateway {
    fn default() -> Self {
        Self {
            sessions: BTreeMap::new(),
            links: BTreeMap::new(),
            heartbeat: Duration::from_millis(41_250),
            identifies: 0,
            identifies_left: 1000,
            resumes: 0,
            refuse_resumes: false,
            closes_resumes: None,
            content_intent: true,
            withheld: false,
            recent: VecDeque::new(),
        }
    }
}

impl Gateway {
    pub fn has_audience(&self) -> bool {
        !self.withheld && !self.sessions.is_empty()
    }

    pub fn dispatch(&mut self, intent: u64, name: &'static str, data: Value) {
        if self.has_audience() {
            let event = Arc::new(Event { intent, name, data });
            self.offer(&event);
            self.recent.truncate(BACKLOG - 1);
            self.recent.push_front(event);
        }
    }

    pub fn offer(&mut self, event: &Arc<Event>) {
        self.sessions.values_mut().for_each(|session| session.offer(event));
    }

    pub fn forget_old_sessions(&mut self) {
        let detached = |id: &u64| self.links.values().all(|link| link.session != Some(*id));
        let old: Vec<_> =
            self.sessions.keys().rev().copied().filter(detached).skip(DETACHED_SESSIONS).collect();
        self.sessions.retain(|id, _| !old.contains(id));
    }

    /// `GATEWAY_MESSAGE_CONTENT_LIMITED` is what the portal's switch sets for an unverified bot.
    pub fn application_flags(&self) -> u64 {
        u64::from(self.content_intent) << 19
    }
}
