//! Times, counts and text for where there is no Markdown: a terminal, a log or a page.

use jiff::tz::TimeZone;
use threadkeeper_journal::Timestamp;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::config::text::printable;

/// Serialises as RFC 3339, in UTC.
pub fn instant(at: Timestamp) -> jiff::Timestamp {
    let millis = i64::try_from(at.0).unwrap_or(i64::MAX);
    jiff::Timestamp::from_millisecond(millis).unwrap_or(jiff::Timestamp::MAX)
}

pub fn local(at: Timestamp, zone: &TimeZone, format: &str) -> String {
    zone.to_datetime(instant(at)).strftime(format).to_string()
}

/// `text` as one line of at most `columns`.
pub fn fit(text: &str, columns: usize) -> String {
    let words: Vec<_> = text.split_whitespace().take(columns).collect();
    let line = printable(&words.join(" "));
    if line.width() <= columns {
        return line;
    }
    let mut used = 0;
    let fits = |grapheme: &&str| {
        used += grapheme.width();
        used < columns
    };
    line.graphemes(true).take_while(fits).chain(["…"]).collect()
}

/// `1 thread`, `2 threads`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}
