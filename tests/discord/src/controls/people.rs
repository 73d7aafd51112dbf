//! What people do with messages, threads and members.

use std::time::Duration;

use serde_json::{Value, json};

use crate::mentions::{allow_all, pings};
use crate::message::{THREAD_CREATED, VOICE_MESSAGE};
use crate::sessions::GUILDS;
use crate::world::{World, time_of};
use crate::{BOT, CHANNEL, Channel, ChannelKind, Discord, FORUM, File, GUILD, Message};

const HAS_SNAPSHOT: u64 = 1 << 14;

/// A message being written. Nothing happens until [`Draft::send`].
#[must_use = "call `send`"]
pub struct Draft<'a> {
    discord: &'a Discord,
    message: Message,
    age: Option<Duration>,
    title: Option<String>,
    expired_links: bool,
}

impl Draft<'_> {
    pub fn author(mut self, user: u64) -> Self {
        self.message.author = user;
        self
    }

    /// Written by another bot with this id.
    pub fn by_bot(mut self, bot: u64) -> Self {
        self.message.by_bot = true;
        self.author(bot)
    }

    pub fn by_webhook(self, webhook: u64) -> Self {
        self.by_bot(webhook).with("webhook_id", json!(webhook.to_string()))
    }

    pub fn attach(mut self, name: &str, content_type: Option<&str>, bytes: impl AsRef<[u8]>) -> Self {
        let content_type = content_type.map(str::to_owned);
        self.message.files.push(File {
            name: name.to_owned(),
            content_type,
            bytes: bytes.as_ref().into(),
            id: 0,
        });
        self
    }

    pub fn voice_note(mut self, ogg: impl AsRef<[u8]>) -> Self {
        self.message.flags |= VOICE_MESSAGE;
        self.attach("voice-message.ogg", Some("audio/ogg"), ogg)
    }

    /// Calls [`Discord::expire_links`] before anyone can act on the event.
    pub fn expired_links(self) -> Self {
        Self { expired_links: true, ..self }
    }

    pub fn reply_to(mut self, message: u64) -> Self {
        self.message.reply_to = Some(message);
        self
    }

    /// Forwards a message from elsewhere that said `content`.
    pub fn forward(mut self, content: &str) -> Self {
        let source = self.discord.shared.change(World::next_id);
        let snapshot = json!({
            "type": 0, "content": content, "timestamp": time_of(source), "flags": 0,
            "mentions": [], "mention_roles": [], "attachments": [], "embeds": [],
        });
        let reference =
            json!({ "type": 1, "message_id": source.to_string(), "channel_id": CHANNEL.to_string() });
        self.message.flags |= HAS_SNAPSHOT;
        self.with("message_snapshots", json!([{ "message": snapshot }])).with("message_reference", reference)
    }

    /// Adds an embed to the message that is being forwarded.
    pub fn embed(mut self, title: &str, description: &str) -> Self {
        self.message.extra["message_snapshots"][0]["message"]["embeds"] =
            json!([{ "title": title, "description": description }]);
        self
    }

    pub fn sticker(self, name: &str) -> Self {
        let id = self.discord.shared.change(World::next_id);
        self.with("sticker_items", json!([{ "id": id.to_string(), "name": name, "format_type": 1 }]))
    }

    /// Gives the message the id that it would have had `age` ago.
    pub fn backdated(self, age: Duration) -> Self {
        Self { age: Some(age), ..self }
    }

    /// Makes it the first message of a new post, when the channel is a forum.
    pub fn titled(self, title: &str) -> Self {
        Self { title: Some(title.to_owned()), ..self }
    }

    /// Sets a field of the message as Discord sends it.
    pub fn with(mut self, field: &str, value: Value) -> Self {
        self.message.extra.insert(field.to_owned(), value);
        self
    }

    /// Returns the message's id.
    pub fn send(self) -> u64 {
        let Self { discord, mut message, age, title, expired_links } = self;
        discord.shared.change(|world| {
            world.channel(message.channel).expect("a channel to write in");
            let id = age.map(|age| world.past_id(age)).unwrap_or_else(|| world.next_id());
            message.id = id;
            if let Some(title) = title {
                let post = Channel::new(id, ChannelKind::PublicThread, &title);
                world.add_channel(Channel { parent: Some(message.channel), owner: message.author, ..post });
                message.channel = id;
            }
            message.files = message.files.into_iter().map(|file| world.store(file)).collect();
            message.pinged = pings(&message.content, &allow_all(), world.replied_to(&message));
            world.publish(message, None);
            world.link_key += u64::from(expired_links);
            id
        })
    }
}

impl Discord {
    pub fn draft(&self, channel: u64, text: &str) -> Draft<'_> {
        let message = Message { content: text.trim().to_owned(), ..Message::new(0, channel, self.user) };
        Draft { discord: self, message, age: None, title: None, expired_links: false }
    }

    /// Returns the id of the post, which is also that of its first message.
    pub fn forum_post(&self, title: &str, text: &str) -> u64 {
        self.draft(FORUM, text).titled(title).send()
    }

    /// The DM channel between `user` and the bot.
    pub fn dm(&self, user: u64) -> u64 {
        self.shared.change(|world| world.dm(user))
    }

    /// Adds a text channel to the guild.
    pub fn create_channel(&self, name: &str) -> u64 {
        self.shared.change(|world| {
            let id = world.next_id();
            world.add_channel(Channel::new(id, ChannelKind::Text, name));
            id
        })
    }

    /// Opens an empty public thread, which leaves a system message in `parent`.
    pub fn create_thread(&self, parent: u64, name: &str) -> u64 {
        let id = self.open_thread(parent, ChannelKind::PublicThread, name);
        let notice =
            Message { kind: THREAD_CREATED, content: name.into(), ..Message::new(id, parent, self.user) };
        self.shared.change(|world| world.publish(notice, None));
        id
    }

    /// Opens an empty private thread that the bot is a member of.
    pub fn create_private_thread(&self, parent: u64, name: &str) -> u64 {
        self.open_thread(parent, ChannelKind::PrivateThread, name)
    }

    fn open_thread(&self, parent: u64, kind: ChannelKind, name: &str) -> u64 {
        self.shared.change(|world| {
            let id = world.next_id();
            world.add_channel(Channel {
                parent: Some(parent),
                owner: self.user,
                ..Channel::new(id, kind, name)
            });
            id
        })
    }

    pub fn edit(&self, message: u64, text: &str) {
        self.shared.change(|world| {
            let mut message = world.messages.get(&message).expect("a message to edit").clone();
            message.content = text.trim().to_owned();
            message.pinged = pings(text, &allow_all(), world.replied_to(&message));
            world.republish(message);
        });
    }

    pub fn delete(&self, message: u64) {
        self.shared.change(|world| world.delete_message(message)).expect("a message to delete");
    }

    /// In a guild's channel.
    pub fn start_typing(&self, channel: u64) {
        self.shared.change(|world| {
        let typing = serde_json::json!({
            "channel_id": channel.to_string(), "guild_id": GUILD.to_string(), "user_id": self.user.to_string(),
            "timestamp": 1, "member": world.member_json(self.user),
        });
        world.gateway.dispatch(crate::sessions::GUILD_MESSAGE_TYPING, "TYPING_START", typing);
    });
    }

    pub fn archive(&self, thread: u64) {
        self.update_thread(thread, |it| it.archived = true);
    }

    /// Archives and locks.
    pub fn lock(&self, thread: u64) {
        self.update_thread(thread, |it| (it.archived, it.locked) = (true, true));
    }

    /// Unlocks and unarchives.
    pub fn unlock(&self, thread: u64) {
        self.update_thread(thread, |it| (it.archived, it.locked) = (false, false));
    }

    fn update_thread(&self, thread: u64, update: fn(&mut Channel)) {
        self.shared.change(|world| world.update_channel(thread, update)).expect("a thread to change");
    }

    /// Deletes a thread, or a channel with all its threads.
    pub fn delete_channel(&self, channel: u64) {
        self.shared.change(|world| world.delete_channel(channel)).expect("a channel to delete");
    }

    /// Has `channel` list an overwrite that takes these permission bits from everyone.
    pub fn deny(&self, channel: u64, permissions: u64) {
        self.shared.change(|world| world.channels.get_mut(&channel).expect("a channel").denied = permissions);
    }

    pub fn set_roles(&self, user: u64, roles: &[u64]) {
        self.shared.change(|world| world.roles.insert(user, roles.to_vec()));
    }

    /// Everyone counts as a member of the guild until removed.
    pub fn remove_member(&self, user: u64) {
        self.shared.change(|world| {
            world.former_members.insert(user);
            if user == BOT {
                world.gateway.dispatch(GUILDS, "GUILD_DELETE", json!({ "id": GUILD.to_string() }));
            }
        });
    }
}
