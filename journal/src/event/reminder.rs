//! Prompts that run later.

use serde::{Deserialize, Serialize};

use crate::{Author, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reminder {
    pub description: String,
    pub prompt: String,
    pub schedule: Schedule,
    /// A monitor only checks, and says nothing unless something changed.
    pub monitor: bool,
    pub author: Option<Author>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Schedule {
    Once { at: Timestamp },
    Every { seconds: u64 },
    Cron { pattern: String, zone: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ReminderPause {
    Asked {
        reason: String,
    },
    ConversationChanged {},
    RunFailed {},
    RunStopped {},
    RunIncomplete {},
    RunUncertain {},
    Steered {},
    Blocked {},
    Restored {},
    /// Its cron schedule can no longer be followed: this machine does not know its zone, say.
    NoNextRun {},
}
