//! Undo, redo and fork: files and conversation together.
//!
//! The agent's session is never changed. A conversation goes back by branching off from a point in that session or,
//! if the agent has none to offer, by starting afresh with a recap. So a redo only has to return to the session.

use threadkeeper_journal::*;

use super::{Conversation, Draft, Notice, Refusal, Ruling, Session, SettingsChange, Step, prompt};

/// Which turns to undo.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    Latest(usize),
    /// Only if it is the latest of its conversation, so that a button does no more than it says.
    Turn(TurnId),
}

impl Session {
    pub(super) fn take_rewind(&mut self, rewind: Rewind, span: Option<Span>) {
        match rewind {
            Rewind::Undo { conversation: id, from } => {
                let Some(first) = self.history.undo(id, self.conversations.get(id), from, span) else {
                    return;
                };
                self.conversations.update(id, |it| it.branch_from(first.from.clone()));
            }
            Rewind::Redo { conversation: id } => {
                let Some(undone) = self.history.redo(id) else { return };
                self.conversations.update(id, |it| it.return_to(&undone.conversation));
            }
        }
    }

    /// The turns of a conversation up to `last`, for an agent that does not have them.
    pub(super) fn recap(&self, id: ConversationId, last: TurnId) -> String {
        let steps = self.history.steps_of(id).filter(|step| step.last <= last);
        prompt::recap(&self.conversations.get(id).inherited, steps)
    }
}

impl Conversation {
    pub(super) fn branch_from(&mut self, point: Option<Point>) {
        (self.session, self.is_primed) = (None, false);
        (self.has_history, self.needs_recap) = (point.is_some(), point.is_none());
        (self.branch, self.point) = (point.clone(), point);
    }

    fn return_to(&mut self, earlier: &Self) {
        let Self { session, branch, point, has_history, is_primed, needs_recap, .. } = earlier.clone();
        *self = Self { session, branch, point, has_history, is_primed, needs_recap, ..self.clone() };
    }

    pub(super) fn inherit(&mut self, Heritage { session, point, recap }: &Heritage) {
        self.branch_from(point.clone());
        self.inherited = recap.as_str().into();
        if session.is_some() {
            (self.session, self.has_history, self.needs_recap) = (session.clone(), true, false);
        }
    }
}

impl Draft<'_> {
    pub(super) fn undo(&mut self, extent: Extent) -> Ruling {
        self.require_rest()?;
        let history = &self.session.history;
        let step = match extent {
            Extent::Latest(count) => {
                let steps = history.steps_of(self.session.conversations.current_id);
                let known = steps.clone().count();
                steps.rev().nth(count.saturating_sub(1)).ok_or(Refusal::NothingToUndo { known })?
            }
            Extent::Turn(turn) => {
                let step = history.step(turn).ok_or(Refusal::NoSuchTurn)?;
                match history.steps_of(step.conversation).filter(|later| later.first >= step.first).count() {
                    1 => step,
                    count => return Err(Refusal::NotLatest { count }),
                }
            }
        };
        self.begin_rewind(Rewind::Undo { conversation: step.conversation, from: step.first }, Vec::new())
    }

    pub(super) fn redo(&mut self) -> Ruling {
        self.begin_rewind(Rewind::Redo { conversation: self.session.conversations.current_id }, Vec::new())
    }

    pub(super) fn begin_rewind(&mut self, rewind: Rewind, agreed: Vec<String>) -> Ruling {
        self.require_rest()?;
        let (steps, spans) = self.rewound_by(rewind)?;
        // Work that goes on from an undone turn would find nothing to go on from.
        let goes_on =
            |step: &Step| self.session.queue.entries.iter().any(|queued| queued.admitted == step.admitted);
        if steps.iter().any(goes_on) {
            return Err(Refusal::Busy);
        }
        let site = steps.iter().rev().find_map(|step| Some(step.end.as_ref()?.0.clone()));
        self.dismiss(Dismissal::Replaced);
        match site.filter(|_| !spans.is_empty()) {
            Some(site) => self.start_job(site, Job::PlanRestore { rewind, spans, agreed }),
            None => self.rewind(rewind, None, &Changes::default(), &[]),
        }
        Ok(())
    }

    /// The steps that `rewind` is about, and the changes that it takes back.
    fn rewound_by(&self, rewind: Rewind) -> Result<(Vec<Step>, Vec<Span>), Refusal> {
        let history = &self.session.history;
        match rewind {
            Rewind::Undo { conversation, from } => {
                let steps: Vec<_> =
                    history.steps_of(conversation).filter(|step| step.last >= from).cloned().collect();
                let spans = steps.iter().flat_map(|step| step.spans.clone()).collect();
                match steps.iter().rfind(|step| step.is_unrecorded) {
                    Some(step) => Err(Refusal::NoCheckpoint { turn: step.last }),
                    None if steps.is_empty() => Err(Refusal::NoSuchTurn),
                    None => Ok((steps, spans)),
                }
            }
            Rewind::Redo { conversation } => {
                let undone = history.redoable(conversation).ok_or(Refusal::NothingToRedo)?;
                Ok((
                    undone.steps.iter().map(|step| Step::clone(step)).collect(),
                    Vec::from_iter(undone.span.clone()),
                ))
            }
        }
    }

    /// The files are as they should be.
    pub(super) fn rewind(&mut self, rewind: Rewind, span: Option<Span>, changes: &Changes, left: &[String]) {
        let Ok((steps, _)) = self.rewound_by(rewind) else { return };
        self.close_proposal(&super::Amendment::Outdated);
        if self.session.turn().is_some_and(|turn| steps.iter().any(|step| step.last == turn.id)) {
            self.resolve_pause(Choice::Skip, false);
        }
        self.emit(Event::Rewound { rewind, span });
        let (Rewind::Undo { conversation, .. } | Rewind::Redo { conversation }) = rewind;
        let by_recap = self.session.conversations.get(conversation).needs_recap
            && !self.session.recap(conversation, TurnId(u64::MAX)).is_empty();
        self.tell(&Notice::Rewound { rewind, steps: &steps, changes, left, by_recap });
    }

    pub(super) fn fork(&mut self, turn: Option<TurnId>) -> Ruling {
        let session = &self.session;
        let is_over =
            |step: &&Step| session.turn().is_none_or(|turn| turn.id != step.last || !turn.is_in_flight());
        let step = match turn {
            _ if session.jobs.current().is_some() => return Err(Refusal::Busy),
            Some(turn) => session.history.step(turn).filter(is_over),
            None => session.history.steps_of(session.conversations.current_id).rfind(is_over),
        };
        let step = step.ok_or(Refusal::NoSuchTurn)?;
        let settings = session.conversations.get(step.conversation).settings.clone();
        let site = self.site_of(&settings.dir).ok_or(Refusal::NoRepository)?;
        // A turn that could not write left the files as the turn before it did, or as the thread found them.
        let is_its_source = |it: &&Step| it.first <= step.first && (it.end.is_some() || it.is_unrecorded);
        let (files, head) = match session.history.steps_of(step.conversation).rfind(is_its_source) {
            Some(Step { end: Some((_, after, head)), .. }) => (Some(after.clone()), head.clone()),
            Some(_) if step.last != session.turns.last => {
                return Err(Refusal::NoCheckpoint { turn: step.last });
            }
            Some(_) => (None, None),
            None => (session.history.base(&site.dir).map(|base| base.checkpoint.clone()), None),
        };
        let heritage = Heritage {
            session: None,
            point: step.to.clone(),
            recap: session.recap(step.conversation, step.last),
        };
        let fork = Fork { turn: step.last, number: session.jobs.forks + 1, settings, heritage, files, head };
        self.start_job(site, Job::Fork { fork: Box::new(fork) });
        Ok(())
    }

    /// Opens a conversation that goes on from another.
    pub(super) fn inherit(&mut self, name: Option<String>, settings: Settings, heritage: Heritage) {
        let (previous, agent) = (
            self.session.conversations.current_id,
            self.session.conversations.current().settings.agent.clone(),
        );
        self.open_conversation(name, settings);
        self.note_switch_from(agent);
        self.emit(Event::ConversationInherited {
            conversation: self.session.conversations.current_id,
            heritage,
        });
        self.tell(&Notice::Changed(SettingsChange::Inherited { previous }));
    }

    /// The first command of a thread that is a fork of `source`.
    pub(super) fn begin_as_fork(&mut self, source: &Holder, fork: Fork) -> Ruling {
        let (conversation, by_recap) = (self.session.conversations.current_id, fork.heritage.point.is_none());
        self.emit(Event::ConversationInherited { conversation, heritage: fork.heritage });
        self.tell(&Notice::ForkBegun { source, turn: fork.turn, by_recap });
        Ok(())
    }
}
