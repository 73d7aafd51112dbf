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
        ("at １７：３０ go", "2027-03-27T17:30+01"),
        ("in a month go", "2027-04-27T12:00+02"),
        ("at noon tomorrow go", "2027-03-28T12:00+02"),
        ("at 11:45 tonight go", "2027-03-27T23:45+01"),
        ("at 6:30 in the evening go", "2027-03-27T18:30+01"),
        ("at tomorrow evening at 7 go", "2027-03-28T19:00+02"),
        ("at 10:00 on Fri go", "2027-04-02T10:00+02"),
        ("at monday 9:00 go", "2027-03-29T09:00+02"),
        ("at 10:00 on February 7 go", "2028-02-07T10:00+01"),
        ("at 10:00 on the 7th of May 2029 go", "2029-05-07T10:00+02"),
        ("at 9:00 2027-12-24 go", "2027-12-24T09:00+01"),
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
        ("every day at noon go", "0 12 * * *", "Europe/Berlin", "go"),
        ("every evening at 7 go", "0 19 * * *", "Europe/Berlin", "go"),
        ("every weekday at 9am go", "0 9 * * 1-5", "Europe/Berlin", "go"),
        ("every Mon, Tues and Friday 8:30 go", "30 8 * * 1,2,5", "Europe/Berlin", "go"),
        ("every month go", "0 12 27 * *", "Europe/Berlin", "go"),
        ("every month on the 1st at 9:00 go", "0 9 1 * *", "Europe/Berlin", "go"),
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
        ("at 9:00 next Monday go", Unclear::Day),
        ("at 9:00 on 7/2 go", Unclear::Day),
        ("at 9:00 in 3 days go", Unclear::Day),
        ("at 9:00 daily go", Unclear::Day),
        ("at 5:30 tonight go", Unclear::Form(When::At)),
        ("every month on the last day go", Unclear::Form(When::Every)),
        ("at 9:00 on the 7th go", Unclear::Day),
        ("at 7:00 tomorrow evening go", Unclear::Day),
        ("every day at 7 go", Unclear::Form(When::Every)),
        ("every day at 9:00 and 17:00 go", Unclear::Day),
        ("every 2 months go", Unclear::Form(When::Every)),
        ("every month on the 31st go", Unclear::ShortMonths),
        ("at 9:00 UTC friday, go", Unclear::Day),
        ("at 9:00 every day go", Unclear::Day),
        ("every week on Monday go", Unclear::Form(When::Every)),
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
