//! Before a turn may write, it takes its working tree and a checkpoint.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use threadkeeper_journal::*;

use super::{Amendment, Change, Draft, Notice, OpenJob, Refusal, Ruling, Session, Standing};

/// A checkpoint that has waited longer for its agent is taken again, or a person's edits would count as the turn's.
const STALE_AFTER: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prepared {
    pub site: Site,
    pub checkpoint: Option<Checkpoint>,
    /// Why there is no checkpoint, where there should be one.
    pub error: Option<String>,
    /// Otherwise it runs beside whatever else writes there.
    exclusive: bool,
    at: Timestamp,
}

impl Session {
    pub(super) fn preparation(&self) -> Option<&OpenJob> {
        self.jobs.open.iter().find(|open| open.is_preparation())
    }

    pub fn awaits_tree(&self) -> bool {
        self.preparation().is_some_and(|open| open.is_waiting)
    }

    pub(super) fn take_preparation(
        &mut self,
        at: Timestamp,
        site: Site,
        exclusive: bool,
        outcome: &JobOutcome,
    ) {
        let (checkpoint, error) = if let JobOutcome::Prepared { checkpoint, error, .. } = outcome {
            (checkpoint.clone(), error.clone())
        } else {
            (None, outcome.error().map(str::to_owned))
        };
        checkpoint.iter().for_each(|checkpoint| self.history.note_base(&site, checkpoint));
        let prepared = Some(Prepared { site, checkpoint, error, exclusive, at });
        match self.turns.open.as_mut().filter(|turn| turn.is_in_flight()) {
            Some(turn) => turn.prepared = prepared,
            None => self.turns.prepared = prepared,
        }
    }
}

impl Draft<'_> {
    /// Where a turn with these settings must prepare, if anywhere.
    fn site_to_prepare(&self, settings: &Settings) -> Option<Site> {
        let is_read_only = self.cx.policy.modes.get_or_strict(&settings.mode).read_only;
        self.site_of(&settings.dir).filter(|_| !is_read_only)
    }

    fn site_for(&self, entry: &Entry) -> Option<Site> {
        let settings = &self.session.conversations.get(entry.conversation).settings;
        self.site_to_prepare(settings).filter(|_| entry.work != Work::Compact {})
    }

    fn start_preparation(&mut self, site: Site, exclusive: bool) {
        self.start_job(site, Job::Prepare { exclusive, checkpoint: self.cx.policy.checkpoints });
    }

    /// Whether `entry` may start. Short of that, takes the next step towards it.
    pub(super) fn prepare_for(&mut self, entry: &Entry, is_agent_ready: bool) -> bool {
        let Some(site) = self.site_for(entry) else { return true };
        match self.session.turns.prepared.clone() {
            _ if self.session.preparation().is_some() => {}
            None => self.start_preparation(site, !self.cx.policy.concurrent_turns),
            Some(Prepared { at, exclusive, .. }) if is_agent_ready && self.cx.now.since(at) > STALE_AFTER => {
                self.drop_preparation();
                self.start_preparation(site, exclusive);
            }
            Some(_) => return true,
        }
        false
    }

    /// An approved plan lets the running turn write. Its agent hears of that once this is done.
    pub(super) fn prepare_running_turn(&mut self) {
        if let Some(site) = self.session.turn().and_then(|turn| self.site_to_prepare(&turn.settings)) {
            self.start_preparation(site, !self.cx.policy.concurrent_turns);
        }
    }

    /// Lets go of the working tree if the work that it was taken for is no longer next.
    pub(super) fn tend_preparation(&mut self) {
        let site = self.session.preparation().map(|open| &open.site);
        let Some(site) = site.or(self.session.turns.prepared.as_ref().map(|it| &it.site)) else { return };
        let is_wanted = match self.session.turn() {
            _ if self.is_away() || self.session.residence.moving_to.is_some() => false,
            Some(turn) => turn.is_in_flight(),
            None => self.runnable().and_then(|entry| self.site_for(entry)).as_ref() == Some(site),
        };
        if !is_wanted {
            self.drop_preparation();
        }
    }

    pub(super) fn drop_preparation(&mut self) {
        if let Some(job) = self.session.preparation().map(|open| open.id) {
            self.remove_card(Topic::Tree { job });
        } else if self.session.turns.prepared.is_none() {
            return;
        }
        self.emit(Event::PreparationDropped {});
    }

    pub(super) fn await_tree(&mut self, open: &OpenJob, holder: Holder) {
        if open.is_waiting {
            return;
        }
        self.emit(Event::TreeAwaited { holder: holder.clone() });
        if self.session.turn().is_some() || !self.runnable().is_some_and(Entry::is_monitor) {
            self.show(Topic::Tree { job: open.id }, &Notice::TreeAwaited { job: open.id, holder: &holder });
        }
    }

    pub(super) fn prepared(&mut self, job: JobId, outcome: &JobOutcome) {
        self.remove_card(Topic::Tree { job });
        if let JobOutcome::Prepared { setup_error: Some(error), .. } = outcome {
            self.tell(&Notice::SetupFailed { error });
        }
    }

    /// A person will not wait for the other thread's turn.
    pub(super) fn share_tree(&mut self) -> Ruling {
        let OpenJob { id, site, .. } = self.session.preparation().ok_or(Refusal::Stale)?.clone();
        self.amend(Topic::Tree { job: id }, &Amendment::Decided { agreed: true, by: self.by });
        self.drop_preparation();
        self.start_preparation(site, false);
        Ok(())
    }

    /// Opens a conversation in a worktree. Prompts that wait for the shared checkout go along.
    pub(super) fn enter_worktree(&mut self, settings: Settings) -> Ruling {
        let left = self.session.conversations.current_id;
        let is_waiting = self.session.awaits_tree() && self.session.turn().is_none();
        self.change(Change::NewConversation { name: None, settings, stop_before: None })?;
        let conversation = self.session.conversations.current_id;
        let is_movable = |entry: &&Entry| {
            entry.conversation == left
                && entry.work == (Work::Prompt {})
                && !matches!(entry.origin, Origin::Reminder { .. })
        };
        let waiting = self.session.queue.with(Standing::Waiting).filter(|_| is_waiting).filter(is_movable);
        for entry in waiting.map(|entry| entry.id).collect::<Vec<_>>() {
            self.emit(Event::MessageReleased { entry, conversation });
            self.lock_mode(conversation);
        }
        Ok(())
    }
}
