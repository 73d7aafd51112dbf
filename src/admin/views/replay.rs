//! `threadkeeper replay`: the fold with no effects, told as a conversation.

use std::fs::File;
use std::io::BufWriter;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde_json::json;
use threadkeeper_actors::session::Session;
use threadkeeper_journal::Seq;

use super::screen::*;
use super::{NotFound, find_thread};
use crate::config::Config;
use crate::render::history::{Kind, Moment, Narrator, page, state};
use crate::render::plain::{count, fit, instant, local};

const SPEAKER_COLUMNS: usize = 10;

#[derive(clap::Args)]
pub struct Replay {
    /// The thread's id, the start of its id, or a link to it
    thread: String,
    /// Stop after this event, and show the state then and what was due
    #[arg(long, value_name = "SEQ")]
    until: Option<Seq>,
    /// Write one self-contained page with a timeline
    #[arg(long, value_name = "FILE", conflicts_with = "json")]
    html: Option<PathBuf>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

impl Replay {
    pub fn show(self, config: &Config, screen: &mut Screen) -> anyhow::Result<()> {
        let reader = super::open(config)?;
        let thread = find_thread(&reader, &self.thread)?;
        let end = reader.head(thread)?.unwrap_or_default().last;
        let last = self.until.unwrap_or(end);
        ensure!(
            (Seq(1)..=end).contains(&last),
            NotFound(format!("there is no event {last}: the thread's events are 1 to {end}"))
        );
        // Reading them twice gives the same, however the thread goes on meanwhile.
        let records = || reader.records(thread, Seq(0)).take(last.0.try_into().unwrap_or(usize::MAX));
        if let Some(path) = &self.html {
            let bar = progress("Replaying", 2 * last.0);
            let writing = || {
                let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
                page::write(|| records().inspect(|_| bar.inc(1)), &config.time_zone, BufWriter::new(file))
            };
            writing().with_context(|| format!("cannot write {}", path.display()))?;
            return Ok(
                screen.line([(PLAIN, format!("Wrote {} to {}", count(last.0, "event"), path.display()))])?
            );
        }

        let (mut narrator, mut day) = (Narrator::default(), String::new());
        for record in records() {
            let moment = narrator.tell(record?);
            match role(moment.kind) {
                Some(role) if self.json => {
                    let Moment { record, speaker, text, .. } = moment;
                    screen.json(&json!({ "seq": record.seq, "at": instant(record.at), "role": role, "name": speaker, "text": text }))?;
                }
                Some(role) => say(&moment, role, &mut day, screen)?,
                None => {}
            }
        }
        if self.until.is_some() {
            self.show_state(&narrator.session, last, screen)?;
        }
        Ok(())
    }

    fn show_state(&self, session: &Session, seq: Seq, screen: &mut Screen) -> std::io::Result<()> {
        let facts = state::facts(session, &screen.zone);
        if self.json {
            let text: Vec<_> =
                facts.iter().map(|(name, lines)| format!("{name}: {}", lines.join("; "))).collect();
            return screen.json(&json!({
                "seq": seq, "at": instant(session.updated), "role": "state", "name": null, "text": text.join("\n"),
                "state": session.state(), "due": state::due_names(session),
            }));
        }
        screen.line([(BOLD, format!("\nAfter event {seq}"))])?;
        for (name, lines) in facts {
            for (line, name) in lines.iter().zip([name].into_iter().chain(std::iter::repeat(""))) {
                screen.line([(DIM, format!("  {name:<12}").as_str()), (PLAIN, line)])?;
            }
        }
        Ok(())
    }
}

/// `None` for what is no part of the conversation.
fn role(kind: Kind) -> Option<&'static str> {
    Some(match kind {
        Kind::Person => "person",
        Kind::Agent => "agent",
        Kind::Bot => "bot",
        Kind::Tool => "tool",
        Kind::Question => "question",
        Kind::Steer | Kind::Fault | Kind::Pause | Kind::Note => "note",
        Kind::Turn | Kind::Delivery | Kind::Detail => return None,
    })
}

/// Every line of the text is indented, so that none can pass for an event of its own.
fn say(moment: &Moment, role: &str, day: &mut String, screen: &mut Screen) -> std::io::Result<()> {
    let Moment { record, kind, speaker, text, .. } = moment;
    let today = local(record.at, &screen.zone, "%A %F");
    if today != *day {
        screen.line([(BOLD, &today)])?;
        *day = today;
    }
    let mut margin = format!("{:>4}  {}", record.seq, local(record.at, &screen.zone, "%T"));
    let mut speaker = fit(speaker.as_deref().unwrap_or(role), SPEAKER_COLUMNS);
    let style = if matches!(kind, Kind::Fault | Kind::Pause) { kind.style() } else { PLAIN };
    for line in text.lines() {
        screen.line([
            (DIM, margin.as_str()),
            (kind.style(), &pad(&speaker, SPEAKER_COLUMNS)),
            (style, line),
        ])?;
        (margin, speaker) = (" ".repeat(margin.len()), String::new());
    }
    Ok(())
}
