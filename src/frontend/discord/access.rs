//! Who may act: one rule for messages, commands and clicks, live or from history. It denies by default.

use std::collections::{HashMap, VecDeque};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serenity::all::{GuildId, Member, RoleId};
use serenity::http::Route;
use threadkeeper_journal::{MessageId, Place, StreamId, Timestamp, UserId};

use super::Discord;
use super::model::{self, Convert};
pub use crate::bridge::access::Rank;
use crate::config::{Config, Project};

const RATE_WINDOW: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Access {
    /// When each person's latest messages were posted. Only people who may act get in here.
    recent: Mutex<HashMap<UserId, VecDeque<Timestamp>>>,
}

impl Access {
    /// Counts by the time of posting, so that catching up on a quiet day is no burst.
    pub fn is_within_rate(&self, user: UserId, message: MessageId, limit: usize) -> bool {
        let posted = model::time_of(message);
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let times = recent.entry(user).or_default();
        let is_near = |time: &Timestamp| posted.since(*time).max(time.since(posted)) < RATE_WINDOW;
        while times.pop_front_if(|time| !is_near(time)).is_some() {}
        // Histories are read one after another, so the times need not be in order.
        if times.len() >= limit {
            times.retain(is_near);
        }
        let has_room = times.len() < limit;
        times.extend(has_room.then_some(posted));
        has_room
    }
}

impl Discord {
    /// `guild` is `None` in a direct message, where roles count for nothing.
    pub(super) async fn rank(&self, user: UserId, guild: Option<GuildId>, roles: Option<&[RoleId]>) -> Rank {
        let config = self.inbox.config();
        let (lists, owner) = (&config.discord, self.api.identity.owner);
        let is_allowed = if self.named_users(&config).contains(&user) {
            true
        } else if let Some(guild) = guild.filter(|_| !lists.allow_roles.is_empty()) {
            // History does not say which roles an author has.
            let route = Route::GuildMember { guild_id: guild, user_id: user.convert() };
            let roles = match roles {
                Some(roles) => roles.to_vec(),
                None => {
                    self.api.rest.get(route).await.map(model::lenient::<Member>).unwrap_or_default().roles
                }
            };
            roles.iter().any(|role| lists.allow_roles.contains(&role.get()))
        } else {
            false
        };
        let is_admin = if lists.admins.is_empty() { user == owner } else { lists.admins.contains(&user.0) };
        match (is_allowed, is_admin) {
            (false, _) => Rank::Stranger,
            (true, false) => Rank::User,
            (true, true) => Rank::Admin,
        }
    }

    /// A thread stops answering once the config no longer allows its channel.
    pub(super) async fn is_still_allowed(&self, config: &Config, stream: StreamId) -> bool {
        let session = self.inbox.view(stream).await.ok();
        match session.as_ref().and_then(|session| session.thread.as_ref()).map(|thread| thread.place) {
            Some(Place::Mention { parent } | Place::Thread { parent }) => {
                self.is_served(config, stream, Some(parent))
            }
            _ => true,
        }
    }

    /// Whether the channel may be used, and leads to a project here or on a host that we may stand in for.
    pub(super) fn is_served(&self, config: &Config, channel: StreamId, parent: Option<StreamId>) -> bool {
        allowed(config, channel, parent).is_some_and(|channels| {
            let elsewhere = self.inbox.member().map(|member| member.roster());
            config.project_in(&channels).is_some()
                || elsewhere.is_some_and(|roster| !roster.serving(&channels).is_empty())
        })
    }

    /// The people who may act by name, and so the only ones who may in a direct message.
    pub(super) fn named_users(&self, config: &Config) -> Vec<UserId> {
        let lists = &config.discord;
        let owner =
            (lists.allow_users.is_empty() && lists.allow_roles.is_empty()).then_some(self.api.identity.owner);
        lists.allow_users.iter().chain(&lists.admins).map(|id| UserId(*id)).chain(owner).collect()
    }
}

/// The project that a guild's channel leads to, if it may be used. A thread counts as its `parent` too.
pub fn project_for(config: &Config, channel: StreamId, parent: Option<StreamId>) -> Option<&Project> {
    config.project_in(&allowed(config, channel, parent)?)
}

/// The channel and its parent, if the config allows either.
fn allowed(config: &Config, channel: StreamId, parent: Option<StreamId>) -> Option<Vec<u64>> {
    let channels: Vec<_> = [channel].into_iter().chain(parent).map(|id| id.0).collect();
    let allowed = config.discord.allow_channels.as_ref();
    allowed.is_none_or(|allowed| channels.iter().any(|id| allowed.contains(id))).then_some(channels)
}
