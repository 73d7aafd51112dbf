//! An interaction, as the server keeps it and as its sender sees it.

use std::time::Instant;

use serde_json::Value;

use crate::world::list;
use crate::{Discord, Message};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Command = 2,
    Component = 3,
    Autocomplete = 4,
    ModalSubmit = 5,
}

/// The server's record of an interaction.
pub(crate) struct Exchange {
    pub kind: Kind,
    pub channel: u64,
    pub started: Instant,
    /// A test has let the time for an acknowledgement run out.
    pub is_expired: bool,
    /// The message that held the component.
    pub source: Option<u64>,
    pub ack: Option<Ack>,
    /// The message that `@original` names.
    pub original: Option<u64>,
    /// The messages created or edited through it.
    pub touched: Vec<u64>,
}

/// The bot's first response to an interaction.
#[derive(Clone, Debug)]
pub struct Ack {
    /// The callback type, 4 to 9.
    pub kind: u64,
    pub data: Value,
}

pub struct Interaction {
    pub id: u64,
    pub(crate) discord: Discord,
}

impl Interaction {
    pub fn ack(&self) -> Option<Ack> {
        self.discord.shared.read().exchanges[&self.id].ack.clone()
    }

    /// Lets Discord's three seconds run out. From now on the person sees "This interaction failed".
    pub fn expire(&self) {
        self.discord.shared.change(|world| world.exchanges.get_mut(&self.id).map(|it| it.is_expired = true));
    }

    pub fn wait_ack(&self) -> Ack {
        self.discord.wait_for("the interaction to be acknowledged", |_| self.ack())
    }

    /// The messages created or edited through this interaction, ephemeral ones included, as they are now.
    pub fn messages(&self) -> Vec<Message> {
        let world = self.discord.shared.read();
        world.exchanges[&self.id].touched.iter().filter_map(|id| world.messages.get(id)).cloned().collect()
    }

    pub fn wait_reply(&self, containing: &str) -> Message {
        let written =
            |it: &Message| it.flags & crate::message::LOADING == 0 && it.content.contains(containing);
        let what = format!("a response containing {containing:?}");
        self.discord.wait_for(&what, |_| self.messages().into_iter().find(written))
    }

    /// The values that autocomplete offers.
    pub fn wait_choices(&self) -> Vec<String> {
        let value = |it: &Value| it["value"].as_str().map_or_else(|| it["value"].to_string(), str::to_owned);
        list(&self.wait_ack().data["choices"]).iter().map(value).collect()
    }
}
