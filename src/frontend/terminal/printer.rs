//! A thread's events as lines for a terminal.

use std::collections::HashMap;

use jiff::tz::TimeZone;
use threadkeeper_journal::*;

use crate::config::text::printable;

pub struct Printer {
    zone: TimeZone,
    files: Files,
    has_colours: bool,
    /// The titles of the tools that are running.
    tools: HashMap<String, String>,
}

impl Printer {
    pub fn new(zone: TimeZone, files: Files, has_colours: bool) -> Self {
        Self { zone, files, has_colours, tools: HashMap::new() }
    }

    /// Whole lines, or nothing.
    pub fn print(&mut self, event: &Event) -> String {
        let text = self.markdown(event).unwrap_or_default();
        let lines = text.lines().filter(|line| !(line.starts_with("<@") && line.ends_with('>')));
        let paint = |line: String| match line.strip_prefix("-# ") {
            Some(aside) if self.has_colours => format!("\x1b[2m{aside}\x1b[0m\n"),
            aside => format!("{}\n", aside.unwrap_or(&line)),
        };
        lines.map(|line| paint(self.with_local_times(&printable(line)))).collect()
    }

    fn markdown(&mut self, event: &Event) -> Option<String> {
        Some(match event {
            Event::MessageAdmitted {
                entry: Entry { input, work: Work::Prompt {}, origin: Origin::Message { .. }, .. },
            } => {
                let author = input.author.as_ref().filter(|author| **author != super::author())?;
                format!("{}> {}", author.name, input.text)
            }
            Event::ToolStarted { call, title, .. } => {
                self.tools.insert(call.clone(), title.clone());
                format!("-# ⏳ {title}")
            }
            Event::ToolFinished { call, ok, .. } => {
                format!("-# {} {}", if *ok { '✓' } else { '✗' }, self.tools.remove(call)?)
            }
            Event::TurnFinished { .. } => return self.tools.drain().last().and(None),
            // The tools are shown as they run, and the rest of that card is about to be the answer.
            Event::ReplyQueued {
                meaning: Some(Meaning::Card { topic: Topic::Progress { .. } } | Meaning::Echo {}),
                ..
            } => {
                return None;
            }
            Event::ReplyQueued { item: Outgoing::Message { body, .. }, fallback: None, .. } => {
                let files = body.files.iter().map(|upload| match upload {
                    Upload::Text { text, .. } => text.clone(),
                    Upload::Stored { file } => format!("{}: {}", file.name, self.files.path(file).display()),
                });
                [body.text.clone()].into_iter().chain(files).collect::<Vec<_>>().join("\n")
            }
            // The last line of a card that is retired says how it ended.
            Event::ReplyQueued { item: Outgoing::Edit { body, retire: true, .. }, .. } => {
                body.text.lines().next_back()?.into()
            }
            _ => return None,
        })
    }

    fn with_local_times(&self, line: &str) -> String {
        let local = |after: &str| {
            let (stamp, rest) = after.split_once('>')?;
            let (seconds, style) = stamp.split_once(':')?;
            let time = jiff::Timestamp::from_second(seconds.parse().ok()?)
                .ok()?
                .to_zoned_datetime(self.zone.clone());
            Some(format!("{}{rest}", time.strftime(if style == "R" { "%H:%M:%S" } else { "%Y-%m-%d %H:%M" })))
        };
        let mut pieces = line.split("<t:");
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |line, piece| line + &local(piece).unwrap_or_else(|| format!("<t:{piece}")))
    }
}
