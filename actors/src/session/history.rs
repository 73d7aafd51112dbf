//! The latest turns, as far as undoing and forking them needs.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use threadkeeper_journal::*;

use super::{Conversation, Turn};

/// How many turns can be undone, and how many undos can be redone.
pub const STEPS_KEPT: usize = 50;
const UNDOS_KEPT: usize = 10;
/// How many directories a thread remembers the first state of.
const BASES_KEPT: usize = 16;
/// Of a prompt or an answer, for a recap.
const KEPT_CHARS: usize = 2000;
/// A step with more attempts that changed files has the later ones merged.
const SPANS_KEPT: usize = 16;

/// Every decision copies the session, so what is large here is shared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    steps: Arc<VecDeque<Arc<Step>>>,
    undone: VecDeque<Arc<Undone>>,
    bases: VecDeque<Base>,
}

/// A turn, together with its retries and continuations.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub first: TurnId,
    pub last: TurnId,
    pub(super) admitted: Seq,
    pub conversation: ConversationId,
    pub prompt: String,
    pub answer: String,
    /// Where the agent's conversation stood before it and after it, if the agent can go back there.
    pub(super) from: Option<Point>,
    pub(super) to: Option<Point>,
    /// What its attempts changed, the oldest first.
    pub spans: Vec<Span>,
    /// Where it worked, how it left that place, and the commit that was checked out there.
    pub end: Option<(Site, Checkpoint, Option<String>)>,
    /// It may have changed files that no checkpoint shows.
    pub is_unrecorded: bool,
}

/// All that it takes to redo an undo.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Undone {
    pub id: ConversationId,
    pub conversation: Conversation,
    pub steps: Vec<Arc<Step>>,
    /// What the undo did to the files.
    pub span: Option<Span>,
    /// The conversation's latest turn that was left. After any other there is nothing to redo.
    latest: Option<TurnId>,
}

/// A directory as the thread found it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Base {
    pub site: Site,
    pub checkpoint: Checkpoint,
    /// Some of the thread's changes there are no longer among its steps.
    is_partial: bool,
}

impl History {
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &Step> + Clone {
        self.steps.iter().map(Arc::as_ref)
    }

    pub fn steps_of(&self, id: ConversationId) -> impl DoubleEndedIterator<Item = &Step> + Clone {
        self.steps().filter(move |step| step.conversation == id)
    }

    pub fn step(&self, turn: TurnId) -> Option<&Step> {
        self.steps().rfind(|step| (step.first..=step.last).contains(&turn))
    }

    pub fn base(&self, dir: &Path) -> Option<&Base> {
        self.bases.iter().find(|base| base.site.dir == dir)
    }

    /// All that the thread's turns have changed in `dir`, if that is known.
    pub fn spans_in(&self, dir: &Path) -> Option<Vec<Span>> {
        self.base(dir).filter(|base| !base.is_partial)?;
        let steps = self.steps().filter(|step| step.end.as_ref().is_some_and(|(site, ..)| site.dir == dir));
        Some(steps.flat_map(|step| step.spans.clone()).collect())
    }

    pub(super) fn redoable(&self, id: ConversationId) -> Option<&Undone> {
        let undone = self.undone.iter().rfind(|undone| undone.id == id)?;
        (undone.latest == self.latest_of(id)).then_some(undone)
    }

    fn latest_of(&self, id: ConversationId) -> Option<TurnId> {
        self.steps_of(id).next_back().map(|step| step.last)
    }

    fn update(&mut self, turn: TurnId, change: impl FnOnce(&mut Step)) {
        let step = Arc::make_mut(&mut self.steps).iter_mut().rfind(|step| step.last == turn);
        step.map(Arc::make_mut).map(change);
    }

    pub(super) fn note_base(&mut self, site: &Site, checkpoint: &Checkpoint) {
        if self.base(&site.dir).is_none() {
            self.bases.push_front(Base {
                site: site.clone(),
                checkpoint: checkpoint.clone(),
                is_partial: false,
            });
            self.bases.truncate(BASES_KEPT);
        }
    }

    pub(super) fn begin(&mut self, turn: &Turn, from: Option<Point>) {
        let earlier = self.steps().rfind(|step| step.admitted == turn.admitted).map(|step| step.last);
        if let Some(earlier) = earlier {
            return self.update(earlier, |step| step.last = turn.id);
        }
        let (prompt, conversation) = (cut(&turn.entry.input.text), turn.entry.conversation);
        let step = Step {
            first: turn.id,
            last: turn.id,
            admitted: turn.admitted,
            conversation,
            prompt,
            from,
            ..Step::default()
        };
        Arc::make_mut(&mut self.steps).push_back(Arc::new(step));
        self.trim();
    }

    fn trim(&mut self) {
        let surplus = self.steps.len().saturating_sub(STEPS_KEPT);
        for step in Arc::make_mut(&mut self.steps).drain(..surplus).filter(|step| !step.spans.is_empty()) {
            let is_its =
                |base: &&mut Base| step.end.as_ref().is_some_and(|(site, ..)| site.dir == base.site.dir);
            self.bases.iter_mut().filter(is_its).for_each(|base| base.is_partial = true);
        }
    }

    pub(super) fn steer(&mut self, turn: TurnId, text: &str) {
        self.update(turn, |step| step.prompt = cut(&format!("{}\n{text}", step.prompt)));
    }

    pub(super) fn close(&mut self, turn: &Turn, answer: &str, to: Option<Point>) {
        let is_unrecorded = turn.checkpoint().is_none() && !turn.is_read_only;
        self.update(turn.id, |step| {
            (step.answer, step.to) = (cut(answer), to);
            step.is_unrecorded |= is_unrecorded;
        });
    }

    pub(super) fn review(
        &mut self,
        turn: TurnId,
        site: Site,
        (before, is_mixed): (Checkpoint, bool),
        outcome: &JobOutcome,
    ) {
        self.update(turn, |step| {
            let JobOutcome::Reviewed { after, head, .. } = outcome else { return step.is_unrecorded = true };
            match step.spans.get_mut(SPANS_KEPT - 1) {
                _ if before == *after => {}
                Some(last) => (last.after, last.is_mixed) = (after.clone(), true),
                None => step.spans.push(Span { before, after: after.clone(), is_mixed }),
            }
            step.end = Some((site, after.clone(), head.clone()));
        });
    }

    pub(super) fn forget_if_empty(&mut self, turn: TurnId) {
        Arc::make_mut(&mut self.steps).pop_back_if(|step| step.last == turn && step.spans.is_empty());
    }

    /// Returns the first of the steps that are undone.
    pub(super) fn undo(
        &mut self,
        id: ConversationId,
        conversation: &Conversation,
        from: TurnId,
        span: Option<Span>,
    ) -> Option<Arc<Step>> {
        let is_undone = |step: &Arc<Step>| step.conversation == id && step.last >= from;
        let (steps, kept): (Vec<_>, Vec<_>) = self.steps.iter().cloned().partition(is_undone);
        let first = steps.first()?.clone();
        self.steps = Arc::new(kept.into());
        let (conversation, latest) = (conversation.clone(), self.latest_of(id));
        self.undone.push_back(Arc::new(Undone { id, conversation, steps, span, latest }));
        self.undone.drain(..self.undone.len().saturating_sub(UNDOS_KEPT));
        Some(first)
    }

    pub(super) fn redo(&mut self, id: ConversationId) -> Option<Arc<Undone>> {
        let undone = self.undone.remove(self.undone.iter().rposition(|undone| undone.id == id)?)?;
        let steps = Arc::make_mut(&mut self.steps);
        steps.extend(undone.steps.iter().cloned());
        steps.make_contiguous().sort_by_key(|step| step.first);
        self.trim();
        Some(undone)
    }
}

fn cut(text: &str) -> String {
    text.char_indices()
        .nth(KEPT_CHARS)
        .map_or_else(|| text.to_owned(), |(end, _)| format!("{} […]", &text[..end]))
}
