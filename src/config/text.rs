//! Small things to do with text that several edges need.

use encoding_rs::{Encoding, UTF_8};

/// Text as people save it: UTF-8 or UTF-16, with or without a byte-order mark. `None` if it is not text.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| (unmarked_encoding(bytes), 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..])?;
    let is_binary = text.chars().any(|c| c < '\x07');
    (!is_binary).then(|| text.into_owned())
}

/// In UTF-16, most characters of code and logs have a zero in the same half.
fn unmarked_encoding(bytes: &[u8]) -> &'static Encoding {
    let mostly_zero =
        |half: usize| bytes.iter().skip(half).step_by(2).filter(|byte| **byte == 0).count() * 4 > bytes.len();
    match (mostly_zero(0), mostly_zero(1)) {
        (false, true) => encoding_rs::UTF_16LE,
        (true, false) => encoding_rs::UTF_16BE,
        _ => UTF_8,
    }
}

/// The number of the line that `error` is about, and advice if that line shows a common slip.
pub fn toml_slip(source: &str, error: &toml::de::Error) -> (usize, String) {
    const SLIPS: [(&[&str], &str); 5] = [
        (&["\r"], "its lines end in a bare carriage return; save it with LF or CRLF"),
        (&["```"], "remove the Markdown fence that was pasted with the config"),
        (&["“", "”", "‘", "’"], "that line has curly quotes; type straight ones"),
        (&["\u{a0}", "\u{3000}", "\u{200b}"], "that line has a space that is not a plain one; type it again"),
        (&["\\"], "within double quotes a backslash starts an escape; use single quotes"),
    ];
    let before = error.span().and_then(|span| source.get(..span.start)).unwrap_or_default();
    let index = before.matches('\n').count();
    let line =
        source.lines().nth(index).filter(|_| source.parse::<toml::Table>().is_err()).unwrap_or_default();
    let slip = SLIPS.iter().find(|(signs, _)| signs.iter().any(|sign| line.contains(sign)));
    (index + 1, slip.map(|(_, advice)| format!("\nhelp: {advice}")).unwrap_or_default())
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |candidate: &str| strsim::jaro_winkler(&word.to_lowercase(), candidate);
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// Replaces the control characters by which text could take over a terminal.
pub fn printable(text: &str) -> String {
    text.replace("\r\n", "\n").replace(is_unprintable, "\u{fffd}")
}

pub fn is_unprintable(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_read_in_every_common_encoding_and_binary_is_not() {
        let text = "naïve log\r\n";
        let utf16 = |mark: &str, bytes: fn(u16) -> [u8; 2]| {
            format!("{mark}{text}").encode_utf16().flat_map(bytes).collect()
        };
        let saved: [Vec<u8>; 6] = [
            text.into(),
            format!("\u{feff}{text}").into(),
            utf16("\u{feff}", u16::to_le_bytes),
            utf16("\u{feff}", u16::to_be_bytes),
            utf16("", u16::to_le_bytes),
            utf16("", u16::to_be_bytes),
        ];
        for bytes in saved {
            assert_eq!(decode(&bytes).as_deref(), Some(text), "{bytes:?}");
        }
        assert_eq!(decode(b"PK\x03\x04\x14\0\0\0"), None);
    }
}
