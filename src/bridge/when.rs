//! Schedules as people type them. Each reader takes what it understands from the start of a text,
//! and returns the rest.

use std::time::Duration;

use jiff::civil::{Date, Time};
use jiff::tz::{self, TimeZone};
use threadkeeper_journal::{Schedule, Timestamp};

use super::words::is;
use threadkeeper_actors::session::Refusal;

use super::words::{first_argument, first_word};
use crate::render::{Renderer, t};

const DAY: Duration = Duration::from_hours(24);
pub const MAX_YEARS: u32 = 10;
const HORIZON: Duration = DAY.saturating_mul(366 * MAX_YEARS);
const DAYS: &str = "monday tuesday wednesday thursday friday saturday sunday weekday weekend";
/// The commonest. Several stand for more than one zone, and people write `PST` in summer too.
const ZONE_ABBREVIATIONS: &str =
    "PST PDT MST MDT CST CDT EST EDT BST CET CEST EET EEST IST JST KST AEST AEDT";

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
    /// A day is named where only the prompt can be.
    Day,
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
            Self::Day => t!(renderer, "unclear-day"),
            Self::TooFar => t!(renderer, "unclear-too-far", years = MAX_YEARS),
        }
    }
}

impl When {
    pub fn named(word: &str) -> Option<Self> {
        let names = [("in", Self::In), ("at", Self::At), ("every", Self::Every), ("cron", Self::Cron)];
        names.into_iter().find(|(name, _)| is(word, name)).map(|(_, when)| when)
    }

    /// Times of day are in `home`, unless the name of another zone follows them.
    pub fn read<'a>(
        self,
        text: &'a str,
        now: Timestamp,
        home: &TimeZone,
    ) -> Result<(Schedule, &'a str), Unclear> {
        let (schedule, rest) = self.read_start(text, now, home)?;
        // Taking the day for a part of the prompt would run it on another one.
        if matches!(self, Self::At | Self::Every) && names_a_day(rest) {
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
        let once = |at: Timestamp| (at.since(now) <= HORIZON).then_some(Schedule::Once { at });
        match self {
            Self::At => {
                let (at, rest) = moment(text, now, home)?;
                Ok((once(at).ok_or(Unclear::TooFar)?, rest))
            }
            Self::Cron => {
                let (pattern, rest) = cron_pattern(text).ok_or_else(unclear)?;
                cron(pattern, rest, home)
            }
            Self::In | Self::Every => {
                let (span, rest) = duration(text).ok_or_else(unclear)?;
                let is_daily = self == Self::Every && span == DAY;
                match after("at", rest).or(is_daily.then_some(rest)).and_then(time_of_day) {
                    Some((time, rest)) if is_daily => {
                        cron(format!("{} {} * * *", time.minute(), time.hour()), rest, home)
                    }
                    // Taking the time for a part of the prompt would run it at the wrong hour.
                    Some(_) => Err(unclear()),
                    None if span > HORIZON => Err(Unclear::TooFar),
                    None if self == Self::In => Ok((Schedule::Once { at: now + span }, rest)),
                    None => Ok((Schedule::Every { seconds: span.as_secs() }, rest)),
                }
            }
        }
    }
}

/// What follows `keyword`, if the text begins with it.
pub(super) fn after<'a>(keyword: &str, text: &'a str) -> Option<&'a str> {
    Some(first_word(text)).filter(|(word, _)| is(word, keyword)).map(|(_, rest)| rest)
}

/// The first word in lower case, without the punctuation that leads on to the next.
fn token(text: &str) -> (String, &str) {
    let (word, rest) = first_word(text);
    (word.trim_end_matches([',', ':']).to_lowercase(), rest)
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

/// `17:30`, `5pm` or `5:30 pm`. A bare `5` could be either half of the day.
fn time_of_day(text: &str) -> Option<(Time, &str)> {
    let undotted = |text| {
        let (word, rest) = token(text);
        (word.replace(".m.", "m").replace(".m", "m"), rest)
    };
    let (word, rest) = match (undotted(text), undotted(first_word(text).1)) {
        ((word, _), (half, rest)) if half == "am" || half == "pm" => (word + &half, rest),
        (alone, _) => alone,
    };
    let half = [("am", 0), ("pm", 12)].into_iter().find(|(half, _)| word.ends_with(half));
    let digits = &word[..word.len() - half.map_or(0, |(half, _)| half.len())];
    let numbers: Vec<i8> = digits.split(':').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let (hour, minute, second) = match numbers[..] {
        [hour] if half.is_some() => (hour, 0, 0),
        [hour, minute] => (hour, minute, 0),
        [hour, minute, second] => (hour, minute, second),
        _ => return None,
    };
    let hour = match half {
        Some((_, offset)) => (1..=12).contains(&hour).then(|| hour % 12 + offset)?,
        None => hour,
    };
    Some((Time::new(hour, minute, second, 0).ok()?, rest))
}

/// A time of day with or without a day, or a whole timestamp such as `2027-01-05T09:00Z`.
fn moment<'a>(text: &'a str, now: Timestamp, home: &TimeZone) -> Result<(Timestamp, &'a str), Unclear> {
    let ours = |at: jiff::Timestamp| Timestamp(at.as_millisecond().max(0).cast_unsigned());
    let (word, rest) = first_word(text);
    if let Ok(exact) = word.parse() {
        return Ok((ours(exact), rest));
    }
    let text = text.trim_start();
    let date = text.get(..10).and_then(|date| Date::strptime("%Y-%m-%d", date).ok());
    let text = if date.is_some() { text[10..].trim_start_matches('T') } else { text };
    let (is_tomorrow, text) = tomorrow(text);
    let (time, rest) = time_of_day(after("at", text).unwrap_or(text)).ok_or(Unclear::Form(When::At))?;
    let (is_tomorrow, rest) =
        if is_tomorrow || date.is_some() { (is_tomorrow, rest) } else { tomorrow(rest) };
    let (zone, rest) = zone(rest, home)?;

    let resolve = || {
        let on = |date: Date| zone.to_timestamp(date.to_datetime(time)).map(ours);
        let today = zone.to_datetime(jiff::Timestamp::from_millisecond(now.0.cast_signed())?).date();
        match date {
            Some(date) => on(date),
            None if is_tomorrow || on(today)? <= now => on(today.tomorrow()?),
            None => on(today),
        }
    };
    Ok((resolve().map_err(|_| Unclear::TooFar)?, rest))
}

fn tomorrow(text: &str) -> (bool, &str) {
    match token(text) {
        (word, rest) if word == "tomorrow" => (true, rest),
        _ => (false, text),
    }
}

/// `Friday`, `on weekdays`, `on 2027-01-05` or `every day`.
fn names_a_day(text: &str) -> bool {
    let led = ["on", "next", "every"].into_iter().find_map(|lead| after(lead, text));
    let word = token(led.unwrap_or(text)).0;
    DAYS.split(' ').any(|day| day == word.trim_end_matches('s'))
        || Date::strptime("%Y-%m-%d", &word).is_ok()
        || (led.is_some() && ["day", "week", "month"].contains(&word.as_str()))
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

/// `Europe/Berln` is a mistake, while `src/main.rs` is the start of a prompt.
fn zone<'a>(text: &'a str, home: &TimeZone) -> Result<(TimeZone, &'a str), Unclear> {
    let (word, rest) = first_word(text);
    let word = word.trim_end_matches([',', ':']);
    let is_region = |region| {
        tz::db().available().any(|name| name.as_str().split_once('/').is_some_and(|(its, _)| is(its, region)))
    };
    let may_be_zone = is(word, "UTC") || is(word, "GMT") || word.contains('/');
    match may_be_zone.then(|| TimeZone::get(word)) {
        Some(Ok(zone)) => Ok((zone, rest)),
        _ if is_offset(word) || word.split_once('/').is_some_and(|(region, _)| is_region(region)) => {
            Err(Unclear::Zone(word.to_owned()))
        }
        _ => Ok((home.clone(), text.trim())),
    }
}

/// `PST`, `UTC+2` or `-05:00`, none of which says when the clocks change.
fn is_offset(word: &str) -> bool {
    ZONE_ABBREVIATIONS.split(' ').any(|name| is(word, name))
        || word.split_once(['+', '-']).is_some_and(|(base, hours)| {
            hours.starts_with(|c: char| c.is_ascii_digit())
                && (is(base, "UTC") || is(base, "GMT") || (base.is_empty() && hours.contains(':')))
        })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn at(time: &str) -> Timestamp {
        Timestamp(time.parse::<jiff::Timestamp>().unwrap().as_millisecond().cast_unsigned())
    }

    /// At noon in Berlin, on the day before its clocks go forward.
    fn read(typed: &str) -> Result<(Schedule, &str), Unclear> {
        let (keyword, text) = first_word(typed);
        let berlin = TimeZone::get("Europe/Berlin").unwrap();
        When::named(keyword).unwrap().read(text, at("2027-03-27T12:00+01"), &berlin)
    }

    #[test]
    fn a_duration_ends_where_the_prompt_begins() {
        for (typed, seconds, rest) in [
            ("every 90s go", 90, "go"),
            ("every 1h 30m go  on", 5400, "go  on"),
            ("every 1h30m: go", 5400, "go"),
            ("Every 2 Hours go", 7200, "go"),
            ("every 1.5h and then go", 5400, "and then go"),
            ("every 1 hour, and 5 mins go", 3900, "go"),
            ("every 20M go", 1200, "go"),
            ("every hour 3 builds", 3600, "3 builds"),
            ("every 10m 2 hours of logs", 600, "2 hours of logs"),
            ("every 10m at least", 600, "at least"),
            ("every 10m on staging", 600, "on staging"),
            ("every 10m every build", 600, "every build"),
        ] {
            assert_eq!(read(typed), Ok((Schedule::Every { seconds }, rest)), "{typed}");
        }
    }

    #[test]
    fn a_time_of_day_is_its_next_occurrence_in_its_zone() {
        for (typed, expected) in [
            ("in an hour go", "2027-03-27T13:00+01"),
            ("at 17:30 go", "2027-03-27T17:30+01"),
            ("at 5:30 PM go", "2027-03-27T17:30+01"),
            ("at 5:30 p.m. go", "2027-03-27T17:30+01"),
            ("at 12am go", "2027-03-28T00:00+01"),
            ("at 12:00 go", "2027-03-28T12:00+02"),
            ("at 2:30 go", "2027-03-28T03:30+02"),
            ("at 17:30 tomorrow, go", "2027-03-28T17:30+02"),
            ("at tomorrow at 5pm go", "2027-03-28T17:00+02"),
            ("at 9:00 america/new_york go", "2027-03-27T09:00-04"),
            ("at 2027-12-24 18:00 UTC go", "2027-12-24T18:00Z"),
            ("at 2027-12-24T18:00:05 go", "2027-12-24T18:00:05+01"),
            ("at 2027-12-24T18:00-05:00 go", "2027-12-24T18:00-05"),
        ] {
            assert_eq!(read(typed), Ok((Schedule::Once { at: at(expected) }, "go")), "{typed}");
        }
    }

    #[test]
    fn a_cron_pattern_keeps_its_zone() {
        for (typed, pattern, zone, rest) in [
            ("cron \"0 9 * * 1-5\" go", "0 9 * * 1-5", "Europe/Berlin", "go"),
            ("cron “0 9 \\* \\* 1” Asia/Tokyo go", "0 9 * * 1", "Asia/Tokyo", "go"),
            ("cron 0 9 * * * src/main.rs", "0 9 * * *", "Europe/Berlin", "src/main.rs"),
            ("cron @daily utc go", "@daily", "UTC", "go"),
            ("every day at 9:15 go", "15 9 * * *", "Europe/Berlin", "go"),
            ("every day 9:15 go", "15 9 * * *", "Europe/Berlin", "go"),
        ] {
            let schedule = Schedule::Cron { pattern: pattern.into(), zone: zone.into() };
            assert_eq!(read(typed), Ok((schedule, rest)), "{typed}");
        }
    }

    #[test]
    fn what_could_mean_two_things_is_refused() {
        for (typed, why) in [
            ("in 20 go", Unclear::Form(When::In)),
            ("in -5m go", Unclear::Form(When::In)),
            ("in 2 days at 9:00 go", Unclear::Form(When::In)),
            ("every monday go", Unclear::Form(When::Every)),
            ("at 5 go", Unclear::Form(When::At)),
            ("at 25:00 go", Unclear::Form(When::At)),
            ("at 13pm go", Unclear::Form(When::At)),
            ("at 2027-02-30 09:00 go", Unclear::Form(When::At)),
            ("cron 0 9 *", Unclear::Form(When::Cron)),
            ("at 9:00 Europe/Berln go", Unclear::Zone("Europe/Berln".into())),
            ("in 11 years go", Unclear::TooFar),
            ("at 9999-12-31 23:59 go", Unclear::TooFar),
        ] {
            assert_eq!(read(typed), Err(why), "{typed}");
        }
    }

    #[test]
    fn a_part_of_the_schedule_is_never_taken_for_the_prompt() {
        for (typed, why) in [
            ("at 5pm PST go", Unclear::Zone("PST".into())),
            ("at 9:00 utc+2 go", Unclear::Zone("utc+2".into())),
            ("cron @daily -05:00 go", Unclear::Zone("-05:00".into())),
            ("at 9:00 on Monday go", Unclear::Day),
            ("at 9:00 UTC friday, go", Unclear::Day),
            ("at 9:00 2027-12-24 go", Unclear::Day),
            ("at 9:00 every day go", Unclear::Day),
            ("every week on Monday go", Unclear::Day),
            ("every day at 9:00 on weekdays go", Unclear::Day),
            ("in an hour and a half go", Unclear::Form(When::In)),
        ] {
            assert_eq!(read(typed), Err(why), "{typed}");
        }
    }

    proptest! {
        #[test]
        fn the_rest_is_always_the_end_of_what_was_typed(
            typed in "(in|at|every|cron) ([0-9]{1,22}|[:. \"“T-]|2027-01-0|[ap]m|[smhdy]|ns|at|an|é|UTC){0,12}",
        ) {
            prop_assert!(read(&typed).ok().is_none_or(|(_, rest)| typed.trim_end().ends_with(rest)));
        }
    }
}
