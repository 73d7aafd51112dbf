//! Days, and schedules that follow the calendar.

use std::iter::successors;

use jiff::civil::{Date, DateTime};

use super::clock::{names_a_time, part_of_day, time_of_day};
use super::{MAX_YEARS, Unclear, When, after, token};

/// In the order in which cron counts them.
const WEEKDAYS: &str = "sunday monday tuesday wednesday thursday friday saturday";
const MONTHS: &str = "january february march april may june july august september october november december";
/// Every month has this day.
const LAST_SAFE_DAY: i8 = 28;

#[derive(Clone, Copy)]
pub enum Day {
    Any,
    InDays(usize),
    Weekday(usize),
    InYear { month: i8, day: i8 },
    Exactly(Date),
}

impl Day {
    /// The dates that it can mean, the nearest first.
    pub fn dates_from(self, today: Date) -> impl Iterator<Item = Date> {
        let first = if let Self::Exactly(date) = self { date } else { today };
        let dates =
            successors(Some(first), |date| date.tomorrow().ok()).take(366 * MAX_YEARS as usize).enumerate();
        let fits = move |(ahead, date): &(usize, Date)| match self {
            Self::Any | Self::Exactly(_) => true,
            Self::InDays(days) => *ahead == days,
            Self::Weekday(number) => date.weekday().to_sunday_zero_offset() as usize == number,
            Self::InYear { month, day } => (date.month(), date.day()) == (month, day),
        };
        dates.filter(fits).map(|(_, date)| date)
    }

    /// It means one date, even if that has passed.
    pub fn is_fixed(self) -> bool {
        matches!(self, Self::InDays(_) | Self::Exactly(_))
    }
}

/// `tomorrow`, `on Fri`, `February 7`, `on the 7th of Feb 2028` or `2027-01-05`.
pub fn day(text: &str) -> Option<(Day, &str)> {
    let text = after("on", text).or(after("this", text)).unwrap_or(text);
    let text = after("the", text).unwrap_or(text).trim_start();
    if let Some(date) = text.get(..10).and_then(|date| Date::strptime("%Y-%m-%d", date).ok()) {
        return Some((Day::Exactly(date), text[10..].trim_start_matches(['T', ','])));
    }
    let (first, rest) = token(text);
    match first.as_str() {
        "today" => return Some((Day::InDays(0), rest)),
        "tomorrow" => return Some((Day::InDays(1), rest)),
        word if let Some(number) = place_in(WEEKDAYS, word) => return Some((Day::Weekday(number), rest)),
        _ => {}
    }
    let (second, rest) = token(after("of", rest).unwrap_or(rest));
    let read = |month, day| Some((place_in(MONTHS, month)? as i8 + 1, ordinal(day)?));
    let (month, day) = read(&first, &second).or_else(|| read(&second, &first))?;
    match token(rest) {
        (year, rest) if let Ok(year @ 2000..) = year.parse() => {
            Some((Day::Exactly(Date::new(year, month, day).ok()?), rest))
        }
        _ => Date::new(2000, month, day).ok().map(|_| (Day::InYear { month, day }, rest)),
    }
}

/// Where `word` is among `names`, which it may spell whole or by their first three or more letters.
fn place_in(names: &str, word: &str) -> Option<usize> {
    let word = word.trim_end_matches('.');
    names.split(' ').position(|name| word.len() >= 3 && name.starts_with(word))
}

fn ordinal(word: &str) -> Option<i8> {
    let digits = ["st", "nd", "rd", "th", "."].into_iter().find_map(|ending| word.strip_suffix(ending));
    digits.unwrap_or(word).parse().ok().filter(|day| (1..=31).contains(day))
}

/// Whether `text` begins with a day, or with what was meant for one: `next week`, `on weekdays`, `on 7/2`.
pub fn names_a_day(text: &str) -> bool {
    let led = ["on", "next", "every"].into_iter().find_map(|lead| after(lead, text));
    let text = led.map_or(text, |rest| after("the", rest).unwrap_or(rest));
    let word = token(text).0;
    let is_date = word.starts_with(|c: char| c.is_ascii_digit())
        && (ordinal(&word).is_some() || word.split(['/', '.', '-']).take(2).filter_map(ordinal).count() == 2);
    day(text).is_some()
        || weekdays(text).is_some()
        || ["daily", "weekly", "monthly", "until", "except"].contains(&word.as_str())
        || after("in", text).and_then(super::duration).is_some()
        || (led.is_some() && (is_date || ["day", "week", "month", "year"].contains(&word.as_str())))
}

/// `weekday`, `weekends` or `mon, wed and fri`, as cron writes them.
fn weekdays(text: &str) -> Option<(String, &str)> {
    let one = |text| {
        let (word, rest) = token(text);
        match word.trim_end_matches('s') {
            "weekday" | "workday" => Some(("1-5".into(), rest)),
            "weekend" => Some(("0,6".into(), rest)),
            name => Some((place_in(WEEKDAYS, name)?.to_string(), rest)),
        }
    };
    let all = successors(one(text), |(_, rest): &(String, &str)| one(after("and", rest).unwrap_or(rest)));
    all.reduce(|(days, _), (more, rest)| (format!("{days},{more}"), rest))
}

/// What follows `every` as a cron pattern, if it goes by the calendar and not by a fixed interval.
pub fn repetition(text: &str, now: DateTime) -> Result<Option<(String, &str)>, Unclear> {
    let unclear = || Unclear::Form(When::Every);
    let (unit, rest) = token(text);
    let on = after("on", rest).map(|rest| after("the", rest).unwrap_or(rest));
    let (days, rest) = match (unit.as_str(), on) {
        ("day", _) if names_a_time(rest) => ("* * *".into(), rest),
        ("week", Some(on)) if let Some((days, rest)) = weekdays(on) => (format!("* * {days}"), rest),
        ("month", _) => {
            let named = on
                .map(token)
                .map(|(day, rest)| ordinal(&day).map(|day| (day, rest)).ok_or_else(unclear))
                .transpose()?;
            let (day, rest) = named.unwrap_or((now.day(), rest));
            if day > LAST_SAFE_DAY {
                return Err(Unclear::ShortMonths);
            } else if !names_a_time(rest) {
                return Ok(Some((format!("{} {} {day} * *", now.minute(), now.hour()), rest)));
            }
            (format!("{day} * *"), rest)
        }
        _ if let Some((days, rest)) = weekdays(text) => (format!("* * {days}"), rest),
        _ if part_of_day(text).is_some() => ("* * *".into(), text),
        _ => return Ok(None),
    };
    let (part, rest) = part_of_day(rest).map_or((None, rest), |(part, rest)| (Some(part), rest));
    let (time, rest) = time_of_day(after("at", rest).unwrap_or(rest), part).ok_or_else(unclear)?;
    Ok(Some((format!("{} {} {days}", time.minute(), time.hour()), rest)))
}
