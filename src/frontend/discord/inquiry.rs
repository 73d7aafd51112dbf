//! Questions that our commands put to Discord outside a running bridge. They change nothing there,
//! and unlike the bridge they give up when it does not answer.

use anyhow::{Context, bail};
use serde_json::Value;
use serenity::all::{GuildChannel, GuildInfo, Permissions, User};
use serenity::http::Route;
use threadkeeper_journal::{Place, StreamId, UserId};

use super::access::project_for;
use super::api::{Application, BAD_TOKEN, PERMISSIONS, invite_link, require_content_intent};
use super::guilds::Server;
use super::model::{self, Convert, Kind};
use super::rest::{Error, Get, Rest};
use crate::config::{Config, Project};

/// In a forum we open no thread, and post only in threads.
const NOT_IN_FORUMS: Permissions = Permissions::SEND_MESSAGES.union(Permissions::CREATE_PUBLIC_THREADS);

pub struct Inquiry {
    rest: Rest,
    pub bot_name: String,
    bot: UserId,
}

/// A channel that the config lets the bot serve, and what the bot lacks there.
pub struct Reach {
    pub id: u64,
    pub name: String,
    pub is_visible: bool,
    pub lacks: Vec<&'static str>,
}

/// A thread or a direct message, and the project that it leads to.
pub struct Found<'a> {
    pub place: Place,
    pub title: Option<String>,
    pub project: &'a Project,
}

impl Inquiry {
    /// Fails unless Discord accepts the token.
    pub async fn new(config: &Config) -> anyhow::Result<Self> {
        let rest = Rest::new(&config.discord, &config.discord.token()?)?;
        let mut inquiry = Self { rest, bot_name: String::new(), bot: UserId(0) };
        let bot = model::author(&inquiry.require::<User>(Route::UserMe).await?);
        (inquiry.bot, inquiry.bot_name) = (bot.id, bot.name);
        Ok(inquiry)
    }

    /// `None` if it is not there, or is closed to the bot.
    async fn get<T: serde::de::DeserializeOwned>(&self, route: Route<'_>) -> anyhow::Result<Option<T>> {
        loop {
            match self.rest.request(Get, route, |request| request).await {
                Ok(answer) => return serde_json::from_value(answer).context("cannot read what Discord sent"),
                Err(Error::RateLimited(_)) => {}
                Err(Error::Refused { status: 401, .. }) => bail!(BAD_TOKEN),
                Err(Error::Refused { status: 403 | 404, .. }) => return Ok(None),
                Err(error) => bail!(
                    "cannot reach Discord at {}: {error}\nhelp: check the network, and `discord.api_url` if it is set",
                    self.rest.base.origin().ascii_serialization()
                ),
            }
        }
    }

    async fn require<T: serde::de::DeserializeOwned>(&self, route: Route<'_>) -> anyhow::Result<T> {
        self.get(route).await?.with_context(|| {
            format!("Discord refuses to show {}\nhelp: check `discord.api_url`", route.path())
        })
    }

    pub async fn check_application(&self) -> anyhow::Result<()> {
        let application: Application = self.require(Route::Oauth2ApplicationCurrent).await?;
        anyhow::ensure!(
            application.interactions_endpoint_url.as_ref().is_none_or(String::is_empty),
            "commands and buttons go to a web address, and never reach the bridge\n\
             help: on the General Information page at https://discord.com/developers/applications, clear Interactions Endpoint URL"
        );
        require_content_intent(&application)
    }

    async fn channel(&self, id: StreamId) -> anyhow::Result<Option<GuildChannel>> {
        Ok(self.get::<Value>(Route::Channel { channel_id: id.convert() }).await?.map(model::lenient))
    }

    pub async fn can_see(&self, channel: u64) -> anyhow::Result<bool> {
        Ok(self.channel(StreamId(channel)).await?.is_some())
    }

    /// The inner error says why no thread of ours can be there.
    pub async fn place<'a>(
        &self,
        id: StreamId,
        config: &'a Config,
    ) -> anyhow::Result<Result<Found<'a>, &'static str>> {
        let Some(channel) = self.channel(id).await? else {
            return Ok(Err("was deleted, or is closed to the bot"));
        };
        let (place, project) = match model::kind(&channel) {
            Kind::Thread { parent } => (Place::Thread { parent }, project_for(config, id, Some(parent))),
            Kind::Direct => (Place::Direct {}, config.project_in(&[id.0]).or(config.projects.first())),
            Kind::Text | Kind::Forum | Kind::Other => return Ok(Err("is a channel, and not a thread")),
        };
        Ok(project
            .map(|project| Found {
                place,
                title: Some(channel.name).filter(|name| !name.is_empty()),
                project,
            })
            .ok_or("leads to no project"))
    }

    /// The text channels and forums of the bot's servers that lead to a project.
    pub async fn reach(&self, config: &Config) -> anyhow::Result<Vec<Reach>> {
        let guilds: Vec<GuildInfo> = self.require(Route::UserMeGuilds).await?;
        if guilds.is_empty() {
            let application: Application = self.require(Route::Oauth2ApplicationCurrent).await?;
            bail!("the bot is in no server\nhelp: add it to one at {}", invite_link(application.id));
        }
        let mut reach = Vec::new();
        for guild in guilds {
            let [about, member, channels] =
                Server::routes(guild.id, self.bot).map(|route| self.require(route));
            let server = Server::new(guild.id, tokio::try_join!(about, member, channels)?.into());
            for channel in server
                .guild
                .channels
                .values()
                .filter(|it| project_for(config, it.id.convert(), None).is_some())
            {
                let needed = match model::kind(channel) {
                    Kind::Text => PERMISSIONS,
                    Kind::Forum => PERMISSIONS - NOT_IN_FORUMS,
                    Kind::Thread { .. } | Kind::Direct | Kind::Other => continue,
                };
                let held = server.permissions_in(channel);
                reach.push(Reach {
                    id: channel.id.get(),
                    name: format!("#{} of {}", channel.name, guild.name),
                    is_visible: held.view_channel(),
                    lacks: if held.view_channel() { needed - held } else { Permissions::VIEW_CHANNEL }
                        .get_permission_names(),
                });
            }
        }
        reach.sort_by_key(|channel| channel.id);
        Ok(reach)
    }
}
