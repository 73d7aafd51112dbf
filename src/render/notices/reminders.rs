//! Reminders and monitors, and the files that an agent sends.

use std::time::Duration;

use threadkeeper_actors::session::{ReminderStatus, Reminders, Scheduled};
use threadkeeper_journal::*;

use super::{Control, EXCERPT, ROW, ReminderButton, Renderer, buttons, t, time};
use crate::render::markdown::{inline_code, plain};

/// Ten messages' worth.
const LISTED: usize = 50;

impl Renderer {
    /// A row of buttons for each, and so a message for every five.
    pub fn reminder_list(&self, reminders: &Reminders) -> Vec<Body> {
        let listed: Vec<_> = reminders.all.values().take(LISTED).collect();
        let ending = match reminders.all.len() - listed.len() {
            _ if listed.is_empty() => return self.remark(&t!(self, "reminders-none")),
            0 => t!(self, "reminders-hint"),
            count => format!("{}\n{}", t!(self, "reminders-more", count = count), t!(self, "reminders-hint")),
        };
        let row = |reminder: &&Scheduled| {
            let toggle = if reminder.is_paused() { ReminderButton::Resume } else { ReminderButton::Pause };
            buttons([toggle, ReminderButton::Remove].map(|button| {
                let (control, label, tone) = self.reminder_button(reminder.id, button);
                (control, format!("{label} {}", reminder.id), tone)
            }))
        };
        let pages = listed.len().div_ceil(ROW);
        let page = |(group, number): (&[&Scheduled], usize)| {
            let lines = group.iter().map(|reminder| format!("- {}", self.reminder(reminder)));
            let lines: Vec<_> = lines.chain((number == pages).then(|| ending.clone())).collect();
            self.card(&lines.join("\n"), group.iter().map(row).collect(), None)
        };
        listed.chunks(ROW).zip(1..).flat_map(page).map(|body| Body { silent: true, ..body }).collect()
    }

    fn reminder_button(&self, id: ReminderId, button: ReminderButton) -> (Control, String, Tone) {
        let (key, tone) = match button {
            ReminderButton::Pause => ("button-pause", Tone::Plain),
            ReminderButton::Resume => ("button-resume", Tone::Primary),
            ReminderButton::Remove => ("button-remove", Tone::Danger),
        };
        (Control::Reminder(id, button), t!(self, key), tone)
    }

    /// It always has text, which still arrives if Discord refuses the file.
    pub fn file(&self, file: Attachment, caption: Option<&str>) -> Vec<Body> {
        let name = t!(self, "file-sent", name = inline_code(&file.name, 2 * EXCERPT));
        let mut bodies = self.remark(&format!("{name}\n{}", caption.unwrap_or_default()));
        bodies[0].files.push(Upload::Stored { file });
        bodies
    }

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
        let choices = [ReminderButton::Resume, ReminderButton::Remove];
        self.card(&text, vec![buttons(choices.map(|button| self.reminder_button(reminder.id, button)))], None)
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
            ReminderPause::NoNextRun {} => "pause-no-next-run",
        };
        t!(self, key)
    }
}
