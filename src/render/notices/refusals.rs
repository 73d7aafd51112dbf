//! Why nothing was changed, and what would work.

use threadkeeper_actors::SendError;
use threadkeeper_actors::session::{MIN_INTERVAL, Refusal};

use super::{EXCERPT, Renderer, t};
use crate::render::markdown::{inline_code, plain};

const LISTED: usize = 60;

impl Renderer {
    /// `None` for an input that was handled before: it has had its answer.
    pub fn failure(&self, error: &SendError) -> Option<String> {
        match error {
            SendError::Duplicate => None,
            SendError::Refused(refusal) => Some(self.refusal(refusal)),
            SendError::Quarantined(error) => Some(self.quarantined(error)),
            SendError::Elsewhere => Some(t!(self, "changing-hosts")),
            SendError::Crashed | SendError::Journal(_) => Some(t!(self, "internal-error")),
        }
    }

    /// As many `choices` as a message can reasonably list.
    pub fn choices<S: AsRef<str>>(&self, choices: impl IntoIterator<Item = S>) -> String {
        let mut choices = choices.into_iter();
        let mut listed: Vec<_> =
            choices.by_ref().take(LISTED).map(|choice| inline_code(choice.as_ref(), 120)).collect();
        listed.extend(choices.next().map(|_| "…".to_owned()));
        if listed.is_empty() {
            t!(self, "no-choices")
        } else {
            t!(self, "choices", choices = listed.join(", "))
        }
    }

    pub fn refusal(&self, refusal: &Refusal) -> String {
        match refusal {
            Refusal::Stale => t!(self, "refused-stale"),
            Refusal::NoThread => t!(self, "refused-no-thread"),
            Refusal::QueueFull { limit } => t!(self, "refused-queue-full", limit = *limit),
            Refusal::OutboxFull => t!(self, "refused-outbox-full"),
            Refusal::NotQueued { queued } => t!(self, "refused-not-queued", count = *queued),
            Refusal::NothingToStop => t!(self, "refused-nothing-to-stop"),
            Refusal::NothingPaused => t!(self, "refused-nothing-paused"),
            Refusal::NothingToDeny => t!(self, "refused-nothing-to-deny"),
            Refusal::Unseen => t!(self, "refused-unseen"),
            Refusal::NothingToSteer => t!(self, "refused-nothing-to-steer"),
            Refusal::CannotSteer => t!(self, "refused-cannot-steer"),
            Refusal::CannotSteerFiles => t!(self, "refused-cannot-steer-files"),
            Refusal::CannotCompact => t!(self, "cannot-compact"),
            Refusal::NoSuchOption => t!(self, "refused-no-such-option"),
            Refusal::NoSuchConversation => t!(self, "refused-no-such-conversation"),
            Refusal::NoSuchMode { choices } => {
                t!(self, "refused-no-such-mode", choices = self.choices(choices))
            }
            Refusal::ModeLocked { group, wanted } => {
                let choices = self.choices(self.display.modes.in_group(group).map(|mode| &mode.name));
                t!(
                    self,
                    "refused-mode-locked",
                    group = plain(group, EXCERPT),
                    mode = plain(wanted, EXCERPT),
                    choices = choices
                )
            }
            Refusal::AlreadyThere => t!(self, "move-already-there"),
            Refusal::Busy => t!(self, "refused-busy"),
            Refusal::NoRepository => t!(self, "refused-no-repository"),
            Refusal::NoSuchTurn => {
                t!(self, "refused-no-such-turn", kept = threadkeeper_actors::session::STEPS_KEPT)
            }
            Refusal::NothingToUndo { known } => t!(self, "refused-nothing-to-undo", count = *known),
            Refusal::NothingToRedo => t!(self, "refused-nothing-to-redo"),
            Refusal::NotLatest { count } => t!(self, "refused-not-latest", count = *count),
            Refusal::NoCheckpoint { turn } => t!(self, "refused-no-checkpoint", turn = turn.0),
            Refusal::NoSuchReminder => t!(self, "refused-no-such-reminder"),
            Refusal::TooManyReminders { limit } => t!(self, "refused-too-many-reminders", limit = *limit),
            Refusal::SameMonitor { reminder } => t!(self, "refused-same-monitor", id = reminder.0),
            Refusal::ReminderNotPaused => t!(self, "refused-not-paused"),
            Refusal::ReminderAlreadyPaused => t!(self, "refused-already-paused"),
            Refusal::ReminderElsewhere { conversation } => {
                t!(self, "refused-reminder-elsewhere", number = conversation.0)
            }
            Refusal::EmptyReminder => t!(self, "refused-empty-reminder"),
            Refusal::ReminderTooLong { limit } => t!(self, "refused-reminder-too-long", limit = *limit),
            Refusal::IntervalTooShort => t!(self, "refused-interval", seconds = MIN_INTERVAL.as_secs()),
            Refusal::TimeHasPassed => t!(self, "refused-time-passed"),
            Refusal::BadCron { error } => t!(self, "refused-cron", error = plain(error, 200)),
            Refusal::BadZone { zone } => t!(self, "refused-zone", zone = inline_code(zone, EXCERPT)),
        }
    }
}
