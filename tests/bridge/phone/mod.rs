//! What a person on a phone sees, taps and sends.

mod approvals;
mod files;
mod progress;
mod questions;
mod rendering;
mod settling;
mod speech;

use serde_json::{Value, json};

use crate::support::*;

const FRIEND: u64 = 71;
const TWO_PEOPLE: &str = "discord.allow_users = [71, 1100000000000000002]\n";
/// A step that asks one question with three options.
const COLOUR: &str = r#"@ask {"colour":{"title":"Which colour?","enum":["Red","Dark blue","Green"]}}"#;

/// Runs `script` in a new thread, and waits for the first message that notifies.
#[track_caller]
fn asked(rig: &Rig, script: &str) -> (u64, Message) {
    let thread = rig.discord.mention(CHANNEL, script);
    (thread, rig.discord.wait_for("a notification", |_| notifications(rig, thread).into_iter().next()))
}

/// Every message of the bot's that made a phone buzz, deleted ones too.
fn notifications(rig: &Rig, thread: u64) -> Vec<Message> {
    let all = [rig.discord.replies(thread), rig.discord.deleted(thread)].concat();
    all.into_iter().filter(|message| message.author == BOT && message.notified).collect()
}

/// What the agent got for its form.
#[track_caller]
fn answer(rig: &Rig, thread: u64) -> Value {
    let reply = rig.reply(thread, "answer: ").content;
    reply.lines().next().unwrap().strip_prefix("answer: ").unwrap().parse().unwrap()
}

fn accepted(content: Value) -> Value {
    json!({ "action": "accept", "content": content })
}

fn labels(card: &Message) -> Vec<&str> {
    card.components.iter().map(|control| control.label.as_str()).collect()
}

/// Waits until `card` has been edited to contain `text`.
#[track_caller]
fn wait_edit(rig: &Rig, card: &Message, text: &str) -> Message {
    let has_it = |now: &Message| now.content.contains(text);
    rig.discord.wait_for(&format!("an edit with {text:?}"), |discord| discord.message(card.id).filter(has_it))
}
