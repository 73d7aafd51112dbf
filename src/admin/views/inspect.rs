//! `threadkeeper inspect`: a thread's events, one to a line.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use jiff::tz::TimeZone;
use threadkeeper_journal::*;

use super::screen::*;
use super::{NotFound, find_thread};
use crate::config::Config;
use crate::config::text::nearest;
use crate::render::history::{Moment, Narrator, object};
use crate::render::plain::{count, fit, instant};

const POLL: Duration = Duration::from_millis(200);
/// Compacting or restoring puts a new journal in place of the one that a follower has open.
const REOPEN_AFTER: Duration = Duration::from_secs(3);
const TEXT_COLUMNS: usize = 120;

#[derive(clap::Args)]
pub struct Inspect {
    /// The thread's id, the start of its id, or a link to it
    thread: String,
    /// Only events of these types, such as TurnStarted,TurnFinished
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',', value_parser = event_type)]
    types: Vec<&'static str>,
    /// Only events from this sequence number, time (2026-03-01 14:00) or age (20m) on
    #[arg(long, value_name = "WHEN", value_parser = Since::parse)]
    since: Option<Since>,
    /// Only the events of this turn, from its message to the delivery of its answer
    #[arg(long, value_name = "N")]
    turn: Option<TurnId>,
    /// Keep printing events as they are committed
    #[arg(long, short)]
    follow: bool,
    /// Print JSON Lines, with every field
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy)]
enum Since {
    Seq(Seq),
    Time(jiff::Timestamp),
    /// In the config's time zone.
    Local(jiff::civil::DateTime),
}

impl Since {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let age = || jiff::Timestamp::now().checked_sub(humantime::parse_duration(text).ok()?).ok();
        (text.parse().ok().map(Self::Seq))
            .or_else(|| text.parse().ok().or_else(age).map(Self::Time))
            .or_else(|| text.parse().ok().map(Self::Local))
            .ok_or("give a sequence number (42), an age (20m), a date (2026-03-01) or a time (\"2026-03-01 14:00\")")
    }

    fn includes(self, record: &Record, zone: &TimeZone) -> bool {
        match self {
            Self::Seq(seq) => record.seq >= seq,
            Self::Time(time) => instant(record.at) >= time,
            Self::Local(time) => zone.to_datetime(instant(record.at)) >= time,
        }
    }
}

fn event_type(name: &str) -> Result<&'static str, String> {
    let (types, bare) = (Event::TYPES.iter().copied(), name.trim().replace(['_', '-'], ""));
    types.clone().find(|known| known.eq_ignore_ascii_case(&bare)).ok_or_else(|| {
        format!("there is no such event; did you mean {}?", nearest(&bare, types).unwrap_or_default())
    })
}

impl Inspect {
    pub fn show(self, config: &Config, screen: &mut Screen) -> anyhow::Result<()> {
        let (mut reader, mut opened) = (super::open(config)?, Instant::now());
        let thread = find_thread(&reader, &self.thread)?;
        let entries =
            self.turn.map(|turn| entries_of(&reader, thread, turn)).transpose()?.unwrap_or_default();
        let (mut narrator, mut seen) = (Narrator::default(), Seq(0));
        loop {
            for record in reader.records(thread, seen) {
                let moment = narrator.tell(record?);
                seen = moment.record.seq;
                if self.wants(&moment, &entries, &screen.zone) {
                    self.print(&moment, screen)?;
                }
            }
            if !self.follow {
                return Ok(());
            }
            screen.flush()?;
            std::thread::sleep(POLL);
            if opened.elapsed() > REOPEN_AFTER {
                (reader, opened) = (super::open(config)?, Instant::now());
            }
            let last = reader.head(thread)?.unwrap_or_default().last;
            ensure!(
                last >= seen,
                NotFound(format!("thread {thread} was forgotten, or restored to an earlier state"))
            );
        }
    }

    fn wants(&self, moment: &Moment, entries: &HashSet<EntryId>, zone: &TimeZone) -> bool {
        let Moment { record, turn, .. } = moment;
        let is_of_turn =
            |wanted| *turn == Some(wanted) || entry_of(&record.event).is_some_and(|it| entries.contains(&it));
        (self.types.is_empty() || self.types.contains(&record.event.name()))
            && self.since.is_none_or(|since| since.includes(record, zone))
            && self.turn.is_none_or(is_of_turn)
    }

    fn print(&self, Moment { record, kind, text, .. }: &Moment, screen: &mut Screen) -> std::io::Result<()> {
        if self.json {
            return screen.json(&object(record));
        }
        screen.line([
            (DIM, format!("{:>4}", record.seq)),
            (DIM, screen.time(record.at)),
            (DIM, format!("g{:<2}", record.generation)),
            (kind.style(), format!("{:<20}", record.event.name())),
            (PLAIN, fit(text, TEXT_COLUMNS)),
        ])
    }
}

/// The queue entries that `turn` ran, or that were offered to it. They were admitted before that was known.
fn entries_of(reader: &Reader, thread: StreamId, turn: TurnId) -> anyhow::Result<HashSet<EntryId>> {
    let (mut entries, mut last) = (HashSet::new(), TurnId(0));
    for record in reader.records(thread, Seq(0)) {
        if let Event::TurnStarted { turn: of, entry, .. } | Event::SteerSent { turn: of, entry } =
            record?.event
        {
            last = of;
            entries.extend((of == turn).then_some(entry));
        }
    }
    let missing =
        || NotFound(format!("there is no turn {turn}: the thread has had {}", count(last.0, "turn")));
    Some(entries).filter(|entries| !entries.is_empty()).with_context(missing)
}

fn entry_of(event: &Event) -> Option<EntryId> {
    match event {
        Event::MessageAdmitted { entry } => Some(entry.id),
        Event::MessageEdited { entry, .. }
        | Event::MessageHeld { entry, .. }
        | Event::MessageReleased { entry, .. } => Some(*entry),
        _ => None,
    }
}
