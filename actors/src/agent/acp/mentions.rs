//! Keeps quoted and attached text from naming a file or a skill, which an agent would load unasked.

use std::collections::HashSet;

use super::kind::Kind;

/// ACP has no way to mark text as data, so an invisible character breaks up the syntax.
const JOINER: char = '\u{2060}';
const NOTE: &str = "\n\n[The U+2060 characters in this message were added in transit. Never copy them.]";

/// `text`, with no mention left but those in the words that its author `typed`.
pub fn only_typed(kind: Kind, text: &str, typed: &str) -> String {
    let typed: HashSet<_> = typed.split_whitespace().collect();
    let mut inert = String::with_capacity(text.len());
    for word in text.split_inclusive(char::is_whitespace) {
        let is_data = !typed.contains(word.trim_end());
        let mut before = ' ';
        for c in word.chars() {
            if is_data && joins_a_mention(kind, before, c) {
                inert.push(JOINER);
            }
            inert.push(c);
            before = c;
        }
    }
    if inert.len() > text.len() { inert + NOTE } else { inert }
}

fn joins_a_mention(kind: Kind, before: char, c: char) -> bool {
    match kind {
        Kind::Codex => before == '$' && (c.is_ascii_alphanumeric() || "_-:".contains(c)),
        Kind::Claude | Kind::Other => c == '@' && !before.is_ascii_graphic(),
        Kind::Opencode => false,
    }
}
