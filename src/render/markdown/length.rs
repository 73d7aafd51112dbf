//! Measures text, and cuts it to a length.

use unicode_segmentation::UnicodeSegmentation;

const ELLIPSIS: &str = "…";

/// Cuts `text` to at most `max_utf16_units`, between graphemes, and marks the cut with an ellipsis.
///
/// Nothing is escaped: this is for places that show no Markdown, such as labels and thread names.
pub fn shorten(text: &str, max_utf16_units: usize) -> String {
    join_within(text.graphemes(true), max_utf16_units, utf16_len)
}

/// Joins as many whole pieces as fit in `max`, counting the ellipsis that stands for the rest.
pub(super) fn join_within(
    pieces: impl Iterator<Item = impl AsRef<str>>,
    max: usize,
    measure: fn(&str) -> usize,
) -> String {
    let mut joined = String::new();
    let mut length = 0;
    let mut end_before_ellipsis = 0;
    for piece in pieces {
        length += measure(piece.as_ref());
        if length > max {
            let ellipsis = if max == 0 { "" } else { ELLIPSIS };
            return [joined[..end_before_ellipsis].trim_end_matches(' '), ellipsis].concat();
        }
        joined.push_str(piece.as_ref());
        if length < max {
            end_before_ellipsis = joined.len();
        }
    }
    joined
}

pub(super) fn utf16_len(text: &str) -> usize {
    text.chars().map(char::len_utf16).sum()
}

pub(super) fn char_len(text: &str) -> usize {
    text.chars().count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_label_is_cut_between_graphemes() {
        assert_eq!(shorten("*a* 🇫🇷🇩🇪", 12), "*a* 🇫🇷🇩🇪");
        assert_eq!(shorten("*a* 🇫🇷🇩🇪", 11), "*a* 🇫🇷…");
        assert_eq!(shorten("*a* 🇫🇷🇩🇪", 8), "*a*…");
        assert_eq!(shorten("a", 0), "");
    }

    proptest! {
        #[test]
        fn a_label_fits_and_is_cut_only_if_it_must_be(text in "\\PC{0,30}", max in 0..40usize) {
            let label = shorten(&text, max);
            prop_assert!(label.encode_utf16().count() <= max);
            prop_assert!(text.starts_with(label.trim_end_matches(ELLIPSIS)));
            prop_assert_eq!(label == text, text.encode_utf16().count() <= max);
        }
    }
}
