//! What went wrong, what is known, and what a person can do about it.

use threadkeeper_actors::session::{Queued, Review, Standing, Turn};
use threadkeeper_journal::*;

use super::turns::tool_line;
use super::{Control, EXCERPT, Renderer, buttons, t, tail_block};
use crate::render::markdown::{inline_code, plain};

const LISTED: usize = 8;

impl Renderer {
    pub(super) fn interrupted(&self, turn: &Turn, exit: &Exit, review: Review<'_>) -> Vec<Body> {
        let mut lines =
            vec![t!(self, "interrupted", text = self.excerpt(&turn.entry), cause = self.cause(&exit.cause))];
        let (finished, unknown): (Vec<_>, Vec<_>) = turn.tools.iter().partition(|tool| tool.ok.is_some());
        if !finished.is_empty() {
            lines.push(t!(self, "interrupted-finished", count = turn.tools_finished));
            lines.extend(finished[finished.len().saturating_sub(LISTED)..].iter().copied().map(tool_line));
        }
        if !unknown.is_empty() {
            lines.push(t!(self, "interrupted-unknown"));
            lines.extend(unknown.iter().map(|tool| format!("? {}", inline_code(&tool.title, 120))));
        }
        lines.extend(turn.tools.is_empty().then(|| t!(self, "interrupted-no-tools")));
        lines.extend(self.stderr(exit));
        lines.extend(self.review(turn.id, review, true));
        lines.push(t!(self, "interrupted-choices"));

        let choices = buttons([
            (Control::Pause(turn.id, Choice::Continue), t!(self, "button-continue"), Tone::Primary),
            (Control::Pause(turn.id, Choice::Retry), t!(self, "button-retry"), Tone::Danger),
            (Control::Pause(turn.id, Choice::Skip), t!(self, "button-skip"), Tone::Plain),
        ]);
        self.card(
            &lines.join("\n"),
            [choices].into_iter().chain(self.review_buttons(turn.id, review)).collect(),
            turn.author(),
        )
    }

    pub(super) fn auto_continued(&self, turn: &Turn, exit: &Exit, limit: u32) -> String {
        t!(
            self,
            "auto-continued",
            cause = self.cause(&exit.cause),
            count = turn.entry.auto_continues + 1,
            limit = limit
        )
    }

    pub(super) fn held(&self, entries: &[&Queued]) -> Vec<Body> {
        let mut lines = vec![t!(self, "held", count = entries.len())];
        lines.extend(entries.iter().take(LISTED).map(|queued| format!("- {}", self.queued(queued))));
        lines.extend((entries.len() > LISTED).then(|| t!(self, "held-more", count = entries.len() - LISTED)));
        lines.push(t!(self, "held-choices"));
        let choices = buttons([
            (Control::Held(Choice::Continue), t!(self, "button-run"), Tone::Primary),
            (Control::Held(Choice::Skip), t!(self, "button-skip"), Tone::Plain),
        ]);
        self.card(&lines.join("\n"), vec![choices], None)
    }

    /// An entry, and whatever keeps it from simply waiting its turn.
    pub fn queued(&self, queued: &Queued) -> String {
        let why = match queued.standing {
            Standing::Waiting => return self.excerpt(&queued.entry),
            Standing::Steering => "standing-steering",
            Standing::Held(why) => hold_key(why),
        };
        format!("{} ({})", self.excerpt(&queued.entry), t!(self, why))
    }

    pub fn start_failed(&self, agent: &str, exit: &Exit) -> String {
        let failure =
            t!(self, "start-failed", agent = plain(agent, EXCERPT), cause = self.cause(&exit.cause));
        [failure].into_iter().chain(self.stderr(exit)).collect::<Vec<_>>().join("\n")
    }

    pub fn quarantined(&self, error: &Error) -> String {
        t!(self, "quarantined", error = super::first_line(error))
    }

    fn stderr(&self, exit: &Exit) -> Option<String> {
        (!exit.stderr.is_empty()).then(|| t!(self, "stderr", output = tail_block(&exit.stderr)))
    }

    /// A few of them, on one line.
    pub fn titles<'a>(&self, titles: impl Iterator<Item = &'a str>) -> String {
        titles.take(LISTED).map(|title| inline_code(title, EXCERPT)).collect::<Vec<_>>().join(", ")
    }

    pub fn cause(&self, cause: &ExitCause) -> String {
        let quoted = |text: &str| inline_code(text, 300);
        match cause {
            ExitCause::Exited { code } => t!(self, "cause-exited", code = *code),
            ExitCause::Killed { signal } => t!(self, "cause-killed", signal = *signal),
            ExitCause::Ended {} => t!(self, "cause-ended"),
            ExitCause::Moved {} => t!(self, "cause-moved"),
            ExitCause::Abandoned {} => t!(self, "cause-abandoned"),
            ExitCause::KeeperLost {} => t!(self, "cause-keeper-lost"),
            ExitCause::LogFailed { error } => t!(self, "cause-log-failed", error = quoted(error)),
            ExitCause::ProgramMissing { program } => {
                t!(self, "cause-program-missing", program = quoted(program))
            }
            ExitCause::DirMissing { dir } => t!(self, "cause-dir-missing", dir = quoted(dir)),
            ExitCause::DirForbidden { dir } => t!(self, "cause-dir-forbidden", dir = quoted(dir)),
            ExitCause::NoSandbox { error } => t!(self, "cause-no-sandbox", error = quoted(error)),
            ExitCause::ProjectMissing { project } => {
                t!(self, "cause-project-missing", project = quoted(project))
            }
            ExitCause::LoginNeeded { error } => t!(self, "cause-login", error = quoted(error)),
            ExitCause::Garbage { line } => t!(self, "cause-garbage", line = quoted(line)),
            ExitCause::HandshakeTimedOut {} => t!(self, "cause-timeout"),
            ExitCause::Unenforceable { restriction } => self.unenforceable(restriction),
            ExitCause::CannotStart { error } => quoted(error),
        }
    }
}

pub fn hold_key(why: Hold) -> &'static str {
    match why {
        Hold::Old => "standing-old",
        Hold::Stopped => "standing-stopped",
        Hold::UnknownSteer => "standing-unknown-steer",
        Hold::ModelUnavailable => "standing-model-unavailable",
        Hold::AgentFailed => "standing-agent-failed",
        Hold::Restored => "standing-restored",
        Hold::NotUndone => "standing-not-undone",
    }
}
