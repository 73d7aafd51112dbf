//! Plain messages and clicks, which are all that the crash test sends.

use std::time::Instant;

use serde_json::{Value, json};

use crate::interactions::{Exchange, Kind};
use crate::limits::FILE_BYTES;
use crate::mentions::{allow_all, pings};
use crate::world::user_json;
use crate::{BOT, Discord, GUILD, Interaction, Message};

impl Discord {
    pub fn say(&self, channel: u64, text: &str) -> u64 {
        self.shared.change(|world| {
            let (id, pinged) = (world.next_id(), pings(text, &allow_all(), None));
            world.publish(
                Message { content: text.trim().into(), pinged, ..Message::new(id, channel, self.user) },
                None,
            );
            id
        })
    }

    /// Says `text` after a mention of the bot. A thread started from the message takes its id.
    pub fn mention(&self, channel: u64, text: &str) -> u64 {
        self.say(channel, &format!("<@{BOT}> {text}"))
    }

    /// How many IDENTIFYs arrived, refused ones included.
    pub fn identifies(&self) -> usize {
        self.shared.read().gateway.identifies
    }

    /// Sets `session_start_limit.remaining`.
    pub fn set_identifies_left(&self, remaining: u32) {
        self.shared.change(|world| world.gateway.identifies_left = remaining);
    }

    pub fn click(&self, message: u64, custom_id: &str) -> Interaction {
        self.use_component(message, json!({ "component_type": 2, "custom_id": custom_id }))
    }

    pub(crate) fn use_component(&self, message: u64, data: Value) -> Interaction {
        let channel = self.message(message).expect("a message that holds the component").channel;
        self.interact(Kind::Component, channel, Some(message), data)
    }

    pub(crate) fn interact(&self, kind: Kind, channel: u64, source: Option<u64>, data: Value) -> Interaction {
        self.shared.change(|world| {
            let id = world.next_id();
            let mut json = json!({
                "id": id.to_string(), "application_id": BOT.to_string(), "type": kind as u8, "data": data,
                "channel_id": channel.to_string(), "channel": world.channel(channel).expect("a channel").json(),
                "token": crate::callbacks::token(id), "version": 1, "locale": "en-US", "entitlements": [],
                "attachment_size_limit": FILE_BYTES,
            });
            if world.in_guild(channel) {
                json["guild_id"] = json!(GUILD.to_string());
                json["member"] = world.member_json(self.user);
            } else {
                json["user"] = user_json(self.user);
            }
            if let Some(message) = source.and_then(|id| world.messages.get(&id)) {
                json["message"] = world.message_json(message);
            }
            let started = Instant::now();
            let exchange = Exchange { kind, channel, started, is_expired: false, source, ack: None, original: None, touched: vec![] };
            world.exchanges.insert(id, exchange);
            world.gateway.dispatch(0, "INTERACTION_CREATE", json);
            Interaction { id, discord: self.clone() }
        })
    }
}
