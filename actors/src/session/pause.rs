//! Recovery, and the pause where the outcome of a turn is unknown.

use threadkeeper_journal::*;

use super::{Amendment, Draft, Guard, Horizon, Notice, Refusal, Ruling, Turn};

impl Draft<'_> {
    /// Records every open guard as paused. Only evidence from the keeper lifts that.
    pub(super) fn recover(&mut self) {
        let was_restored = self.cx.restored.is_some_and(|restored| self.session.updated < restored);
        if self.session.agent().is_some_and(|agent| agent.attached) {
            self.emit(Event::AgentDetached {});
        }
        if let Some(turn) = self.session.turn().filter(|turn| turn.guard == Guard::Running) {
            self.emit(Event::TurnPaused { turn: turn.id });
        }
        self.cancel_forgotten_secrets();
        self.end_run(JobOutcome::Unknown {});
        // Whatever was unfinished in the backup may have run since it was taken.
        let repaired = self.session.repaired;
        if let Some(lost) = repaired {
            self.emit(Event::RepairAnnounced {});
            self.tell(&Notice::Repaired { lost });
        }
        if was_restored || repaired.is_some() {
            self.dismiss(Dismissal::Restored);
            self.pause_all_reminders(&ReminderPause::Restored {});
            self.hold_waiting(Hold::Restored, |_| true);
        }
    }

    /// The turn's agent is gone, and its log does not show the turn's end.
    pub(super) fn interrupt_turn(&mut self, exit: &Exit, may_continue: bool) {
        let Some(turn) = self.session.turn().cloned() else { return };
        if turn.guard == Guard::Running {
            self.emit(Event::TurnPaused { turn: turn.id });
        }
        self.emit(Event::TurnInterrupted { turn: turn.id });

        let limit = self.cx.policy.auto_continue;
        let is_reminder = matches!(turn.entry.origin, Origin::Reminder { .. });
        if may_continue && !is_reminder && turn.entry.auto_continues < limit {
            self.tell(&Notice::AutoContinued { turn: &turn, exit, limit });
            self.settle_pause(&turn, Choice::Continue, true);
        }
        self.close(turn.clone(), None);
        self.pause_reminder_of(&turn.entry, ReminderPause::RunUncertain {});
    }

    /// Nobody can decide about it before its card is made.
    fn interrupted(&self) -> Option<&Turn> {
        self.session
            .turn()
            .filter(|turn| turn.guard == Guard::Interrupted && self.session.turns.closing.is_none())
    }

    /// Whether the author of a message can have seen the pause.
    pub(super) fn follows_pause_notice(&self, horizon: Horizon) -> bool {
        self.interrupted()
            .is_some_and(|turn| self.session.outbox.was_seen(Topic::Pause { turn: turn.id }, horizon))
    }

    /// The cards that wait for a decision, the more pressing first.
    fn undecided(&self) -> impl Iterator<Item = Topic> + use<> {
        let pause = self.interrupted().map(|turn| Topic::Pause { turn: turn.id });
        let proposal = self.session.jobs.proposal.as_ref().map(|(job, _)| Topic::Proposal { job: *job });
        let tree = self
            .session
            .preparation()
            .filter(|open| open.is_waiting)
            .map(|open| Topic::Tree { job: open.id });
        [proposal, pause, tree, self.session.queue.held().next().map(|_| Topic::Held {})]
            .into_iter()
            .flatten()
    }

    pub(super) fn resolve_what_was_seen(&mut self, choice: Choice, horizon: Horizon) -> Ruling {
        let refusal = self.undecided().next().map_or(Refusal::NothingPaused, |_| Refusal::Unseen);
        let seen = self.undecided().find(|topic| !self.session.outbox.comes_after(*topic, horizon));
        self.resolve(choice, seen.ok_or(refusal)?)
    }

    pub(super) fn resolve(&mut self, choice: Choice, about: Topic) -> Ruling {
        match self.undecided().find(|topic| *topic == about) {
            // An undo may be about to settle it.
            Some(Topic::Pause { .. }) if self.session.jobs.current().is_some() => return Err(Refusal::Busy),
            Some(Topic::Pause { .. }) => self.resolve_pause(choice, false),
            Some(Topic::Proposal { .. }) => return self.resolve_proposal(choice),
            Some(Topic::Tree { .. }) if choice == Choice::Skip => {
                return self.stop(Horizon::at(self.session.position));
            }
            Some(Topic::Tree { .. }) => return self.share_tree(),
            // A decision covers only the entries that its card showed.
            Some(Topic::Held {}) if !self.session.queue.has_unannounced_holds() => self.resolve_holds(choice),
            Some(
                Topic::Held {} | Topic::Progress { .. } | Topic::Question { .. } | Topic::Reminder { .. },
            )
            | None => return Err(Refusal::Stale),
        }
        Ok(())
    }

    pub(super) fn resolve_pause(&mut self, choice: Choice, automatic: bool) {
        if let Some(turn) = self.interrupted().cloned() {
            self.settle_pause(&turn, choice, automatic);
        }
    }

    fn settle_pause(&mut self, turn: &Turn, choice: Choice, automatic: bool) {
        self.emit(Event::PauseResolved { turn: turn.id, choice, automatic, by: self.by });
        self.amend(Topic::Pause { turn: turn.id }, &Amendment::Resolved(choice, self.by));

        let titles = |finished: bool| {
            turn.tools
                .iter()
                .filter(|tool| tool.ok.is_some() == finished)
                .map(|tool| tool.title.clone())
                .collect()
        };
        let work = match (choice, &turn.entry.work) {
            (Choice::Skip | Choice::Replace, _) => return,
            (_, Work::Compact {}) => Work::Compact {},
            (Choice::Retry, Work::Command {}) => Work::Command {},
            (Choice::Retry, _) => Work::Prompt {},
            // A continuation that was cut before it did anything has nothing to add.
            (Choice::Continue, earlier @ Work::Continue { .. }) if turn.tools.is_empty() => earlier.clone(),
            (Choice::Continue, _) => Work::Continue { finished: titles(true), unknown: titles(false) },
        };
        let auto_continues = turn.entry.auto_continues + u32::from(automatic);
        self.admit(Entry {
            work,
            urgent: true,
            posted: None,
            not_before: None,
            auto_continues,
            ..turn.entry.clone()
        });
    }
}
