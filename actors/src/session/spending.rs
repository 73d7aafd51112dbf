//! What a turn has used, and the project's budget for the day.

use threadkeeper_journal::*;

use super::{Draft, Notice, Session};

/// What is left of a project's `daily_tokens`, as of the latest commit.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub tokens: u64,
    /// When the day ends.
    pub until: Timestamp,
}

/// The count of an agent whose session is new.
pub(super) const ZERO: Meter = Meter { input_tokens: Some(0), output_tokens: Some(0), cost: Some(0) };

impl Session {
    /// `usage` with what the agent's running count adds to it: sub-agents, compactions and the cost.
    pub(super) fn metered(&self, usage: Usage) -> Usage {
        let (Some(before), Some(after)) = (self.agent().and_then(|agent| agent.meter), usage.meter) else {
            return usage;
        };
        // A count that has gone down has begun again.
        let since =
            |before: Option<u64>, after: Option<u64>| Some(after?.checked_sub(before?).unwrap_or(after?));
        Usage {
            input_tokens: since(before.input_tokens, after.input_tokens).max(usage.input_tokens),
            output_tokens: since(before.output_tokens, after.output_tokens).max(usage.output_tokens),
            cost: since(before.cost, after.cost).or(usage.cost),
            ..usage
        }
    }

    /// Whether work has begun since `earlier`, or is about to. Only then does the budget matter.
    pub fn wants_tokens_after(&self, earlier: &Self) -> bool {
        let is_new_agent = self.agent().is_some() && earlier.agent().is_none();
        self.turns.last != earlier.turns.last
            || is_new_agent
            || (self.turn().is_none() && self.queue.next().is_some())
    }

    /// The queue has been stopped by the budget, and no turn has run since.
    pub fn awaits_budget(&self) -> bool {
        self.turns.budget.is_some_and(|(_, is_waiting)| is_waiting)
            && self.turn().is_none()
            && self.queue.next().is_some()
    }
}

impl Draft<'_> {
    /// When new turns may start again, if the day's tokens are used up.
    pub(super) fn budget_ends(&self) -> Option<Timestamp> {
        let used =
            |event: &Event| if let Event::TurnFinished { usage, .. } = event { usage.tokens() } else { 0 };
        let Allowance { tokens, until } = self.cx.allowance?;
        (self.events.iter().map(used).fold(0, u64::saturating_add) >= tokens).then_some(until)
    }

    /// The thread is told once a day.
    pub(super) fn announce_budget(&mut self) {
        let is_next = self.session.turn().is_none()
            && self.session.turns.closing.is_none()
            && self.session.queue.next().is_some();
        let Some(until) = self.budget_ends().filter(|_| is_next) else { return };
        if self.session.turns.budget != Some((until, true)) {
            let is_news = self.session.turns.budget.is_none_or(|(told, _)| told != until);
            self.emit(Event::BudgetReached { until });
            is_news.then(|| self.tell(&Notice::BudgetReached { until }));
        }
        // Its slot is of more use to another project.
        if self.session.agent().is_some_and(|agent| agent.background.is_empty()) {
            self.dismiss(Dismissal::Idle);
        }
    }
}
