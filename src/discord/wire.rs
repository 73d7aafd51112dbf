//! The parts of Discord's objects that we read.
//!
//! These serve the gateway and history alike. They ask for as little as they can, because one message
//! that a strict type rejects would vanish from the gateway, and take a whole page of history with it.

use serde::Deserialize;
use serde_json::Value;
use threadkeeper_journal::{Author, MessageId, StreamId, Timestamp, UserId};

const EPOCH: u64 = 1_420_070_400_000;

pub fn time_of(id: MessageId) -> Timestamp {
    Timestamp((id.0 >> 22) + EPOCH)
}

/// The lowest id that can have been given out `at` that time.
pub fn id_at(at: Timestamp) -> MessageId {
    MessageId(at.0.saturating_sub(EPOCH) << 22)
}

/// Every id is written alike, so any will do for a guild, a role or an application.
pub type Id = StreamId;

#[derive(Clone, Debug, Deserialize)]
pub struct User {
    pub id: UserId,
    pub username: Option<String>,
    pub global_name: Option<String>,
    pub bot: Option<bool>,
}

impl User {
    pub fn author(&self) -> Author {
        let name = self.global_name.clone().or(self.username.clone()).unwrap_or_else(|| self.id.to_string());
        Author { id: self.id, name }
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Member {
    pub user: Option<User>,
    #[serde(default)]
    pub roles: Vec<Id>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub channel_id: StreamId,
    /// Like `member`, only the gateway sends it.
    pub guild_id: Option<Id>,
    pub member: Option<Member>,
    pub author: User,
    pub webhook_id: Option<Id>,
    #[serde(default, rename = "type")]
    pub kind: u8,
    pub flags: Option<u64>,
    pub edited_timestamp: Option<String>,
    #[serde(flatten)]
    pub content: Content,
    pub message_reference: Option<MessageReference>,
    pub referenced_message: Option<Content>,
    pub message_snapshots: Option<Vec<Snapshot>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Content {
    #[serde(rename = "content")]
    pub text: String,
    pub attachments: Vec<Attachment>,
    pub embeds: Vec<Value>,
    pub sticker_items: Option<Vec<Sticker>>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct MessageReference {
    pub message_id: Option<MessageId>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Snapshot {
    pub message: Content,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Sticker {
    pub name: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Attachment {
    pub id: Id,
    pub filename: String,
    pub size: u64,
    pub url: String,
}

impl Message {
    /// Written by a person: no bot, no webhook, and no notice of a pin or a new thread.
    pub fn is_human(&self) -> bool {
        const PLAIN: u8 = 0;
        const REPLY: u8 = 19;
        self.author.bot != Some(true) && self.webhook_id.is_none() && matches!(self.kind, PLAIN | REPLY)
    }

    pub fn is_voice_note(&self) -> bool {
        self.flags.is_some_and(|flags| flags & (1 << 13) != 0)
    }

    pub fn mentions(&self, user: UserId) -> bool {
        mentions_of(user).iter().any(|mention| self.content.text.contains(mention))
    }

    pub fn text_without(&self, user: UserId) -> String {
        mentions_of(user)
            .iter()
            .fold(self.content.text.clone(), |text, mention| text.replace(mention, ""))
            .trim()
            .to_owned()
    }

    pub fn forwarded(&self) -> impl Iterator<Item = &Content> {
        self.message_snapshots.iter().flatten().map(|snapshot| &snapshot.message)
    }

    pub fn attachments(&self) -> impl Iterator<Item = &Attachment> {
        [&self.content].into_iter().chain(self.forwarded()).flat_map(|content| &content.attachments)
    }
}

fn mentions_of(user: UserId) -> [String; 2] {
    [format!("<@{user}>"), format!("<@!{user}>")]
}

#[derive(Clone, Debug, Deserialize)]
pub struct Channel {
    pub id: StreamId,
    #[serde(rename = "type")]
    kind: u8,
    pub guild_id: Option<Id>,
    pub parent_id: Option<StreamId>,
    pub name: Option<String>,
    pub last_message_id: Option<MessageId>,
    pub thread_metadata: Option<ThreadMetadata>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct ThreadMetadata {
    pub archive_timestamp: Option<jiff::Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    Forum,
    Thread { parent: StreamId },
    Direct,
    Other,
}

impl Channel {
    pub fn kind(&self) -> Kind {
        match (self.kind, self.parent_id) {
            (0 | 5, _) => Kind::Text,
            (15 | 16, _) => Kind::Forum,
            (10..=12, Some(parent)) => Kind::Thread { parent },
            (1, _) => Kind::Direct,
            _ => Kind::Other,
        }
    }
}

#[derive(Deserialize)]
pub struct Threads {
    pub threads: Vec<Channel>,
    #[serde(default)]
    pub has_more: bool,
}

#[derive(Clone, Deserialize)]
pub struct Interaction {
    pub id: MessageId,
    pub token: String,
    #[serde(rename = "type")]
    pub kind: u8,
    pub channel_id: StreamId,
    pub guild_id: Option<Id>,
    pub member: Option<Member>,
    pub user: Option<User>,
    pub message: Option<Reference>,
    #[serde(default)]
    pub data: Value,
}

impl Interaction {
    pub fn user(&self) -> Option<&User> {
        self.member.as_ref().and_then(|member| member.user.as_ref()).or(self.user.as_ref())
    }
}

/// Anything of which only the id matters.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Reference {
    pub id: MessageId,
}

/// Reads what it can of a list. An item that is unreadable even by these types is logged and left out.
pub fn each<T: serde::de::DeserializeOwned>(list: Vec<Value>) -> Vec<T> {
    list.into_iter().filter_map(read).collect()
}

pub fn read<T: serde::de::DeserializeOwned>(value: Value) -> Option<T> {
    let kind = std::any::type_name::<T>();
    serde_json::from_value(value)
        .inspect_err(|error| tracing::warn!(%error, kind, "cannot read what Discord sent"))
        .ok()
}
