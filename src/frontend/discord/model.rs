//! Between serenity's models and ours.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use serenity::all::{
    self as discord, ChannelId, ChannelType, GuildChannel, GuildId, Message, MessageFlags, MessageType, User,
};
use threadkeeper_journal::{Author, MessageId, StreamId, Timestamp, UserId};

const EPOCH: u64 = 1_420_070_400_000;
const COMPONENTS_V2: u64 = 1 << 15;

/// By Discord's clock.
pub fn time_of(id: MessageId) -> Timestamp {
    Timestamp((id.0 >> 22) + EPOCH)
}

/// The lowest id that can have been given out `at` that time.
pub fn id_at(at: Timestamp) -> MessageId {
    MessageId(at.0.saturating_sub(EPOCH) << 22)
}

/// Turns one of our ids into serenity's, or one of serenity's into ours.
pub trait Convert {
    type Other;
    fn convert(self) -> Self::Other;
}

macro_rules! convert {
    ($($ours:ident = $theirs:ty),+) => {$(
        impl Convert for $ours {
            type Other = $theirs;
            fn convert(self) -> $theirs {
                // serenity panics at 0, which names nothing either way.
                <$theirs>::new(self.0.max(1))
            }
        }

        impl Convert for $theirs {
            type Other = $ours;
            fn convert(self) -> $ours {
                $ours(self.get())
            }
        }
    )+};
}
convert!(StreamId = ChannelId, MessageId = discord::MessageId, UserId = discord::UserId);

pub fn author(user: &User) -> Author {
    Author { id: user.id.convert(), name: user.display_name().to_owned() }
}

/// Written by a person: no bot, no webhook, and no notice of a pin or a new thread.
pub fn is_human(message: &Message) -> bool {
    !message.author.bot
        && message.webhook_id.is_none()
        && matches!(message.kind, MessageType::Regular | MessageType::InlineReply)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    Forum,
    Thread { parent: StreamId },
    Direct,
    Other,
}

/// A direct message is read as a guild's channel too, which spares every caller a second type.
pub fn kind(channel: &GuildChannel) -> Kind {
    const MEDIA: u8 = 16;
    match (channel.kind, channel.parent_id) {
        (ChannelType::Text | ChannelType::News, _) => Kind::Text,
        (ChannelType::Forum | ChannelType::Unknown(MEDIA), _) => Kind::Forum,
        (ChannelType::PublicThread | ChannelType::PrivateThread | ChannelType::NewsThread, Some(parent)) => {
            Kind::Thread { parent: parent.convert() }
        }
        (ChannelType::Private, _) => Kind::Direct,
        _ => Kind::Other,
    }
}

pub fn guild_of(channel: &GuildChannel) -> Option<GuildId> {
    (kind(channel) != Kind::Direct).then_some(channel.guild_id)
}

/// serenity's models are strict, and one odd field must not drop a message. Such a field is left at its default.
pub fn lenient<T: Default + Serialize + DeserializeOwned>(json: Value) -> T {
    T::deserialize(&json).unwrap_or_else(|_| {
        let mut readable = json!(T::default());
        for (field, value) in json.as_object().into_iter().flatten() {
            let before = std::mem::replace(&mut readable[field], value.clone());
            if let Err(error) = T::deserialize(&readable) {
                tracing::warn!(field, category = ?error.classify(), "cannot read a field of what Discord sent");
                readable[field] = before;
            }
        }
        T::deserialize(readable).unwrap_or_default()
    })
}

pub fn each<T: Default + Serialize + DeserializeOwned>(list: Value) -> Vec<T> {
    Vec::from_iter(serde_json::from_value::<Vec<Value>>(list).into_iter().flatten().map(lenient))
}

/// Reads a message, with what serenity's model has no room for moved to where it has.
pub fn message(mut json: Value) -> Message {
    fold_in(&mut json);
    lenient(json)
}

/// Whether a message that serenity has read may have lost something, which [`message`] would have kept.
pub fn may_be_incomplete(message: &Message) -> bool {
    let has_layout =
        |flags: Option<MessageFlags>| flags.is_some_and(|flags| flags.bits() & COMPONENTS_V2 != 0);
    let is_blank =
        message.content.is_empty() && message.embeds.is_empty() && message.message_snapshots.is_empty();
    has_layout(message.flags)
        || (is_blank && message.author.bot)
        || !message.attachments.is_empty()
        || message.message_snapshots.iter().any(|it| it.content.is_empty() || !it.attachments.is_empty())
        || message.referenced_message.as_deref().is_some_and(may_be_incomplete)
}

fn fold_in(message: &mut Value) {
    let texts = layout_texts(&message["components"]);
    if !texts.is_empty() {
        (message["content"], message["components"]) = (texts.join("\n").into(), json!([]));
    }
    // Discord reduces a file's name to ASCII, and keeps what the person saw as its title.
    for file in message.get_mut("attachments").and_then(Value::as_array_mut).into_iter().flatten() {
        if let (Some(title), Some(name)) = (file["title"].as_str(), file["filename"].as_str()) {
            let extension = name.rfind('.').map_or("", |dot| &name[dot..]);
            file["filename"] =
                format!("{}{extension}", title.strip_suffix(extension).unwrap_or(title)).into();
        }
    }
    message.get_mut("referenced_message").filter(|it| it.is_object()).map(fold_in);
    let snapshots = message.get_mut("message_snapshots").and_then(Value::as_array_mut).into_iter().flatten();
    snapshots
        .filter_map(|snapshot| snapshot.get_mut("message").filter(|it| it.is_object()))
        .for_each(fold_in);
}

/// The words of a message that is laid out in components, and so has no content.
fn layout_texts(components: &Value) -> Vec<String> {
    const TEXT_DISPLAY: u64 = 10;
    let texts = |component: &Value| match component["content"].as_str() {
        Some(text) if component["type"] == TEXT_DISPLAY => vec![text.to_owned()],
        _ => layout_texts(&component["components"]),
    };
    components.as_array().into_iter().flatten().flat_map(texts).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_odd_field_drops_nothing_else() {
        let json = json!({ "id": "7", "content": "hello", "embeds": "none", "author": { "id": "9", "username": "sam" } });
        let Message { id, content, author, .. } = message(json);
        assert_eq!((id.get(), content.as_str(), author.name.as_str()), (7, "hello", "sam"));
    }
}
