//! What the handshake learns about a thread.

use serde::{Deserialize, Serialize};
use serde_json::json;
use threadkeeper_journal::{Capabilities, Handshake};

/// Stored as the handshake's memo.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Opened {
    pub thread: String,
    pub settings: Settings,
    /// Codex runs commands in a sandbox of its own.
    pub is_sandboxed: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    pub model: Option<String>,
    pub effort: Option<String>,
}

impl Opened {
    pub fn handshake(&self) -> Handshake {
        let can = Capabilities { steer: true, compact: true, change_model: true, ..Capabilities::default() };
        Handshake { can, memo: json!(self).to_string() }
    }
}
