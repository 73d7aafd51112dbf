//! Splitting what people type into words and arguments.

/// The first word, and the rest as it was typed.
pub fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// The first argument, without the quotes around it, and the rest. Phones curl their quotes.
pub fn first_argument(text: &str) -> (&str, &str) {
    let text = text.trim();
    let closers: &[char] = match text.chars().next() {
        Some('"' | '“' | '„' | '”') => &['"', '”', '“'],
        Some('\'' | '‘' | '’') => &['\'', '’'],
        Some('`') => &['`'],
        _ => &[],
    };
    let inside = &text[text.ceil_char_boundary(1)..];
    inside.split_once(closers).map_or_else(|| first_word(text), |(quoted, rest)| (quoted, rest.trim_start()))
}

pub fn arguments(mut text: &str) -> Vec<&str> {
    let next = || {
        let (argument, rest) = first_argument(Some(text).filter(|text| !text.trim().is_empty())?);
        text = rest;
        Some(argument)
    };
    std::iter::from_fn(next).collect()
}

pub fn is(word: &str, keyword: &str) -> bool {
    word.eq_ignore_ascii_case(keyword)
}
