//! All that goes to the agent with one message: its words and files, what it replies to, and the talk before it.

use serenity::all::{Message, MessageReferenceKind, MessageType};
use threadkeeper_actors::session::MAX_TALK;
use threadkeeper_journal::{Body, Input, MessageId, StreamId, Talk};

use super::Lane;
use crate::config::Config;
use crate::frontend::discord::files::is_voice_note;
use crate::frontend::discord::model::{self, Convert, Kind};
use crate::frontend::discord::reader::Reader;
use crate::render::t;

pub struct Composed {
    pub input: Input,
    /// It is text and nothing else.
    pub plain: bool,
    pub remarks: Vec<Body>,
}

/// A forward refers to a message too, but replies to none.
pub fn replied_to(message: &Message) -> Option<MessageId> {
    let reference =
        message.message_reference.as_ref().filter(|it| it.kind == MessageReferenceKind::Default)?;
    reference.message_id.map(Convert::convert)
}

impl Lane {
    /// Most messages name no role and no channel, and take no request.
    pub(super) async fn reader(&mut self, messages: &[&Message]) -> Reader {
        let mut server = None;
        if let Some(message) = messages.iter().find(|message| Reader::needs_server(message))
            && let Some(guild) = self.guild(message).await
        {
            server = self.discord.server(guild).await.ok();
        }
        Reader { bot: self.discord.api.identity.bot.convert(), server }
    }

    /// With `joins`, the message is the one that asks us into this thread.
    pub(super) async fn compose(&mut self, message: &Message, joins: bool, config: &Config) -> Composed {
        let (discord, renderer, id) = (self.discord.clone(), config.renderer(), message.id.convert());
        // Asking again also renews the links to its files.
        let fetched = if model::may_be_incomplete(message) {
            discord.api.message(self.id, id).await.ok()
        } else {
            None
        };
        let (message, mut remarks) = (fetched.as_ref().unwrap_or(message), Vec::new());
        let original = match (replied_to(message), &message.referenced_message) {
            (Some(_), Some(original)) => Some(*original.clone()),
            (Some(original), None) => discord.api.message(self.id, original).await.ok(),
            (None, _) => None,
        };
        if replied_to(message).is_some() && original.is_none() {
            remarks.extend(renderer.remark(&t!(renderer, "reply-lost")));
        }
        let reader = self.reader(&Vec::from_iter([message].into_iter().chain(&original))).await;
        let (own, quoted) = (
            reader.read(message),
            original.as_ref().map(|original| reader.read(original)).unwrap_or_default(),
        );
        let quote = [&quoted.typed]
            .into_iter()
            .chain(&quoted.shown)
            .chain(&own.shown)
            .cloned()
            .collect::<Vec<_>>()
            .join("\n");
        let mut input = Input {
            text: own.typed.clone(),
            author: Some(model::author(&message.author)),
            quote: Some(quote.trim().to_owned()).filter(|quote| !quote.is_empty()),
            ..Input::default()
        };
        if joins && let Some(heading) = self.heading().await {
            match id.0 == self.id.0 {
                true if !input.text.starts_with('/') => {
                    input.text = format!("{heading}\n{}", input.text).trim_end().to_owned()
                }
                _ => input.talk.push(Talk { author: "title".into(), text: heading }),
            }
        }
        if joins && id.0 != self.id.0 {
            input.talk.extend(self.talk_before(id).await);
        }
        let files = Vec::from_iter(own.files.iter().chain(&quoted.files).copied());
        remarks.extend(discord.attach(&files, &mut input, config).await);
        Composed {
            input,
            plain: own.shown.is_empty() && files.iter().all(|file| is_voice_note(file)),
            remarks,
        }
    }

    /// The title and the tags, if this is a forum's post that we have yet to join.
    pub(super) async fn heading(&mut self) -> Option<String> {
        let post = self.channel.as_ref()?;
        let Kind::Thread { parent } = model::kind(post) else { return None };
        let server = self.discord.server(post.guild_id).await.ok()?;
        let forum = server
            .guild
            .channels
            .get(&parent.convert())
            .filter(|parent| model::kind(parent) == Kind::Forum)?;
        Some(Reader::heading(post, forum))
    }

    /// The message that this thread was started from, and the latest before `id`.
    async fn talk_before(&mut self, id: MessageId) -> Vec<Talk> {
        let api = self.discord.api.clone();
        let mut messages = api.page(self.id, ("before", id), MAX_TALK - 2).await.unwrap_or_default();
        messages.retain(|it| {
            it.id.get() != self.id.0
                && matches!(
                    it.kind,
                    MessageType::Regular | MessageType::InlineReply | MessageType::ChatInputCommand
                )
        });
        let parent = self.channel.as_ref().and_then(|thread| thread.parent_id).map(Convert::convert);
        let is_post = self.heading().await.is_some();
        let starters_channel: Option<StreamId> = if is_post { Some(self.id) } else { parent };
        if let Some(channel) = starters_channel {
            messages.splice(
                ..0,
                api.message(channel, MessageId(self.id.0))
                    .await
                    .ok()
                    .filter(|it| it.kind != MessageType::ThreadCreated),
            );
        }
        // What we have handled or posted here belongs to a session that was forgotten, and stays so.
        for message in std::mem::take(&mut messages) {
            if message.author.id.convert() != api.identity.bot
                && self.discord.inbox.receipts(self.id, message.id.convert()).await == [false; 2]
            {
                messages.push(message);
            }
        }
        let reader = self.reader(&Vec::from_iter(&messages)).await;
        let talk = messages
            .iter()
            .map(|it| Talk { author: model::author(&it.author).name, text: reader.read(it).as_text() });
        talk.filter(|talk| !talk.text.is_empty()).collect()
    }
}
