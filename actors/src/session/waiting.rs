//! Work that the model cannot take yet waits at the head of the queue, and goes on by itself.

use std::time::Duration;

use threadkeeper_journal::{Dismissal, Entry, Hold, Outcome, Timestamp, Work};

use super::{Draft, Notice, Session, Standing};
use crate::task::backoff;

/// Each try is journaled with its input, so after this many a person is asked.
const MAX_TRIES: u32 = 100;
/// No subscription's limit lasts longer, so a later reset is a mistake.
const LONGEST_LIMIT: Duration = Duration::from_hours(32 * 24);

impl Session {
    pub(super) fn agent_for(&self, entry: &Entry) -> &str {
        &self.conversations.get(entry.conversation).settings.agent
    }
}

impl Draft<'_> {
    /// The first entry that need not wait. One that must holds up those for the same agent.
    pub(super) fn runnable(&self) -> Option<&Entry> {
        let (session, waiting) = (&self.session, || self.session.queue.with(Standing::Waiting));
        let blocked: Vec<_> = waiting()
            .filter(|it| it.not_before > Some(self.cx.now))
            .map(|it| session.agent_for(it))
            .collect();
        waiting()
            .find(|entry| !blocked.contains(&session.agent_for(entry)))
            .filter(|_| self.budget_ends().is_none())
    }

    /// Has `entry` tried again later, if that is what its `outcome` calls for.
    pub(super) fn wait_after(&mut self, entry: &Entry, outcome: &Outcome) {
        let (now, tries) = (self.cx.now, entry.capacity_waits);
        if let Outcome::UsageLimit { error, resets } = outcome {
            let resets = resets.filter(|resets| *resets > now && resets.since(now) < LONGEST_LIMIT);
            if tries == 0 || resets.is_some() {
                self.tell(&Notice::UsageLimit { error, resets });
            }
            // The wait can be days, and its slot is of more use to another thread.
            self.dismiss(Dismissal::Idle);
            let guess = now + backoff(tries, Duration::from_mins(1), Duration::from_mins(30));
            self.try_again(entry, true, resets.unwrap_or(guess));
        } else if let Outcome::AtCapacity { begun } = *outcome {
            if tries == 0 {
                self.tell(&Notice::AtCapacity);
            }
            self.try_again(
                entry,
                begun,
                now + backoff(tries, Duration::from_secs(1), Duration::from_secs(30)),
            );
        }
    }

    fn try_again(&mut self, entry: &Entry, begun: bool, at: Timestamp) {
        let capacity_waits = (entry.capacity_waits + 1) % MAX_TRIES;
        // Once the turn has begun the agent holds the prompt, and tools may have run.
        let work =
            if begun && entry.work != (Work::Compact {}) { Work::Resume {} } else { entry.work.clone() };
        self.admit(Entry {
            work,
            urgent: true,
            posted: None,
            not_before: Some(at),
            capacity_waits,
            ..entry.clone()
        });
        if capacity_waits == 0 {
            self.hold_waiting(Hold::ModelUnavailable, |_| true);
        }
    }
}
