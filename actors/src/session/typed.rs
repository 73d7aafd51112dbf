//! What people type, whatever their keyboard.

use threadkeeper_journal::Part;
use unicode_normalization::UnicodeNormalization;

/// The zeros of the digits that keyboards for Arabic, Persian, Devanagari, Bengali and Thai give.
const ZEROS: [char; 5] = ['٠', '۰', '०', '০', '๐'];

/// With ASCII for full-width letters and signs, and for other scripts' digits.
pub fn plainly(text: &str) -> String {
    let digit =
        |c: char| ZEROS.iter().find_map(|zero| char::from_digit((c as u32).checked_sub(*zero as u32)?, 10));
    text.nfkc().map(|c| digit(c).unwrap_or(c)).collect()
}

/// The item whose number, from 1, is `word`: `2`, `#2`, `2.` or `2️⃣`.
pub(super) fn numbered<'a, T>(items: &'a [T], word: &str) -> Option<&'a T> {
    let word = plainly(word);
    let digits =
        word.trim().trim_start_matches('#').trim_end_matches(['.', '。', ')', '\u{fe0f}', '\u{20e3}']);
    items.get(digits.parse::<usize>().ok()?.checked_sub(1)?)
}

/// What typed text means for `part`: options by number or by label, or else the text itself.
pub(crate) fn values(part: &Part, text: &str) -> Vec<String> {
    let option = |word: &str| {
        let folded = |text: &str| plainly(text).trim().to_lowercase();
        let by_label = part.options.iter().find(|option| folded(&option.label) == folded(word));
        by_label.or_else(|| numbered(&part.options, word)).map(|option| option.label.clone())
    };
    let list = |separators: &[char]| {
        let text = plainly(text);
        let words = text.split(separators).filter(|word| !word.trim().is_empty());
        words.map(option).collect::<Option<Vec<_>>>().filter(|labels| part.multiple && !labels.is_empty())
    };
    let chosen = option(text)
        .map(|label| vec![label])
        .or_else(|| list(&[',', '、', '،', ';']))
        .or_else(|| list(&[',', ' ']));
    chosen.unwrap_or_else(|| vec![text.trim().to_owned()])
}
