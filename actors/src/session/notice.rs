//! What the core has to say, before a [`Renderer`](super::Renderer) puts it into words.

use threadkeeper_journal::*;

use super::{Move, Question, Queued, Review, Scheduled, Step, Turn};

#[derive(Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Notice<'a> {
    Working,
    TurnEnded {
        turn: &'a Turn,
        outcome: &'a Outcome,
        answer: &'a str,
        usage: &'a Usage,
        branch: Option<&'a str>,
        review: Review<'a>,
        took: std::time::Duration,
    },
    Unprompted {
        text: &'a str,
    },
    File {
        file: &'a Attachment,
    },
    Left,
    AtCapacity,
    UsageLimit {
        error: &'a str,
        resets: Option<Timestamp>,
    },
    StoppedBeforeStart,

    Queued {
        ahead: usize,
    },
    QueuedBehindPause,
    QueuedBehindQuestion,
    Steered,
    SteerReturned {
        entry: &'a Entry,
    },
    FromScript {
        text: &'a str,
    },
    Withdrawn {
        count: usize,
    },
    Held {
        entries: &'a [&'a Queued],
    },

    Interrupted {
        turn: &'a Turn,
        exit: &'a Exit,
        review: Review<'a>,
    },
    AutoContinued {
        turn: &'a Turn,
        exit: &'a Exit,
        limit: u32,
    },
    WaitingForSlot,
    StartFailed {
        agent: &'a str,
        exit: &'a Exit,
    },
    FreshSession,
    /// The agent could not branch off where it should have.
    BranchLost,
    BudgetReached {
        until: Timestamp,
    },
    NotRenamed {
        error: &'a str,
    },
    /// What a turn changed, where that could not go with its answer.
    Reviewed {
        turn: TurnId,
        review: Review<'a>,
    },
    TreeAwaited {
        job: JobId,
        holder: &'a Holder,
    },
    SetupFailed {
        error: &'a str,
    },
    JobFinished {
        id: JobId,
        job: &'a Job,
        outcome: &'a JobOutcome,
    },
    /// `by_recap` if the agent will be told of the earlier turns, and does not remember them.
    Rewound {
        rewind: Rewind,
        steps: &'a [Step],
        changes: &'a Changes,
        left: &'a [String],
        by_recap: bool,
    },
    ForkBegun {
        source: &'a Holder,
        turn: TurnId,
        by_recap: bool,
    },
    BackgroundEnded {
        titles: Vec<&'a str>,
    },

    Question {
        question: &'a Question,
    },
    Forbidden {
        action: &'a Action,
        mode: &'a str,
    },
    /// A request was denied because it could not be read, or shown whole.
    Unshown {
        what: &'a str,
    },
    /// So much is undelivered that what the agent sends is left out.
    Overflow,
    Changed(SettingsChange),

    ReminderAdded {
        reminder: &'a Scheduled,
    },
    ReminderFired {
        reminder: &'a Scheduled,
        late: bool,
    },
    ReminderPaused {
        reminder: &'a Scheduled,
        why: &'a ReminderPause,
    },
    ReminderResumed {
        reminder: &'a Scheduled,
    },
    ReminderRemoved {
        reminder: &'a Scheduled,
        still_running: bool,
    },

    HostMissed,
    HostReturned,
    Moving(&'a Move),
    MoveCancelled,
    MoveAbandoned {
        to: &'a str,
    },
    Moved {
        from: &'a str,
        keeps_context: bool,
    },

    Repaired {
        lost: u64,
    },
    /// Nothing can be journaled, so this goes past the outbox.
    DiskFailing {
        error: &'a Error,
    },
    Quarantined {
        error: &'a Error,
    },
    FilesRefused {
        names: Vec<&'a str>,
        error: &'a str,
    },
    /// The thread takes posts again.
    Missed,
    /// Each of these four is a [`Fallback`].
    AsFile {
        refused: &'a Body,
        error: &'a str,
    },
    AsText {
        name: &'a str,
        text: &'a str,
    },
    Unposted {
        error: &'a str,
    },
    Unreachable {
        error: &'a str,
    },
}

impl Notice<'_> {
    /// What is stored beside its words, unless it is shown as a card.
    pub(super) fn meaning(&self) -> Meaning {
        if let Self::TurnEnded { turn, .. } = self {
            Meaning::Answer { turn: turn.id }
        } else {
            Meaning::Remark { notice: <&str>::from(self).into() }
        }
    }
}

/// Which setting changed. The session holds its new value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingsChange {
    NewConversation { previous: ConversationId },
    Inherited { previous: ConversationId },
    Switched,
    Named,
    Model,
    DefaultModel,
    Provider,
    Approvals,
    Mode,
    Unlocked,
    Verbosity,
}

/// What has become of the thing that a card stands for.
#[derive(Debug)]
pub enum Amendment<'a> {
    Resolved(Choice, Option<UserId>),
    /// A yes or a no to what it offered.
    Decided {
        agreed: bool,
        by: Option<UserId>,
    },
    /// A newer card, or a change elsewhere, has made it pointless.
    Outdated,
    PartAnswered {
        question: &'a Question,
        part: usize,
    },
    Settled {
        question: &'a Question,
        answer: &'a Answer,
        by: Option<UserId>,
    },
    ReminderResumed,
}

/// Why a command changed nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It names a process, a post, a pause or a question that is no longer current.
    Stale,
    NoThread,
    QueueFull {
        limit: usize,
    },
    /// Too much is waiting to be posted.
    OutboxFull,
    NotQueued {
        queued: usize,
    },
    NothingToStop,
    NothingPaused,
    NothingToDeny,
    /// A decision was typed before the card that it would decide was in the thread.
    Unseen,
    NothingToSteer,
    CannotSteer,
    CannotSteerFiles,
    CannotCompact,
    NoSuchOption,
    NoSuchConversation,
    NoSuchMode {
        choices: Vec<String>,
    },
    ModeLocked {
        group: String,
        wanted: String,
    },
    AlreadyThere,
    /// A turn or a job has the files.
    Busy,
    NoRepository,
    NoSuchTurn,
    NothingToUndo {
        known: usize,
    },
    NothingToRedo,
    /// It would take so many turns.
    NotLatest {
        count: usize,
    },
    NoCheckpoint {
        turn: TurnId,
    },
    NoSuchReminder,
    TooManyReminders {
        limit: usize,
    },
    SameMonitor {
        reminder: ReminderId,
    },
    ReminderNotPaused,
    ReminderAlreadyPaused,
    /// Its conversation is on another agent than the thread is now.
    ReminderElsewhere {
        conversation: ConversationId,
    },
    EmptyReminder,
    ReminderTooLong {
        limit: usize,
    },
    IntervalTooShort,
    TimeHasPassed,
    BadCron {
        error: String,
    },
    BadZone {
        zone: String,
    },
}
