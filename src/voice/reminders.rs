//! Reminders and monitors.

use std::time::Duration;

use threadkeeper_actors::session::{ReminderStatus, Scheduled};
use threadkeeper_journal::*;

use super::{Control, EXCERPT, ReminderButton, Voice, buttons, t, time};
use crate::markdown::{inline_code, plain};

impl Voice {
    /// What it is, and what happens next.
    pub(super) fn reminder(&self, reminder: &Scheduled) -> String {
        let schedule = match &reminder.spec.schedule {
            Schedule::Once { .. } => t!(self, "schedule-once"),
            Schedule::Every { seconds } => {
                t!(
                    self,
                    "schedule-every",
                    interval = humantime::format_duration(Duration::from_secs(*seconds)).to_string()
                )
            }
            Schedule::Cron { pattern, zone } => {
                format!("{} {}", inline_code(pattern, EXCERPT), plain(zone, EXCERPT))
            }
        };
        let status = match &reminder.status {
            ReminderStatus::Armed => {
                t!(self, "reminder-next", time = time(reminder.due, 'f'), relative = time(reminder.due, 'R'))
            }
            ReminderStatus::Fired => t!(self, "reminder-running"),
            ReminderStatus::Paused(why) => t!(self, "reminder-is-paused", why = self.pause_reason(why)),
        };
        format!("{} · {schedule} · {status}", self.reminder_name(reminder))
    }

    fn reminder_name(&self, reminder: &Scheduled) -> String {
        let key = if reminder.spec.monitor { "name-monitor" } else { "name-reminder" };
        t!(self, key, id = reminder.id.0, description = plain(&reminder.spec.description, EXCERPT))
    }

    pub(super) fn reminder_fired(&self, reminder: &Scheduled, late: bool) -> String {
        let key = if late { "reminder-fired-late" } else { "reminder-fired" };
        t!(self, key, reminder = self.reminder_name(reminder), time = time(reminder.due, 'f'))
    }

    pub(super) fn reminder_paused(&self, reminder: &Scheduled, why: &ReminderPause) -> Vec<Body> {
        let text = t!(
            self,
            "reminder-paused",
            reminder = self.reminder_name(reminder),
            why = self.pause_reason(why),
            id = reminder.id.0
        );
        let resume = (
            Control::Reminder(reminder.id, ReminderButton::Resume),
            t!(self, "button-resume"),
            Tone::Primary,
        );
        self.card(&text, vec![buttons([resume])], None)
    }

    pub(super) fn reminder_removed(&self, reminder: &Scheduled, still_running: bool) -> String {
        let key = if still_running { "reminder-removed-running" } else { "reminder-removed" };
        t!(self, key, reminder = self.reminder_name(reminder))
    }

    fn pause_reason(&self, why: &ReminderPause) -> String {
        let key = match why {
            ReminderPause::Asked { reason } if !reason.trim().is_empty() => return plain(reason, 300),
            ReminderPause::Asked { .. } => "pause-asked",
            ReminderPause::ConversationChanged {} => "pause-conversation",
            ReminderPause::RunFailed {} => "pause-failed",
            ReminderPause::RunStopped {} => "pause-stopped",
            ReminderPause::RunIncomplete {} => "pause-incomplete",
            ReminderPause::RunUncertain {} => "pause-uncertain",
            ReminderPause::Steered {} => "pause-steered",
            ReminderPause::Blocked {} => "pause-blocked",
            ReminderPause::Restored {} => "pause-restored",
        };
        t!(self, key)
    }
}
