//! What we know of each server: its roles, its channels, and so what the bot may do where.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use serenity::all::{Guild, GuildChannel, GuildId, Member, Permissions, Role, RoleId};
use serenity::http::Route;
use threadkeeper_journal::UserId;

use super::model::{self, Convert};
use super::rest::{Error, Rest};

pub struct Server {
    /// With its roles and its channels, and nothing else.
    pub guild: Guild,
    bot: Member,
}

impl Server {
    /// Where to ask for what [`Self::new`] takes.
    pub fn routes(guild_id: GuildId, bot: UserId) -> [Route<'static>; 3] {
        [
            Route::Guild { guild_id },
            Route::GuildMember { guild_id, user_id: bot.convert() },
            Route::GuildChannels { guild_id },
        ]
    }

    pub fn new(id: GuildId, [mut about, bot, channels]: [Value; 3]) -> Self {
        let mut guild = Guild::default();
        (guild.id, guild.name) = (id, about["name"].as_str().unwrap_or_default().into());
        guild.owner_id = serde_json::from_value(about["owner_id"].take()).unwrap_or_default();
        guild.roles =
            model::each::<Role>(about["roles"].take()).into_iter().map(|role| (role.id, role)).collect();
        guild.channels =
            model::each::<GuildChannel>(channels).into_iter().map(|channel| (channel.id, channel)).collect();
        Self { guild, bot: model::lenient(bot) }
    }

    /// The bot's, in a channel that is no thread.
    pub fn permissions_in(&self, channel: &GuildChannel) -> Permissions {
        let granted = self.guild.user_permissions_in(channel, &self.bot);
        if granted.view_channel() { granted } else { Permissions::empty() }
    }

    /// Whether it is the role that Discord made for the bot, which people pick when they mean the bot.
    pub fn is_bots_role(&self, role: RoleId) -> bool {
        self.guild.roles.get(&role).is_some_and(|role| role.tags.bot_id == Some(self.bot.user.id))
    }
}

/// A server is asked about when it is first needed, and again after any change to its roles or channels.
#[derive(Default)]
pub struct Servers(Mutex<HashMap<GuildId, Arc<Server>>>);

impl Servers {
    pub async fn get(&self, rest: &Rest, id: GuildId, bot: UserId) -> Result<Arc<Server>, Error> {
        if let Some(known) = self.known().get(&id) {
            return Ok(known.clone());
        }
        let [about, member, channels] = Server::routes(id, bot).map(|route| rest.get(route));
        let server = Arc::new(Server::new(id, tokio::try_join!(about, member, channels)?.into()));
        self.known().insert(id, server.clone());
        Ok(server)
    }

    pub fn forget(&self, id: GuildId) {
        self.known().remove(&id);
    }

    fn known(&self) -> MutexGuard<'_, HashMap<GuildId, Arc<Server>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
