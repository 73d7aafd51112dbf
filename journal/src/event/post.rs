//! What must reach the thread, exactly as it is to be sent.

use serde::{Deserialize, Serialize};

use crate::Attachment;
use crate::ids::*;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Outgoing {
    CreateThread {
        parent: StreamId,
        title: String,
    },
    /// With a `topic` the message is a card: it is remembered until it is retired or removed.
    Message {
        body: Body,
        topic: Option<Topic>,
    },
    Edit {
        card: PostId,
        body: Body,
        retire: bool,
    },
    Remove {
        card: PostId,
    },
    /// Tried once. If it fails, `fallback` is posted.
    React {
        message: MessageId,
        emoji: String,
        fallback: Body,
    },
    /// Tried once, since a thread can be renamed only now and then.
    Rename {
        title: String,
    },
    /// To a person in private, about the thread.
    Direct {
        to: UserId,
        body: Body,
    },
}

/// The ways to get something across that the chat service has refused, in the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fallback {
    /// A text as a file.
    AsFile,
    /// A file as text.
    AsText,
    /// A plain notice that something is missing.
    Notice,
    /// A word to its author, outside the thread.
    Elsewhere,
}

/// What a message says, apart from its words. A front end can show that in its own way, from the events that it names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Meaning {
    /// How a turn ended, with what the agent answered.
    Answer { turn: TurnId },
    /// The whole or a part of a card.
    Card { topic: Topic },
    /// What a person has said in another front end.
    Echo {},
    /// Any other notice, such as `queued` or `start_failed`. The events before it in its commit have the details.
    Remark { notice: String },
}

/// What a card stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Topic {
    Progress {
        turn: TurnId,
    },
    Pause {
        turn: TurnId,
    },
    Held {},
    Question {
        question: QuestionId,
    },
    Reminder {
        reminder: ReminderId,
    },
    /// The wait of that job for the working tree.
    Tree {
        job: JobId,
    },
    /// What that job proposes.
    Proposal {
        job: JobId,
    },
}

/// One message, already within the chat service's limits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Body {
    pub text: String,
    pub rows: Vec<Row>,
    pub files: Vec<Upload>,
    /// The only person whom it may ping.
    pub ping: Option<UserId>,
    /// Sent without a notification.
    pub silent: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    pub controls: Controls,
    pub disabled: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Controls {
    Buttons { buttons: Vec<Button> },
    Menu { id: String, placeholder: String, options: Vec<MenuOption>, multiple: bool },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Button {
    pub id: String,
    pub label: String,
    pub tone: Tone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Primary,
    Plain,
    Danger,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MenuOption {
    pub value: String,
    pub label: String,
    pub description: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Upload {
    Text { name: String, text: String },
    Stored { file: Attachment },
}

/// A refusal that trying again cannot change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Undeliverable {
    ThreadGone {},
    /// Its files were refused; the text alone may still go through.
    Files {
        error: String,
    },
    /// Nothing can be posted in the thread for now: it is locked, say.
    Closed {
        error: String,
    },
    Other {
        error: String,
    },
}

impl Undeliverable {
    pub fn error(&self) -> &str {
        match self {
            Self::ThreadGone {} => "404",
            Self::Files { error } | Self::Closed { error } | Self::Other { error } => error,
        }
    }
}

impl Upload {
    pub fn name(&self) -> &str {
        match self {
            Self::Text { name, .. } => name,
            Self::Stored { file } => &file.name,
        }
    }
}

impl Outgoing {
    /// What it stands for, if it posts a card.
    pub fn topic(&self) -> Option<Topic> {
        if let Self::Message { topic, .. } = self { *topic } else { None }
    }
}
