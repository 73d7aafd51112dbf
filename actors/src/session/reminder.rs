//! Reminders and monitors. Each is armed, fired or paused, and is armed again only by a run that
//! is known to have succeeded, so runs can neither pile up nor repeat.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use threadkeeper_journal::*;

use super::{Amendment, Draft, Notice, Refusal, ReminderOrder, Ruling, Session, Turn, prompt, schedule};

const LATE_AFTER: Duration = Duration::from_mins(2);
const MAX_TEXT_BYTES: usize = 8000;
const MAX_REASON_CHARS: usize = 500;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reminders {
    pub all: BTreeMap<ReminderId, Scheduled>,
    pub last: ReminderId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scheduled {
    pub id: ReminderId,
    pub spec: Reminder,
    pub conversation: ConversationId,
    /// Its next run or, unless it is armed, its latest.
    pub due: Timestamp,
    pub status: ReminderStatus,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ReminderStatus {
    Armed,
    /// Its run is queued or under way.
    Fired,
    Paused(ReminderPause),
}

impl Scheduled {
    pub fn is_paused(&self) -> bool {
        matches!(self.status, ReminderStatus::Paused(_))
    }
}

impl Reminders {
    pub(super) fn update(&mut self, id: ReminderId, change: impl FnOnce(&mut Scheduled)) {
        self.all.get_mut(&id).map(change);
    }

    fn with(&self, status: &ReminderStatus) -> Vec<Scheduled> {
        self.all.values().filter(|reminder| reminder.status == *status).cloned().collect()
    }
}

fn reminder_of(entry: &Entry) -> Option<ReminderId> {
    if let Origin::Reminder { id, .. } = entry.origin { Some(id) } else { None }
}

impl Session {
    fn queued_run(&self, id: ReminderId) -> Option<EntryId> {
        self.queue
            .entries
            .iter()
            .find(|queued| reminder_of(&queued.entry) == Some(id))
            .map(|queued| queued.entry.id)
    }

    /// Whether it has to wait for other work, even once it is due.
    fn keeps_waiting(&self, reminder: &Scheduled) -> bool {
        let is_busy = self.turn().is_some() || self.jobs.current().is_some() || self.queue.next().is_some();
        // A person can resume a reminder whose last run is still open.
        let has_run = self.is_running(reminder.id) || self.queued_run(reminder.id).is_some();
        has_run || (reminder.spec.monitor && is_busy)
    }

    /// One that waits behind a pause has no deadline, or it would keep the thread awake until a person came.
    pub(super) fn reminder_deadlines(&self) -> impl Iterator<Item = Timestamp> {
        let armed = self.reminders.all.values().filter(|reminder| reminder.status == ReminderStatus::Armed);
        armed.filter(|reminder| !self.keeps_waiting(reminder)).map(|reminder| reminder.due)
    }

    fn is_running(&self, id: ReminderId) -> bool {
        let closing = self.turns.closing.as_ref().map(|closing| &closing.turn);
        self.turn().or(closing).is_some_and(|turn| reminder_of(&turn.entry) == Some(id))
    }
}

impl Draft<'_> {
    pub(super) fn remind(&mut self, order: ReminderOrder) -> Ruling {
        let find = |id| self.session.reminders.all.get(&id).cloned().ok_or(Refusal::NoSuchReminder);
        match order {
            ReminderOrder::Add(spec) => return self.add_reminder(spec),
            ReminderOrder::Resume(id) => return self.resume_reminder(&find(id)?),
            ReminderOrder::Pause { reminder, reason } => {
                let reminder = find(reminder)?;
                // The reason that it has is the one that the thread must keep seeing.
                if reminder.is_paused() {
                    return Err(Refusal::ReminderAlreadyPaused);
                }
                let reason = reason.chars().take(MAX_REASON_CHARS).collect();
                self.pause_reminder(&reminder, ReminderPause::Asked { reason });
            }
            ReminderOrder::Remove(id) => self.remove_reminder(&find(id)?),
            ReminderOrder::RemoveMatching(pattern) => {
                let pattern = pattern.trim().to_lowercase();
                let matches = |r: &&Scheduled| {
                    !pattern.is_empty() && r.spec.description.to_lowercase().contains(&pattern)
                };
                let matching: Vec<_> = self.session.reminders.all.values().filter(matches).cloned().collect();
                if matching.is_empty() {
                    return Err(Refusal::NoSuchReminder);
                }
                matching.iter().for_each(|reminder| self.remove_reminder(reminder));
            }
        }
        Ok(())
    }

    fn add_reminder(&mut self, spec: Reminder) -> Ruling {
        let (reminders, limit) = (&self.session.reminders, self.cx.policy.max_reminders);
        let is_twin = |other: &&Scheduled| {
            spec.monitor
                && other.spec.monitor
                && (&other.spec.prompt, &other.spec.schedule) == (&spec.prompt, &spec.schedule)
        };
        if spec.prompt.trim().is_empty() || spec.description.trim().is_empty() {
            return Err(Refusal::EmptyReminder);
        } else if spec.prompt.len().max(spec.description.len()) > MAX_TEXT_BYTES {
            return Err(Refusal::ReminderTooLong { limit: MAX_TEXT_BYTES });
        } else if let Some(twin) = reminders.all.values().find(is_twin) {
            return Err(Refusal::SameMonitor { reminder: twin.id });
        } else if reminders.all.len() >= limit {
            return Err(Refusal::TooManyReminders { limit });
        } else if self.session.outbox.is_flooded() {
            return Err(Refusal::OutboxFull);
        }
        let id = reminders.last.next();
        let due = match &spec.schedule {
            // A short delay can run out on its way here.
            Schedule::Once { at } if self.cx.now.since(*at) <= LATE_AFTER => *at,
            other @ (Schedule::Once { .. } | Schedule::Every { .. } | Schedule::Cron { .. }) => {
                schedule::next(other, None, self.cx.now)?
            }
        };
        // Without an author it comes from the agent, whose conversation the thread may have left by now.
        let agent = self.session.agent().filter(|_| spec.author.is_none());
        let conversation = agent.map_or(self.session.conversations.current_id, |agent| agent.conversation);
        let asker = self.session.turn().and_then(|turn| turn.entry.input.author.clone());
        let spec = Reminder { author: spec.author.or(asker), ..spec };
        self.emit(Event::ReminderAdded { reminder: id, spec, conversation, due });
        self.tell(&Notice::ReminderAdded { reminder: &self.session.reminders.all[&id].clone() });
        Ok(())
    }

    fn resume_reminder(&mut self, reminder: &Scheduled) -> Ruling {
        let (id, conversations) = (reminder.id, &self.session.conversations);
        if !reminder.is_paused() {
            return Err(Refusal::ReminderNotPaused);
        } else if conversations.get(reminder.conversation).settings.agent
            != conversations.current().settings.agent
        {
            return Err(Refusal::ReminderElsewhere { conversation: reminder.conversation });
        }
        let due = match &reminder.spec.schedule {
            Schedule::Once { at } => self.cx.now.max(*at),
            repeating @ (Schedule::Every { .. } | Schedule::Cron { .. }) => {
                schedule::next(repeating, None, self.cx.now)?
            }
        };
        self.emit(Event::ReminderArmed { reminder: id, conversation: conversations.current_id, due });
        self.amend(Topic::Reminder { reminder: id }, &Amendment::ReminderResumed);
        self.tell(&Notice::ReminderResumed { reminder: &self.session.reminders.all[&id].clone() });
        Ok(())
    }

    fn remove_reminder(&mut self, reminder: &Scheduled) {
        self.call_off(reminder.id);
        self.emit(Event::ReminderRemoved { reminder: reminder.id });
        self.tell(&Notice::ReminderRemoved { reminder, still_running: self.session.is_running(reminder.id) });
    }

    fn pause_reminder(&mut self, reminder: &Scheduled, why: ReminderPause) {
        self.call_off(reminder.id);
        self.emit(Event::ReminderPaused { reminder: reminder.id, why: why.clone() });
        self.show(Topic::Reminder { reminder: reminder.id }, &Notice::ReminderPaused { reminder, why: &why });
    }

    /// Withdraws a run that is still queued, and retires an earlier Resume button.
    fn call_off(&mut self, reminder: ReminderId) {
        if let Some(entry) = self.session.queued_run(reminder) {
            self.emit(Event::MessageWithdrawn { entry });
        }
        self.amend(Topic::Reminder { reminder }, &Amendment::Outdated);
    }

    pub(super) fn pause_all_reminders(&mut self, why: &ReminderPause) {
        for status in [ReminderStatus::Armed, ReminderStatus::Fired] {
            self.session
                .reminders
                .with(&status)
                .iter()
                .for_each(|reminder| self.pause_reminder(reminder, why.clone()));
        }
    }

    /// Says at once what a new conversation means for them, and not only when each is due.
    pub(super) fn pause_reminders_left_behind(&mut self) {
        for reminder in self.session.reminders.with(&ReminderStatus::Armed) {
            self.pause_reminder(&reminder, ReminderPause::ConversationChanged {});
        }
    }

    /// It need not be `Fired`: a person can pause it, and resume it, while its run goes on.
    fn reminder_behind(&self, entry: &Entry) -> Option<Scheduled> {
        self.session.reminders.all.get(&reminder_of(entry)?).cloned()
    }

    pub(super) fn pause_reminder_of(&mut self, entry: &Entry, why: ReminderPause) {
        if let Some(reminder) = self.reminder_behind(entry).filter(|reminder| !reminder.is_paused()) {
            self.pause_reminder(&reminder, why);
        }
    }

    pub(super) fn tend_reminders(&mut self) {
        let (now, current) = (self.cx.now, self.session.conversations.current_id);
        for reminder in self.session.reminders.with(&ReminderStatus::Fired) {
            match self.session.queued_run(reminder.id) {
                _ if self.session.is_running(reminder.id) => {}
                None => self.pause_reminder(&reminder, ReminderPause::RunStopped {}),
                Some(_) if reminder.conversation != current => {
                    self.pause_reminder(&reminder, ReminderPause::ConversationChanged {});
                }
                Some(_) => {}
            }
        }
        for reminder in self.session.reminders.with(&ReminderStatus::Armed).iter().filter(|r| r.due <= now) {
            if reminder.conversation != current {
                self.pause_reminder(reminder, ReminderPause::ConversationChanged {});
            } else if !self.session.keeps_waiting(reminder) {
                self.fire(reminder);
            }
        }
    }

    fn fire(&mut self, reminder: &Scheduled) {
        let Reminder { prompt, author, monitor, .. } = reminder.spec.clone();
        let late = self.cx.now.since(reminder.due) > LATE_AFTER;
        self.emit(Event::ReminderFired { reminder: reminder.id });
        let input = Input { text: prompt, author, ..Input::default() };
        self.admit(self.entry(Origin::Reminder { id: reminder.id, monitor, late }, input));
        if !monitor {
            self.tell(&Notice::ReminderFired { reminder, late });
        }
    }

    /// What the thread is told of a turn's answer: nothing, if it is a monitor's and nothing changed.
    pub(super) fn worth_telling<'a>(
        &self,
        turn: &Turn,
        outcome: &Outcome,
        answer: &'a str,
    ) -> Option<&'a str> {
        if !turn.entry.is_monitor() || *outcome != (Outcome::Completed {}) || turn.steered {
            return Some(answer);
        }
        (!prompt::says_unchanged(answer)).then(|| prompt::blocker(answer).unwrap_or(answer))
    }

    /// Arms the turn's reminder again, ends it, or pauses it.
    pub(super) fn judge_run(&mut self, turn: &Turn, outcome: &Outcome, answer: &str) {
        let why = match outcome {
            Outcome::Completed {} if turn.stop.is_some() => ReminderPause::RunStopped {},
            Outcome::Completed {} if turn.entry.is_monitor() && prompt::says_blocked(answer) => {
                ReminderPause::Blocked {}
            }
            Outcome::Completed {} if turn.steered => return,
            Outcome::Completed {} => return self.follow_success(&turn.entry),
            Outcome::Stopped {} => ReminderPause::RunStopped {},
            Outcome::Incomplete { .. } => ReminderPause::RunIncomplete {},
            Outcome::Failed { .. }
            | Outcome::LoginNeeded { .. }
            | Outcome::Unsupported {}
            | Outcome::ContextFull { .. }
            | Outcome::UsageLimit { .. }
            | Outcome::AtCapacity { .. } => ReminderPause::RunFailed {},
        };
        self.pause_reminder_of(&turn.entry, why);
    }

    fn follow_success(&mut self, run: &Entry) {
        let Some(Scheduled { id, spec, conversation, due, status }) = self.reminder_behind(run) else {
            return;
        };
        match (&spec.schedule, status) {
            (_, ReminderStatus::Paused(ReminderPause::Asked { .. } | ReminderPause::Steered {})) => {}
            // Its work is done, so a Resume, pressed or still on offer, would only do it twice.
            (Schedule::Once { .. }, _) => {
                self.call_off(id);
                self.emit(Event::ReminderRemoved { reminder: id });
            }
            (repeating, ReminderStatus::Fired) => match schedule::next(repeating, Some(due), self.cx.now) {
                Ok(due) => self.emit(Event::ReminderArmed { reminder: id, conversation, due }),
                Err(_) => self.pause_reminder_of(run, ReminderPause::NoNextRun {}),
            },
            (_, ReminderStatus::Armed | ReminderStatus::Paused(_)) => {}
        }
    }
}
