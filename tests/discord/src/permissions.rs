//! Roles, and what the bot may read.

use serde_json::{Value, json};

use crate::world::World;
use crate::{BOT, BOT_ROLE, GUILD, ROLE};

pub(crate) const VIEW_CHANNEL: u64 = 1 << 10;
pub(crate) const READ_HISTORY: u64 = 1 << 16;
/// To read, and to write in channels and threads.
const EVERYONE: u64 = VIEW_CHANNEL | READ_HISTORY | 1 << 11 | 1 << 38;
/// What the invite link asks for.
const INVITED: u64 = 0x48_0001_8c40;

impl World {
    /// The bot's permissions in the guild, before any channel's overwrites.
    pub fn granted(&self) -> u64 {
        if self.history_withheld { INVITED & !READ_HISTORY } else { INVITED }
    }

    /// A thread has its parent's permissions.
    pub fn may(&self, channel: u64, permission: u64) -> bool {
        let Some(channel) = self.channels.get(&channel).filter(|_| self.in_guild(channel)) else {
            return true;
        };
        let denied = channel.parent.map_or(channel, |parent| &self.channels[&parent]).denied;
        !self.former_members.contains(&BOT) && self.granted() & !denied & permission != 0
    }

    pub fn roles_json(&self) -> Value {
        let role = |id: u64, name: &str, permissions: u64| {
            json!({
                "id": id.to_string(), "name": name, "permissions": permissions.to_string(), "position": 0, "flags": 0,
                "color": 0, "colors": { "primary_color": 0, "secondary_color": null, "tertiary_color": null },
                "hoist": false, "managed": id == BOT_ROLE, "mentionable": true,
                "tags": if id == BOT_ROLE { json!({ "bot_id": BOT.to_string() }) } else { json!({}) },
            })
        };
        json!([
            role(GUILD, "@everyone", if self.history_withheld { EVERYONE & !READ_HISTORY } else { EVERYONE }),
            role(BOT_ROLE, "threadkeeper", self.granted()),
            role(ROLE, "oncall", 0)
        ])
    }
}
