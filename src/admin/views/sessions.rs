//! `threadkeeper sessions`: one row for each thread, from the heads alone.

use std::cmp::Reverse;

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;
use threadkeeper_journal::{Head, State, StreamId, Timestamp};
use unicode_width::UnicodeWidthStr;

use super::screen::*;
use crate::config::Config;
use crate::render::history::words;
use crate::render::plain::{count, fit, instant};

const STATES: [&str; 6] = ["idle", "starting", "running", "asking", "paused", "deleted"];
const HEADINGS: [&str; 6] = ["THREAD", "TITLE", "STATE", "AGENT", "QUEUE", "LAST ACTIVITY"];
const TITLE_COLUMNS: usize = 44;

#[derive(clap::Args)]
pub struct Sessions {
    /// Only the threads in one of these states
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(STATES).map(|state| state.to_lowercase()))]
    state: Vec<String>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

impl Sessions {
    pub fn show(self, config: &Config, screen: &mut Screen) -> anyhow::Result<()> {
        let reader = super::open(config)?;
        let mut threads = reader.heads()?;
        threads.retain(|(_, head)| self.state.is_empty() || self.state.contains(&words(&head.summary.state)));
        threads.sort_by_key(|(_, head)| Reverse(head.updated));
        if self.json {
            for (thread, Head { summary: it, updated, .. }) in threads {
                screen.json(&json!({
                    "thread": thread, "title": it.title, "state": it.state, "agent": it.agent,
                    "queued": it.queued, "undelivered": it.undelivered, "updated": instant(updated),
                }))?;
            }
        } else if threads.is_empty() {
            eprintln!(
                "No thread is {}.",
                if self.state.is_empty() { "in the journal".into() } else { self.state.join(" or ") }
            );
        } else {
            table(&threads, screen)?;
        }
        reader.check_heads().context("not every thread is listed")
    }
}

fn table(threads: &[(StreamId, Head)], screen: &mut Screen) -> std::io::Result<()> {
    let row = |(thread, Head { summary: it, updated, .. }): &(StreamId, Head)| {
        let colour = match it.state {
            State::Paused => RED,
            State::Asking => YELLOW,
            State::Starting | State::Running => GREEN,
            State::Idle | State::Deleted => DIM,
        };
        [
            (DIM, thread.to_string()),
            (PLAIN, fit(&it.title, TITLE_COLUMNS)),
            (colour, words(&it.state)),
            (PLAIN, fit(&it.agent, TITLE_COLUMNS)),
            (PLAIN, it.queued.to_string()),
            (PLAIN, ago(*updated)),
        ]
    };
    let headings = HEADINGS.map(|heading| (BOLD, heading.to_owned()));
    let rows: Vec<_> = [headings].into_iter().chain(threads.iter().map(row)).collect();
    let widths: [_; HEADINGS.len()] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].1.width()).max().unwrap_or(0));
    rows.iter().try_for_each(|row| {
        screen.line(row.iter().zip(widths).map(|((style, text), width)| (*style, pad(text, width))))
    })
}

fn ago(at: Timestamp) -> String {
    match Timestamp::now().since(at).as_secs() / 60 {
        0 => "just now".into(),
        minutes @ ..60 => format!("{} ago", count(minutes, "minute")),
        minutes @ ..1440 => format!("{} ago", count(minutes / 60, "hour")),
        minutes => format!("{} ago", count(minutes / 1440, "day")),
    }
}
