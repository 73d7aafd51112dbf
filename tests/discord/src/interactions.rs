//! Clicks, menus, modals and commands, from the side of the person who uses them.

use std::time::Instant;

use serde_json::{Value, json};

use crate::limits::FILE_BYTES;
use crate::world::{list, text, user_json};
use crate::{BOT, Discord, GUILD, Message};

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
    discord: Discord,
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

/// Like a client with a stale view, these do not check that a component is still there and enabled.
impl Discord {
    pub fn click(&self, message: u64, custom_id: &str) -> Interaction {
        self.use_component(message, json!({ "component_type": 2, "custom_id": custom_id }))
    }

    pub fn select(&self, message: u64, custom_id: &str, values: &[&str]) -> Interaction {
        self.use_component(message, json!({ "component_type": 3, "custom_id": custom_id, "values": values }))
    }

    /// Waits for the modal that `opener` brings up, and fills its inputs with `values` in order.
    pub fn submit_modal(&self, opener: &Interaction, values: &[&str]) -> Interaction {
        let Ack { kind, data: modal } = opener.wait_ack();
        assert_eq!(kind, 9, "the response is not a modal: {modal}");
        let rows = list(&modal["components"]);
        assert_eq!(rows.len(), values.len(), "give one value for each input of {modal}");
        let rows = rows.iter().zip(values).map(|(row, value)| {
            let input = json!({ "type": 4, "custom_id": row["components"][0]["custom_id"], "value": value });
            json!({ "type": 1, "components": [input] })
        });
        let data = json!({ "custom_id": modal["custom_id"], "components": Value::from_iter(rows) });
        let Exchange { channel, source, .. } = self.shared.read().exchanges[&opener.id];
        self.interact(Kind::ModalSubmit, channel, source, data)
    }

    /// Waits until the command is registered, then runs it. Name a subcommand as `"config reload"`.
    pub fn slash(&self, channel: u64, name: &str, options: &[(&str, &str)]) -> Interaction {
        self.interact(Kind::Command, channel, None, self.command_data(name, options, false))
    }

    /// Like [`Self::slash`], while the last of `options` is still being typed.
    pub fn autocomplete(&self, channel: u64, name: &str, options: &[(&str, &str)]) -> Interaction {
        self.interact(Kind::Autocomplete, channel, None, self.command_data(name, options, true))
    }

    /// Picks a command from a message's context menu.
    pub fn message_command(&self, message: u64, name: &str) -> Interaction {
        let target = self.message(message).expect("a message to run the command on");
        let (id, json) = (message.to_string(), self.shared.read().message_json(&target));
        let data = json!({
            "id": self.registered(name, 3)["id"], "name": name, "type": 3,
            "target_id": id, "resolved": { "messages": { &id: json } },
        });
        self.interact(Kind::Command, target.channel, None, data)
    }

    fn registered(&self, name: &str, kind: u8) -> Value {
        self.wait_for(&format!("the command {name:?} to be registered"), |discord| {
            discord.commands().into_iter().find(|it| it["name"] == name && it["type"] == kind)
        })
    }

    fn command_data(&self, name: &str, values: &[(&str, &str)], typing: bool) -> Value {
        let path: Vec<_> = name.split(' ').collect();
        let command = self.registered(path[0], 1);
        let options = options(&command, &path[1..], values, typing);
        json!({ "id": command["id"], "name": path[0], "type": 1, "options": options })
    }

    fn use_component(&self, message: u64, data: Value) -> Interaction {
        let channel = self.message(message).expect("a message that holds the component").channel;
        self.interact(Kind::Component, channel, Some(message), data)
    }

    fn interact(&self, kind: Kind, channel: u64, source: Option<u64>, data: Value) -> Interaction {
        self.shared.change(|world| {
            let id = world.next_id();
            let mut json = json!({
                "id": id.to_string(), "application_id": BOT.to_string(), "type": kind as u8, "data": data,
                "channel_id": channel.to_string(), "channel": world.channel(channel).expect("a channel").json(),
                "token": crate::callbacks::token(id), "version": 1, "locale": "en-US", "entitlements": [],
                "attachment_size_limit": FILE_BYTES,
            });
            if world.in_guild(channel) {
                json["guild_id"] = json!(GUILD.to_string());
                json["member"] = world.member_json(self.user);
            } else {
                json["user"] = user_json(self.user);
            }
            if let Some(message) = source.and_then(|id| world.messages.get(&id)) {
                json["message"] = world.message_json(message);
            }
            let started = Instant::now();
            let exchange = Exchange { kind, channel, started, is_expired: false, source, ack: None, original: None, touched: vec![] };
            world.exchanges.insert(id, exchange);
            world.gateway.dispatch(0, "INTERACTION_CREATE", json);
            Interaction { id, discord: self.clone() }
        })
    }
}

/// Nests `values` under the subcommands in `path`, typed as `declared` registered them.
fn options(declared: &Value, path: &[&str], values: &[(&str, &str)], typing: bool) -> Value {
    let find = |name: &str| {
        let found = list(&declared["options"]).iter().find(|it| it["name"] == name);
        found.unwrap_or_else(|| panic!("/{} has no option {name:?}", text(&declared["name"])))
    };
    if let [name, rest @ ..] = path {
        let inner = find(name);
        return json!([{ "name": name, "type": inner["type"], "options": options(inner, rest, values, typing) }]);
    }
    let option = |(index, &(name, value)): (usize, &(&str, &str))| {
        let kind = &find(name)["type"];
        let mut option = json!({ "name": name, "type": kind, "value": value });
        if typing && index + 1 == values.len() {
            option["focused"] = json!(true);
        } else if matches!(kind.as_u64(), Some(4 | 5 | 10)) {
            option["value"] = value.parse().expect("a number or a boolean");
        }
        option
    };
    values.iter().enumerate().map(option).collect()
}
