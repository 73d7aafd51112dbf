//! Discord as the courier sees it.

use std::collections::HashMap;
use std::sync::{MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use reqwest::multipart::{Form, Part};
use serde::Serialize;
use serde_json::{Value, json};
use serenity::all::{
    AutoArchiveDuration, CreateMessage, CreateThread, EditMessage, Message, MessageFlags, Nonce,
};
use serenity::http::Route;
use threadkeeper_actors::{Call, Chat, Failure};
use threadkeeper_journal::*;
use unicode_width::UnicodeWidthChar;

use super::Api;
use super::model::{self, Convert};
use super::payload::filled;
use super::rest::{Delete, Error, Method, Patch, Post, Put, code};
use crate::render::markdown::plain;
use crate::render::t;

/// A click's token can edit its message for fifteen minutes.
const TOKEN_LIFE: Duration = Duration::from_mins(14);
/// In bytes a second. An upload that timed out on every try would hold up its thread for ever.
const SLOWEST_UPLINK: usize = 16 << 10;

impl Api {
    /// The next edit of `message` goes through this click, which spares the channel's rate limit.
    pub(super) fn remember_click(&self, message: MessageId, token: String) {
        let mut tokens = self.click_tokens();
        tokens.retain(|_, (_, since)| since.elapsed() < TOKEN_LIFE);
        tokens.insert(message, (token, Instant::now()));
    }

    fn click_tokens(&self) -> MutexGuard<'_, HashMap<MessageId, (String, Instant)>> {
        self.click_tokens.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The message that an interaction is about, or was answered with.
    pub(super) fn original<'a>(&self, token: &'a str) -> Route<'a> {
        Route::WebhookOriginalInteractionResponse { application_id: self.identity.application, token }
    }

    /// serenity's own form takes one file only.
    pub(super) async fn post(
        &self,
        method: Method,
        route: Route<'_>,
        payload: impl Serialize,
        files: &[Upload],
    ) -> Result<Value, Error> {
        let mut payload = json!(payload);
        if files.is_empty() {
            return self.rest.send(method, route, &payload).await;
        }
        // It lists the files that the builder knows of, which are none.
        payload.as_object_mut().map(|payload| payload.remove("attachments"));
        let (mut form, mut timeout) =
            (Form::new().text("payload_json", payload.to_string()), self.rest.timeout);
        for (index, upload) in files.iter().enumerate() {
            let unreadable =
                |error: std::io::Error| Error::Refused { status: 410, code: 0, message: error.to_string() };
            let bytes = match upload {
                Upload::Text { text, .. } => text.clone().into_bytes(),
                Upload::Stored { file } => {
                    tokio::fs::read(self.files.path(file)).await.map_err(unreadable)?
                }
            };
            timeout = timeout.saturating_add(Duration::from_secs((bytes.len() / SLOWEST_UPLINK) as u64));
            let name = upload.name().replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "_");
            form = form.part(format!("files[{index}]"), Part::bytes(bytes).file_name(name));
        }
        self.rest.request(method, route, |request| request.multipart(form).timeout(timeout)).await
    }

    async fn send(&self, channel: StreamId, nonce: &str, body: &Body) -> Result<Value, Error> {
        let silence = if body.silent { MessageFlags::SUPPRESS_NOTIFICATIONS } else { MessageFlags::empty() };
        let message = CreateMessage::new().nonce(Nonce::String(nonce.into())).enforce_nonce(true);
        let message = filled!(message, body).flags(MessageFlags::SUPPRESS_EMBEDS | silence);
        self.post(Post, Route::ChannelMessages { channel_id: channel.convert() }, message, &body.files).await
    }

    async fn tell_about(
        &self,
        thread: StreamId,
        to: UserId,
        nonce: &str,
        body: &Body,
    ) -> Result<Value, Error> {
        let direct =
            self.rest.send(Post, Route::UserMeDmChannels, &json!({ "recipient_id": to.to_string() })).await?;
        let direct =
            direct["id"].as_str().and_then(|id| id.parse().ok()).ok_or(Error::Unanswered("no id".into()))?;
        self.send(direct, nonce, &Body { text: format!("{}\n<#{thread}>", body.text), ..body.clone() }).await
    }

    async fn edit(&self, channel: StreamId, message: MessageId, body: &Body) -> Result<Value, Error> {
        let token = self.click_tokens().remove(&message).filter(|(_, since)| since.elapsed() < TOKEN_LIFE);
        let edit = filled!(EditMessage::new(), body);
        if let Some((token, _)) = token
            && let Ok(edited) = self.rest.send(Patch, self.original(&token), &edit).await
        {
            return Ok(edited);
        }
        self.rest
            .send(
                Patch,
                Route::ChannelMessage { channel_id: channel.convert(), message_id: message.convert() },
                &edit,
            )
            .await
    }

    async fn create_thread(&self, parent: StreamId, thread: StreamId, title: &str) -> Result<Value, Error> {
        let route = Route::ChannelMessageThreads {
            channel_id: parent.convert(),
            message_id: MessageId(thread.0).convert(),
        };
        let create = async |name: &str| {
            self.rest
                .send(
                    Post,
                    route,
                    &CreateThread::new(name).auto_archive_duration(AutoArchiveDuration::OneWeek),
                )
                .await
        };
        let created = match create(title).await {
            // A filter may object to the title.
            Err(Error::Refused { status: 400, code, .. }) if code != code::THREAD_EXISTS => {
                create(&t!(self, "thread-untitled")).await
            }
            created => created,
        };
        match created {
            Err(Error::Refused { code: code::THREAD_EXISTS, .. }) => Ok(Value::Null),
            Err(error @ Error::Refused { status: 400 | 403, .. }) => {
                // With no thread to say it in, it is said where the mention was.
                let text = t!(self, "thread-refused", error = plain(&error.to_string(), 200));
                let _ = self.send(parent, &format!("t{thread}"), &Body { text, ..Body::default() }).await;
                Err(error)
            }
            created => created,
        }
    }
}

#[async_trait::async_trait]
impl Chat for Api {
    fn serves(&self, stream: StreamId) -> bool {
        !stream.is_local()
    }

    async fn call(&self, channel: StreamId, call: Call<'_>) -> Result<Option<MessageId>, Failure> {
        let bare = async |method, route| {
            self.rest.request(method, route, |request| request.header("content-length", 0)).await
        };
        let channel_id = channel.convert();
        let result = match call {
            Call::Send { nonce, body } => {
                let sent = self
                    .send(channel, nonce, body)
                    .await
                    .map_err(|error| failure(error, !body.files.is_empty()))?;
                let id = sent["id"].as_str().and_then(|id| id.parse().ok());
                return id.map(Some).ok_or(Failure::Doubtful("the answer has no id".into()));
            }
            Call::CreateThread { parent, title } => self.create_thread(parent, channel, title).await,
            Call::Edit { message, body } => self.edit(channel, message, body).await,
            Call::Remove { message } => {
                bare(Delete, Route::ChannelMessage { channel_id, message_id: message.convert() }).await
            }
            Call::React { message, emoji: reaction } => {
                bare(
                    Put,
                    Route::ChannelMessageReactionMe { channel_id, message_id: message.convert(), reaction },
                )
                .await
            }
            Call::Direct { to, nonce, body } => self.tell_about(channel, to, nonce, body).await,
            // The limit is two in ten minutes, and the thread's replies must not wait for that.
            Call::Rename { title } => {
                let name = json!({ "name": title });
                let renaming = self.rest.send(Patch, Route::Channel { channel_id }, &name);
                tokio::time::timeout(Duration::from_secs(5), renaming)
                    .await
                    .unwrap_or(Err(Error::RateLimited(Duration::ZERO)))
            }
            Call::Pin { message } => {
                bare(Put, Route::ChannelPin { channel_id, message_id: message.convert() }).await
            }
            Call::Typing => bare(Post, Route::ChannelTyping { channel_id }).await,
        };
        result.map(|_| None).map_err(|error| failure(error, false))
    }

    async fn channel_for(&self, near: StreamId) -> Result<Option<(StreamId, MessageId)>, Failure> {
        let found = async {
            let mut channel = self.channel(near).await?;
            if let (model::Kind::Thread { parent }, false) =
                (model::kind(&channel), channel.kind == serenity::all::ChannelType::PrivateThread)
            {
                channel = self.channel(parent).await?;
            }
            if model::kind(&channel) != model::Kind::Text {
                return Ok(None);
            }
            let id: StreamId = channel.id.convert();
            let latest = self.page(id, ("before", MessageId(i64::MAX.cast_unsigned())), 1).await?.pop();
            Ok(Some((id, latest.map_or(MessageId(id.0), |message| message.id.convert()))))
        };
        found.await.map_err(|error| failure(error, false))
    }

    async fn link(&self, channel: StreamId, message: MessageId) -> Option<String> {
        Some(message.convert().link(channel.convert(), model::guild_of(&self.channel(channel).await.ok()?)))
    }

    async fn find(
        &self,
        channel: StreamId,
        after: Option<MessageId>,
        body: &Body,
    ) -> Result<Option<MessageId>, Failure> {
        // Discord drops some characters from what it stores, and does not say which. It keeps these.
        let kept = |text: &str| {
            String::from_iter(text.chars().filter(|c| c.is_alphanumeric() && c.width() > Some(0)))
        };
        let is_it = |message: &&Message| {
            message.author.id.convert() == self.identity.bot
                && kept(&message.content) == kept(&body.text)
                && message.attachments.len() == body.files.len()
        };
        let mut after = after.unwrap_or(MessageId(channel.0));
        loop {
            let (page, last) = self.history(channel, after).await.map_err(|error| failure(error, false))?;
            match (page.iter().find(is_it), last) {
                (None, Some(last)) => after = last,
                (found, _) => return Ok(found.map(|message| message.id.convert())),
            }
        }
    }
}

fn failure(error: Error, with_files: bool) -> Failure {
    match error {
        Error::RateLimited(wait) => Failure::RateLimited(wait),
        // A token that was reset will be replaced, and the replies should be there when it is.
        Error::Refused { status: 401, .. } => Failure::RateLimited(Duration::from_mins(5)),
        Error::Unanswered(error) => Failure::Doubtful(error),
        Error::Refused { code: code::UNKNOWN_CHANNEL, .. } => Failure::Refused(Undeliverable::ThreadGone {}),
        Error::Refused { code, .. } => {
            let error = error.to_string();
            Failure::Refused(match code {
                _ if code::CLOSED.contains(&code) => Undeliverable::Closed { error },
                // The permission that is missing may be the one to attach files.
                _ if with_files && !code::BAD_TEXT.contains(&code) => Undeliverable::Files { error },
                code::NO_PERMISSION => Undeliverable::Closed { error },
                _ => Undeliverable::Other { error },
            })
        }
    }
}
