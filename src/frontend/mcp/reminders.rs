//! Reminders, from and for the agent. It reads times in ISO 8601, having no client to localise Discord's.

use std::time::Duration;

use jiff::tz::TimeZone;
use serde_json::json;
use threadkeeper_actors::session::{ReminderOrder, ReminderStatus, Scheduled, Session};
use threadkeeper_journal::{Event, Reminder, Schedule, Timestamp};

use super::schema::{Kind, NewReminder};
use crate::bridge::when::{Unclear, When};
use crate::config::Config;
use crate::render::markdown::shorten;

/// How much of a description or a prompt is listed.
const EXCERPT: usize = 500;

pub fn new(new: NewReminder, config: &Config) -> Result<ReminderOrder, String> {
    let NewReminder { description, prompt, kind, delay, at, every, cron, time_zone } = new;
    let explain = |unclear: Unclear| unclear.explain(&config.renderer());
    let zone = match time_zone {
        Some(name) => TimeZone::get(name.trim()).map_err(|_| explain(Unclear::Zone(name)))?,
        None => config.time_zone.clone(),
    };
    let given = [(When::In, delay), (When::At, at), (When::Every, every), (When::Cron, cron)];
    let mut given = given.into_iter().filter_map(|(when, text)| Some((when, text?)));
    let (Some((when, text)), None) = (given.next(), given.next()) else {
        return Err("Give exactly one of `delay`, `at`, `every` and `cron`.".into());
    };
    let (schedule, "") = when.read(&text, Timestamp::now(), &zone).map_err(explain)? else {
        return Err(explain(Unclear::Form(when)));
    };
    let (description, prompt) = (description.trim().to_owned(), prompt.trim().to_owned());
    Ok(ReminderOrder::Add(Reminder {
        description,
        prompt,
        schedule,
        monitor: kind == Kind::Monitor,
        author: None,
    }))
}

/// What an order came to, told from its commit alone, so that it reads the same however late it is asked for.
pub fn outcome(commit: &[Event], zone: &TimeZone) -> String {
    let line = |event: &Event| match event {
        Event::ReminderAdded { reminder, due, .. } => Some(format!(
            "Added reminder {reminder}, first due at {}. Do not wait for it: its prompt will be sent to you.",
            time(*due, zone)
        )),
        Event::ReminderPaused { reminder, .. } => {
            Some(format!("Paused reminder {reminder}. Only a person can resume it."))
        }
        Event::ReminderRemoved { reminder } => Some(format!(
            "Removed reminder {reminder}. It will not run again, but a run that has begun goes on."
        )),
        _ => None,
    };
    commit.iter().filter_map(line).collect::<Vec<_>>().join("\n")
}

/// The time, and then one JSON object a line.
pub fn list(session: &Session, zone: &TimeZone) -> String {
    let line = |Scheduled { id, spec, due, status, .. }: &Scheduled| {
        let kind = if spec.monitor { "monitor" } else { "action" };
        let [description, prompt] = [&spec.description, &spec.prompt].map(|text| shorten(text, EXCERPT));
        let mut line = json!({ "id": id, "description": description, "prompt": prompt, "kind": kind });
        match &spec.schedule {
            Schedule::Once { at } => line["at"] = time(*at, zone).into(),
            Schedule::Every { seconds } => {
                line["every"] = humantime::format_duration(Duration::from_secs(*seconds)).to_string().into();
            }
            Schedule::Cron { pattern, zone } => {
                (line["cron"], line["time_zone"]) = (json!(pattern), json!(zone))
            }
        }
        match status {
            ReminderStatus::Armed => line["next_run"] = time(*due, zone).into(),
            ReminderStatus::Fired => line["queued_or_running"] = true.into(),
            ReminderStatus::Paused(why) => line["paused"] = json!(why),
        }
        format!("\n{line}")
    };
    let all = &session.reminders.all;
    let lines: String = all.values().map(line).collect();
    format!("It is {}. Reminders in this thread: {}{lines}", time(Timestamp::now(), zone), all.len())
}

fn time(at: Timestamp, zone: &TimeZone) -> String {
    let at = jiff::Timestamp::from_millisecond(at.0.cast_signed()).unwrap_or(jiff::Timestamp::MAX);
    format!("{:.0}", at.display_with_offset(zone.to_offset(at)))
}
