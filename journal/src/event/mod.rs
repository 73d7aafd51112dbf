//! The facts that a thread's history is made of.
//!
//! These types are the stored format. Add variants and defaulted fields freely; never rename or
//! remove one. Variants are written `Variant {}` because a unit variant cannot gain fields later.

mod agent;
mod job;
mod post;
mod question;
mod reminder;
mod settings;
mod turn;

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::{agent::*, job::*, post::*, question::*, reminder::*, settings::*, turn::*};
use crate::ids::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
#[serde(tag = "type")]
#[rustfmt::skip]
pub enum Event {
    // The thread and its conversations.
    ThreadOpened { place: Place, project: String, title: String },
    ThreadRenamed { title: String },
    ThreadDeleted {},
    /// Follows the events that this command came to.
    Commanded { by: Author, command: String },
    /// Stands where a record was lost to damage.
    RecordLost {},
    /// The journal was rebuilt after damage to this thread. Whatever was unfinished may have run since.
    Repaired { lost: u64 },
    /// That work is held, and the thread has been told.
    RepairAnnounced {},
    ConversationOpened { conversation: ConversationId, name: Option<String>, settings: Settings },
    ConversationSwitched { conversation: ConversationId },
    /// Follows the opening of a conversation, or the switch to one, that is on another agent than the last.
    AgentSwitched { conversation: ConversationId, from: String, to: String },
    ConversationNamed { conversation: ConversationId, name: String },
    SettingsChanged { conversation: ConversationId, settings: Settings },
    /// What this thread's new conversations on `agent` start with.
    DefaultModelChanged { agent: String, model: String, reasoning: Option<String> },
    ModeLocked { conversation: ConversationId, group: String },
    ModeUnlocked { conversation: ConversationId },
    /// Takes the conversation, and the turn that proposed the plan, out of a read-only mode.
    PlanApproved {
        conversation: ConversationId,
        mode: String,
        /// Set if either mode has a level of its own.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        approvals: Option<Approvals>,
    },
    VerbosityChanged { verbosity: Option<Verbosity> },

    // Where the thread lives, among several hosts.
    HostAssigned { host: String },
    /// The thread was told that its host is gone.
    HostMissed {},
    HostReturned {},
    /// Its agent has run on a host on its own, so the thread belongs to no host of a group any more.
    HostReleased {},
    MoveRequested { to: String },
    MoveCancelled {},
    /// With a `dir` the old host's files are out of reach: every conversation starts afresh there.
    ThreadMoved { host: String, dir: Option<PathBuf> },

    // The queue.
    /// Somebody said this, and not to the agent. It goes along with the next message.
    TalkOverheard { talk: Talk },
    /// Until a message is admitted again, only one that calls the bot is meant for it.
    ThreadLeft {},
    MessageAdmitted { entry: Entry },
    MessageEdited { entry: EntryId, text: String },
    MessageWithdrawn { entry: EntryId },
    /// It was typed right after `into`, and goes as part of that.
    MessageJoined { entry: EntryId, into: EntryId },
    /// The entry stays in the queue, but runs only if a person says so.
    MessageHeld { entry: EntryId, why: Hold },
    MessageReleased { entry: EntryId, conversation: ConversationId },
    /// The project has used its tokens for the day, so the queue waits.
    BudgetReached { until: Timestamp },

    // The agent process.
    AgentStarted {
        keeper: KeeperId,
        conversation: ConversationId,
        settings: Settings,
        idle_limit: Duration,
        /// A digest of the sandbox's settings. Empty if it is off.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        sandbox: String,
        /// Somebody was typing, and no work was waiting yet.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        early: bool,
    },
    /// The agent's own name for the conversation, by which it is resumed.
    SessionAssigned { conversation: ConversationId, session: String },
    SessionLost { conversation: ConversationId },
    AgentReady { handshake: Handshake },
    /// Where its running count stood when it began.
    AgentMetered { meter: Meter },
    /// The agent's own commands, without their slashes.
    CommandsOffered { agent: String, names: Vec<String> },
    /// The keeper's log is accounted for up to `position`, and is needed only from `segment` on.
    OutputTaken { position: Position, segment: Position },
    AgentDetached {},
    AgentReattached {},
    AgentDismissed { why: Dismissal },
    AgentExited { exit: Exit },
    /// The agent ended before it could take a turn. Without `retry_at`, it is not tried again unasked.
    StartFailed { retry_at: Option<Timestamp> },
    /// Output that answers no prompt of ours, or could not wait for the end of its turn.
    AgentSpoke { text: String },
    /// Work that can outlast a turn: a background command, or a sub-agent.
    BackgroundStarted { task: String, title: String },
    BackgroundFinished { task: String },

    // Turns.
    /// The in-flight guard: durable before the prompt leaves for that keeper.
    TurnStarted { turn: TurnId, entry: EntryId, keeper: KeeperId, deadline: Option<Timestamp>, progress_at: Option<Timestamp>,
        /// Its mode lets it change no file, so it needs no checkpoint.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")] read_only: bool,
    },
    ToolStarted { turn: TurnId, call: String, title: String },
    ToolFinished { turn: TurnId, call: String, ok: bool },
    /// A guard too: the entry was offered to the running turn.
    SteerSent { turn: TurnId, entry: EntryId },
    SteerClosed { turn: TurnId, entry: EntryId, fate: SteerFate },
    /// If the agent has not stopped by `deadline`, it is ended.
    StopRequested { turn: TurnId, why: StopReason, deadline: Timestamp,
        #[serde(default, skip_serializing_if = "Option::is_none")] by: Option<UserId>,
    },
    /// The guard was found open. Only evidence from its keeper lifts this.
    TurnPaused { turn: TurnId },
    TurnResumed { turn: TurnId },
    /// No evidence will come: the turn stays paused until a person decides.
    TurnInterrupted { turn: TurnId },
    PauseResolved { turn: TurnId, choice: Choice, automatic: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")] by: Option<UserId>,
    },
    /// The agent's own name for the place where the turn ends.
    TurnMarked { turn: TurnId, marker: String },
    TurnFinished { turn: TurnId, outcome: Outcome, answer: String, usage: Usage },

    // The working tree.
    JobStarted { id: JobId, site: Site, job: Job },
    JobFinished { id: JobId, outcome: JobOutcome },
    /// The next turn waits for another thread's.
    TreeAwaited { holder: Holder },
    /// The turn that was prepared for will not run as it was.
    PreparationDropped {},
    /// It follows from the job `id`, and stands until a person decides or the thread moves on.
    Proposed { id: JobId, proposal: Proposal },
    ProposalClosed { id: JobId },
    /// The conversation is as it was before some turns, or before their undo. `span` is what that did to the files.
    Rewound { rewind: Rewind, span: Option<Span> },
    ConversationInherited { conversation: ConversationId, heritage: Heritage },

    // Questions and approvals.
    QuestionAsked { question: QuestionId, asker: Asker, ask: Ask, expires: Option<Timestamp> },
    /// One part of a question with several. A secret's `values` are left out.
    PartAnswered { question: QuestionId, part: usize, values: Vec<String> },
    QuestionSettled { question: QuestionId, answer: Answer, by: Option<UserId> },
    /// For the rest of the conversation, nobody is asked about an action whose [`Action::rule`] this is.
    AlwaysAllowed { conversation: ConversationId, rule: String },

    // Reminders.
    ReminderAdded { reminder: ReminderId, spec: Reminder, conversation: ConversationId, due: Timestamp },
    ReminderFired { reminder: ReminderId },
    ReminderArmed { reminder: ReminderId, conversation: ConversationId, due: Timestamp },
    ReminderPaused { reminder: ReminderId, why: ReminderPause },
    ReminderRemoved { reminder: ReminderId },

    // The outbox.
    ReplyQueued {
        post: PostId,
        item: Outgoing,
        /// Set on each message that puts a notice into words.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        meaning: Option<Meaning>,
        /// Set if it stands in for the post that was just refused, and so goes ahead of the others.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        fallback: Option<Fallback>,
    },
    ReplyDelivered { post: PostId, message: Option<MessageId> },
    ReplyRefused { post: PostId, why: Undeliverable },
}

impl Event {
    /// Every value that an event's `type` can have.
    pub const TYPES: &[&str] = <Self as strum::VariantNames>::VARIANTS;

    /// The event's `type`, as it is stored.
    pub fn name(&self) -> &'static str {
        self.into()
    }
}
