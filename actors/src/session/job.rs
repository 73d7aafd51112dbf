//! Jobs: what the bridge does in the working tree. One runs at a time, and no turn starts while there is one.

use std::collections::VecDeque;
use std::path::Path;

use serde::{Deserialize, Serialize};
use threadkeeper_journal::*;

use super::{Amendment, Draft, Notice, Refusal, Ruling, Session, prompt};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Jobs {
    /// The first is under way. People can start one only if there is none, so a turn's own are the only others.
    pub(super) open: VecDeque<OpenJob>,
    last: JobId,
    pub proposal: Option<(JobId, Proposal)>,
    pub(super) forks: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenJob {
    pub id: JobId,
    pub site: Site,
    pub job: Job,
    /// It waits for another thread to let go of the working tree.
    pub is_waiting: bool,
}

#[derive(Clone, Debug)]
pub enum JobNews {
    Waiting(Holder),
    Finished(JobOutcome),
}

impl Jobs {
    pub(super) fn start(&mut self, id: JobId, site: Site, job: Job) {
        self.last = id;
        self.forks += u64::from(matches!(job, Job::Fork { .. }));
        self.open.push_back(OpenJob { id, site, job, is_waiting: false });
    }

    /// Earlier ones can be open only if a record was lost.
    pub(super) fn finish(&mut self, id: JobId) -> Option<OpenJob> {
        self.open.retain(|open| open.id >= id);
        self.open.pop_front_if(|open| open.id == id)
    }

    pub fn current(&self) -> Option<&OpenJob> {
        self.open.front()
    }
}

impl OpenJob {
    pub fn is_preparation(&self) -> bool {
        matches!(self.job, Job::Prepare { .. })
    }

    /// Whether it needs its working tree to itself. A merge needs another, which it finds on the way.
    pub fn needs_tree(&self) -> bool {
        match self.job {
            Job::Prepare { .. }
            | Job::Review { .. }
            | Job::PlanRestore { .. }
            | Job::Restore { .. }
            | Job::Commit { .. }
            | Job::Run { .. }
            | Job::Publish { .. } => true,
            Job::Fork { .. } | Job::PlanMerge { .. } | Job::Merge { .. } => false,
        }
    }
}

impl Session {
    pub fn as_holder(&self, thread: StreamId) -> Holder {
        Holder { thread, title: self.thread.as_ref().map(|thread| thread.title.clone()).unwrap_or_default() }
    }

    /// A restore waits until the agent is gone, with all that it had left running.
    pub(super) fn due_job(&self) -> Option<&OpenJob> {
        let needs_quiet = |open: &OpenJob| matches!(open.job, Job::PlanRestore { .. } | Job::Restore { .. });
        self.jobs.current().filter(|open| !needs_quiet(open) || self.agent().is_none())
    }

    /// The working tree that the journal shows to be this thread's.
    pub fn held_tree(&self) -> Option<&Path> {
        let of_turn = self.turn().filter(|turn| turn.is_in_flight()).and_then(|turn| turn.prepared.as_ref());
        let mut jobs =
            self.jobs.open.iter().filter(|open| matches!(open.job, Job::Review { .. } | Job::Restore { .. }));
        let site =
            of_turn.or(self.turns.prepared.as_ref()).map(|it| &it.site).or(jobs.next().map(|it| &it.site));
        site.map(|site| site.tree.as_path())
    }
}

impl Draft<'_> {
    pub(super) fn start_job(&mut self, site: Site, job: Job) {
        self.close_proposal(&Amendment::Outdated);
        // From the clock, so that a button from before a restore never matches a newer proposal.
        let id = self.session.jobs.last.next().max(JobId(self.cx.now.0));
        self.emit(Event::JobStarted { id, site, job });
    }

    /// Where the current conversation works.
    pub(super) fn site(&self) -> Result<Site, Refusal> {
        self.site_of(&self.session.conversations.current().settings.dir).ok_or(Refusal::NoRepository)
    }

    pub(super) fn site_of(&self, dir: &Path) -> Option<Site> {
        (self.cx.working_tree)(dir).map(|tree| Site { dir: dir.into(), tree: tree.top })
    }

    /// The files must be at rest: no job has them, and no turn is running or about to.
    pub(super) fn require_rest(&self) -> Ruling {
        let is_running = self.session.turn().is_some_and(|turn| turn.is_in_flight());
        let is_busy =
            is_running || self.session.jobs.current().is_some() || self.session.turns.prepared.is_some();
        if is_busy { Err(Refusal::Busy) } else { Ok(()) }
    }

    pub(super) fn hear_of_job(&mut self, id: JobId, news: JobNews) -> Ruling {
        let open = self.session.jobs.current().filter(|open| open.id == id).ok_or(Refusal::Stale)?.clone();
        match news {
            JobNews::Waiting(holder) => self.await_tree(&open, holder),
            JobNews::Finished(outcome) => self.finish_job(open, outcome),
        }
        Ok(())
    }

    pub(super) fn finish_job(&mut self, OpenJob { id, site, job, .. }: OpenJob, outcome: JobOutcome) {
        let closing = self.session.turns.closing.clone();
        self.emit(Event::JobFinished { id, outcome: outcome.clone() });
        let (proposed_site, told) = (site.clone(), Notice::JobFinished { id, job: &job, outcome: &outcome });
        let then = |job| Proposal::Job { site: proposed_site, job };
        match (&job, &outcome) {
            (Job::Prepare { .. }, _) => self.prepared(id, &outcome),
            (Job::Review { .. }, _) => {
                closing.into_iter().for_each(|closing| self.conclude(&closing, Some(&outcome)))
            }
            (Job::PlanRestore { rewind, .. }, JobOutcome::RestorePlanned { span }) => {
                self.start_job(site, Job::Restore { rewind: *rewind, span: span.clone() })
            }
            (Job::PlanRestore { rewind, spans, .. }, JobOutcome::EditedSince { files }) => {
                self.propose(
                    id,
                    then(Job::PlanRestore { rewind: *rewind, spans: spans.clone(), agreed: files.clone() }),
                    &told,
                );
                self.hold_waiting(Hold::NotUndone, |_| true);
            }
            (Job::Restore { rewind, span }, JobOutcome::Restored { changes, left }) => {
                self.rewind(*rewind, Some(span.clone()), changes, left)
            }
            (Job::PlanRestore { .. } | Job::Restore { .. }, _) => {
                self.tell(&told);
                self.hold_waiting(Hold::NotUndone, |_| true);
            }
            (Job::Fork { fork }, JobOutcome::Forked { thread: None, dir, .. }) => {
                self.tell(&told);
                self.inherit(
                    None,
                    Settings { dir: dir.clone(), ..fork.settings.clone() },
                    fork.heritage.clone(),
                );
            }
            (_, JobOutcome::NotOurs { files, branch }) => {
                let mut again = job.clone();
                if let Job::Commit { agreed, .. } | Job::Publish { agreed, .. } = &mut again {
                    agreed.extend(files.iter().chain(branch).cloned());
                }
                self.propose(id, then(again), &told)
            }
            (_, JobOutcome::MergePlanned { merge }) => {
                self.propose(id, then(Job::Merge { merge: merge.clone() }), &told)
            }
            (_, JobOutcome::MergeBlocked { into, obstacle, files }) => self.propose(
                id,
                Proposal::Prompt { text: prompt::resolve_merge(into, obstacle, files) },
                &told,
            ),
            (Job::Run { command, .. }, JobOutcome::Ran { code, output }) => {
                self.tell(&told);
                self.ran(command, *code, output);
            }
            (
                Job::Fork { .. }
                | Job::Commit { .. }
                | Job::PlanMerge { .. }
                | Job::Merge { .. }
                | Job::Publish { .. }
                | Job::Run { .. },
                _,
            ) => self.tell(&told),
        }
    }

    fn propose(&mut self, id: JobId, proposal: Proposal, notice: &Notice<'_>) {
        self.emit(Event::Proposed { id, proposal });
        self.show(Topic::Proposal { job: id }, notice);
    }

    pub(super) fn close_proposal(&mut self, how: &Amendment<'_>) {
        if let Some((id, _)) = self.session.jobs.proposal {
            self.emit(Event::ProposalClosed { id });
            self.amend(Topic::Proposal { job: id }, how);
        }
    }

    pub(super) fn resolve_proposal(&mut self, choice: Choice) -> Ruling {
        let (_, proposal) = self.session.jobs.proposal.clone().ok_or(Refusal::Stale)?;
        self.close_proposal(&Amendment::Decided { agreed: choice != Choice::Skip, by: self.by });
        match proposal {
            _ if choice == Choice::Skip => {}
            Proposal::Job { job: Job::PlanRestore { rewind, agreed, .. }, .. } => {
                self.begin_rewind(rewind, agreed)?
            }
            Proposal::Job { site, job } => self.require_rest().map(|()| self.start_job(site, job))?,
            Proposal::Prompt { text } => {
                _ = self.admit(self.entry(Origin::Answer {}, Input { text, ..Input::default() }))
            }
        }
        Ok(())
    }

    /// Starts a job that a person has asked for, in the current conversation's directory.
    pub(super) fn order_job(&mut self, job: Job) -> Ruling {
        self.require_rest()?;
        self.site().map(|site| self.start_job(site, job))
    }
}
