//! Messages: their shape, their storage and their gateway events.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::GUILD;
use crate::mentions::{Ping, mentioned};
use crate::refusal::{Outcome, Refusal};
use crate::sessions::{DIRECT_MESSAGES, GUILD_MESSAGES};
use crate::world::{World, list, text, time_of, user_json};

pub(crate) const THREAD_CREATED: u8 = 18;
pub(crate) const THREAD_STARTER: u8 = 21;
const REPLY: u8 = 19;

pub(crate) const EPHEMERAL: u64 = 1 << 6;
pub(crate) const LOADING: u64 = 1 << 7;
pub(crate) const SUPPRESS_NOTIFICATIONS: u64 = 1 << 12;
pub(crate) const VOICE_MESSAGE: u64 = 1 << 13;

#[derive(Clone, Debug, Default)]
pub struct Message {
    pub id: u64,
    pub channel: u64,
    pub author: u64,
    pub content: String,
    /// Buttons and menus, in reading order.
    pub components: Vec<Component>,
    pub embeds: Vec<Value>,
    pub files: Vec<File>,
    /// The bot's reactions.
    pub reactions: Vec<String>,
    pub edits: usize,
    /// Everyone that any version of the message pinged.
    pub pinged: Vec<Ping>,
    /// Whether it was sent neither silently nor ephemerally.
    pub notified: bool,
    pub reply_to: Option<u64>,
    pub flags: u64,
    pub(crate) kind: u8,
    pub(crate) rows: Vec<Value>,
    pub(crate) by_bot: bool,
    /// Wire fields that only some messages have, sent as they are.
    pub(crate) extra: Map<String, Value>,
}

#[derive(Clone, Debug)]
pub struct Component {
    pub row: usize,
    pub custom_id: String,
    /// A button's label or a menu's placeholder.
    pub label: String,
    pub disabled: bool,
    /// A menu's choices as (label, value). Empty for a button.
    pub options: Vec<(String, String)>,
}

#[derive(Clone)]
pub struct File {
    pub name: String,
    pub content_type: Option<String>,
    pub bytes: Arc<[u8]>,
    pub(crate) id: u64,
}

impl File {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

impl std::fmt::Debug for File {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} ({} bytes)", self.name, self.bytes.len())
    }
}

impl Message {
    pub(crate) fn new(id: u64, channel: u64, author: u64) -> Self {
        Self { id, channel, author, by_bot: author == crate::BOT, ..Self::default() }
    }

    pub fn button(&self, label: &str) -> Option<&Component> {
        self.components.iter().find(|it| it.options.is_empty() && it.label == label)
    }

    /// The first select menu.
    pub fn menu(&self) -> Option<&Component> {
        self.components.iter().find(|it| !it.options.is_empty())
    }

    /// Whether only the person who clicked or typed the command can see it.
    pub fn ephemeral(&self) -> bool {
        self.flags & EPHEMERAL != 0
    }

    pub(crate) fn is_system(&self) -> bool {
        matches!(self.kind, THREAD_CREATED | THREAD_STARTER)
    }

    pub(crate) fn set_rows(&mut self, rows: &[Value]) {
        let choice = |it: &Value| (text(&it["label"]).to_owned(), text(&it["value"]).to_owned());
        self.rows = rows.to_vec();
        self.components.clear();
        for (row, json) in rows.iter().enumerate() {
            self.components.extend(list(&json["components"]).iter().map(|it| Component {
                row,
                custom_id: text(&it["custom_id"]).to_owned(),
                label: text(it.get("label").unwrap_or(&it["placeholder"])).to_owned(),
                disabled: it["disabled"] == true,
                options: list(&it["options"]).iter().map(choice).collect(),
            }));
        }
    }
}

impl World {
    pub fn message(&self, channel: u64, id: u64) -> Outcome<&Message> {
        self.channel(channel)?;
        let found = self.messages.get(&id).filter(|it| it.channel == channel && !it.ephemeral());
        found.ok_or(Refusal::UNKNOWN_MESSAGE)
    }

    /// Adds a message to its channel, which unarchives a thread.
    pub fn publish(&mut self, mut message: Message, nonce: Option<&Value>) {
        message.notified = message.flags & (SUPPRESS_NOTIFICATIONS | EPHEMERAL) == 0;
        if !message.ephemeral() {
            if self.channels[&message.channel].archived {
                self.update_channel(message.channel, |it| it.archived = false).expect("the channel exists");
            }
            let channel = self.channels.get_mut(&message.channel).expect("the channel exists");
            channel.last_message = channel.last_message.max(Some(message.id));
            self.histories.entry(message.channel).or_default().insert(message.id);
        }
        self.announce("MESSAGE_CREATE", &message, nonce);
        self.messages.insert(message.id, message);
    }

    pub fn republish(&mut self, mut message: Message) {
        message.edits += 1;
        message.extra.insert("edited_timestamp".into(), json!(Timestamp::now().to_string()));
        self.announce("MESSAGE_UPDATE", &message, None);
        self.messages.insert(message.id, message);
    }

    pub fn delete_message(&mut self, id: u64) -> Outcome {
        let message = self.messages.remove(&id).ok_or(Refusal::UNKNOWN_MESSAGE)?;
        self.histories.entry(message.channel).or_default().remove(&id);
        let json = json!({ "id": id.to_string(), "channel_id": message.channel.to_string() });
        self.dispatch_in(message.channel, "MESSAGE_DELETE", json);
        self.deleted.push(message);
        Ok(Value::Null)
    }

    pub fn store(&mut self, mut file: File) -> File {
        file.id = self.next_id();
        self.uploads.insert(file.id, file.bytes.clone());
        file
    }

    fn announce(&mut self, event: &'static str, message: &Message, nonce: Option<&Value>) {
        if message.ephemeral() || !self.gateway.has_audience() {
            return;
        }
        let mut json = self.message_json(message);
        if let Some(nonce) = nonce {
            json["nonce"] = nonce.clone();
        }
        if self.in_guild(message.channel) && !message.extra.contains_key("webhook_id") {
            json["member"] = self.member_json(message.author);
        }
        self.dispatch_in(message.channel, event, json);
    }

    fn dispatch_in(&mut self, channel: u64, event: &'static str, mut json: Value) {
        if self.in_guild(channel) {
            json["guild_id"] = json!(GUILD.to_string());
            self.gateway.dispatch(GUILD_MESSAGES, event, json);
        } else {
            self.gateway.dispatch(DIRECT_MESSAGES, event, json);
        }
    }

    /// The message as REST returns it: no guild, member or nonce.
    pub fn message_json(&self, message: &Message) -> Value {
        let mut json = self.shallow_json(message);
        if let Some(id) = message.reply_to {
            json["referenced_message"] = json!(self.messages.get(&id).map(|it| self.shallow_json(it)));
        }
        if let Some(thread) = self.channels.get(&message.id).filter(|it| it.id != message.channel) {
            json["thread"] = thread.json();
        }
        json
    }

    fn shallow_json(&self, message: &Message) -> Value {
        let reaction = |emoji| {
            json!({
                "emoji": { "id": null, "name": emoji }, "count": 1, "me": true, "me_burst": false,
                "count_details": { "burst": 0, "normal": 1 }, "burst_colors": [],
            })
        };
        let (users, roles) = mentioned(&message.pinged);
        let mut json = json!({
            "id": message.id.to_string(), "channel_id": message.channel.to_string(), "type": message.kind,
            "author": user_json(message.author), "content": message.content, "flags": message.flags,
            "timestamp": time_of(message.id), "edited_timestamp": null, "tts": false, "pinned": false,
            "mentions": users, "mention_roles": roles,
            "mention_everyone": message.pinged.contains(&Ping::Everyone),
            "attachments": Value::from_iter(message.files.iter().map(|it| self.file_json(it, message.flags))),
            "reactions": Value::from_iter(message.reactions.iter().map(reaction)),
            "embeds": message.embeds, "components": message.rows,
        });
        json["author"]["bot"] = json!(message.by_bot);
        if let Some(id) = message.reply_to {
            json["type"] = json!(REPLY);
            json["message_reference"] =
                json!({ "type": 0, "message_id": id.to_string(), "channel_id": message.channel.to_string() });
        }
        for (key, value) in &message.extra {
            json[key] = value.clone();
        }
        json
    }

    fn file_json(&self, file: &File, flags: u64) -> Value {
        let slug = file.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let expiry = Timestamp::now().as_second() + 24 * 60 * 60;
        let Self { address, link_key, .. } = self;
        let url = format!("http://{address}/attachments/{}/{slug}?ex={expiry:x}&hm={link_key}", file.id);
        let mut json = json!({
            "id": file.id.to_string(), "filename": file.name, "size": file.bytes.len(),
            "url": url, "proxy_url": url,
        });
        if let Some(content_type) = &file.content_type {
            json["content_type"] = json!(content_type);
        }
        if flags & VOICE_MESSAGE != 0 {
            json["duration_secs"] = json!(1.0);
            json["waveform"] = json!("AAAA");
        }
        json
    }
}
