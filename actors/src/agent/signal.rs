//! What a protocol makes of an agent's output.

use threadkeeper_journal::{Ask, EntryId, ExitCause, Handshake, Outcome, SteerFate, TurnId, Usage};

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
    },
    /// A whole piece of output that answers no prompt of ours.
    Unprompted {
        text: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Model {
    pub id: String,
    pub name: String,
    /// The reasoning levels that it takes.
    pub levels: Vec<String>,
}
