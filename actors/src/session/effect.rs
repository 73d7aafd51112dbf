//! What should be happening, given the state alone.

use threadkeeper_journal::*;

use super::{Guard, OpenJob, Secret, Session, Standing};
use crate::agent::{Intent, TurnIntent};

/// Each is safe to perform again: the keeper writes a key once, and the courier settles doubts.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Have this keeper running and attached, its log trimmed to `segment`, and its agent following `intent`.
    Drive {
        keeper: KeeperId,
        segment: Position,
        intent: Intent,
    },
    End {
        keeper: KeeperId,
    },
    Deliver(Delivery),
    Work(OpenJob),
    Wake {
        at: Timestamp,
    },
}

/// The head of the outbox.
#[derive(Clone, Debug, PartialEq)]
pub struct Delivery {
    pub post: PostId,
    /// Tells it from a post that had the same number before a restore, or before the thread was forgotten.
    pub queued: Timestamp,
    pub item: Outgoing,
    /// The message that an edit or a removal is about, unless it was never posted.
    pub card: Option<MessageId>,
    /// Our latest message that is known to have arrived.
    pub after: Option<MessageId>,
}

impl Session {
    pub fn due(&self, secrets: &[Secret]) -> Vec<Effect> {
        let agent = self.agent().map(|agent| match agent.dismissed {
            Some(_) => Effect::End { keeper: agent.keeper },
            None => {
                Effect::Drive { keeper: agent.keeper, segment: agent.segment, intent: self.intent(secrets) }
            }
        });
        let wakes = self.deadlines().map(|at| Effect::Wake { at });
        let work = self.due_job().cloned().map(Effect::Work);
        agent.into_iter().chain(self.outbox.next().map(Effect::Deliver)).chain(work).chain(wakes).collect()
    }

    fn intent(&self, secrets: &[Secret]) -> Intent {
        let keeper = self.agent().map(|agent| agent.keeper);
        let turn = self.turn().filter(|turn| turn.guard == Guard::Running && Some(turn.keeper) == keeper);
        let turn = turn.map(|turn| TurnIntent {
            id: turn.id,
            task: self.task(turn),
            first: !self.conversations.get(turn.entry.conversation).is_primed,
            model: turn.settings.model.clone(),
            reasoning: turn.settings.reasoning.clone(),
            steers: self.queue.with(Standing::Steering).map(|entry| (entry.id, self.steer(entry))).collect(),
            cancel: turn.stop.is_some(),
        });
        // An approved plan must not be carried out before its turn has the working tree.
        let is_preparing = turn.is_some() && self.preparation().is_some();
        let answers = if is_preparing {
            Vec::new()
        } else {
            self.questions.for_agent(secrets, self.agent().is_some_and(|agent| agent.can().deny_with_reason))
        };
        Intent { turn, answers, quiet: false }
    }

    fn deadlines(&self) -> impl Iterator<Item = Timestamp> {
        let turn = self.turn().into_iter().flat_map(|turn| [turn.deadline, turn.progress_at]);
        let next =
            self.queue.with(Standing::Waiting).flat_map(|entry| [entry.not_before, self.process.retry_at]);
        let questions = self.questions.open.iter().map(|question| question.expires);
        turn.chain(next)
            .chain(questions)
            .chain([
                self.idle_deadline(),
                self.turns.budget.filter(|_| self.awaits_budget()).map(|(until, _)| until),
            ])
            .flatten()
            .chain(self.reminder_deadlines())
    }

    /// Whether it needs an actor now, rather than at some deadline.
    pub fn has_unfinished_work(&self) -> bool {
        self.agent().is_some()
            || self.jobs.current().is_some()
            || self.residence.moving_to.is_some()
            || self.outbox.undelivered() > 0
            || self.queue.has_unannounced_holds()
            || self.reminders.all.values().any(|reminder| reminder.status == super::ReminderStatus::Fired)
            || (self.turn().is_none() && self.queue.next().is_some())
    }

    pub fn state(&self) -> State {
        match self.turn().map(|turn| turn.guard) {
            _ if self.thread.as_ref().is_some_and(|thread| thread.deleted) => State::Deleted,
            _ if self.jobs.current().is_some_and(|open| !open.is_preparation())
                && self.questions.open.is_empty() =>
            {
                State::Running
            }
            Some(Guard::Interrupted | Guard::Unconfirmed) => State::Paused,
            _ if !self.questions.open.is_empty() => State::Asking,
            Some(Guard::Running) => State::Running,
            None if self.awaits_budget() => State::Paused,
            None if self.queue.next().is_some() => State::Starting,
            None if self.jobs.proposal.is_some() => State::Asking,
            None if self.queue.held().next().is_some() => State::Paused,
            None => State::Idle,
        }
    }

    pub fn summary(&self) -> Summary {
        Summary {
            title: self.thread.as_ref().map(|thread| thread.title.clone()).unwrap_or_default(),
            state: self.state(),
            agent: self.conversations.current().settings.agent.clone(),
            queued: self.queue.entries.len(),
            undelivered: self.outbox.undelivered(),
            wake: if self.has_unfinished_work() { Some(Timestamp(0)) } else { self.deadlines().min() },
            placement: self.placement(),
            tree: self.held_tree().map(Into::into),
        }
    }
}
