//! What waits in the queue, and how a turn ends.

use serde::{Deserialize, Serialize};

use crate::ids::*;

/// Work that was accepted for one conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub id: EntryId,
    pub conversation: ConversationId,
    pub origin: Origin,
    pub work: Work,
    pub input: Input,
    /// Runs before the entries that lack it: it is what follows a pause or a refused attempt.
    pub urgent: bool,
    pub not_before: Option<Timestamp>,
    /// How often in a row the model had no capacity for this work.
    pub capacity_waits: u32,
    /// How often this work was continued without asking.
    pub auto_continues: u32,
    /// When its author sent it, if it is a message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub posted: Option<Timestamp>,
}

impl Entry {
    pub fn is_monitor(&self) -> bool {
        matches!(self.origin, Origin::Reminder { monitor: true, .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Origin {
    Message {
        id: MessageId,
    },
    Reminder {
        id: ReminderId,
        monitor: bool,
        late: bool,
    },
    Script {},
    /// The answer to a question that the agent did not wait for.
    Answer {},
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Work {
    /// Send the input.
    Prompt {},
    /// Tell the agent that its turn on the input was interrupted, and what is known of its tools.
    Continue {
        finished: Vec<String>,
        unknown: Vec<String>,
    },
    /// Ask the model again, with no new prompt: the agent has the input already.
    Resume {},
    Compact {},
    /// The input is one of the agent's own commands.
    Command {},
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    pub text: String,
    pub author: Option<Author>,
    /// The message that this one replies to or forwards.
    pub quote: Option<String>,
    pub attachments: Vec<Attachment>,
    /// The names of the files that came with it and could not be had.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
    /// What people said before it, and not to the agent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub talk: Vec<Talk>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Talk {
    pub author: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    pub id: UserId,
    pub name: String,
}

/// A file in the [`Files`](crate::Files) store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    /// As the sender named it. Shown, and never used as a path.
    pub name: String,
    pub hash: String,
    pub size: u64,
    pub media: Media,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Media {
    Image {
        mime: String,
    },
    /// Stored as UTF-8, whatever it arrived as.
    Text {},
    Other {},
}

impl Media {
    /// `None` unless `bytes` are in one of the formats that models take.
    pub fn of_image(bytes: &[u8]) -> Option<Self> {
        let mime = match bytes {
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            [0xff, 0xd8, 0xff, ..] => "image/jpeg",
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
            _ => return None,
        };
        Some(Self::Image { mime: mime.into() })
    }
}

/// Why a queued entry needs a person's word before it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    Old,
    Stopped,
    UnknownSteer,
    AgentFailed,
    ModelUnavailable,
    Restored,
    /// It was to follow an undo, and that did not happen.
    NotUndone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SteerFate {
    Consumed,
    /// The model certainly never saw it.
    Rejected,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Person,
    TimeLimit,
    Silence,
    /// The approvals were lowered, and its agent had been started to ask less.
    Approvals,
}

/// What to do about a turn whose outcome is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Continue,
    Retry,
    Skip,
    /// A new message takes its place.
    Replace,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Outcome {
    Completed {},
    /// The agent gave up early: out of tokens, say, or after a denied approval.
    Incomplete {
        reason: String,
    },
    Stopped {},
    Failed {
        error: String,
    },
    LoginNeeded {
        error: String,
    },
    /// The agent cannot do this kind of work, so nothing was sent.
    Unsupported {},
    /// The model had no capacity. If the turn had `begun`, the agent has kept the prompt.
    AtCapacity {
        begun: bool,
    },
    /// The account's quota is used up. The agent has kept the prompt.
    UsageLimit {
        error: String,
        resets: Option<Timestamp>,
    },
    /// The conversation no longer fits the model.
    ContextFull {
        error: String,
    },
}

impl Outcome {
    /// The agent's own words for what went wrong.
    pub fn error(&self) -> Option<&str> {
        match self {
            Self::Failed { error }
            | Self::LoginNeeded { error }
            | Self::UsageLimit { error, .. }
            | Self::ContextFull { error } => Some(error),
            Self::Completed {}
            | Self::Incomplete { .. }
            | Self::Stopped {}
            | Self::Unsupported {}
            | Self::AtCapacity { .. } => None,
        }
    }
}

/// What the agent reported of a turn, where it did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub model: Option<String>,
    pub reasoning: Option<String>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub context_used: Option<u64>,
    pub context_size: Option<u64>,
    /// In millionths of a US dollar.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<u64>,
    /// Where the agent keeps a running count: that count after the turn. The turn's own figures follow from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meter: Option<Meter>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quotas: Vec<Quota>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meter {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost: Option<u64>,
}

/// One of a subscription's limits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quota {
    /// The time that it counts over, if that is known.
    pub minutes: Option<u64>,
    pub used_percent: u8,
    pub resets: Option<Timestamp>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.unwrap_or_default().saturating_add(self.output_tokens.unwrap_or_default())
    }
}
