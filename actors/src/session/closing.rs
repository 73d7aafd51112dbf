//! After a turn that had a checkpoint, another is taken. The thread then hears how the turn ended and what it
//! changed in one message.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use threadkeeper_journal::*;

use super::{Draft, Guard, Notice, Prepared, Session, Turn, prompt};

/// In less, nobody has gone on to edit the files after a turn.
const TIME_TO_EDIT: std::time::Duration = std::time::Duration::from_mins(1);

/// A turn that is over, and has yet to be told of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Closing {
    pub turn: Turn,
    /// `None` if it was interrupted.
    pub(super) ending: Option<Ending>,
    /// Its answer could not wait, so its changes get a message of their own.
    pub(super) is_told: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Ending {
    pub outcome: Outcome,
    pub answer: String,
    pub usage: Usage,
}

/// What is known of the files that a turn changed.
#[derive(Clone, Copy, Debug)]
pub enum Review<'a> {
    /// It needed no checkpoint, or that is told apart.
    Absent,
    Changed(&'a Changes),
    /// So it cannot be undone.
    Failed(&'a str),
}

impl Closing {
    /// A monitor that found nothing and changed nothing is no part of what a person would undo.
    fn is_uneventful(&self) -> bool {
        let is_unchanged = self.ending.as_ref().is_some_and(|ending| prompt::says_unchanged(&ending.answer));
        self.turn.entry.is_monitor() && !self.turn.steered && is_unchanged
    }
}

impl Session {
    pub(super) fn close_turn(&mut self, turn: Turn, ending: Option<Ending>) {
        let has_checkpoint = turn.checkpoint().is_some();
        let point = self.conversations.get(turn.entry.conversation).point.clone();
        self.history.close(&turn, ending.as_ref().map_or("", |ending| &ending.answer), point);
        let closing = Closing { turn, ending, is_told: false };
        if has_checkpoint {
            self.turns.closing = Some(Arc::new(closing));
        } else if closing.is_uneventful() {
            self.history.forget_if_empty(closing.turn.id);
        }
    }

    pub(super) fn take_review(&mut self, turn: TurnId, site: Site, before: Checkpoint, outcome: &JobOutcome) {
        let ended_unseen = |it: &Arc<Closing>| {
            it.ending.is_some()
                && it.turn.guard == Guard::Unconfirmed
                && self.updated.since(it.turn.started) > TIME_TO_EDIT
        };
        let is_mixed = self.turns.closing.as_ref().is_some_and(ended_unseen);
        self.history.review(turn, site, (before, is_mixed), outcome);
        if self.turns.closing.take().is_some_and(|closing| closing.is_uneventful()) {
            self.history.forget_if_empty(turn);
        }
    }
}

impl Draft<'_> {
    /// Follows the event that ended the turn.
    pub(super) fn close(&mut self, turn: Turn, ending: Option<Ending>) {
        self.drop_preparation();
        match turn.prepared.clone() {
            Some(Prepared { site, checkpoint: Some(before), .. }) => {
                self.start_job(site, Job::Review { turn: turn.id, before })
            }
            _ => self.conclude(&Closing { turn, ending, is_told: false }, None),
        }
    }

    pub(super) fn conclude(&mut self, closing: &Closing, outcome: Option<&JobOutcome>) {
        let Closing { turn, ending, is_told } = closing;
        let error =
            outcome.and_then(JobOutcome::error).or(turn.prepared.as_ref().and_then(|it| it.error.as_deref()));
        let review = match outcome {
            Some(JobOutcome::Reviewed { changes, .. }) if changes.files > 0 => Review::Changed(changes),
            _ => error.map_or(Review::Absent, Review::Failed),
        };
        let has_told = match (ending, &turn.exit) {
            (Some(ending), _) => !is_told && self.tell_answer(turn, ending, review),
            (None, Some(exit)) if self.session.turn().is_some_and(|open| open.id == turn.id) => {
                self.show(Topic::Pause { turn: turn.id }, &Notice::Interrupted { turn, exit, review });
                true
            }
            (None, _) => false,
        };
        if !has_told && (matches!(review, Review::Changed(_)) || (*is_told && error.is_some())) {
            self.tell(&Notice::Reviewed { turn: turn.id, review });
        }
        match ending {
            Some(Ending { outcome, answer, .. }) if !turn.waits_after(outcome) => {
                self.judge_run(turn, outcome, answer)
            }
            Some(_) | None => {}
        }
        self.remove_card(Topic::Progress { turn: turn.id });
    }

    /// False if there is nothing to tell.
    fn tell_answer(
        &mut self,
        turn: &Turn,
        Ending { outcome, answer, usage }: &Ending,
        review: Review<'_>,
    ) -> bool {
        let answer = self.worth_telling(turn, outcome, answer).filter(|_| !turn.waits_after(outcome));
        let may_be_in_git =
            turn.prepared.is_some() || turn.is_read_only || turn.entry.work == Work::Compact {};
        let branch = may_be_in_git.then(|| (self.cx.working_tree)(&turn.settings.dir)?.branch).flatten();
        let (branch, took) = (branch.as_deref(), self.cx.now.since(turn.started));
        answer
            .map(|answer| {
                self.tell(&Notice::TurnEnded { turn, outcome, answer, usage, branch, review, took })
            })
            .is_some()
    }

    /// For when the answer cannot wait for its checkpoint: the agent has more to say, or its host is gone.
    pub(super) fn tell_answer_now(&mut self) {
        if let Some(Closing { turn, ending: Some(ending), is_told: false }) =
            self.session.turns.closing.clone().as_deref()
        {
            self.tell_answer(turn, ending, Review::Absent);
        }
    }
}
