//! Who can read and write where, by Discord's own permissions, for what is asked outside a thread.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;
use serenity::all::{ChannelType, GuildChannel, Member, Permissions};
use serenity::http::Route;
use threadkeeper_journal::{StreamId, UserId};

use super::access::project_for;
use super::model::{self, Convert, Kind};
use super::{Discord, rest};
use crate::bridge::access::{Directory, Rank};
use crate::config::Config;

/// We hear of no member's new roles, so an answer about a person is asked for again after this long.
const PEOPLE_FRESH: Duration = Duration::from_secs(20);
/// A thread never moves.
const CHANNELS_FRESH: Duration = Duration::from_mins(10);
const KEPT: usize = 4096;
const PATIENCE: Duration = Duration::from_secs(10);
const READ: Permissions = Permissions::VIEW_CHANNEL.union(Permissions::READ_MESSAGE_HISTORY);

/// By route. Null stands for what Discord says is not there.
#[derive(Default)]
pub struct Answers(Mutex<HashMap<String, (Instant, Value)>>);

impl Discord {
    async fn recall(&self, route: Route<'_>, fresh: Duration) -> Option<Value> {
        let (path, answers) =
            (route.path().into_owned(), || self.answers.0.lock().unwrap_or_else(PoisonError::into_inner));
        let known = answers()
            .get(&path)
            .filter(|(at, answer)| at.elapsed() < if answer.is_null() { PEOPLE_FRESH } else { fresh })
            .map(|(_, answer)| answer.clone());
        let answer = match known {
            Some(answer) => answer,
            None => {
                let answer = match tokio::time::timeout(PATIENCE, self.api.rest.get(route)).await.ok()? {
                    Err(rest::Error::Refused { .. }) => Value::Null,
                    answer => answer.ok()?,
                };
                let mut answers = answers();
                (answers.len() == KEPT).then(|| answers.clear());
                answers.insert(path, (Instant::now(), answer.clone()));
                answer
            }
        };
        Some(answer).filter(|answer| !answer.is_null())
    }

    async fn about(&self, id: StreamId) -> Option<Value> {
        self.recall(Route::Channel { channel_id: id.convert() }, CHANNELS_FRESH).await
    }

    async fn member(&self, channel: &GuildChannel, user: UserId) -> Option<Member> {
        self.recall(Route::GuildMember { guild_id: channel.guild_id, user_id: user.convert() }, PEOPLE_FRESH)
            .await
            .map(model::lenient)
    }

    async fn permissions(&self, user: UserId, id: StreamId) -> Option<Permissions> {
        let about = self.about(id).await?;
        let is_recipient = about["recipients"][0]["id"] == user.to_string();
        let channel: GuildChannel = model::lenient(about);
        if model::kind(&channel) == Kind::Direct {
            return is_recipient.then_some(Permissions::all());
        }
        let server = self.server(channel.guild_id).await.ok()?;
        let granted = server.guild.user_permissions_in(
            server.guild.channels.get(&holder(&channel).convert())?,
            &self.member(&channel, user).await?,
        );
        if channel.kind == ChannelType::PrivateThread && !granted.manage_threads() {
            self.recall(
                Route::ChannelThreadMember { channel_id: channel.id, user_id: user.convert() },
                PEOPLE_FRESH,
            )
            .await?;
        }
        Some(granted).filter(|granted| granted.contains(READ))
    }

    async fn is_open(&self, audience: StreamId, id: StreamId) -> Option<bool> {
        let about = self.about(audience).await?;
        let recipient = about["recipients"][0]["id"].as_str().and_then(|id| id.parse().ok());
        let audience: GuildChannel = model::lenient(about);
        if model::kind(&audience) == Kind::Direct {
            return Some(self.may_read(recipient?, id).await);
        }
        let channel: GuildChannel = model::lenient(self.about(id).await?);
        if channel.kind == ChannelType::PrivateThread || model::guild_of(&channel)? != audience.guild_id {
            return None;
        }
        let guild = &self.server(channel.guild_id).await.ok()?.guild;
        let [ours, theirs] = [&audience, &channel]
            .map(|it| guild.channels.get(&holder(it).convert()).map(|it| &it.permission_overwrites));
        let is_public = guild.roles.get(&guild.id.everyone_role())?.permissions.contains(READ)
            && theirs?.iter().all(|it| !it.deny.intersects(READ));
        Some(is_public || ours == theirs)
    }
}

/// The channel whose permissions it has.
fn holder(channel: &GuildChannel) -> StreamId {
    if let Kind::Thread { parent } = model::kind(channel) { parent } else { channel.id.convert() }
}

#[async_trait::async_trait]
impl Directory for Discord {
    async fn rank(&self, user: UserId, channel: StreamId) -> Rank {
        let Some(channel) = self.about(channel).await.map(model::lenient::<GuildChannel>) else {
            return Rank::Stranger;
        };
        match (model::guild_of(&channel), model::kind(&channel)) {
            (None, _) => Discord::rank(self, user, None, None).await,
            (guild, _) if let Some(member) = self.member(&channel, user).await => {
                Discord::rank(self, user, guild, Some(&member.roles)).await
            }
            _ => Rank::Stranger,
        }
    }

    async fn may_read(&self, user: UserId, channel: StreamId) -> bool {
        self.permissions(user, channel).await.is_some()
    }

    async fn may_write(&self, user: UserId, id: StreamId) -> bool {
        let (config, Some(channel)) = (
            self.inbox.config(),
            self.recall(Route::Channel { channel_id: id.convert() }, PEOPLE_FRESH)
                .await
                .map(model::lenient::<GuildChannel>),
        ) else {
            return false;
        };
        let (needed, is_served) = match model::kind(&channel) {
            Kind::Thread { parent } => {
                (Permissions::SEND_MESSAGES_IN_THREADS, self.is_served(&config, id, Some(parent)))
            }
            Kind::Direct => (Permissions::empty(), true),
            Kind::Text | Kind::Forum | Kind::Other => {
                (Permissions::SEND_MESSAGES, self.is_served(&config, id, None))
            }
        };
        let is_locked = channel.thread_metadata.is_some_and(|thread| thread.locked);
        let needed = if is_locked { needed | Permissions::MANAGE_THREADS } else { needed };
        let member =
            if model::kind(&channel) == Kind::Direct { None } else { self.member(&channel, user).await };
        let is_timed_out = member.and_then(|member| member.communication_disabled_until)
            > Some(serenity::all::Timestamp::now());
        is_served
            && !is_timed_out
            && self.permissions(user, id).await.is_some_and(|granted| granted.contains(needed))
    }

    async fn name(&self, user: UserId, channel: StreamId) -> Option<String> {
        let channel = self.about(channel).await?;
        if channel["recipients"][0]["id"] == user.to_string() {
            return Some(model::author(&model::lenient(channel["recipients"][0].clone())).name);
        }
        Some(model::author(&self.member(&model::lenient(channel), user).await?.user).name)
    }

    async fn project_in(&self, config: &Config, id: StreamId) -> Option<String> {
        let project = match model::kind(&model::lenient(self.about(id).await?)) {
            Kind::Direct => config.project_in(&[id.0]).or(config.projects.first()),
            Kind::Thread { parent } => project_for(config, id, Some(parent)),
            Kind::Text | Kind::Forum | Kind::Other => project_for(config, id, None),
        };
        Some(project?.name.clone())
    }

    async fn is_open_to(&self, audience: StreamId, channel: StreamId) -> bool {
        self.is_open(audience, channel).await == Some(true)
    }
}
