//! What the bridge itself does in a thread's working tree, and what comes of it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{ConversationId, Settings, StreamId, TurnId};

/// Where a job works.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    /// The conversation's directory, which is what a checkpoint covers.
    pub dir: PathBuf,
    /// The top of the git working tree that holds it.
    pub tree: PathBuf,
}

/// The state of a directory, as the id of a tree in the project's store of checkpoints.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Checkpoint(pub String);

/// A change of files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub before: Checkpoint,
    pub after: Checkpoint,
    /// It ended while no bridge was there, so what people did afterwards may be part of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_mixed: bool,
}

impl Span {
    pub fn new(before: Checkpoint, after: Checkpoint) -> Self {
        Self { before, after, is_mixed: false }
    }
}

/// A change of files, in the numbers and names that a person is told.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Changes {
    pub files: u64,
    pub added: u64,
    pub removed: u64,
    /// The first of the files.
    pub names: Vec<String>,
    /// The first of those that are too large for a checkpoint.
    pub too_large: Vec<String>,
}

/// Each is journaled before it begins, and can be done again after a crash with the same result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Job {
    /// Before a turn writes: takes the working tree, waiting for it if `exclusive`, and then a checkpoint.
    Prepare {
        exclusive: bool,
        checkpoint: bool,
    },
    /// After a turn: takes a checkpoint, and counts what has changed.
    Review {
        turn: TurnId,
        before: Checkpoint,
    },
    /// Takes a checkpoint, and works out what the files would be without `spans`, of which the oldest is first.
    PlanRestore {
        rewind: Rewind,
        spans: Vec<Span>,
        /// The files that a person has agreed to overwrite.
        agreed: Vec<String>,
    },
    /// Makes the change `span` in the working tree.
    Restore {
        rewind: Rewind,
        span: Span,
    },
    Fork {
        fork: Box<Fork>,
    },
    /// `spans` are all that the thread's turns changed, if that is known. `agreed` is what a person has said yes to.
    Commit {
        message: String,
        spans: Option<Vec<Span>>,
        agreed: Vec<String>,
    },
    PlanMerge {
        message: String,
        into: Option<String>,
    },
    Merge {
        merge: Box<Merge>,
    },
    /// The one job that is never done again.
    Run {
        command: String,
        limit: std::time::Duration,
    },
    /// Commits as [`Job::Commit`] does, pushes, and opens a pull request.
    Publish {
        title: String,
        spans: Option<Vec<Span>>,
        agreed: Vec<String>,
    },
}

/// Which turns a restore is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Rewind {
    /// That turn, and the later ones of its conversation.
    Undo { conversation: ConversationId, from: TurnId },
    /// Those of the conversation's latest undo.
    Redo { conversation: ConversationId },
}

/// A place in a conversation, by the agent's own names, from which the agent can begin another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Point {
    pub session: String,
    /// Without one, it is the session's end.
    pub marker: Option<String>,
}

/// What a new conversation takes over from another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Heritage {
    /// A session of the agent's that goes on as it is.
    pub session: Option<String>,
    /// Or a place in one, to branch off from.
    pub point: Option<Point>,
    /// The turns so far, in words, for an agent that can do neither.
    pub recap: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fork {
    pub turn: TurnId,
    /// Counts the thread's forks, from 1.
    pub number: u64,
    pub settings: Settings,
    pub heritage: Heritage,
    /// Without it, the files as they are now.
    pub files: Option<Checkpoint>,
    /// The commit that was checked out then.
    pub head: Option<String>,
}

/// A merge whose commits are made, and that no branch has yet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Merge {
    pub branch: String,
    /// Where `branch` is, and where it will be once its uncommitted work is committed.
    pub head: String,
    pub tip: String,
    pub into: String,
    /// Where `into` is, and where it will be.
    pub onto: String,
    pub result: String,
    pub commits: u64,
    pub changes: Changes,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum JobOutcome {
    /// The turn runs whatever went wrong.
    Prepared {
        checkpoint: Option<Checkpoint>,
        error: Option<String>,
        setup_error: Option<String>,
    },
    Reviewed {
        after: Checkpoint,
        head: Option<String>,
        changes: Changes,
    },
    RestorePlanned {
        span: Span,
    },
    /// Somebody has changed these files since, so nothing was done.
    EditedSince {
        files: Vec<String>,
    },
    /// The files that were `left` were changed at the last moment, or are too large.
    Restored {
        changes: Changes,
        left: Vec<String>,
    },
    /// Without a `thread`, there can be none beside this one, and the fork is a conversation of this thread.
    Forked {
        thread: Option<StreamId>,
        dir: PathBuf,
        branch: String,
        /// The files that are too large for a checkpoint, and so not there.
        left: Vec<String>,
    },
    /// It would commit `files` that no turn of the thread is known to have changed, or push to a `branch` that others have.
    NotOurs {
        files: Vec<String>,
        branch: Option<String>,
    },
    Committed {
        commit: String,
        subject: String,
        /// Other people's uncommitted files.
        left: Vec<String>,
    },
    MergePlanned {
        merge: Box<Merge>,
    },
    MergeBlocked {
        into: String,
        obstacle: Obstacle,
        files: Vec<String>,
    },
    /// `into` has all of the work, now or from before.
    Merged {
        into: String,
        commit: String,
    },
    /// Unless a pull request `is_open`, `url` leads to the page that opens one, where the forge is known.
    Published {
        branch: String,
        url: Option<String>,
        is_open: bool,
        error: Option<String>,
    },
    /// Without a `code` it was ended before its time.
    Ran {
        code: Option<i32>,
        output: String,
    },
    /// A crash hid how the command ended.
    Unknown {},
    /// Another thread is writing in the working tree.
    TreeBusy {
        holder: Holder,
    },
    Failed {
        error: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Obstacle {
    Conflict {},
    /// The checkout in `dir` has uncommitted changes.
    Dirty {
        dir: PathBuf,
    },
}

/// The thread that has a working tree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    pub thread: StreamId,
    pub title: String,
}

/// What a card offers to do, if a person agrees.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Proposal {
    Job { site: Site, job: Job },
    Prompt { text: String },
}

impl JobOutcome {
    pub fn error(&self) -> Option<&str> {
        if let Self::Failed { error } = self { Some(error) } else { None }
    }
}
