//! Telling a command from a prompt.

use std::path::Path;

use super::table::{Spec, TABLE, find};
use super::why::named;
use crate::bridge::words::first_word;
use threadkeeper_actors::session::plainly;
use threadkeeper_journal::MessageId;

pub enum Parsed<'a> {
    Prompt,
    /// With the rest of the message.
    Command(&'static Spec, &'a str),
    Typo {
        word: &'a str,
        nearest: &'static str,
    },
}

pub fn parse(text: &str) -> Parsed<'_> {
    let (word, args) = first_word(text);
    // The slash key of a Chinese keyboard gives `、`.
    let Some(name) = plainly(word).strip_prefix(['/', '、']).map(str::to_lowercase) else {
        return Parsed::Prompt;
    };
    if let Some(spec) = find(&name) {
        return Parsed::Command(spec, args);
    }
    if name.len() > 32 || !name.chars().all(char::is_alphabetic) || Path::new(word).exists() {
        return Parsed::Prompt;
    }
    let is_begun = |known: &str| name.len() > 3 && known.starts_with(&name);
    let slips = |known: &str| if is_begun(known) { 0 } else { strsim::damerau_levenshtein(&name, known) };
    let is_close = |known: &&str| name.len() > 2 && slips(known) <= known.len().div_ceil(5);
    let nearest = TABLE.iter().flat_map(Spec::names).filter(is_close).min_by_key(|known| slips(known));
    nearest.map_or(Parsed::Prompt, |nearest| Parsed::Typo { word, nearest })
}

/// The line of a command, and the task that follows it. Either may be empty.
pub fn split_task(text: &str) -> (&str, &str) {
    match parse(text) {
        Parsed::Command(spec, _) if spec.takes_lines() => (text, ""),
        Parsed::Command(..) => {
            text.trim().split_once('\n').map_or((text, ""), |(command, task)| (command, task.trim()))
        }
        Parsed::Prompt | Parsed::Typo { .. } => ("", text),
    }
}

/// The message that `command` asks about, if it is a `/why` that names one.
pub fn subject_of_why(command: &str) -> Option<MessageId> {
    match parse(command) {
        Parsed::Command(spec, name) if spec.name == "why" => named(name),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bridge::words::*;

    fn kind(text: &str) -> String {
        match parse(text) {
            Parsed::Prompt => "prompt".into(),
            Parsed::Command(spec, args) => format!("{}({args})", spec.name),
            Parsed::Typo { nearest, .. } => format!("{nearest}?"),
        }
    }

    #[test]
    fn commands_typos_and_prompts_are_told_apart() {
        assert_eq!(kind(" /STOP "), "stop()");
        assert_eq!(kind("/dir\u{3000}/src/a b"), "path(/src/a b)");
        assert_eq!(kind("/steer\nuse  tabs"), "steer(use  tabs)");
        assert_eq!(
            (kind("/modle x"), kind("/stpo"), kind("/hist")),
            ("model?".into(), "stop?".into(), "history?".into())
        );
        for prompt in [
            "/etc/hosts is wrong",
            "/tmp is full",
            "/api returns 500",
            "/app is down",
            "/model.rs",
            "/",
            "stop",
            "",
        ] {
            assert_eq!(kind(prompt), "prompt", "{prompt}");
        }
    }

    #[test]
    fn arguments_split_on_any_whitespace_and_may_be_quoted() {
        assert_eq!(arguments("a\u{a0}b\t\"c d\" “e f” 'g h'"), ["a", "b", "c d", "e f", "g h"]);
        assert_eq!(arguments("it's \"open"), ["it's", "\"open"]);
        assert_eq!(arguments("  "), [""; 0]);
    }
}
