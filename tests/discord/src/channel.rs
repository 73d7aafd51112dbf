//! Channels and threads.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::message::{Message, THREAD_STARTER};
use crate::refusal::{Outcome, Refusal};
use crate::sessions::GUILDS;
use crate::world::{World, time_of, user_json};
use crate::{BOT, GUILD};

/// The ids of a channel's messages, kept apart from [`Channel`] so that a copy of one stays cheap.
pub(crate) type History = BTreeSet<u64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelKind {
    Text = 0,
    Dm = 1,
    PublicThread = 11,
    PrivateThread = 12,
    Forum = 15,
}

#[derive(Clone, Debug)]
pub struct Channel {
    pub id: u64,
    pub kind: ChannelKind,
    pub name: String,
    /// Set for threads only.
    pub parent: Option<u64>,
    /// Who made the thread, or the other side of a DM.
    pub owner: u64,
    pub archived: bool,
    pub locked: bool,
    /// As on Discord, this may name a message that has since been deleted.
    pub last_message: Option<u64>,
    pub(crate) archived_at: Timestamp,
    /// The permission bits that an overwrite takes from everyone. Only those for reading are enforced.
    pub(crate) denied: u64,
}

impl Channel {
    pub(crate) fn new(id: u64, kind: ChannelKind, name: &str) -> Self {
        Self {
            id,
            kind,
            name: name.to_owned(),
            parent: None,
            owner: BOT,
            archived: false,
            locked: false,
            last_message: None,
            archived_at: Timestamp::now(),
            denied: 0,
        }
    }

    pub(crate) fn json(&self) -> Value {
        let mut json = json!({
            "id": self.id.to_string(), "type": self.kind as u8, "flags": 0,
            "last_message_id": self.last_message.map(|id| id.to_string()),
        });
        if self.kind == ChannelKind::Dm {
            json["recipients"] = json!([user_json(self.owner)]);
            return json;
        }
        json["guild_id"] = json!(GUILD.to_string());
        json["name"] = json!(self.name);
        json["parent_id"] = json!(self.parent.map(|id| id.to_string()));
        if self.denied != 0 {
            json["permission_overwrites"] = json!([{ "id": GUILD.to_string(), "type": 0, "allow": "0", "deny": self.denied.to_string() }]);
        }
        if self.parent.is_some() {
            json["owner_id"] = json!(self.owner.to_string());
            json["thread_metadata"] = json!({
                "archived": self.archived, "locked": self.locked, "auto_archive_duration": 1440,
                "archive_timestamp": self.archived_at.to_string(), "create_timestamp": time_of(self.id),
            });
        }
        json
    }
}

impl World {
    pub fn channel(&self, id: u64) -> Outcome<&Channel> {
        self.channels.get(&id).ok_or(Refusal::UNKNOWN_CHANNEL)
    }

    /// The channel, if it allows edits and reactions.
    pub fn active_channel(&self, id: u64) -> Outcome<&Channel> {
        let channel = self.channel(id)?;
        if channel.archived { Err(Refusal::ARCHIVED) } else { Ok(channel) }
    }

    pub fn in_guild(&self, channel: u64) -> bool {
        self.channel(channel).is_ok_and(|channel| channel.kind != ChannelKind::Dm)
    }

    pub fn guild_channels(&self) -> Vec<Value> {
        let listed = |channel: &&Channel| matches!(channel.kind, ChannelKind::Text | ChannelKind::Forum);
        self.channels.values().filter(listed).map(Channel::json).collect()
    }

    pub fn active_threads(&self) -> Vec<Value> {
        self.channels.values().filter(|it| it.parent.is_some() && !it.archived).map(Channel::json).collect()
    }

    pub fn add_channel(&mut self, channel: Channel) {
        if channel.kind != ChannelKind::Dm {
            let mut json = channel.json();
            json["newly_created"] = json!(true);
            let event = if channel.parent.is_some() { "THREAD_CREATE" } else { "CHANNEL_CREATE" };
            self.gateway.dispatch(GUILDS, event, json);
        }
        if let Some(parent) = channel.parent.and_then(|id| self.channels.get_mut(&id))
            && parent.kind == ChannelKind::Forum
        {
            parent.last_message = Some(channel.id);
        }
        self.histories.insert(channel.id, History::new());
        self.channels.insert(channel.id, channel);
    }

    pub fn dm(&mut self, user: u64) -> u64 {
        if let Some(dm) = self.channels.values().find(|it| it.kind == ChannelKind::Dm && it.owner == user) {
            return dm.id;
        }
        let id = self.next_id();
        self.add_channel(Channel { owner: user, ..Channel::new(id, ChannelKind::Dm, "") });
        id
    }

    /// Starts a thread that takes the id of `message` and opens with a pointer to it.
    pub fn thread_from(&mut self, parent: u64, message: u64, owner: u64, name: &str) -> Outcome {
        if self.channel(parent)?.kind != ChannelKind::Text {
            return Err(Refusal::WRONG_CHANNEL);
        }
        self.message(parent, message)?;
        if self.channels.contains_key(&message) {
            return Err(Refusal::HAS_THREAD);
        }
        let thread = Channel::new(message, ChannelKind::PublicThread, name);
        self.add_channel(Channel { parent: Some(parent), owner, ..thread });
        let mut pointer = Message::new(self.next_id(), message, owner);
        pointer.kind = THREAD_STARTER;
        pointer.extra.insert(
            "message_reference".into(),
            json!({ "message_id": message.to_string(), "channel_id": parent.to_string() }),
        );
        self.publish(pointer, None);
        Ok(self.channel(message)?.json())
    }

    pub fn update_channel(&mut self, id: u64, update: impl FnOnce(&mut Channel)) -> Outcome {
        let channel = self.channels.get_mut(&id).ok_or(Refusal::UNKNOWN_CHANNEL)?;
        let was_archived = channel.archived;
        update(channel);
        if channel.archived != was_archived {
            channel.archived_at = Timestamp::now();
        }
        let event = if channel.parent.is_some() { "THREAD_UPDATE" } else { "CHANNEL_UPDATE" };
        self.gateway.dispatch(GUILDS, event, channel.json());
        Ok(channel.json())
    }

    /// Removes a channel with its threads. Discord announces only the channel itself.
    pub fn delete_channel(&mut self, id: u64) -> Outcome<()> {
        let channel = self.channel(id)?;
        let event = if channel.parent.is_some() { "THREAD_DELETE" } else { "CHANNEL_DELETE" };
        self.gateway.dispatch(GUILDS, event, channel.json());
        for (gone, _) in self.channels.extract_if(.., |_, it| it.id == id || it.parent == Some(id)) {
            let history = self.histories.remove(&gone).unwrap_or_default();
            self.deleted.extend(history.iter().filter_map(|id| self.messages.remove(id)));
        }
        Ok(())
    }
}
