//! What a protocol makes of an agent's output.

use base64::prelude::{BASE64_STANDARD, Engine};
use threadkeeper_journal::{
    Ask, Attachment, EntryId, ExitCause, Handshake, Outcome, SteerFate, TurnId, Usage,
};

/// Signals depend on the launch and the log alone, so reading a log again yields the same ones.
#[derive(Clone, Debug, PartialEq)]
pub enum Signal {
    /// The conversation's id: as soon as it is known, and again whenever it changes.
    Session {
        id: String,
    },
    /// The agent is certain that the session to resume is gone. It starts afresh, or exits.
    SessionLost,
    /// The models on offer. In a survey, this comes before `Ready`.
    Offers {
        models: Vec<Model>,
    },
    /// The same for a survey of its sessions.
    Sessions {
        sessions: Vec<super::StoredSession>,
    },
    /// Where the running count of a session that was resumed stands, before any turn.
    Metered {
        meter: threadkeeper_journal::Meter,
    },
    /// The agent's own commands, without their slashes.
    Commands {
        names: Vec<String>,
    },
    /// The handshake is over, and no request is open. The log before this line may be dropped.
    Ready {
        handshake: Handshake,
    },
    /// The handshake failed, and the agent is to be ended.
    CannotStart {
        cause: ExitCause,
    },

    /// More of the answer or the reasoning. Shown while the turn runs, and never journaled.
    Text {
        delta: String,
    },
    Thought {
        delta: String,
    },
    /// Why nothing seems to happen, until something does. Never journaled either.
    Delayed {
        by: Delay,
    },
    /// A file that is part of what the agent says.
    File {
        name: String,
        content: Content,
    },
    ToolStarted {
        call: String,
        title: String,
    },
    ToolFinished {
        call: String,
        ok: bool,
    },
    /// With a `request`, the agent waits, and [`Intent::answers`](super::Intent) will name it.
    Asked {
        request: Option<String>,
        ask: Ask,
    },
    Withdrawn {
        request: String,
    },
    /// A request could not be read or kept, so it was denied and nobody was asked. `what` names it in a few words.
    Denied {
        what: String,
    },
    /// Work that can outlast a turn: a background command, or a sub-agent. Until it has finished the agent is
    /// not idle, and a stop ends the agent. Either signal may be repeated, and the second may come alone.
    BackgroundStarted {
        task: String,
        title: String,
    },
    BackgroundFinished {
        task: String,
    },
    SteerClosed {
        entry: EntryId,
        fate: SteerFate,
    },
    /// The turn is over and settled: the next prompt is safe, and the log before this line may be dropped.
    TurnEnded {
        turn: TurnId,
        outcome: Outcome,
        answer: String,
        usage: Usage,
        /// The agent's name for this place in its session, if a launch can branch off from here.
        marker: Option<String>,
    },
    /// A whole piece of output that answers no prompt of ours, or cannot wait for the end of its turn.
    Unprompted {
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Delay {
    /// The model's server has failed, and the agent is asking it again.
    Retry {
        error: String,
    },
    Compaction,
}

/// A protocol yields a file's bytes, and the backend stores them before the session hears of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Bytes(Vec<u8>),
    Stored(Attachment),
    Lost { error: String },
}

impl Content {
    pub(super) fn from_base64(text: &str) -> Self {
        BASE64_STANDARD.decode(text).map_or_else(|error| Self::Lost { error: error.to_string() }, Self::Bytes)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Model {
    pub id: String,
    pub name: String,
    /// The reasoning levels that it takes.
    pub levels: Vec<String>,
}
