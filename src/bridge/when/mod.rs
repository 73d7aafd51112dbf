//! Schedules as people type them. Each reader takes what it understands from the start of a text,
//! and returns the rest.

mod calendar;
mod clock;
#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::civil::Time;
use jiff::tz::TimeZone;
use threadkeeper_journal::{Schedule, Timestamp};

use threadkeeper_actors::session::{Refusal, plainly};

use self::calendar::{Day, day, names_a_day, repetition};
use self::clock::{names_a_time, part_of_day, time_of_day, zone};
use super::words::{first_argument, first_word, is};
use crate::render::{Renderer, t};

pub const MAX_YEARS: u32 = 10;
const HORIZON: Duration = Duration::from_hours(24).saturating_mul(366 * MAX_YEARS);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    In,
    At,
    Every,
    Cron,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Unclear {
    Form(When),
    Zone(String),
    /// A schedule that repeats is stored with its zone's name, and this machine's zone has none.
    UnnamedZone,
    /// A day or a time is named where only the prompt can be.
    Day,
    /// Not every month has that day.
    ShortMonths,
    TooFar,
}

impl Unclear {
    pub fn explain(&self, renderer: &Renderer) -> String {
        match self {
            Self::Form(When::In) => t!(renderer, "unclear-in"),
            Self::Form(When::At) => t!(renderer, "unclear-at"),
            Self::Form(When::Every) => t!(renderer, "unclear-every"),
            Self::Form(When::Cron) => t!(renderer, "unclear-cron"),
            Self::Zone(zone) => renderer.refusal(&Refusal::BadZone { zone: zone.clone() }),
            Self::UnnamedZone => t!(renderer, "unclear-unnamed-zone"),
            Self::ShortMonths => t!(renderer, "unclear-short-months"),
            Self::Day => t!(renderer, "unclear-day"),
            Self::TooFar => t!(renderer, "unclear-too-far", years = MAX_YEARS),
        }
    }
}

impl When {
    pub fn named(word: &str) -> Option<Self> {
        let names = [("in", Self::In), ("at", Self::At), ("every", Self::Every), ("cron", Self::Cron)];
        names.into_iter().find(|(name, _)| is(&plainly(word), name)).map(|(_, when)| when)
    }

    /// Times of day are in `home`, unless the name of another zone follows them.
    pub fn read<'a>(
        self,
        text: &'a str,
        now: Timestamp,
        home: &TimeZone,
    ) -> Result<(Schedule, &'a str), Unclear> {
        let (schedule, rest) = self.read_start(text, now, home)?;
        // Taking such words for a part of the prompt would run it at another time.
        if names_a_day(rest) || names_a_time(rest) {
            return Err(Unclear::Day);
        }
        Ok((schedule, rest))
    }

    fn read_start<'a>(
        self,
        text: &'a str,
        now: Timestamp,
        home: &TimeZone,
    ) -> Result<(Schedule, &'a str), Unclear> {
        let unclear = || Unclear::Form(self);
        let once = |at: Timestamp, rest| {
            (at.since(now) <= HORIZON).then_some((Schedule::Once { at }, rest)).ok_or(Unclear::TooFar)
        };
        match (self, months(text)) {
            (Self::At, _) => moment(text, now, home).and_then(|(at, rest)| once(at, rest)),
            (Self::Cron, _) => {
                let (pattern, rest) = cron_pattern(text).ok_or_else(unclear)?;
                cron(pattern, rest, home)
            }
            (Self::Every, _)
                if let Some((pattern, rest)) = repetition(text, home.to_datetime(instant(now)?))? =>
            {
                cron(pattern, rest, home)
            }
            (Self::In, Some((months, rest))) if duration(after("and", rest).unwrap_or(rest)).is_none() => {
                let then = home.to_datetime(instant(now)?);
                let day = jiff::Span::new().try_months(months).and_then(|span| then.date().checked_add(span));
                once(
                    day.and_then(|day| home.to_timestamp(day.to_datetime(then.time())))
                        .map(ours)
                        .map_err(|_| Unclear::TooFar)?,
                    rest,
                )
            }
            // They have no fixed length.
            (_, Some(_)) => Err(unclear()),
            (Self::In | Self::Every, None) => match duration(text).ok_or_else(unclear)? {
                (_, rest) if names_a_time(rest) => Err(unclear()),
                (span, _) if span > HORIZON => Err(Unclear::TooFar),
                (span, rest) if self == Self::In => once(now + span, rest),
                (span, rest) => Ok((Schedule::Every { seconds: span.as_secs() }, rest)),
            },
        }
    }
}

fn instant(at: Timestamp) -> Result<jiff::Timestamp, Unclear> {
    jiff::Timestamp::from_millisecond(at.0.cast_signed()).map_err(|_| Unclear::TooFar)
}

fn ours(at: jiff::Timestamp) -> Timestamp {
    Timestamp(at.as_millisecond().max(0).cast_unsigned())
}

/// A time of day with a day before it, after it or not at all, or a whole timestamp such as `2027-01-05T09:00Z`.
fn moment<'a>(text: &'a str, now: Timestamp, home: &TimeZone) -> Result<(Timestamp, &'a str), Unclear> {
    let (word, rest) = first_word(text);
    if let Ok(exact) = word.parse() {
        return Ok((ours(exact), rest));
    }
    let (before, text) = day(text).map_or((None, text), |(day, rest)| (Some(day), rest));
    let (part, text) = part_of_day(text).map_or((None, text), |(part, rest)| (Some(part), rest));
    let (time, rest) = time_of_day(after("at", text).unwrap_or(text), part).ok_or(Unclear::Form(When::At))?;
    let (day, rest) = match (before, day(rest)) {
        (None, Some((day, rest))) => (day, rest),
        (day, _) => (day.unwrap_or(Day::Any), rest),
    };
    let (zone, rest) = zone(rest, home)?;
    let today = zone.to_datetime(instant(now)?).date();
    let on = |date: jiff::civil::Date, time: Time| zone.to_timestamp(date.to_datetime(time)).ok().map(ours);
    let at = day.dates_from(today).filter_map(|date| on(date, time)).find(|at| *at > now || day.is_fixed());
    Ok((at.ok_or(Unclear::TooFar)?, rest))
}

/// `a month`, `3 months` or `2 years`, in months.
fn months(text: &str) -> Option<(i64, &str)> {
    let (word, rest) = token(text);
    let (digits, unit) =
        word.split_at(word.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(word.len()));
    let (unit, rest) = if matches!(unit, "" | "a") { token(rest) } else { (unit.to_owned(), rest) };
    let each = match unit.trim_end_matches('s') {
        "month" => 1,
        "y" | "yr" | "year" => 12,
        _ => return None,
    };
    Some((if digits.is_empty() { 1 } else { digits.parse::<i32>().ok()?.into() } * each, rest))
}

/// What follows `keyword`, if the text begins with it.
pub(super) fn after<'a>(keyword: &str, text: &'a str) -> Option<&'a str> {
    Some(first_word(text)).filter(|(word, _)| is(word, keyword)).map(|(_, rest)| rest)
}

/// The first word in lower case, without the punctuation that leads on to the next.
fn token(text: &str) -> (String, &str) {
    let (word, rest) = first_word(text);
    (plainly(word).trim_end_matches([',', ':']).to_lowercase(), rest)
}

/// `90s`, `1h 30m`, `2 hours and 5 minutes`, `an hour`, or the `hour` of "every hour".
fn duration(text: &str) -> Option<(Duration, &str)> {
    let (unit, rest) = token(after("a", text).or_else(|| after("an", text)).unwrap_or(text));
    let one = Some(unit).filter(|unit| unit.starts_with(char::is_alphabetic));
    let one = one.and_then(|unit| Some((span(&format!("1{unit}"))?, rest)));
    let (mut total, mut rest) = one.or_else(|| amount(text))?;
    // Amounts get smaller, so the prompt of "in 10m 2 hours of logs" keeps its first words.
    let mut last = total;
    while let Some(more) = amount(after("and", rest).unwrap_or(rest)).filter(|(more, _)| *more < last) {
        (last, rest) = more;
        total = total.saturating_add(last);
    }
    let half =
        after("and", rest).and_then(|rest| after("a", rest)).is_some_and(|rest| token(rest).0 == "half");
    (!half).then_some((total, rest))
}

fn amount(text: &str) -> Option<(Duration, &str)> {
    let (first, rest) = token(text);
    if !first.chars().all(|c| c.is_ascii_digit() || c == '.') {
        return Some((span(&first)?, rest));
    }
    let (unit, rest) = token(rest);
    unit.starts_with(char::is_alphabetic).then(|| Some((span(&(first + &unit))?, rest)))?
}

fn span(word: &str) -> Option<Duration> {
    // Nothing this short can overflow.
    Some(word).filter(|word| word.len() <= 20).and_then(|word| humantime::parse_duration(word).ok())
}

/// In quotes, or else five words, or one such as `@daily`.
fn cron_pattern(text: &str) -> Option<(String, &str)> {
    let (first, mut rest) = first_argument(text);
    let mut fields: Vec<_> = first.split_whitespace().collect();
    if fields.len() == 1 && !first.starts_with('@') {
        for _ in 1..5 {
            let field;
            (field, rest) = first_word(rest);
            fields.push(field);
        }
    }
    // People escape the stars, which Discord would show as italics.
    fields.last().filter(|last| !last.is_empty()).map(|_| (fields.join(" ").replace('\\', ""), rest))
}

fn cron<'a>(pattern: String, rest: &'a str, home: &TimeZone) -> Result<(Schedule, &'a str), Unclear> {
    let (zone, rest) = zone(rest, home)?;
    Ok((Schedule::Cron { pattern, zone: zone.iana_name().ok_or(Unclear::UnnamedZone)?.to_owned() }, rest))
}
