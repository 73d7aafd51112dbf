//! Gateway sessions, the events owed to them, and the controls over both.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::world::{id_of, list};
use crate::{BOT, Discord};

pub(crate) const GUILDS: u64 = 1 << 0;
pub(crate) const GUILD_MESSAGES: u64 = 1 << 9;
pub(crate) const DIRECT_MESSAGES: u64 = 1 << 12;
pub(crate) const MESSAGE_CONTENT: u64 = 1 << 15;

/// A client that falls further behind than this loses its session.
const BACKLOG: usize = 20_000;
/// How many sessions may wait for a resume. Killed clients leave one behind each.
const DETACHED_SESSIONS: usize = 8;

pub(crate) struct Event {
    intent: u64,
    name: &'static str,
    data: Value,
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
    withheld: bool,
    recent: VecDeque<Arc<Event>>,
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

    fn offer(&mut self, event: &Arc<Event>) {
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

impl Discord {
    fn gateway<T>(&self, change: impl FnOnce(&mut Gateway) -> T) -> T {
        self.shared.change(|world| change(&mut world.gateway))
    }

    /// How many sockets hold a session and are being served.
    pub fn connections(&self) -> usize {
        self.shared.read().gateway.links.values().filter(|it| it.session.is_some() && !it.silent).count()
    }

    /// After killing a client, call [`Self::wait_disconnected`] first, or its socket may still count.
    pub fn wait_connected(&self) {
        self.wait_for("a gateway session", |it| (it.connections() > 0).then_some(()));
    }

    pub fn wait_disconnected(&self) {
        self.wait_for("every gateway socket to close", |it| (it.connections() == 0).then_some(()));
    }

    /// How many IDENTIFYs arrived, refused ones included.
    pub fn identifies(&self) -> usize {
        self.shared.read().gateway.identifies
    }

    /// How many RESUMEs succeeded.
    pub fn resumes(&self) -> usize {
        self.shared.read().gateway.resumes
    }

    /// Sets `session_start_limit.remaining`.
    pub fn set_identifies_left(&self, remaining: u32) {
        self.gateway(|it| it.identifies_left = remaining);
    }

    /// Drops every socket without a close frame.
    pub fn cut_gateway(&self) {
        self.gateway(|it| it.links.clear());
    }

    /// While set, a RESUME gets Invalid Session, so what the client missed is never dispatched.
    pub fn refuse_resumes(&self, refuse: bool) {
        self.gateway(|it| it.refuse_resumes = refuse);
    }

    /// From now on a RESUME has its socket closed with `code`.
    pub fn close_resumes(&self, code: u16) {
        self.gateway(|it| it.closes_resumes = Some((code, 0)));
    }

    pub fn resumes_closed(&self) -> usize {
        self.shared.read().gateway.closes_resumes.map_or(0, |(_, count)| count)
    }

    /// The sockets that are open now stay open but never speak again. New ones work.
    pub fn go_silent(&self) {
        self.gateway(|it| it.links.values_mut().for_each(|link| link.silent = true));
    }

    /// Applies to sockets opened from now on.
    pub fn set_heartbeat_interval(&self, interval: Duration) {
        self.gateway(|it| it.heartbeat = interval);
    }

    /// The Developer Portal's switch, which starts on.
    pub fn set_message_content_intent(&self, enabled: bool) {
        self.gateway(|it| it.content_intent = enabled);
    }

    /// While set, things happen without any event, then or later.
    pub fn withhold_events(&self, withhold: bool) {
        self.gateway(|it| it.withheld = withhold);
    }

    /// Dispatches again the event that created this message, thread or interaction.
    pub fn repeat_event(&self, id: u64) {
        self.gateway(|it| {
            let created =
                |event: &&Arc<Event>| event.name.ends_with("_CREATE") && id_of(&event.data["id"]) == Some(id);
            // A thread can share its id with a message; the message is the one worth repeating.
            let event = it.recent.iter().filter(created).min_by_key(|event| event.intent == GUILDS).cloned();
            it.offer(&event.expect("an event with this id was dispatched"));
        });
    }
}
