//! What a session can be asked. Unlike an event, a command may be refused.

use std::path::PathBuf;

use threadkeeper_journal::*;

use super::{Extent, Horizon, JobNews};
use crate::agent::Signal;

#[derive(Clone, Debug)]
pub enum Command {
    /// Opens the thread unless it is open, in the same commit as `then`.
    Open {
        opening: Opening,
        then: Box<Command>,
    },
    Person(Request),
    ThreadDeleted,

    /// The actor is new, or has lost its backend: nothing in flight can be taken on trust.
    Recover,
    /// Time has passed, or the thread has caught up.
    Tick,
    /// Somebody is typing, and there is room for another agent.
    Anticipate,
    /// Makes this host the thread's own. With a `dir`, the old host's files are out of reach.
    Adopt {
        dir: Option<PathBuf>,
        remarks: Vec<Body>,
    },
    /// The host that the thread was to move to is gone.
    AbandonMove {
        to: String,
    },
    Dismiss(Dismissal),
    Agent {
        keeper: KeeperId,
        news: AgentNews,
    },
    Job {
        id: JobId,
        news: JobNews,
    },
    /// The courier is done with the head of the outbox.
    Sent {
        post: PostId,
        result: Result<Option<MessageId>, Undeliverable>,
    },
}

impl From<Request> for Command {
    fn from(request: Request) -> Self {
        Self::Person(request)
    }
}

#[derive(Clone, Debug)]
pub struct Opening {
    pub place: Place,
    pub project: String,
    pub title: String,
    pub settings: Settings,
}

/// What a person asks for, or a script or an agent's tool on their behalf.
#[derive(Clone, Debug)]
pub enum Request {
    Message(Message),
    /// Says whose it is and, if it was one, with which command.
    By {
        author: Author,
        command: Option<String>,
        request: Box<Request>,
    },
    /// None is taken without the others.
    All(Vec<Request>),
    /// What followed a command in its message.
    Task(Message),
    /// It was said in the thread, and not to the agent.
    Overhear(Talk),
    Leave,
    Steer(Message),
    Compact(Message),
    Script {
        text: String,
    },
    Edit {
        message: MessageId,
        text: String,
    },
    Withdraw(Which),
    /// Affects only what was posted `before`.
    Stop {
        before: Horizon,
    },
    /// A button, which names the card that it is on.
    Resolve {
        choice: Choice,
        about: Topic,
    },
    /// The same typed, which is about a card that was in the thread by then.
    Decide {
        choice: Choice,
        horizon: Horizon,
    },
    Respond {
        question: QuestionId,
        response: Response,
        by: UserId,
    },
    /// Denies the oldest approval or plan that its author can have seen.
    Deny {
        reason: String,
        horizon: Horizon,
        by: UserId,
    },
    AskUser {
        call: String,
        parts: Vec<Part>,
    },
    /// The `ask_user` call is no longer waited for.
    RetractQuestion {
        call: String,
    },
    Change(Change),
    Remind(ReminderOrder),
    Move(Move),
    Undo(Extent),
    Redo,
    /// At that turn, or else at the latest.
    Fork(Option<TurnId>),
    /// From the job of another thread's fork, to the thread that it has just opened.
    BeginAsFork {
        source: Holder,
        fork: Box<Fork>,
    },
    /// In the current conversation's working tree, which must be at rest.
    Job(Job),
    /// Post this, durably and in order.
    Say(Vec<Body>),
    /// The same for what a person has said in another front end, which that shows by itself.
    Echo(Vec<Body>),
}

#[derive(Clone, Debug)]
pub struct Message {
    pub id: MessageId,
    pub posted: Timestamp,
    pub horizon: Horizon,
    pub input: Input,
    /// It is text and nothing else, so it could be a steer or an answer.
    pub plain: bool,
    /// What the sender must be told along with its admission: a failed download, say.
    pub remarks: Vec<Body>,
}

/// The edge has checked that the host is running, and knows what to expect of the move.
#[derive(Clone, Debug)]
pub struct Move {
    pub to: String,
    /// The two hosts share their storage.
    pub keeps_context: bool,
    /// Set if the thread's host is gone, and its agent may not have ended yet.
    pub not_before: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug)]
pub enum Which {
    Message(MessageId),
    /// From 1, as `/queue` lists them.
    Place(usize),
    All,
}

#[derive(Clone, Debug)]
pub enum Response {
    Verdict(Answer),
    Options { part: usize, chosen: Vec<usize> },
    Text { part: usize, text: String },
}

/// The edge has checked names and paths against the config, the disk and the agent.
#[derive(Clone, Debug)]
pub enum Change {
    /// With `stop_before`, the running turn is stopped first.
    NewConversation {
        name: Option<String>,
        settings: Settings,
        stop_before: Option<Horizon>,
    },
    /// A new conversation in a worktree that has just been made.
    Worktree(Settings),
    /// A new conversation that goes on from a session which the agent has had elsewhere.
    Adopt {
        name: String,
        settings: Settings,
        heritage: Heritage,
    },
    Switch(ConversationId),
    Name(String),
    Model {
        model: Option<String>,
        reasoning: Option<String>,
    },
    DefaultModel {
        model: String,
        reasoning: Option<String>,
    },
    Provider {
        provider: Option<String>,
        model: Option<String>,
    },
    Approvals(Approvals),
    Mode(String),
    Unlock,
    Verbosity(Option<Verbosity>),
}

#[derive(Clone, Debug)]
pub enum ReminderOrder {
    Add(Reminder),
    Pause {
        reminder: ReminderId,
        reason: String,
    },
    Resume(ReminderId),
    Remove(ReminderId),
    /// Those whose description holds this text, ignoring case.
    RemoveMatching(String),
}

#[derive(Clone, Debug)]
pub enum AgentNews {
    WaitingForSlot,
    /// It starts only once a person has said whether these settings in its repository may take effect.
    NeedsTrust {
        request: String,
        files: Vec<PathBuf>,
    },
    Output(Report),
    /// The keeper and its agent are alive, and the log has been read to its end.
    Attached,
    /// Nothing was printed for longer than the policy allows.
    Silent,
    /// The whole tree has ended, and all that it printed has been reported.
    Gone(Exit),
}

#[derive(Clone, Debug)]
pub struct Report {
    pub keeper: KeeperId,
    /// Each with the position that follows the line that caused it.
    pub signals: Vec<(Position, Signal)>,
    /// The steers that were handed to the keeper before a turn's end in this report was seen.
    pub offered_steers: Vec<EntryId>,
}
