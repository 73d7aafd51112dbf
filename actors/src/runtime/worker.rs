//! Gets a job its working tree, has it performed, and tells the session what came of it.

use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;

use futures_util::FutureExt;
use threadkeeper_journal::{Holder, Job, JobOutcome, StreamId};

use super::RuntimeContext;
use super::child::Parent;
use crate::session::{Command, JobNews, OpenJob, Session};

/// What does the jobs, and keeps the accounts. The actors know nothing of git, or of other threads' turns.
#[async_trait::async_trait]
pub trait Worker: Send + Sync {
    /// It may be dropped at any point, and be given the same job again.
    async fn perform(&self, assignment: &Assignment) -> JobOutcome;

    /// Asked only of a project that has `daily_tokens`.
    async fn allowance(&self, _project: &str) -> Option<crate::session::Allowance> {
        None
    }
}

pub struct Assignment {
    pub thread: Holder,
    /// As of the commit that made the job due.
    pub session: Arc<Session>,
    pub job: OpenJob,
    runtime: Arc<RuntimeContext>,
}

impl Assignment {
    pub(super) fn new(
        runtime: Arc<RuntimeContext>,
        thread: StreamId,
        session: Arc<Session>,
        job: OpenJob,
    ) -> Self {
        Self { thread: session.as_holder(thread), session, job, runtime }
    }

    /// Takes a working tree for as long as the job lasts, unless another thread has it.
    pub fn take_tree(&self, tree: &Path) -> Result<(), Holder> {
        self.runtime.trees.join_line(&self.thread, tree)
    }

    pub(super) async fn carry_out(self, parent: impl Parent) {
        let (trees, OpenJob { id, site, job, .. }) = (&self.runtime.trees, &self.job);
        let tell = async |news| parent.tell(Command::Job { id: *id, news }).await;
        match job {
            Job::Prepare { exclusive: false, .. } => trees.hold(&self.thread, &site.tree),
            _ if !self.job.needs_tree() || self.session.held_tree().is_some() => {}
            _ => match self.take_tree(&site.tree) {
                Ok(()) => {}
                Err(holder) if self.job.is_preparation() => {
                    tell(JobNews::Waiting(holder)).await;
                    trees.wait(self.thread.thread).await;
                }
                Err(holder) => return tell(JobNews::Finished(JobOutcome::TreeBusy { holder })).await,
            },
        }
        // A panic that ended the service would come again with the job, after every restart.
        let outcome = AssertUnwindSafe(self.runtime.worker.perform(&self)).catch_unwind().await;
        let outcome = outcome.unwrap_or_else(|_| JobOutcome::Failed {
            error: "a bug: the bridge's log has the details".into(),
        });
        tell(JobNews::Finished(outcome)).await;
    }
}
