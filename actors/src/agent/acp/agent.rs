//! What the handshake learns about an agent.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use threadkeeper_journal::{Capabilities, Handshake};

use super::claude;
use super::kind::Kind;
use super::wire::Configured;
use crate::agent::{Launch, TOOL_SERVER};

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
            deny_with_reason: false,
        };
        Handshake { can, memo: json!(self).to_string() }
    }

    /// For `session/new` or, given the id of an `existing` session, for opening that again.
    pub fn session_params(&self, launch: &Launch, existing: Option<&str>) -> Value {
        let servers = launch.tool_server.split_first().map(
            |(command, args)| json!({ "name": TOOL_SERVER, "command": command, "args": args, "env": [] }),
        );
        // These two load some of a repository's settings unasked, and a survey must load none.
        let avoids_repository = launch.survey && matches!(self.kind, Kind::Codex | Kind::Opencode);
        let dir = if avoids_repository { &launch.assets_dir } else { &launch.dir };
        let mut params = json!({ "cwd": dir.to_string_lossy(), "mcpServers": servers.as_slice() });
        let (title, instructions) = (launch.title.trim(), &launch.system_prompt);
        match existing {
            Some(id) => params["sessionId"] = id.into(),
            None if self.kind == Kind::Codex && !title.is_empty() => {
                params["_meta"] = json!({ "sessionTitle": title });
            }
            None => {}
        }
        if self.kind == Kind::Claude {
            params["_meta"] = claude::session_meta(launch);
        } else if self.instructed && !instructions.is_empty() {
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
    /// Takes in the options of a result or an update, if it has any.
    pub fn update(&mut self, configured: &Configured) {
        let read = |category| {
            let option = configured.option(category)?;
            Some(Setting { id: option.id.clone(), value: option.current_value.as_ref()?.as_str()?.into() })
        };
        if configured.config_options.is_some() {
            *self = Self { model: read("model"), reasoning: read("thought_level") };
        }
    }
}
