//! A bot that has logged in, and what it reads from Discord.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Context, bail, ensure};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::Value;
use serenity::all::{ApplicationFlags, ApplicationId, GuildChannel, Message, Permissions, User};
use serenity::http::Route;
use threadkeeper_journal::{Files, MessageId, StreamId, UserId};
use tokio::sync::Notify;

use super::model::{self, Convert};
use super::rest::{Error, Get, Rest};
use crate::config::{Config, Language};

pub const BAD_TOKEN: &str = "Discord does not accept the bot token\n\
    help: on the Bot page at https://discord.com/developers/applications, press Reset Token and set DISCORD_TOKEN to the new one";
pub const NO_CONTENT_INTENT: &str = "the bot may not read messages\n\
    help: on the Bot page at https://discord.com/developers/applications, switch on Message Content Intent";
pub const PERMISSIONS: Permissions = Permissions::VIEW_CHANNEL
    .union(Permissions::SEND_MESSAGES)
    .union(Permissions::SEND_MESSAGES_IN_THREADS)
    .union(Permissions::CREATE_PUBLIC_THREADS)
    .union(Permissions::ATTACH_FILES)
    .union(Permissions::ADD_REACTIONS)
    .union(Permissions::READ_MESSAGE_HISTORY);
const PAGE: usize = 100;

pub struct Identity {
    pub application: ApplicationId,
    pub bot: UserId,
    pub owner: UserId,
}

impl Identity {
    pub fn invite_link(&self) -> String {
        invite_link(self.application)
    }
}

pub fn invite_link(application: ApplicationId) -> String {
    let permissions = PERMISSIONS.bits();
    format!(
        "https://discord.com/oauth2/authorize?client_id={application}&scope=bot+applications.commands&permissions={permissions}"
    )
}

/// Only what we need: serenity's model takes in a whole guild, any odd field of which would keep us from starting.
#[derive(Deserialize)]
pub struct Application {
    pub id: ApplicationId,
    pub interactions_endpoint_url: Option<String>,
    flags: Option<ApplicationFlags>,
    #[serde(default)]
    owner: Value,
    #[serde(default)]
    team: Value,
}

pub fn require_content_intent(application: &Application) -> anyhow::Result<()> {
    let either =
        ApplicationFlags::GATEWAY_MESSAGE_CONTENT | ApplicationFlags::GATEWAY_MESSAGE_CONTENT_LIMITED;
    ensure!(application.flags.is_none_or(|flags| flags.intersects(either)), NO_CONTENT_INTENT);
    Ok(())
}

pub struct Api {
    pub(super) rest: Rest,
    pub identity: Identity,
    is_connected: AtomicBool,
    /// Has the gateway resume on a new socket, which brings whatever the old one has withheld.
    pub(super) gateway_in_doubt: Notify,
    pub(super) files: Files,
    pub(super) language: Language,
    /// By the message that was clicked.
    pub(super) click_tokens: Mutex<HashMap<MessageId, (String, Instant)>>,
}

/// Learns whose bot this is, waiting for as long as Discord is out of reach.
pub async fn log_in(config: &Config, token: &SecretString) -> anyhow::Result<Arc<Api>> {
    let rest = Rest::new(&config.discord, token)?;
    let (bot, application) =
        match tokio::try_join!(rest.get(Route::UserMe), rest.get(Route::Oauth2ApplicationCurrent)) {
            Err(Error::Refused { status: 401, .. }) => bail!(BAD_TOKEN),
            answers => answers?,
        };
    let application: Application =
        serde_json::from_value(application).context("cannot read what Discord says of the application")?;
    // The gateway would say so too, but each try there uses up one of the day's sessions, and a service keeps trying.
    require_content_intent(&application)?;
    let owner = application.team["owner_user_id"].as_str().or(application.owner["id"].as_str());
    let identity = Identity {
        application: application.id,
        owner: owner.context("Discord did not name the application's owner")?.parse()?,
        bot: model::lenient::<User>(bot).id.convert(),
    };
    let (is_connected, gateway_in_doubt, click_tokens) = Default::default();
    let (files, language) = (Files::new(&config.data_dir), config.renderer().language);
    Ok(Arc::new(Api { rest, identity, is_connected, gateway_in_doubt, files, language, click_tokens }))
}

impl Api {
    /// Whether the gateway has a session.
    pub fn is_connected(&self) -> bool {
        self.is_connected.load(Ordering::Relaxed)
    }

    pub(super) fn set_connected(&self, is_connected: bool) {
        self.is_connected.store(is_connected, Ordering::Relaxed);
    }

    pub(super) async fn channel(&self, id: StreamId) -> Result<GuildChannel, Error> {
        self.rest.get(Route::Channel { channel_id: id.convert() }).await.map(model::lenient)
    }

    pub(super) async fn message(&self, channel: StreamId, id: MessageId) -> Result<Message, Error> {
        self.rest
            .get(Route::ChannelMessage { channel_id: channel.convert(), message_id: id.convert() })
            .await
            .map(model::message)
    }

    /// The page of messages that follows `after`, oldest first, and where to go on from if it was full.
    pub(super) async fn history(
        &self,
        channel: StreamId,
        after: MessageId,
    ) -> Result<(Vec<Message>, Option<MessageId>), Error> {
        let messages = self.page(channel, ("after", after), PAGE).await?;
        let last = messages.last().filter(|_| messages.len() >= PAGE).map(|message| message.id.convert());
        Ok((messages, last))
    }

    /// Oldest first. `side` is `before` or `after`.
    pub(super) async fn page(
        &self,
        channel: StreamId,
        (side, id): (&str, MessageId),
        limit: usize,
    ) -> Result<Vec<Message>, Error> {
        let (route, query) = (
            Route::ChannelMessages { channel_id: channel.convert() },
            [("limit", limit as u64), (side, id.0)],
        );
        let page = self.rest.insist(Get, route, |request| request.query(&query)).await?;
        let mut messages = Vec::from_iter(page.as_array().into_iter().flatten().cloned().map(model::message));
        messages.sort_by_key(|message| message.id);
        Ok(messages)
    }
}
