//! cc-connect's cron jobs and timers, which are our reminders.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::keys::Notes;
use super::{Files, Place, items, json, place_of, text};

pub struct Job {
    /// How to refer to it in a report.
    pub label: String,
    pub description: String,
    pub prompt: String,
    pub when: When,
    /// Why it must not run until somebody resumes it.
    pub pause: Option<&'static str>,
}

pub enum When {
    Once(Timestamp),
    Every {
        seconds: u64,
    },
    /// Without a zone, it ran in the machine's.
    Cron {
        pattern: String,
        zone: Option<String>,
    },
}

pub fn read(
    files: &Files,
    project: &str,
    places: &mut BTreeMap<u64, Place>,
    notes: &Notes,
) -> Result<(), String> {
    for (name, kind) in [("crons/jobs.json", "cron job"), ("timers/jobs.json", "timer")] {
        let file = json(files, name)?;
        if !file.is_null() && !file.is_array() {
            notes.add(format!("{name}: it holds no list of jobs"));
        }
        for job in items(&file).filter(|job| job["fired"] != true) {
            let label = format!("{kind} {}", text(&job["id"]).unwrap_or_default());
            let note = |why: &str| notes.add(format!("{label}: {why}"));
            match convert(job, project, label.clone(), note) {
                Ok((place, job)) => places.entry(place).or_default().jobs.push(job),
                Err(why) => note(why),
            }
        }
    }
    Ok(())
}

fn convert(
    job: &Value,
    project: &str,
    label: String,
    note: impl Fn(&str),
) -> Result<(u64, Job), &'static str> {
    let field = |name: &str| text(&job[name]);
    if field("project").is_some_and(|owner| owner != project) {
        return Err("it is another project's");
    } else if field("exec").is_some() {
        return Err("it runs a shell command; give that to the machine's own cron");
    }
    let place = field("session_key").as_deref().and_then(place_of).ok_or("it is not on Discord")?;
    let prompt = field("prompt").ok_or("it has no prompt")?;
    let when = match field("cron_expr") {
        Some(expression) => repetition(&expression),
        None => field("scheduled_at").and_then(|at| at.parse().ok()).map(When::Once),
    };
    let when = when.ok_or("its time cannot be read")?;

    let pause = if job.get("enabled").is_some_and(|enabled| *enabled != true) {
        Some("It was switched off in cc-connect.")
    } else if field("mode").is_some_and(|mode| mode != "bypassPermissions") {
        note("it is paused, since it had a `mode` of its own and would now have its thread's");
        Some("In cc-connect it had a permission mode of its own.")
    } else {
        None
    };
    for setting in ["mode", "mute", "silent", "timeout_mins", "session_mode"] {
        let is_default = [Value::Null, false.into(), "".into(), "reuse".into()].contains(&job[setting]);
        if !is_default && (setting != "mode" || pause.is_none()) {
            note(&format!("its `{setting}`; it runs like any message in its thread"));
        }
    }
    let description = field("description").unwrap_or_else(|| prompt.chars().take(80).collect());
    Ok((place, Job { label, description, prompt, when, pause }))
}

fn repetition(expression: &str) -> Option<When> {
    let (first, rest) = expression.split_once(char::is_whitespace).unwrap_or((expression, ""));
    if first == "@every" {
        let interval: SignedDuration = rest.trim().parse().ok()?;
        return Some(When::Every { seconds: interval.as_secs().try_into().ok()? });
    }
    let zone = first.strip_prefix("CRON_TZ=").or(first.strip_prefix("TZ="));
    let pattern = if zone.is_some() { rest.trim() } else { expression };
    Some(When::Cron { pattern: pattern.replace("@midnight", "@daily"), zone: zone.map(str::to_owned) })
}
