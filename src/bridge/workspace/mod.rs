//! A thread's files: their checkpoints, its worktrees, and the way from those to a branch or a pull request.
//!
//! All of it is done by the git program, and is safe to do again after a crash.

mod checkpoints;
mod commit;
mod diff;
mod git;
mod merge;
mod nested;
mod publish;
mod shell;
mod worktrees;

use std::path::PathBuf;

use threadkeeper_actors::sandbox::Paths;
use threadkeeper_journal::StreamId;

pub use self::checkpoints::tidy as tidy_checkpoints;
pub use self::diff::{Diff, Scope};
pub use self::worktrees::Start;
#[cfg(any(test, feature = "fuzz"))]
pub use self::{checkpoints::read_deltas, publish::Forge};
use crate::config::{Config, Project};

/// One thread's share of the disk.
#[derive(Clone, Copy)]
pub struct Workspace<'a> {
    pub config: &'a Config,
    pub project: &'a Project,
    pub thread: StreamId,
}

/// What git, or we, have to say about a failure.
type Result<T> = std::result::Result<T, String>;

impl Workspace<'_> {
    pub fn worktree_root(self) -> PathBuf {
        self.config.data_dir.join("worktrees").join(self.thread.to_string())
    }

    /// Whether `dir` is in one of the thread's worktrees, and so in no checkout that others use.
    pub fn owns(self, dir: &std::path::Path) -> bool {
        dir.starts_with(self.worktree_root())
    }

    pub fn sandbox_paths(self) -> Paths {
        Paths {
            private: vec![self.config.source.file(), self.config.data_dir.clone()],
            roots: self.project.roots().into_iter().chain([self.worktree_root()]).collect(),
            ..self.project.sandbox.paths.clone()
        }
    }
}

fn said(error: impl ToString) -> String {
    error.to_string()
}
