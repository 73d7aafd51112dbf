//! Messages that join a running turn.

use threadkeeper_journal::*;

use super::{Draft, Guard, Message, Notice, Refusal, Ruling, Standing};

impl Draft<'_> {
    pub(super) fn steerable(&self) -> Result<TurnId, Refusal> {
        let turn = self.session.turn().filter(|turn| {
            turn.guard == Guard::Running
                && turn.stop.is_none()
                && turn.entry.conversation == self.session.conversations.current_id
        });
        let turn = turn.ok_or(Refusal::NothingToSteer)?;
        let agent_can =
            self.session.agent().is_some_and(|agent| agent.can().steer && agent.dismissed.is_none());
        if agent_can && turn.entry.work != (Work::Compact {}) {
            Ok(turn.id)
        } else {
            Err(Refusal::CannotSteer)
        }
    }

    pub(super) fn steer_or_refuse(&mut self, message: Message) -> Ruling {
        let (turn, id) = (self.steerable()?, message.id);
        if !message.input.attachments.is_empty() {
            return Err(Refusal::CannotSteerFiles);
        }
        let entry = self.admit_message(message, Work::Prompt {}, false)?;
        self.emit(Event::SteerSent { turn, entry });
        self.acknowledge(id, "👀", &Notice::Steered);
        if let Some(run) = self.session.turn().map(|turn| turn.entry.clone()) {
            self.pause_reminder_of(&run, ReminderPause::Steered {});
        }
        Ok(())
    }

    pub(super) fn close_steer(&mut self, entry: EntryId, fate: SteerFate) {
        let steer = self.session.queue.with(Standing::Steering).find(|steer| steer.id == entry).cloned();
        let (Some(steer), Some(turn)) = (steer, self.session.turn()) else { return };
        let stopped = turn.stop == Some(StopReason::Person);
        self.emit(Event::SteerClosed { turn: turn.id, entry, fate });
        match fate {
            SteerFate::Rejected if stopped => self.emit(Event::MessageHeld { entry, why: Hold::Stopped }),
            SteerFate::Rejected => self.tell(&Notice::SteerReturned { entry: &steer }),
            SteerFate::Consumed | SteerFate::Unknown => {}
        }
    }

    /// Closes the steers that the protocol left open, by whether each `may_have_arrived`.
    pub(super) fn close_steers(&mut self, may_have_arrived: impl Fn(EntryId) -> bool) {
        let open: Vec<_> = self.session.queue.with(Standing::Steering).map(|steer| steer.id).collect();
        for entry in open {
            self.close_steer(
                entry,
                if may_have_arrived(entry) { SteerFate::Unknown } else { SteerFate::Rejected },
            );
        }
    }
}
