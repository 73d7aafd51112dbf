//! Notices in a few words that the audit and the people can read back.
//!
//! The first word says what a post is. Others name things by a letter and a number: `m` a message,
//! `r` a reminder, `q` a question, `t` a tool, `a` an answer and `T` a turn.

use threadkeeper_actors::session::{Amendment, Notice, Preview, Renderer, Session, Turn};
use threadkeeper_journal::*;

pub struct Terse;

/// The numbers of the things in `text` whose letter is one of `letters`.
pub fn named<'a>(text: &'a str, letters: &'a str) -> impl Iterator<Item = u64> + 'a {
    let number = |word: &str| word.strip_prefix(|first| letters.contains(first))?.parse().ok();
    text.split_ascii_whitespace().filter_map(number)
}

impl Renderer for Terse {
    fn say(&self, notice: &Notice<'_>, session: &Session) -> Vec<Body> {
        vec![match notice {
            Notice::Working => plain("working"),
            Notice::TurnEnded { turn, outcome, answer, .. } => {
                let word = if **outcome == (Outcome::Completed {}) { "answered" } else { "ended" };
                let body =
                    with_file_if(turn.id.0 % 4 == 0, plain(format!("{word} {} {answer}", about(turn))));
                // Equal chunks in a row are the hard case for settling a doubt by content.
                return [body].into_iter().chain(vec![plain("more"); turn.id.0 as usize % 3]).collect();
            }
            Notice::Interrupted { turn, .. } => {
                card(format!("interrupted {}", about(turn)), "pause", turn.id.0)
            }
            Notice::AutoContinued { turn, .. } => plain(format!("continued {}", about(turn))),
            Notice::Held { entries } => {
                let texts: Vec<_> = entries.iter().map(|queued| queued.entry.input.text.as_str()).collect();
                card(format!("held {}", texts.join(" ")), "held", 0)
            }
            Notice::Question { question } => {
                let (kind, text) = match &question.ask {
                    Ask::Approval { action } => ("approval", &action.detail),
                    Ask::Plan { plan } => ("approval", plan),
                    Ask::Form { parts } => ("form", &parts[0].text),
                    Ask::Trust { .. } => unreachable!("a simulated repository has no settings"),
                };
                let is_long = named(text, "q").any(|number| number % 3 == 0);
                with_file_if(is_long, card(format!("question {text}"), kind, question.id.0))
            }
            Notice::ReminderPaused { reminder, .. } => {
                card(format!("paused {}", reminder.spec.prompt), "reminder", reminder.id.0)
            }
            Notice::TreeAwaited { job, .. } => card("waiting".into(), "tree", job.0),
            Notice::JobFinished { id, .. } if session.jobs.proposal.is_some() => {
                card("proposed".into(), "proposal", id.0)
            }
            Notice::Unprompted { text } => plain(format!("said {text}")),
            Notice::AsFile { .. } => with_file_if(true, plain("attached")),
            Notice::Unposted { .. } if session.position.0.is_multiple_of(2) => plain("more spam"),
            Notice::Changed(_) => plain("spam"),
            _ => plain("noted"),
        }]
    }

    fn amend(&self, card: &Body, change: &Amendment<'_>) -> Option<Body> {
        let mut card = card.clone();
        match change {
            Amendment::PartAnswered { .. } => card.text += " partly",
            _ => card.rows.iter_mut().for_each(|row| row.disabled = true),
        }
        Some(card)
    }

    fn progress(&self, _: &Preview, _: &Session) -> Body {
        plain("working")
    }

    fn verdict(&self, text: &str) -> Option<Answer> {
        match text.split_once(' ')?.0 {
            "yes" => Some(Answer::AllowOnce {}),
            "no" => Some(Answer::Deny {}),
            _ => None,
        }
    }
}

fn about(turn: &Turn) -> String {
    let start = format!("T{} {}", turn.id, turn.entry.input.text);
    turn.tools.iter().fold(start, |text, tool| text + " " + &tool.title)
}

fn plain(text: impl Into<String>) -> Body {
    Body { text: text.into(), ..Body::default() }
}

fn with_file_if(wanted: bool, body: Body) -> Body {
    let file = || Upload::Text { name: "whole.md".into(), text: String::new() };
    Body { files: wanted.then(file).into_iter().collect(), ..body }
}

fn card(text: String, kind: &str, id: u64) -> Body {
    let buttons = vec![Button { id: id.to_string(), label: kind.into(), tone: Tone::Plain }];
    Body { rows: vec![Row { controls: Controls::Buttons { buttons }, disabled: false }], ..plain(text) }
}

/// The kind of a card, and the id of what it stands for.
pub fn button(body: &Body) -> Option<(&str, u64)> {
    let Controls::Buttons { buttons } = &body.rows.first()?.controls else { return None };
    Some((&buttons[0].label, buttons[0].id.parse().ok()?))
}
