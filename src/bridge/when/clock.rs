//! Times of day, and their zones.

use jiff::civil::Time;
use jiff::tz::{self, TimeZone};

use super::{Unclear, after, token};
use crate::bridge::words::{first_word, is};

/// The commonest. Several stand for more than one zone, and people write `PST` in summer too.
const ZONE_ABBREVIATIONS: &str =
    "PST PDT MST MDT CST CDT EST EDT BST CET CEST EET EEST IST JST KST AEST AEDT";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Morning,
    Later,
    /// It runs on past midnight.
    Night,
}

/// `morning`, `in the evening`, `this afternoon`, `tonight` or `at night`.
pub fn part_of_day(text: &str) -> Option<(Part, &str)> {
    let in_the = after("in", text).and_then(|rest| after("the", rest));
    let (word, rest) = token(in_the.or(after("this", text)).or(after("at", text)).unwrap_or(text));
    let part = match word.as_str() {
        "morning" => Part::Morning,
        "afternoon" | "evening" => Part::Later,
        "night" | "tonight" => Part::Night,
        _ => return None,
    };
    Some((part, rest))
}

/// `17:30`, `5pm`, `noon` or `6:30 in the evening`. A bare `5` could be either half of the day, unless its `part` is known.
pub fn time_of_day(text: &str, part: Option<Part>) -> Option<(Time, &str)> {
    let undotted = |text| {
        let (word, rest) = token(text);
        (word.replace(".m.", "m").replace(".m", "m"), rest)
    };
    let (word, rest) = match (undotted(text), undotted(first_word(text).1)) {
        ((word, rest), _) if word == "noon" || word == "midday" => ("12pm".into(), rest),
        ((word, rest), _) if word == "midnight" => ("12am".into(), rest),
        ((word, _), (half, rest)) if half == "am" || half == "pm" => (word + &half, rest),
        ((word, _), (more, rest)) if word == "12" && (more == "noon" || more == "midnight") => {
            (word + if more == "noon" { "pm" } else { "am" }, rest)
        }
        ((word, _), (more, rest)) if more.replace('’', "'") == "o'clock" => (word, rest),
        (alone, _) => alone,
    };
    let (part, rest) = part_of_day(rest).map_or((part, rest), |(part, rest)| (Some(part), rest));
    let half = [("am", 0), ("pm", 12)].into_iter().find(|(half, _)| word.ends_with(half));
    let digits = &word[..word.len() - half.map_or(0, |(half, _)| half.len())];
    let numbers: Vec<i8> =
        digits.split([':', '.']).map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let (hour, minute, second) = match numbers[..] {
        [hour] if half.is_some() || part.is_some() => (hour, 0, 0),
        [hour, minute] if digits.len() - digits.find([':', '.'])? == 3 => (hour, minute, 0),
        [hour, minute, second] if !digits.contains('.') => (hour, minute, second),
        _ => return None,
    };
    let hour = match (half, part, hour) {
        (Some((_, offset)), ..) => (1..=12).contains(&hour).then(|| hour % 12 + offset)?,
        (None, Some(Part::Morning), 12..) | (None, Some(Part::Night), 4 | 5) => return None,
        (None, Some(Part::Later), 1..=11) | (None, Some(Part::Night), 6..=11) => hour + 12,
        (None, Some(Part::Night), 12) => 0,
        _ => hour,
    };
    Some((Time::new(hour, minute, second, 0).ok()?, rest))
}

/// Whether `text` begins with a time of day, or with what was meant for one.
pub fn names_a_time(text: &str) -> bool {
    let is_led =
        |lead| after(lead, text).is_some_and(|rest| token(rest).0.starts_with(|c: char| c.is_ascii_digit()));
    ["at", "and"].into_iter().any(|lead| time_of_day(after(lead, text).unwrap_or(text), None).is_some())
        || is_led("at")
        || part_of_day(text).is_some()
}

/// `Europe/Berln` is a mistake, while `src/main.rs` is the start of a prompt.
pub fn zone<'a>(text: &'a str, home: &TimeZone) -> Result<(TimeZone, &'a str), Unclear> {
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
