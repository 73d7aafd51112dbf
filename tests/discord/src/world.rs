//! Everything the stand-in knows, behind one lock.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::net::SocketAddr;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::channel::{Channel, ChannelKind, History};
use crate::faults::Network;
use crate::interactions::Exchange;
use crate::nonces::Nonces;
use crate::sessions::Gateway;
use crate::{BOT, CHANNEL, FORUM, Message, OWNER, Request};

const DISCORD_EPOCH_MS: i64 = 1_420_070_400_000;

pub(crate) struct Shared {
    world: Mutex<World>,
    /// Wakes blocked callers; `wakeups` does the same for the server's tasks.
    changed: Condvar,
    pub wakeups: watch::Sender<()>,
}

impl Shared {
    pub fn new(address: SocketAddr) -> Self {
        let mut world = World { address: address.to_string(), ..World::default() };
        world.add_channel(Channel::new(CHANNEL, ChannelKind::Text, "general"));
        world.add_channel(Channel::new(FORUM, ChannelKind::Forum, "forum"));
        world.roles.insert(BOT, vec![crate::BOT_ROLE]);
        Self { world: Mutex::new(world), changed: Condvar::new(), wakeups: watch::Sender::new(()) }
    }

    /// Locks without waking anyone. A caller's panic must not hide the state that explains it.
    pub fn read(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        let mut world = self.read();
        let result = change(&mut world);
        world.version += 1;
        drop(world);
        self.changed.notify_all();
        self.wakeups.send_replace(());
        result
    }

    pub fn wait_past(&self, version: u64, limit: Duration) {
        drop(self.changed.wait_timeout_while(self.read(), limit, |world| world.version == version));
    }
}

#[derive(Default)]
pub(crate) struct World {
    pub address: String,
    pub version: u64,
    last_id: u64,
    pub channels: BTreeMap<u64, Channel>,
    pub histories: HashMap<u64, History>,
    /// Ephemeral messages are here too, but in no history.
    pub messages: HashMap<u64, Message>,
    pub deleted: Vec<Message>,
    pub uploads: HashMap<u64, Arc<[u8]>>,
    /// Stands in for the signature of attachment links: only links that carry it are valid.
    pub link_key: u64,
    pub nonces: Nonces,
    pub roles: HashMap<u64, Vec<u64>>,
    pub former_members: HashSet<u64>,
    pub history_withheld: bool,
    pub commands: Vec<Value>,
    pub exchanges: HashMap<u64, Exchange>,
    pub gateway: Gateway,
    pub network: Network,
    pub requests: VecDeque<Request>,
    pub violations: Vec<String>,
}

impl World {
    pub fn next_id(&mut self) -> u64 {
        self.last_id = snowflake(Timestamp::now()).max(self.last_id + 1);
        self.last_id
    }

    pub fn past_id(&self, age: Duration) -> u64 {
        let mut id = snowflake(Timestamp::now() - age);
        while self.messages.contains_key(&id) {
            id += 1;
        }
        id
    }

    pub fn member_json(&self, user: u64) -> Value {
        let roles: Vec<_> = self.roles.get(&user).into_iter().flatten().map(u64::to_string).collect();
        json!({
            "user": user_json(user), "roles": roles, "joined_at": time_of(OWNER),
            "deaf": false, "mute": false, "flags": 0,
        })
    }
}

fn snowflake(at: Timestamp) -> u64 {
    ((at.as_millisecond() - DISCORD_EPOCH_MS) as u64) << 22
}

pub(crate) fn time_of(id: u64) -> String {
    let at = Timestamp::from_millisecond((id >> 22) as i64 + DISCORD_EPOCH_MS);
    at.expect("42 bits of milliseconds are in range").to_string()
}

pub(crate) fn user_json(id: u64) -> Value {
    let name = match id {
        BOT => "threadkeeper".to_owned(),
        OWNER => "owner".to_owned(),
        _ => format!("user{id}"),
    };
    json!({ "id": id.to_string(), "username": name, "discriminator": "0", "avatar": null, "bot": id == BOT })
}

/// Discord takes an id as a string or as a number.
pub(crate) fn id_of(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
