//! Keeping track of many threads: what waits, what it costs, and who decided.

mod board;
mod decisions;
mod search;
mod usage;

use crate::support::*;

const FRIEND: u64 = 71;
const TWO_PEOPLE: &str = "discord.allow_users = [71, 1100000000000000002]\n";

/// A prompt whose turn reports these tokens.
fn using(input: u64, output: u64) -> String {
    format!(
        r#"@say counted{}@result {{"stopReason":"end_turn","usage":{{"inputTokens":{input},"outputTokens":{output}}}}}"#,
        '\n'
    )
}

/// A thread that only the owner can read, which has answered `text`.
fn private_thread(rig: &Rig, text: &str) -> u64 {
    let thread = rig.discord.create_private_thread(CHANNEL, "private");
    rig.ask(thread, &format!("<@{BOT}> {text}"), "");
    thread
}
