//! What the handshake learns about an agent.

use std::collections::VecDeque;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use threadkeeper_journal::{Capabilities, Handshake};

use crate::agent::rpc::{list, string, text};
use crate::agent::{Launch, TOOL_SERVER};

/// The agents whose habits we allow for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Codex,
    Claude,
    Opencode,
    #[default]
    Other,
}

impl Kind {
    pub fn named(name: &str) -> Self {
        let name = name.to_lowercase();
        let known = [("opencode", Self::Opencode), ("codex", Self::Codex), ("claude", Self::Claude)];
        known.into_iter().find(|(word, _)| name.contains(word)).map_or(Self::Other, |(_, kind)| kind)
    }

    /// Looks past a launcher such as `npx`, but not at directories or at the agent's own flags.
    pub fn run_by(command: &[String]) -> Self {
        let words = command.iter().filter(|word| !word.starts_with('-')).take(2);
        let names = words.filter_map(|word| Path::new(word).file_name()?.to_str());
        names.map(Self::named).find(|kind| *kind != Self::Other).unwrap_or_default()
    }
}

/// Stored as the handshake's memo.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Agent {
    pub kind: Kind,
    pub session: String,
    pub steers: bool,
    pub takes_images: bool,
    /// The system prompt has reached it by a better way than the first turn.
    pub instructed: bool,
    /// Its session can be closed and resumed.
    pub reopens: bool,
    /// The mode that we chose for it, which a resume forgets.
    pub mode: Option<Setting>,
    pub settings: Settings,
}

impl Agent {
    pub fn handshake(&self) -> Handshake {
        let can = Capabilities {
            steer: self.steers,
            // An agent lists its commands only after the handshake. These three have `/compact`.
            compact: self.kind != Kind::Other,
            change_model: self.settings.model.is_some(),
            one_shot: false,
        };
        Handshake { can, memo: json!(self).to_string() }
    }

    /// For `session/new` or, given the id of an `existing` session, for opening that again.
    pub fn session_params(&self, launch: &Launch, existing: Option<&str>) -> Value {
        let servers = launch.tool_server.split_first().map(
            |(command, args)| json!({ "name": TOOL_SERVER, "command": command, "args": args, "env": [] }),
        );
        let mut params = json!({ "cwd": launch.dir.to_string_lossy(), "mcpServers": servers.as_slice() });
        let (title, instructions) = (launch.title.trim(), &launch.system_prompt);
        match existing {
            Some(id) => params["sessionId"] = id.into(),
            None if self.kind == Kind::Codex && !title.is_empty() => {
                params["_meta"] = json!({ "sessionTitle": title });
            }
            None => {}
        }
        if instructions.is_empty() {
            return params;
        }
        if self.kind == Kind::Claude {
            params["_meta"] = json!({ "systemPrompt": { "append": instructions } });
        } else if self.instructed {
            let content = json!([{ "type": "text", "text": instructions }]);
            params["systemPrompt"] = json!({ "mode": "append", "content": content });
        }
        params
    }

    /// Codex lets a command run on after a cancel. These requests end it, and restore the session.
    pub fn cleanup(&self, launch: &Launch, settings: &Settings) -> VecDeque<(&'static str, Value)> {
        if self.kind != Kind::Codex || !self.reopens {
            return VecDeque::new();
        }
        let close = ("session/close", json!({ "sessionId": self.session }));
        let resume = ("session/resume", self.session_params(launch, Some(&self.session)));
        let settings = [&self.mode, &settings.model, &settings.reasoning].into_iter().flatten();
        let settings = settings.map(|it| ("session/set_config_option", self.set_option(&it.id, &it.value)));
        [close, resume].into_iter().chain(settings).collect()
    }

    pub fn set_option(&self, id: &str, value: &str) -> Value {
        json!({ "sessionId": self.session, "configId": id, "value": value })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    pub model: Option<Setting>,
    pub reasoning: Option<Setting>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setting {
    pub id: String,
    pub value: String,
}

impl Settings {
    /// Takes in the `configOptions` of a result or an update, if it has any.
    pub fn update(&mut self, holder: &Value) {
        let read = |category| {
            let option = option(holder, category);
            Some(Setting { id: string(&option["id"])?, value: string(&option["currentValue"])? })
        };
        if holder["configOptions"].is_array() {
            *self = Self { model: read("model"), reasoning: read("thought_level") };
        }
    }
}

/// Agents agree on the categories of their options, and not on the ids.
pub fn option<'a>(holder: &'a Value, category: &str) -> &'a Value {
    let mut options = list(&holder["configOptions"]).iter();
    options.find(|option| option["category"] == category).unwrap_or(&Value::Null)
}

/// An option's values with their names, whether or not they come in groups.
pub fn choices(option: &Value) -> impl Iterator<Item = (&str, &str)> {
    list(&option["options"])
        .iter()
        .flat_map(|entry| entry.get("options").map_or(std::slice::from_ref(entry), list))
        .filter_map(|choice| Some((choice["value"].as_str()?, text(&choice["name"]))))
}
