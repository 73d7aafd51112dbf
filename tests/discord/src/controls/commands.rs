//! Menus, modals and commands, from the side of the person who uses them.

use serde_json::{Value, json};

use crate::interactions::{Exchange, Kind};
use crate::world::{list, text};
use crate::{Ack, Discord, Interaction};

/// Like a client with a stale view, these do not check that a component is still there and enabled.
impl Discord {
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
