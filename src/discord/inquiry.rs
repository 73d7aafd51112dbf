//! Questions that our commands put to Discord outside a running bridge. They change nothing there,
//! and unlike the bridge they give up when it does not answer.

use anyhow::{Context, bail};
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;
use threadkeeper_journal::{Place, StreamId, UserId};

use super::access::project_for;
use super::rest::{Error, Rest};
use super::wire::{self, Channel, Id, Kind, Member};
use super::{BAD_TOKEN, Identity, require_content_intent};
use crate::config::{Config, Project};

const ADMINISTRATOR: u64 = 1 << 3;
const VIEW_CHANNEL: u64 = 1 << 10;
/// Each with whether a forum, where we open no thread, needs it too.
const NEEDED: [(u64, &str, bool); 7] = [
    (VIEW_CHANNEL, "View Channel", true),
    (1 << 11, "Send Messages", false),
    (1 << 38, "Send Messages in Threads", true),
    (1 << 35, "Create Public Threads", false),
    (1 << 15, "Attach Files", true),
    (1 << 6, "Add Reactions", true),
    (1 << 16, "Read Message History", true),
];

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

#[derive(Deserialize)]
struct Overwrite {
    id: Id,
    allow: Id,
    deny: Id,
}

impl Inquiry {
    /// Fails unless Discord accepts the token.
    pub async fn new(config: &Config) -> anyhow::Result<Self> {
        let rest = Rest::new(&config.discord, &config.discord.token()?)?;
        let mut inquiry = Self { rest, bot_name: String::new(), bot: UserId(0) };
        let bot = inquiry.require::<wire::User>("/users/@me").await?.author();
        (inquiry.bot, inquiry.bot_name) = (bot.id, bot.name);
        Ok(inquiry)
    }

    /// `None` if it is not there, or is closed to the bot.
    async fn get<T: serde::de::DeserializeOwned>(&self, path: &str) -> anyhow::Result<Option<T>> {
        loop {
            match self.rest.request(Method::GET, path, |request| request).await {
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

    async fn require<T: serde::de::DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        self.get(path)
            .await?
            .with_context(|| format!("Discord refuses to show {path}\nhelp: check `discord.api_url`"))
    }

    pub async fn check_intent(&self) -> anyhow::Result<()> {
        require_content_intent(&self.require("/applications/@me").await?)
    }

    pub async fn can_see(&self, channel: u64) -> anyhow::Result<bool> {
        Ok(self.get::<Channel>(&format!("/channels/{channel}")).await?.is_some())
    }

    /// The inner error says why no thread of ours can be there.
    pub async fn place<'a>(
        &self,
        id: StreamId,
        config: &'a Config,
    ) -> anyhow::Result<Result<Found<'a>, &'static str>> {
        let Some(channel) = self.get::<Channel>(&format!("/channels/{id}")).await? else {
            return Ok(Err("was deleted, or is closed to the bot"));
        };
        let (place, project) = match channel.kind() {
            Kind::Thread { parent } => (Place::Thread { parent }, project_for(config, id, Some(parent))),
            Kind::Direct => (Place::Direct {}, config.project_in(&[id.0]).or(config.projects.first())),
            Kind::Text | Kind::Forum | Kind::Other => return Ok(Err("is a channel, and not a thread")),
        };
        Ok(project.map(|project| Found { place, title: channel.name, project }).ok_or("leads to no project"))
    }

    /// The text channels and forums of the bot's servers that lead to a project.
    pub async fn reach(&self, config: &Config) -> anyhow::Result<Vec<Reach>> {
        let guilds: Vec<Value> = self.require("/users/@me/guilds").await?;
        if guilds.is_empty() {
            let application: wire::Reference = self.require("/applications/@me").await?;
            let identity =
                Identity { application: StreamId(application.id.0), bot: self.bot, owner: self.bot };
            bail!("the bot is in no server\nhelp: add it to one at {}", identity.invite_link());
        }
        let mut reach = Vec::new();
        for guild in guilds {
            let (id, granted) = (Id::deserialize(&guild["id"])?, Id::deserialize(&guild["permissions"])?.0);
            let member: Member = self.require(&format!("/guilds/{id}/members/{}", self.bot)).await?;
            for listed in self.require::<Vec<Value>>(&format!("/guilds/{id}/channels")).await? {
                let channel = Channel::deserialize(&listed)?;
                let kind = channel.kind();
                if !matches!(kind, Kind::Text | Kind::Forum)
                    || project_for(config, channel.id, None).is_none()
                {
                    continue;
                }
                let overwrites = Vec::deserialize(&listed["permission_overwrites"]).unwrap_or_default();
                let held = permissions(granted, &overwrites, [&[id], &member.roles, &[StreamId(self.bot.0)]]);
                let lacks = NEEDED
                    .iter()
                    .filter(|(bit, _, in_forum)| held & bit == 0 && (*in_forum || kind == Kind::Text));
                reach.push(Reach {
                    id: channel.id.0,
                    name: format!(
                        "#{} of {}",
                        channel.name.unwrap_or_default(),
                        guild["name"].as_str().unwrap_or_default()
                    ),
                    is_visible: held & VIEW_CHANNEL != 0,
                    lacks: lacks.map(|(_, name, _)| *name).collect(),
                });
            }
        }
        Ok(reach)
    }
}

/// Overwrites apply in layers: everyone's, then those of the bot's roles together, then its own.
fn permissions(granted: u64, overwrites: &[Overwrite], layers: [&[Id]; 3]) -> u64 {
    if granted & ADMINISTRATOR != 0 {
        return u64::MAX;
    }
    layers.into_iter().fold(granted, |held, layer| {
        let applying = overwrites.iter().filter(|overwrite| layer.contains(&overwrite.id));
        let (allow, deny) = applying.fold((0, 0), |(allow, deny), it| (allow | it.allow.0, deny | it.deny.0));
        held & !deny | allow
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_layer_wins_and_among_roles_an_allowance_does() {
        let [everyone, role, other_role, bot] = [1, 2, 3, 4].map(StreamId);
        let overwrite = |id, allow, deny| Overwrite { id, allow: StreamId(allow), deny: StreamId(deny) };
        let overwrites = [
            overwrite(bot, 0, 0b010),
            overwrite(role, 0b011, 0),
            overwrite(other_role, 0, 0b001),
            overwrite(everyone, 0, 0b111),
            overwrite(StreamId(5), 0b100, 0),
        ];
        let held = |granted| permissions(granted, &overwrites, [&[everyone], &[role, other_role], &[bot]]);
        assert_eq!((held(0b111), held(ADMINISTRATOR)), (0b001, u64::MAX));
    }

    #[test]
    fn the_invite_link_asks_for_what_is_checked() {
        assert_eq!(NEEDED.iter().map(|(bit, ..)| bit).sum::<u64>(), super::super::PERMISSIONS);
    }
}
