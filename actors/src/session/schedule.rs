//! When a reminder is next due.

use std::time::Duration;

use croner::Cron;
use jiff::tz::TimeZone;
use threadkeeper_journal::{Schedule, Timestamp};

use super::Refusal;

pub const MIN_INTERVAL: Duration = Duration::from_secs(30);
const MAX_PATTERN_BYTES: usize = 500;

/// The first run after `now`. An interval keeps in step with `last`, and skips what it has missed.
/// A clock that was set back never brings `last` round again.
pub(super) fn next(
    schedule: &Schedule,
    last: Option<Timestamp>,
    now: Timestamp,
) -> Result<Timestamp, Refusal> {
    let last = last.unwrap_or(now);
    let now = now.max(last);
    match schedule {
        Schedule::Once { at } => Some(*at).filter(|at| *at > now).ok_or(Refusal::TimeHasPassed),
        Schedule::Every { seconds } if *seconds < MIN_INTERVAL.as_secs() => Err(Refusal::IntervalTooShort),
        Schedule::Every { seconds } => {
            let steps = now.since(last).as_secs() / seconds + 1;
            Ok(last + Duration::from_secs(seconds.saturating_mul(steps)))
        }
        Schedule::Cron { pattern, zone } => {
            let bad = |error: &dyn std::fmt::Display| Refusal::BadCron { error: error.to_string() };
            // A sixth field would be seconds, and get round the shortest interval.
            if pattern.split_whitespace().count() > 5 {
                return Err(bad(&"more than five fields"));
            } else if pattern.len() > MAX_PATTERN_BYTES {
                return Err(bad(&format!("longer than {MAX_PATTERN_BYTES} bytes")));
            }
            let cron: Cron = pattern.parse().map_err(|error| bad(&error))?;
            let zone = TimeZone::get(zone).map_err(|_| Refusal::BadZone { zone: zone.clone() })?;
            let from =
                jiff::Timestamp::from_second((now.0 / 1000).cast_signed()).map_err(|error| bad(&error))?;
            let next = cron
                .find_next_occurrence(&from.to_zoned_datetime(zone), false)
                .map_err(|error| bad(&error))?;
            Ok(Timestamp(next.timestamp().as_millisecond().cast_unsigned()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(time: &str) -> Timestamp {
        Timestamp(time.parse::<jiff::Timestamp>().unwrap().as_millisecond().cast_unsigned())
    }

    /// Three runs in Berlin after `start`, each of which takes a minute.
    fn runs(pattern: &str, start: &str) -> Vec<Timestamp> {
        let schedule = Schedule::Cron { pattern: pattern.into(), zone: "Europe/Berlin".into() };
        let following = |last: &Timestamp| next(&schedule, Some(*last), *last + Duration::from_mins(1)).ok();
        std::iter::successors(Some(at(start)), following).skip(1).take(3).collect()
    }

    #[test]
    fn daylight_saving_changes_give_one_run_a_day() {
        let spring = ["2027-03-27T02:30+01", "2027-03-28T03:00+02", "2027-03-29T02:30+02"];
        assert_eq!(runs("30 2 * * *", "2027-03-26T12:00Z"), spring.map(at));
        let autumn = ["2027-10-30T02:30+02", "2027-10-31T02:30+02", "2027-11-01T02:30+01"];
        assert_eq!(runs("30 2 * * *", "2027-10-29T12:00Z"), autumn.map(at));
        let mornings = ["2027-10-30T09:00+02", "2027-10-31T09:00+01", "2027-11-01T09:00+01"];
        assert_eq!(runs("0 9 * * *", "2027-10-29T12:00Z"), mornings.map(at));
    }

    #[test]
    fn a_run_that_ends_in_the_repeated_hour_does_not_bring_that_hour_round_again() {
        let after = |pattern: &str| {
            let schedule = Schedule::Cron { pattern: pattern.into(), zone: "Europe/Berlin".into() };
            next(&schedule, Some(at("2027-10-31T02:30+02")), at("2027-10-31T02:10+01"))
        };
        assert_eq!(after("30 2 * * *"), Ok(at("2027-11-01T02:30+01")));
        assert_eq!(after("*/30 * * * *"), Ok(at("2027-10-31T02:30+01")));
    }

    #[test]
    fn an_interval_skips_what_it_missed_and_never_goes_back() {
        let (hourly, last) = (Schedule::Every { seconds: 3600 }, Some(at("2027-01-01T09:00Z")));
        assert_eq!(next(&hourly, last, at("2027-01-01T19:20Z")), Ok(at("2027-01-01T20:00Z")));
        assert_eq!(next(&hourly, last, at("2027-01-01T03:00Z")), Ok(at("2027-01-01T10:00Z")));
    }
}
