//! Performs the sessions' jobs.

use std::sync::Weak;

use threadkeeper_actors::session::OpenJob;
use threadkeeper_actors::{Assignment, Worker};
use threadkeeper_journal::{Job, JobOutcome, Site};
use tokio::sync::SetOnce;

use super::Bridge;
use super::workspace::Workspace;

/// The actors start before the bridge around them is whole.
#[derive(Default)]
pub struct Jobs(pub SetOnce<Weak<Bridge>>);

#[async_trait::async_trait]
impl Worker for Jobs {
    async fn perform(&self, assignment: &Assignment) -> JobOutcome {
        let Some(bridge) = self.0.wait().await.upgrade() else { return std::future::pending().await };
        let outcome = bridge.perform(assignment).await;
        outcome.unwrap_or_else(|error| JobOutcome::Failed { error: bridge.without_secrets(error) })
    }

    async fn allowance(&self, project: &str) -> Option<threadkeeper_actors::session::Allowance> {
        self.0.wait().await.upgrade()?.allowance(project).await
    }
}

impl Bridge {
    async fn perform(&self, assignment: &Assignment) -> Result<JobOutcome, String> {
        let (config, OpenJob { site, job, .. }) = (self.config(), &assignment.job);
        let name = assignment.session.project();
        let project = config
            .project_of(name, &site.dir)
            .ok_or(format!("the project `{name}` is no longer in the config"))?;
        let workspace = Workspace { config: &config, project, thread: assignment.thread.thread };
        match job {
            Job::Prepare { checkpoint, .. } => Ok(self.prepare(workspace, site, *checkpoint).await),
            Job::Review { before, .. } => {
                let checkpoints = workspace.checkpoints(site).await?;
                let (after, head) = tokio::join!(checkpoints.take(), checkpoints.head());
                let after = after?;
                Ok(JobOutcome::Reviewed { changes: checkpoints.count(before, &after).await?, after, head })
            }
            Job::PlanRestore { spans, agreed, .. } => {
                workspace.checkpoints(site).await?.plan_restore(spans, agreed).await
            }
            Job::Restore { span, .. } => workspace.checkpoints(site).await?.restore(span).await,
            Job::Fork { fork } => self.fork(workspace, assignment, fork).await,
            Job::Commit { message, spans, agreed } => {
                workspace.commit(site, message, spans.as_deref(), agreed).await
            }
            Job::PlanMerge { message, into } => workspace.plan_merge(site, message, into.as_deref()).await,
            Job::Merge { merge } => workspace.merge(site, merge, |tree| assignment.take_tree(tree)).await,
            Job::Run { command, limit } => {
                let ran = workspace.shell(&site.dir, command, *limit).await?;
                Ok(JobOutcome::Ran { code: ran.code, output: self.without_secrets(ran.output) })
            }
            Job::Publish { title, spans, agreed } => {
                workspace.publish(site, title, spans.as_deref(), agreed).await
            }
        }
    }

    async fn prepare(&self, workspace: Workspace<'_>, site: &Site, takes_checkpoint: bool) -> JobOutcome {
        let setup_error = workspace.set_up(&site.dir).await.err().map(|output| self.without_secrets(output));
        let taking = async { workspace.checkpoints(site).await?.take().await };
        let taken = if takes_checkpoint { Some(taking.await) } else { None };
        JobOutcome::Prepared {
            checkpoint: taken.clone().and_then(Result::ok),
            error: taken.and_then(Result::err),
            setup_error,
        }
    }

    /// Line by line, for what a program printed.
    pub(super) fn without_secrets(&self, output: String) -> String {
        let config = self.config();
        output
            .split_inclusive('\n')
            .map(|line| if config.holds_secret(line) { "[…]\n" } else { line })
            .collect()
    }
}
