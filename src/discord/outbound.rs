//! Discord as the courier sees it.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};
use threadkeeper_actors::{Call, Chat, Failure};
use threadkeeper_journal::*;
use tokio::sync::Notify;

use super::rest::{Error, Rest};
use super::{Identity, wire};
use crate::markdown::plain;
use crate::voice::{Language, t};

const SUPPRESS_EMBEDS: u64 = 1 << 2;
const SUPPRESS_NOTIFICATIONS: u64 = 1 << 12;
/// A click's token can edit its message for fifteen minutes.
const TOKEN_LIFE: Duration = Duration::from_mins(14);
/// In bytes a second. An upload that timed out on every try would hold up its thread for ever.
const SLOWEST_UPLINK: usize = 16 << 10;
pub(super) const UNKNOWN_CHANNEL: u64 = 10003;
const THREAD_EXISTS: u64 = 160_004;
pub(super) const PAGE: usize = 100;

pub struct Api {
    pub rest: Rest,
    pub identity: Identity,
    /// Whether the gateway has a session.
    pub is_connected: AtomicBool,
    /// Has the gateway resume on a new socket, which brings whatever the old one has withheld.
    pub(super) gateway_in_doubt: Notify,
    files: Files,
    language: Language,
    /// By the message that was clicked.
    click_tokens: Mutex<HashMap<MessageId, (String, Instant)>>,
}

impl Api {
    pub fn new(rest: Rest, identity: Identity, files: Files, language: Language) -> Self {
        let (is_connected, gateway_in_doubt, click_tokens) = Default::default();
        Self { rest, identity, is_connected, gateway_in_doubt, files, language, click_tokens }
    }

    /// The next edit of `message` goes through this click, which spares the channel's rate limit.
    pub fn remember_click(&self, message: MessageId, token: String) {
        let mut tokens = self.click_tokens();
        tokens.retain(|_, (_, since)| since.elapsed() < TOKEN_LIFE);
        tokens.insert(message, (token, Instant::now()));
    }

    fn click_tokens(&self) -> MutexGuard<'_, HashMap<MessageId, (String, Instant)>> {
        self.click_tokens.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn webhook(&self, token: &str) -> String {
        format!("/webhooks/{}/{token}", self.identity.application)
    }

    /// Sends `body` with its files, and with the fields of `extra`.
    pub async fn post(&self, method: Method, path: &str, body: &Body, extra: Value) -> Result<Value, Error> {
        let mut payload = payload(body);
        extra.as_object().into_iter().flatten().for_each(|(key, value)| payload[key] = value.clone());
        if body.files.is_empty() {
            return self.rest.send(method, path, &payload).await;
        }
        let mut form = Form::new().text("payload_json", payload.to_string());
        let mut timeout = self.rest.timeout;
        for (index, upload) in body.files.iter().enumerate() {
            let bytes = match upload {
                Upload::Text { text, .. } => text.clone().into_bytes(),
                Upload::Stored { file } => tokio::fs::read(self.files.path(file))
                    .await
                    .map_err(|error| Error::Refused { status: 410, code: 0, message: error.to_string() })?,
            };
            timeout = timeout.saturating_add(Duration::from_secs((bytes.len() / SLOWEST_UPLINK) as u64));
            let name = upload.name().replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "_");
            form = form.part(format!("files[{index}]"), Part::bytes(bytes).file_name(name));
        }
        self.rest.request(method, path, |request| request.multipart(form).timeout(timeout)).await
    }

    async fn edit(&self, channel: StreamId, message: MessageId, body: &Body) -> Result<Value, Error> {
        let token = self.click_tokens().remove(&message).filter(|(_, since)| since.elapsed() < TOKEN_LIFE);
        if let Some((token, _)) = token
            && let Ok(edited) = self
                .rest
                .send(Method::PATCH, &format!("{}/messages/@original", self.webhook(&token)), &payload(body))
                .await
        {
            return Ok(edited);
        }
        self.rest
            .send(Method::PATCH, &format!("/channels/{channel}/messages/{message}"), &payload(body))
            .await
    }

    async fn create_thread(&self, parent: StreamId, message: StreamId, title: &str) -> Result<Value, Error> {
        let thread = json!({ "name": title, "auto_archive_duration": 10080 });
        match self
            .rest
            .send(Method::POST, &format!("/channels/{parent}/messages/{message}/threads"), &thread)
            .await
        {
            Err(Error::Refused { code: THREAD_EXISTS, .. }) => Ok(Value::Null),
            Err(error @ Error::Refused { status: 400 | 403, .. }) => {
                // With no thread to say it in, it is said where the mention was.
                let text = t!(self, "thread-refused", error = plain(&error.to_string(), 200));
                let once = json!({ "nonce": format!("t{message}"), "enforce_nonce": true });
                let _ = self
                    .post(
                        Method::POST,
                        &format!("/channels/{parent}/messages"),
                        &Body { text, ..Body::default() },
                        once,
                    )
                    .await;
                Err(error)
            }
            created => created,
        }
    }
}

#[async_trait::async_trait]
impl Chat for Api {
    fn serves(&self, stream: StreamId) -> bool {
        !crate::terminal::is_terminal_thread(stream)
    }

    async fn call(&self, channel: StreamId, call: Call<'_>) -> Result<Option<MessageId>, Failure> {
        let bare = async |method, path: String| {
            self.rest
                .request(method, &format!("/channels/{channel}/{path}"), |request| {
                    request.header("content-length", 0)
                })
                .await
        };
        let result = match call {
            Call::Send { nonce, body } => {
                let flags = SUPPRESS_EMBEDS | if body.silent { SUPPRESS_NOTIFICATIONS } else { 0 };
                let extra = json!({ "nonce": nonce, "enforce_nonce": true, "flags": flags });
                let sent =
                    self.post(Method::POST, &format!("/channels/{channel}/messages"), body, extra).await;
                let sent = sent.map_err(|error| failure(error, !body.files.is_empty()))?;
                let message = wire::read::<wire::Reference>(sent)
                    .ok_or(Failure::Doubtful("the answer has no id".into()))?;
                return Ok(Some(message.id));
            }
            Call::CreateThread { parent, title } => self.create_thread(parent, channel, title).await,
            Call::Edit { message, body } => self.edit(channel, message, body).await,
            Call::Remove { message } => bare(Method::DELETE, format!("messages/{message}")).await,
            Call::React { message, emoji } => {
                bare(Method::PUT, format!("messages/{message}/reactions/{emoji}/@me")).await
            }
            Call::Typing => bare(Method::POST, "typing".into()).await,
        };
        result.map(|_| None).map_err(|error| failure(error, false))
    }

    async fn link(&self, channel: StreamId, message: MessageId) -> Option<String> {
        let about: wire::Channel = self.rest.get(&format!("/channels/{channel}")).await.ok()?;
        let guild = about.guild_id.map_or("@me".into(), |guild| guild.to_string());
        Some(format!("https://discord.com/channels/{guild}/{channel}/{message}"))
    }

    async fn find(
        &self,
        channel: StreamId,
        after: Option<MessageId>,
        body: &Body,
    ) -> Result<Option<MessageId>, Failure> {
        let mut after = after.unwrap_or(MessageId(channel.0));
        loop {
            let (page, last) = self.history(channel, after).await.map_err(|error| failure(error, false))?;
            let is_it = |message: &&wire::Message| {
                message.author.id == self.identity.bot
                    && message.content.text.trim() == body.text.trim()
                    && message.content.attachments.len() == body.files.len()
            };
            match (page.iter().find(is_it), last) {
                (None, Some(last)) => after = last,
                (found, _) => return Ok(found.map(|message| message.id)),
            }
        }
    }
}

impl Api {
    /// The page of messages that follows `after`, oldest first, and where to go on from if it was full.
    pub async fn history(
        &self,
        channel: StreamId,
        after: MessageId,
    ) -> Result<(Vec<wire::Message>, Option<MessageId>), Error> {
        let page: Vec<Value> =
            self.rest.get(&format!("/channels/{channel}/messages?limit={PAGE}&after={after}")).await?;
        let ids = page.iter().filter_map(|message| message["id"].as_str()?.parse().ok());
        let last = ids.max().filter(|_| page.len() >= PAGE);
        let mut messages: Vec<wire::Message> = wire::each(page);
        messages.sort_by_key(|message| message.id);
        Ok((messages, last))
    }
}

fn failure(error: Error, with_files: bool) -> Failure {
    match error {
        Error::RateLimited(wait) => Failure::RateLimited(wait),
        // A token that was reset will be replaced, and the replies should be there when it is.
        Error::Refused { status: 401, .. } => Failure::RateLimited(Duration::from_mins(5)),
        Error::Unanswered(error) => Failure::Doubtful(error),
        Error::Refused { code: UNKNOWN_CHANNEL, .. } => Failure::Refused(Undeliverable::ThreadGone {}),
        Error::Refused { .. } if with_files => {
            Failure::Refused(Undeliverable::Files { error: error.to_string() })
        }
        Error::Refused { .. } => Failure::Refused(Undeliverable::Other { error: error.to_string() }),
    }
}

/// An edit is parsed for mentions afresh, so every payload says whom it may ping.
fn payload(body: &Body) -> Value {
    json!({
        "content": body.text,
        "components": body.rows.iter().map(row).collect::<Vec<_>>(),
        "allowed_mentions": { "parse": [], "users": body.ping.as_slice() },
    })
}

fn row(Row { controls, disabled }: &Row) -> Value {
    let button = |Button { id, label, tone }: &Button| {
        let style = match tone {
            Tone::Primary => 1,
            Tone::Plain => 2,
            Tone::Danger => 4,
        };
        json!({ "type": 2, "custom_id": id, "label": label, "style": style, "disabled": disabled })
    };
    let option = |MenuOption { value, label, description }: &MenuOption| match description.as_str() {
        "" => json!({ "value": value, "label": label }),
        _ => json!({ "value": value, "label": label, "description": description }),
    };
    let components: Vec<_> = match controls {
        Controls::Buttons { buttons } => buttons.iter().map(button).collect(),
        Controls::Menu { id, placeholder, options, multiple } => vec![json!({
            "type": 3, "custom_id": id, "placeholder": placeholder, "disabled": disabled,
            "options": options.iter().map(option).collect::<Vec<_>>(),
            "max_values": if *multiple { options.len() } else { 1 },
        })],
    };
    json!({ "type": 1, "components": components })
}
