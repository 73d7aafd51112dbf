//! A no with a reason, which the agent gets at once.

use threadkeeper_journal::*;

use super::{Draft, Horizon, Refusal, Ruling};

impl Draft<'_> {
    pub(super) fn deny(&mut self, reason: String, horizon: Horizon, by: UserId) -> Ruling {
        let was_seen = |id| self.session.outbox.was_seen(Topic::Question { question: id }, horizon);
        let question = self.session.questions.open.iter().find(|it| !it.is_form() && was_seen(it.id));
        self.deny_because(question.ok_or(Refusal::NothingToDeny)?.id, reason, by)
    }

    /// Where a denial cannot carry the reason, that steers the turn or, failing that, is the very next prompt.
    pub(super) fn deny_because(&mut self, id: QuestionId, reason: String, by: UserId) -> Ruling {
        let is_about_trust =
            matches!(self.session.questions.get(id).ok_or(Refusal::Stale)?.ask, Ask::Trust { .. });
        let agent = self.session.agent().filter(|_| !reason.trim().is_empty() && !is_about_trust);
        let Some((conversation, can)) = agent.map(|agent| (agent.conversation, agent.can())) else {
            self.settle(id, Answer::Deny {}, Some(by));
            return Ok(());
        };
        if !can.deny_with_reason {
            let author = self
                .session
                .turn()
                .and_then(|turn| turn.entry.input.author.clone())
                .filter(|author| author.id == by);
            let input = Input {
                text: format!("[Why your request was declined]\n{reason}"),
                author,
                ..Input::default()
            };
            let entry =
                self.admit(Entry { conversation, urgent: true, ..self.entry(Origin::Answer {}, input) });
            self.steerable().into_iter().for_each(|turn| self.emit(Event::SteerSent { turn, entry }));
        }
        self.settle(id, Answer::DenyBecause { reason }, Some(by));
        Ok(())
    }
}
