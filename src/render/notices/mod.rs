//! What the core has to say, in the reader's language and within Discord's limits.

mod approvals;
mod fallbacks;
mod hosts;
mod questions;
mod recovery;
mod refusals;
mod reminders;
mod settings;
mod turns;
mod workspace;

use std::collections::BTreeSet;
use std::sync::Arc;

use threadkeeper_actors::agent::CUT_MARK;
use threadkeeper_actors::session::{self, Amendment, Notice, Preview, Session};
use threadkeeper_journal::*;

pub use self::questions::VERDICTS;
pub use self::recovery::hold_key;
pub use self::settings::{approvals_name, short_path};
use super::markdown::{self, plain};
use super::{Control, ReminderButton, t};
use crate::config::{Config, Language, Presentation, Project};

/// Discord's limits, in UTF-16 units.
const MESSAGE: usize = 2000;
const BUTTON_LABEL: usize = 80;
const MENU_TEXT: usize = 100;
const MENU_OPTIONS: usize = 25;
const ROW: usize = 5;
/// A card leaves room for the lines that amend it.
const CARD: usize = 1500;
/// Of anything longer the beginning is posted, and the whole attached.
const LONGEST_POSTED_CHARS: usize = 16_000;
/// How many messages that beginning takes, and the name of that file.
const BEGINNING: usize = 2;
const WHOLE: &str = "message.md";
const EXCERPT: usize = 80;

#[derive(Clone)]
pub struct Renderer {
    pub language: Language,
    display: Arc<Presentation>,
}

impl Project {
    pub fn renderer(&self) -> Renderer {
        Renderer { language: self.presentation.language, display: self.presentation.clone() }
    }
}

impl Config {
    /// For what belongs to no thread.
    pub fn renderer(&self) -> Renderer {
        self.projects[0].renderer()
    }
}

impl Renderer {
    /// Markdown of any length, as messages of which only the first notifies.
    pub fn announce(&self, text: &str) -> Vec<Body> {
        let mut bodies = self.remark(text);
        bodies.iter_mut().take(1).for_each(|first| first.silent = false);
        bodies
    }

    /// The same, with no notification.
    pub fn remark(&self, text: &str) -> Vec<Body> {
        self.bodies(text, MESSAGE)
    }

    fn bodies(&self, text: &str, limit: usize) -> Vec<Body> {
        let body = |text| Body { text, silent: true, ..Body::default() };
        let Some((cut, _)) = text.char_indices().nth(LONGEST_POSTED_CHARS) else {
            return markdown::split(&markdown::narrow_tables(text), limit).into_iter().map(body).collect();
        };
        let beginning =
            markdown::split(&markdown::narrow_tables(&text[..cut]), limit).into_iter().take(BEGINNING);
        let whole = Upload::Text { name: WHOLE.into(), text: text.to_owned() };
        let note =
            if text.contains(CUT_MARK) { t!(self, "cut-attached") } else { t!(self, "whole-attached") };
        beginning.map(body).chain([Body { files: vec![whole], ..body(note) }]).collect()
    }

    /// Something that needs `person`: the last message has the controls, and is the one that notifies.
    fn card(&self, text: &str, rows: Vec<Row>, person: Option<UserId>) -> Vec<Body> {
        addressed(self.bodies(text, CARD), rows, person)
    }
}

fn addressed(mut bodies: Vec<Body>, rows: Vec<Row>, person: Option<UserId>) -> Vec<Body> {
    let person = person.filter(|person| !person.is_local());
    if let Some(last) = bodies.last_mut() {
        last.text.extend(person.map(|person| format!("\n<@{person}>")));
        (last.rows, last.ping, last.silent) = (rows, person, false);
    }
    bodies
}

impl session::Renderer for Renderer {
    fn say(&self, notice: &Notice<'_>, session: &Session) -> Vec<Body> {
        let remark = |text: String| self.remark(&text);
        match *notice {
            Notice::Working => vec![self.progress_card(&Preview::default(), session)],
            Notice::TurnEnded { turn, outcome, answer, usage, branch, review, took } => {
                let is_long =
                    self.display.ping_after.is_some_and(|long| took >= long) && turn.stopped_by.is_none();
                let asker = turn
                    .entry
                    .input
                    .author
                    .as_ref()
                    .map(|author| author.id)
                    .filter(|id| is_long && !id.is_local());
                pinging(self.turn_ended(turn, outcome, answer, (usage, branch), review), asker)
            }
            Notice::Reviewed { turn, review } => self.reviewed(turn, review),
            Notice::TreeAwaited { job, holder } => self.tree_awaited(job, holder, session.turn().is_none()),
            Notice::SetupFailed { error } => remark(t!(self, "setup-failed", error = tail_block(error))),
            Notice::JobFinished { id, job, outcome } => self.job_finished(id, job, outcome),
            Notice::Rewound { rewind, steps, changes, left, by_recap } => {
                remark(self.rewound(rewind, steps, changes, left, by_recap))
            }
            Notice::ForkBegun { source, turn, by_recap } => {
                let begun = t!(self, "fork-begun", source = self.thread(source), turn = turn.0);
                remark(format!(
                    "{begun}\n{}",
                    t!(self, if by_recap { "memory-recap" } else { "memory-forked" })
                ))
            }
            Notice::BranchLost => remark(t!(self, "memory-recap")),
            Notice::Unprompted { text } => self.announce(&markdown::name_local_links(text)),
            Notice::File { file } => self.file(file.clone(), None),
            Notice::UsageLimit { error, resets } => self.announce(&self.usage_limit(error, resets)),
            Notice::BudgetReached { until } => {
                let lift = buttons([(Control::LiftBudget, t!(self, "button-lift-budget"), Tone::Primary)]);
                self.card(&t!(self, "budget-reached", time = time(until, 'R')), vec![lift], None)
            }
            Notice::NotRenamed { error } => remark(t!(self, "not-renamed", error = plain(error, 200))),
            Notice::Missed => remark(t!(self, "missed")),
            Notice::Left => remark(t!(self, "left")),
            Notice::AtCapacity => remark(t!(self, "at-capacity")),
            Notice::StoppedBeforeStart => remark(t!(self, "stopped-before-start")),

            Notice::Queued { ahead } => remark(t!(self, "queued", ahead = ahead)),
            Notice::QueuedBehindPause => remark(t!(self, "queued-behind-pause")),
            Notice::QueuedBehindQuestion => remark(t!(self, "queued-behind-question")),
            Notice::Steered => remark(t!(self, "steered")),
            Notice::SteerReturned { entry } => remark(t!(self, "steer-returned", text = self.excerpt(entry))),
            Notice::FromScript { text } => remark(t!(self, "from-script", text = plain(text, 4 * EXCERPT))),
            Notice::Withdrawn { count } => remark(t!(self, "withdrawn", count = count)),
            Notice::Held { entries } => self.held(entries),

            Notice::Interrupted { turn, exit, review } => self.interrupted(turn, exit, review),
            Notice::AutoContinued { turn, exit, limit } => remark(self.auto_continued(turn, exit, limit)),
            Notice::Overflow => self.announce(&t!(self, "overflow")),
            Notice::WaitingForSlot => remark(t!(self, "waiting-for-slot")),
            Notice::StartFailed { agent, exit } => remark(self.start_failed(agent, exit)),
            Notice::FreshSession => remark(t!(self, "fresh-session")),
            Notice::BackgroundEnded { ref titles } => {
                remark(t!(self, "background-ended", titles = self.titles(titles.iter().copied())))
            }
            Notice::Quarantined { error } => self.announce(&self.quarantined(error)),

            Notice::Repaired { .. } if session.conversations.all.is_empty() => {
                self.announce(&t!(self, "repaired-without-settings"))
            }
            Notice::Repaired { lost } => self.announce(&t!(self, "repaired", lost = lost)),
            Notice::DiskFailing { error } => {
                self.announce(&t!(self, "disk-failing", error = first_line(error)))
            }
            Notice::HostMissed => self.announce(&self.about_host("host-missed", session)),
            Notice::HostReturned => remark(self.about_host("host-returned", session)),
            Notice::Moving(wanted) => remark(self.moving(wanted, session)),
            Notice::MoveCancelled => remark(self.about_host("move-cancelled", session)),
            Notice::MoveAbandoned { to } => self.announce(&self.move_abandoned(to, session)),
            Notice::Moved { from, keeps_context } => self.announce(&self.moved(from, keeps_context, session)),

            Notice::Question { question } => self.question(question, session),
            Notice::Forbidden { action, mode } => {
                let what = if action.class == ActionClass::Command {
                    &action.detail
                } else {
                    &format!("{}: {}", action.name, action.detail)
                };
                let action = markdown::inline_code(what, 2 * EXCERPT);
                remark(t!(self, "forbidden", action = action, mode = plain(mode, EXCERPT)))
            }
            Notice::Unshown { what: "" } => remark(t!(self, "unshown")),
            Notice::Unshown { what } => {
                remark(format!("{} ({})", t!(self, "unshown"), markdown::inline_code(what, 2 * EXCERPT)))
            }
            Notice::Changed(change) => remark(self.changed(change, session)),

            Notice::ReminderAdded { reminder } => {
                remark(t!(self, "reminder-added", reminder = self.reminder(reminder)))
            }
            Notice::ReminderResumed { reminder } => {
                remark(t!(self, "reminder-resumed", reminder = self.reminder(reminder)))
            }
            Notice::ReminderFired { reminder, late } => remark(self.reminder_fired(reminder, late)),
            Notice::ReminderPaused { reminder, why } => self.reminder_paused(reminder, why),
            Notice::ReminderRemoved { reminder, still_running } => {
                remark(self.reminder_removed(reminder, still_running))
            }

            Notice::AsFile { refused, error } => vec![self.as_file(refused, error)],
            Notice::AsText { name, text } => self.as_text(name, text),
            Notice::Unposted { error } => self.announce(&t!(self, "unposted", error = plain(error, 200))),
            Notice::Unreachable { error } => {
                self.announce(&t!(self, "unreachable", error = plain(error, 200)))
            }
            Notice::FilesRefused { ref names, error } => remark(t!(
                self,
                "files-refused",
                names = plain(&names.join(", "), 200),
                error = plain(error, 200)
            )),
        }
    }

    fn amend(&self, card: &Body, change: &Amendment<'_>) -> Option<Body> {
        let line = match *change {
            Amendment::PartAnswered { question, part } => return self.part_answered(card, question, part),
            Amendment::Settled { question, answer, by } => {
                return Some(self.settled(card, question, answer, by));
            }
            Amendment::Resolved(Choice::Continue, by) => self.signed(t!(self, "resolved-continue"), by),
            Amendment::Resolved(Choice::Retry, by) => self.signed(t!(self, "resolved-retry"), by),
            Amendment::Resolved(Choice::Skip, by) => self.signed(t!(self, "resolved-skip"), by),
            Amendment::Resolved(Choice::Replace, by) => self.signed(t!(self, "resolved-replace"), by),
            Amendment::Decided { agreed, by } => {
                self.signed(t!(self, if agreed { "decided-yes" } else { "decided-no" }), by)
            }
            Amendment::Outdated => t!(self, "outdated"),
            Amendment::ReminderResumed => t!(self, "resumed"),
        };
        Some(amended(card, &line, |_| true))
    }

    fn progress(&self, preview: &Preview, session: &Session) -> Body {
        self.progress_card(preview, session)
    }

    fn verdict(&self, text: &str) -> Option<Answer> {
        let word = session::plainly(text).trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let lists = [t!(self, "words-allow"), t!(self, "words-always"), t!(self, "words-deny")];
        let is_in = |list: &str, word: &str| list.split(", ").any(|known| known == word);
        let verdict =
            VERDICTS.into_iter().zip(&lists).find(|(_, list)| is_in(list, &word)).map(|(verdict, _)| verdict);
        // A sign must part the two, as in "no, use pnpm". "No need to hurry", "no.2" and "n.b." are messages.
        let parts = |(at, sign): &(usize, char)| {
            ",:;!–—\n，。：；！、".contains(*sign)
                || (".-".contains(*sign) && text[at + 1..].starts_with(char::is_whitespace))
        };
        let (first, reason) = text
            .char_indices()
            .find(parts)
            .map(|(at, sign)| (&text[..at], &text[at + sign.len_utf8()..]))
            .unwrap_or_default();
        let first = session::plainly(first).trim().to_lowercase();
        verdict.or_else(|| {
            (first.len() > 1 && is_in(&lists[2], &first))
                .then(|| Answer::DenyBecause { reason: reason.trim().into() })
        })
    }

    fn may_agree(&self, text: &str) -> bool {
        let (text, words) = (
            session::plainly(text).to_lowercase(),
            [t!(self, "words-allow"), t!(self, "words-assent")].join(", "),
        );
        let begins = |word: &str| {
            text.strip_prefix(word).is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_alphabetic()))
        };
        !text.contains(char::is_alphabetic) || words.split(", ").any(begins)
    }
}

impl Renderer {
    /// `line` with who did what it says. An edit pings nobody.
    fn signed(&self, line: String, by: Option<UserId>) -> String {
        match by {
            Some(by) if by.is_local() => format!("{line} — {}", t!(self, "the-owner")),
            Some(by) => format!("{line} — <@{by}>"),
            None => line,
        }
    }

    /// What a person has said in another front end.
    pub fn echo(&self, input: &Input) -> Vec<Body> {
        let author = plain(input.author.as_ref().map_or("", |author| &author.name), EXCERPT);
        let files = input
            .attachments
            .iter()
            .map(|file| format!("\n📎 {}", markdown::inline_code(&file.name, EXCERPT)));
        let said: String = [format!("\n> {}", plain(&input.text, CARD))]
            .into_iter()
            .filter(|_| !input.text.is_empty())
            .chain(files)
            .collect();
        self.remark(&(t!(self, "echo", author = author) + &said))
    }
}

/// Has the last of `bodies` be the one that notifies, and name `person`.
fn pinging(mut bodies: Vec<Body>, person: Option<UserId>) -> Vec<Body> {
    let Some(person) = person else { return bodies };
    bodies.iter_mut().for_each(|body| body.silent = true);
    let last = bodies.pop_if(|last| fits(&format!("{}\n<@{person}>", last.text))).unwrap_or_default();
    bodies.push(Body {
        text: format!("{}\n<@{person}>", last.text).trim_start().into(),
        ping: Some(person),
        silent: false,
        ..last
    });
    bodies
}

/// `card` with a line added if that fits, and the rows that `disable` picks disabled.
fn amended(card: &Body, line: &str, disable: impl Fn(&Row) -> bool) -> Body {
    let rows =
        card.rows.iter().map(|row| Row { disabled: row.disabled || disable(row), ..row.clone() }).collect();
    let text = Some(format!("{}\n{line}", card.text).trim_end().to_owned()).filter(|text| fits(text));
    Body {
        text: text.unwrap_or_else(|| card.text.clone()),
        rows,
        files: Vec::new(),
        ping: None,
        silent: card.silent,
    }
}

fn fits(text: &str) -> bool {
    text.encode_utf16().count() <= MESSAGE
}

fn buttons(buttons: impl IntoIterator<Item = (Control, String, Tone)>) -> Row {
    let button = |(control, text, tone): (Control, String, Tone)| Button {
        id: control.to_string(),
        label: label(&text, BUTTON_LABEL),
        tone,
    };
    Row {
        controls: Controls::Buttons { buttons: buttons.into_iter().map(button).collect() },
        disabled: false,
    }
}

/// A menu of as many `options`, given as value, label and description, as Discord takes.
/// `None` if it takes none.
pub fn menu(
    control: Control,
    placeholder: &str,
    multiple: bool,
    options: impl Iterator<Item = [String; 3]>,
) -> Option<Row> {
    let option = |[value, text, description]: [String; 3]| MenuOption {
        value,
        label: label(&text, MENU_TEXT),
        description: if description.trim().is_empty() || description == text {
            String::new()
        } else {
            label(&description, MENU_TEXT)
        },
    };
    let mut seen = BTreeSet::new();
    let is_valid =
        |[value, ..]: &[String; 3]| (1..=MENU_TEXT).contains(&value.len()) && seen.insert(value.clone());
    let options: Vec<_> = options.filter(is_valid).take(MENU_OPTIONS).map(option).collect();
    let (id, placeholder) = (control.to_string(), label(placeholder, MENU_TEXT));
    (!options.is_empty())
        .then_some(Row { controls: Controls::Menu { id, placeholder, options, multiple }, disabled: false })
}

/// On one line, and never blank, which Discord refuses.
fn label(text: &str, limit: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    markdown::shorten(if line.is_empty() { "…" } else { &line }, limit)
}

/// A time that each reader sees in their own zone: `R` relative to now, `f` in full.
pub fn time(at: Timestamp, style: char) -> String {
    format!("<t:{}:{style}>", at.0 / 1000)
}

/// The end of a program's output, as a block that cannot break out.
pub fn tail_block(output: &str) -> String {
    let output = crate::config::text::printable(output.trim());
    markdown::code_block("", &output[output.ceil_char_boundary(output.len().saturating_sub(700))..])
}

/// An error without the help that follows it, which is for the command line.
fn first_line(error: &Error) -> String {
    plain(error.to_string().lines().next().unwrap_or_default(), 300)
}

#[cfg(test)]
mod tests {
    use threadkeeper_actors::session::Renderer as _;

    use super::*;

    #[test]
    fn only_a_no_that_stands_alone_denies_and_a_loose_yes_is_no_objection() {
        let renderer = crate::config::tests::load("").unwrap().renderer();
        for denial in ["No, use make", "no. use make", "NO - use make", "no：use make"] {
            assert_eq!(
                renderer.verdict(denial),
                Some(Answer::DenyBecause { reason: "use make".into() }),
                "{denial}"
            );
        }
        for message in [
            "n.b. it is slow",
            "N-1 is fine",
            "No.2 looks right",
            "deny-list is fine, go on",
            "no need, really",
        ] {
            assert_eq!(renderer.verdict(message), None, "{message}");
        }
        assert!(["ok", "Yes, go ahead", "LGTM", "👍"].iter().all(|text| renderer.may_agree(text)));
        assert!(!renderer.may_agree("you forgot the tests"));
    }
}
