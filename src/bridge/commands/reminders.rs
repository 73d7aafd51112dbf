//! Commands that make and manage reminders and monitors.

use std::time::Duration;

use threadkeeper_actors::session::{ReminderOrder, Request, plainly};
use threadkeeper_journal::{Reminder, Schedule, Timestamp};

use super::{Call, Plan, Planned};
use crate::bridge::when::{Unclear, When, after};
use crate::bridge::words::first_word;
use crate::render::markdown::shorten;

const DESCRIPTION: usize = 200;

pub async fn remind(call: &Call<'_>) -> Planned {
    match first_word(call.args).0 {
        "list" | "del" => reminders(call).await,
        _ => add(call, false),
    }
}

pub async fn monitor(call: &Call<'_>) -> Planned {
    add(call, true)
}

pub async fn reminders(call: &Call<'_>) -> Planned {
    let (verb, rest) = first_word(call.args);
    let (number, reason) = first_word(rest);
    let (verb, number) = (plainly(verb), plainly(number));
    order(match (verb.to_lowercase().as_str(), number.trim_start_matches('#').parse(), reason) {
        ("" | "list", _, _) if rest.is_empty() => {
            return Ok(Plan::Show(call.renderer.reminder_list(&call.session.reminders)));
        }
        ("add", ..) => return add(call, false),
        ("pause" | "disable", Ok(reminder), _) => {
            ReminderOrder::Pause { reminder, reason: reason.to_owned() }
        }
        ("resume" | "enable", Ok(reminder), "") => ReminderOrder::Resume(reminder),
        ("remove" | "delete" | "del" | "rm", Ok(reminder), "") => ReminderOrder::Remove(reminder),
        _ => return Err(call.usage()),
    })
}

fn add(call: &Call<'_>, monitor: bool) -> Planned {
    let input = &call.message.input;
    let (schedule, text) = schedule(call, monitor)?;
    if text.is_empty() {
        return Err(call.usage());
    }
    // As a reply, "look at this again" means nothing without the message that it replies to.
    let quoted = input.quote.iter().flat_map(|quote| quote.lines());
    let prompt = quoted.fold(text.to_owned(), |prompt, line| prompt + "\n> " + line);
    let (description, author) = (shorten(text, DESCRIPTION), input.author.clone());
    order(ReminderOrder::Add(Reminder { description, prompt, schedule, monitor, author }))
}

/// The schedule, and the text that follows it.
fn schedule<'a>(call: &Call<'a>, monitor: bool) -> Result<(Schedule, &'a str), String> {
    // It counts from when it was typed. If its time has come since, it runs at once.
    let (typed, soon) =
        (call.message.posted.min(Timestamp::now()), Timestamp::now() + Duration::from_secs(1));
    let read = |when: When, text| match when.read(text, typed, &call.config.time_zone)? {
        (Schedule::Once { at }, rest) if at > typed => Ok((Schedule::Once { at: at.max(soon) }, rest)),
        read => Ok::<_, Unclear>(read),
    };
    let args = after("me", call.args).or(after("add", call.args)).unwrap_or(call.args);
    let (keyword, rest) = first_word(args);
    let Some(when) = When::named(keyword) else {
        // As in `/timer 20m TEXT`, `/monitor 10m TEXT`, `/at 17:30 TEXT` and `/cron add 0 9 * * 1 TEXT`.
        let guessed = match call.spec.name {
            "reminders" => read(When::Cron, args),
            _ => read(if monitor { When::Every } else { When::In }, args).or_else(|_| read(When::At, args)),
        };
        return match guessed {
            Err(Unclear::Form(_)) => Err(call.usage()),
            guessed => guessed.map_err(|unclear| unclear.explain(call.renderer)),
        };
    };
    read(when, rest).map_err(|unclear| unclear.explain(call.renderer))
}

fn order(order: ReminderOrder) -> Planned {
    Ok(Plan::Ask(Request::Remind(order)))
}
