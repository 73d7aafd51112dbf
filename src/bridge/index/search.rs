//! Prompts, answers and the names of changed files, by their words.

use threadkeeper_actors::session::plainly;
use threadkeeper_journal::{Holder, Seq, StreamId, Timestamp};
use unicode_width::UnicodeWidthChar;

use super::{Index, unsigned};

/// Stand before and after each match in an excerpt.
pub const MARKS: [char; 2] = ['\u{e000}', '\u{e001}'];
/// Parts words where nothing shows. Chinese and Japanese have no spaces, so each of their characters is a word.
const GAP: char = '\u{200b}';
const MAX_CHARS: usize = 100_000;
const MAX_WORDS: usize = 16;
/// The latest so many threads that match are looked at.
const CANDIDATES: i64 = 500;

pub struct Hit {
    pub thread: Holder,
    pub seq: Seq,
    pub at: Timestamp,
    /// `prompt`, `answer` or `files`.
    pub kind: String,
    pub excerpt: String,
}

pub(super) fn searchable(text: &str) -> String {
    let text = plainly(&text.chars().take(MAX_CHARS).filter(|c| !MARKS.contains(c)).collect::<String>());
    let parted = |c: char| {
        (c.is_alphabetic() && (c.width() == Some(2) || ('\u{e00}'..'\u{f00}').contains(&c))).then_some(GAP)
    };
    text.chars().flat_map(|c| [parted(c), Some(c), parted(c)]).flatten().collect()
}

impl Index {
    /// The latest match of each thread that has a passage with all of `words`, or with words that begin so.
    pub fn search(&self, words: &str) -> anyhow::Result<Vec<Hit>> {
        // Within quotes nothing is an operator.
        let phrase = |word: &str| format!("\"{}\"* ", searchable(word).replace(['"', '\0'], " "));
        let query: String = words
            .split_whitespace()
            .filter(|word| word.chars().any(char::is_alphanumeric))
            .take(MAX_WORDS)
            .map(phrase)
            .collect();
        if query.is_empty() {
            return Ok(Vec::new());
        }
        let mut matches = self.db.prepare_cached(&format!(
            "select thread, title, seq, at, kind, (select snippet(words, 0, '{}', '{}', '…', 20) from words(?1) where rowid = passages.id)
            from passages join threads on threads.id = thread where passages.id in (
                select max(id) from words(?1) join passages on id = words.rowid group by thread order by max(at) desc limit {CANDIDATES}
            ) order by at desc",
MARKS[0], MARKS[1]
        ))?;
        let hit = |row: &rusqlite::Row<'_>| {
            let excerpt =
                row.get::<_, String>(5)?.replace(GAP, "").split_whitespace().collect::<Vec<_>>().join(" ");
            let thread = Holder { thread: StreamId(unsigned(row, 0)?), title: row.get(1)? };
            Ok(Hit {
                thread,
                seq: Seq(unsigned(row, 2)?),
                at: Timestamp(unsigned(row, 3)?),
                kind: row.get(4)?,
                excerpt,
            })
        };
        Ok(matches.query_map([query], hit)?.collect::<Result<_, _>>()?)
    }
}
