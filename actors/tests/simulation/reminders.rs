//! What is promised of reminders, whatever the clock does.

use std::collections::BTreeMap;
use std::time::Duration;

use threadkeeper_actors::session::{ReminderStatus, Scheduled, Session};
use threadkeeper_journal::*;

#[derive(Default)]
pub struct Reminders {
    /// The time for which each last fired, unless a person has resumed it since.
    fired_for: BTreeMap<ReminderId, Timestamp>,
    /// The one whose run has just ended well, with nobody's hand in it.
    succeeded: Option<ReminderId>,
    /// The one that has fired, and whose run must be admitted in the same commit.
    firing: Option<ReminderId>,
}

fn reminder_of(entry: &Entry) -> Option<ReminderId> {
    if let Origin::Reminder { id, .. } = entry.origin { Some(id) } else { None }
}

fn has_run(session: &Session, id: ReminderId) -> bool {
    let queued = session.queue.entries.iter().map(|queued| &queued.entry);
    queued.chain(session.turn().map(|turn| &turn.entry)).any(|entry| reminder_of(entry) == Some(id))
}

fn is_busy(session: &Session) -> bool {
    session.turn().is_some() || session.queue.next().is_some()
}

impl Reminders {
    pub fn journaled(&mut self, record: &Record, by_a_person: bool, before: &Session) {
        if let Some(id) = self.firing.take() {
            let Event::MessageAdmitted { entry } = &record.event else {
                panic!("lost: reminder {id} fired idly")
            };
            let Scheduled { conversation, due, spec, .. } = &before.reminders.all[&id];
            let late = record.at.since(*due) > Duration::from_mins(2);
            assert_eq!(entry.origin, Origin::Reminder { id, monitor: spec.monitor, late });
            assert_eq!(entry.conversation, *conversation, "reminder {id} runs in another conversation");
        }
        match &record.event {
            Event::ReminderFired { reminder: id } => {
                let Scheduled { due, spec, status, .. } = &before.reminders.all[id];
                let is_new = self.fired_for.insert(*id, *due) < Some(*due);
                assert!(is_new, "repeated: reminder {id} fired twice for one time");
                assert!(*due <= record.at && *status == ReminderStatus::Armed, "reminder {id} fired unasked");
                assert!(!has_run(before, *id), "reminder {id} piled up");
                assert!(!(spec.monitor && is_busy(before)), "monitor {id} did not wait");
                self.firing = Some(*id);
            }
            Event::SteerSent { entry, .. } => {
                let steer = &before.queue.get(*entry).expect("only what is queued steers").entry;
                assert_eq!(reminder_of(steer), None, "a reminder steered");
            }
            Event::TurnFinished { outcome, answer, .. } => {
                let turn = before.turn().expect("only an open turn finishes");
                let went_well = *outcome == Outcome::Completed {} && !answer.contains("BLOCKED");
                self.succeeded =
                    reminder_of(&turn.entry).filter(|_| went_well && turn.stop.is_none() && !turn.steered);
            }
            Event::ReminderArmed { reminder, .. } if by_a_person => drop(self.fired_for.remove(reminder)),
            Event::ReminderArmed { reminder: id, due, .. } => {
                assert_eq!(self.succeeded.take(), Some(*id), "reminder {id} was armed without a success");
                assert!(*due > record.at, "reminder {id} is catching up on the runs that it missed");
            }
            Event::ReminderRemoved { reminder: id } if !by_a_person => {
                assert_eq!(self.succeeded.take(), Some(*id), "lost: reminder {id} ended without a success");
            }
            _ => {}
        }
    }

    /// Once nothing moves, each is paused, or waits for other work, or has a wake-up coming.
    pub fn check_rest(session: &Session, now: Timestamp, wake: Option<Timestamp>) {
        for Scheduled { id, spec, due, status, .. } in session.reminders.all.values() {
            let will_wake = *due > now && wake.is_some_and(|wake| wake <= *due);
            let is_in_hand = match status {
                ReminderStatus::Armed => {
                    will_wake || has_run(session, *id) || (spec.monitor && is_busy(session))
                }
                ReminderStatus::Fired => has_run(session, *id),
                ReminderStatus::Paused(_) => true,
            };
            assert!(is_in_hand, "stuck: nothing will run reminder {id}: {session:#?}");
        }
    }
}
