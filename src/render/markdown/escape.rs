//! Shows text from users, tools and file names so that it cannot format, link or mention anything.

use unicode_segmentation::UnicodeSegmentation;

use super::fences::is_language;
use super::length::{char_len, join_within};

const ZERO_WIDTH_SPACE: char = '\u{200B}';

/// `text` on one line, with Markdown and mentions neutralised.
///
/// The result has at most `max_chars` characters, escapes and the ellipsis of a cut included.
pub fn plain(text: &str, max_chars: usize) -> String {
    let line = one_line(text);
    let leading_digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let is_syntax = |at: usize, character| match character {
        '\\' | '*' | '_' | '~' | '`' | '|' | '[' | ']' | '<' | '>' => true,
        '#' | '-' | '+' => at == 0,
        '.' | ')' => {
            at > 0 && at == leading_digits && line[at + 1..].chars().next().is_none_or(|next| next == ' ')
        }
        // Inside a URL Discord would show the other backslashes.
        ':' => line[at..].starts_with("://"),
        _ => false,
    };
    let graphemes = line.grapheme_indices(true).map(|(start, grapheme)| {
        let mut escaped = String::new();
        for (offset, character) in grapheme.char_indices() {
            escaped.extend(is_syntax(start + offset, character).then_some('\\'));
            escaped.push(character);
            // A backslash changes how a mention looks, but it still pings.
            escaped.extend((character == '@').then_some(ZERO_WIDTH_SPACE));
        }
        escaped
    });
    join_within(graphemes, max_chars, char_len)
}

/// `text` on one line, as inline code.
///
/// The result has at most `max_chars` characters, backticks included. It is empty if there is nothing to show.
pub fn inline_code(text: &str, max_chars: usize) -> String {
    let line = separate_backticks(&one_line(text), 1);
    let (open, close) = if line.contains('`') { ("`` ", " ``") } else { ("`", "`") };
    let code =
        join_within(line.graphemes(true), max_chars.saturating_sub(open.len() + close.len()), char_len);
    if code.is_empty() { code } else { [open, &code, close].concat() }
}

/// `text` as a code block. A `language` that is not a plain name is left out.
///
/// Discord ends a block at any three backticks, however long the opening fence, so longer runs in `text`
/// are broken up with zero-width spaces.
pub fn code_block(language: &str, text: &str) -> String {
    let language = if is_language(language) { language } else { "" };
    let code = separate_backticks(text.strip_suffix('\n').unwrap_or(text), 2);
    format!("```{language}\n{code}\n```")
}

fn one_line(text: &str) -> String {
    let is_gap = |character: char| character.is_whitespace() || character.is_control();
    // These would reorder the rest of the line, our own words included.
    let sets_direction = |character| matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    let text = text.replace(sets_direction, "");
    text.split(is_gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

fn separate_backticks(text: &str, longest_run: usize) -> String {
    let mut separated = String::with_capacity(text.len());
    let mut run = 0;
    for character in text.chars() {
        run = if character == '`' { run + 1 } else { 0 };
        if run > longest_run {
            separated.push(ZERO_WIDTH_SPACE);
            run = 1;
        }
        separated.push(character);
    }
    separated
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, TextMergeStream};

    use super::*;

    const UNRULY: &str = "([-+#>*_~`|<@:.!()\\[\\]\\\\ \n\ta1é👍]|```|1\\. |@everyone|<@1>|https://a){0,20}";

    fn parse(markdown: &str) -> Vec<Event<'_>> {
        TextMergeStream::new(Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH)).collect()
    }

    fn visible(text: &str) -> String {
        text.replace(ZERO_WIDTH_SPACE, "")
    }

    fn collapsed(text: &str) -> String {
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn discords_own_syntax_is_neutralised() {
        assert_eq!(plain("@here <@&1> <#2>", 99), "@\u{200B}here \\<@\u{200B}&1\\> \\<#2\\>");
        assert_eq!(plain("-# ||a|| https://b", 99), r"\-# \|\|a\|\| https\://b");
        assert_eq!(plain("1.5\r\n\0gnp\u{202E}.exe", 99), "1.5 gnp.exe");
    }

    #[test]
    fn a_cut_splits_neither_an_escape_nor_a_grapheme() {
        assert_eq!(plain("ab*cd", 4), "ab…");
        assert_eq!(plain("ab👩‍💻cd", 5), "ab…");
        assert_eq!(inline_code("cargo test", 8), "`cargo…`");
    }

    #[test]
    fn code_keeps_its_backticks() {
        assert_eq!(inline_code("echo `date`", 99), "`` echo `date` ``");
        assert_eq!(code_block("c++", "a ```\n"), "```c++\na ``\u{200B}`\n```");
    }

    proptest! {
        #[test]
        fn plain_text_reads_as_itself(text in UNRULY, max in 1..120usize) {
            prop_assume!(!text.trim().is_empty());
            let escaped = plain(&text, max);
            prop_assert!(char_len(&escaped) <= max);
            prop_assert!(!escaped.contains("@everyone") && !escaped.contains("<@1"));
            let [Event::Start(Tag::Paragraph), Event::Text(shown), Event::End(_)] = &parse(&escaped)[..] else {
                panic!("{escaped:?} has formatting");
            };
            match visible(shown).strip_suffix('…') {
                Some(start) => prop_assert!(collapsed(&text).starts_with(start)),
                None => prop_assert_eq!(visible(shown), collapsed(&text)),
            }
        }

        #[test]
        fn nothing_breaks_out_of_inline_code(text in UNRULY, max in 7..120usize) {
            prop_assume!(!text.trim().is_empty());
            let code = inline_code(&text, max);
            prop_assert!(char_len(&code) <= max && !code.contains("```"));
            let [_, Event::Code(shown), Event::End(TagEnd::Paragraph)] = &parse(&code)[..] else {
                panic!("{code:?} is not one span of code");
            };
            prop_assert!(collapsed(&text).starts_with(visible(shown).trim_end_matches('…')));
        }

        #[test]
        fn nothing_breaks_out_of_a_code_block(language in UNRULY, text in UNRULY) {
            let block = code_block(&language, &text);
            let (_, code) = block.strip_suffix("\n```").unwrap().split_once('\n').unwrap();
            prop_assert_eq!(block.matches("```").count(), 2);
            prop_assert_eq!(visible(code), text.strip_suffix('\n').unwrap_or(&text));
        }
    }
}
