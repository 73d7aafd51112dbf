use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use unicode_segmentation::UnicodeSegmentation;

use super::split;

const FAMILY: &str = "👨‍👩‍👧‍👦";
const UNBREAKABLE: [&str; 5] =
    ["[the full manual](http://a.b/c)", "`git log --all`", "https://x.y/z?q", FAMILY, "🇫🇷"];

#[test]
fn short_text_is_one_chunk_and_blank_text_is_none() {
    assert_eq!(split("a\n\n```sh\nls\n```\nb\n", 2000), ["a\n\n```sh\nls\n```\nb"]);
    assert!(split(&" \n".repeat(50), 10).is_empty());
}

#[test]
fn blocks_are_preferred_to_lines_and_lines_to_words() {
    assert_eq!(split("one two three\n\nfour\nfive six", 24), ["one two three", "four\nfive six"]);
    assert_eq!(split("one two three\nfour five six", 24), ["one two three", "four five six"]);
    assert_eq!(split("a\n\none two three four five six", 24), ["a\n\none two three four", "five six"]);
}

#[test]
fn a_heading_stays_with_its_section() {
    assert_eq!(split("one two three\n\n# Next\n\nfour five", 28), ["one two three", "# Next\n\nfour five"]);
}

#[test]
fn emphasis_moves_to_the_next_chunk_whole() {
    assert_eq!(split("one two **three four**", 18), ["one two", "**three four**"]);
}

#[test]
fn what_alone_exceeds_the_limit_is_cut() {
    assert_eq!(split("`one two three`", 10), ["`one two", "three`"]);
    assert_eq!(split(FAMILY, 6), ["👨‍👩‍", "👧‍👦"]);
}

#[test]
fn a_long_code_block_is_reopened_with_its_language() {
    let chunks = split("See:\n```py a.py\nif ready and willing:\n    run(everything)\n```\nDone.", 44);
    assert_eq!(
        chunks,
        ["See:\n```py a.py\nif ready and willing:\n```", "```py\n    run(everything)\n```\nDone."]
    );
}

#[test]
fn a_code_block_that_fits_a_chunk_is_not_cut() {
    assert_eq!(
        split("Run both:\n```sh\nmake\nmake test\n```", 30),
        ["Run both:", "```sh\nmake\nmake test\n```"]
    );
}

#[test]
fn an_unclosed_fence_is_closed_by_its_own_marker() {
    assert_eq!(split("````md\n```\nx\n```\n", 99), ["````md\n```\nx\n```\n````"]);
    assert_eq!(split("<details>\n~~~\nx", 99), ["<details>\n~~~\nx\n~~~"]);
}

#[test]
fn a_block_of_blank_lines_keeps_its_opening() {
    assert_eq!(split(&format!("1. ```sh{}```", "\n".repeat(99)), 40), ["1. ```sh\n```"]);
}

#[test]
fn quoted_code_stays_in_its_quote() {
    let chunks = split("> ```\n> one two three four five six\n> ```", 32);
    assert_eq!(chunks, ["> ```\n> one two three \n> ```", "> ```\n> four five six\n> ```"]);
}

#[test]
fn a_huge_label_and_a_huge_line_fit_and_balance() {
    let text = format!("```rust {}\n{}\n```", "L".repeat(2500), FAMILY.repeat(600));
    let chunks = split(&text, 2000);
    assert!(chunks.iter().all(|chunk| chunk.encode_utf16().count() <= 2000 && fences_balance(chunk)));
    assert!(chunks[1..].iter().all(|chunk| chunk.starts_with("```rust\n")));
    assert_eq!(chunks.concat().matches('L').count(), 2500);
    assert_eq!(chunks.concat().matches(FAMILY).count(), 600);
}

/// Judged by CommonMark: a paragraph after the chunk would not be swallowed by a code block.
fn fences_balance(chunk: &str) -> bool {
    let text = format!("{chunk}\n\nafter");
    Parser::new(&text).any(|event| event == Event::Text("after".into()))
}

fn fenced_code(markdown: &str) -> String {
    let mut is_code = false;
    let mut code = String::new();
    for event in Parser::new(markdown) {
        match event {
            Event::Start(tag) => is_code = matches!(tag, Tag::CodeBlock(CodeBlockKind::Fenced(_))),
            Event::Text(text) if is_code => code.push_str(&text),
            _ => {}
        }
    }
    code
}

/// The text without what the splitter may add or drop. The only language in these tests is "RUST".
fn substance(text: &str) -> String {
    text.replace(|c: char| c.is_whitespace() || "`~>RUST".contains(c), "")
}

/// Well-formed Markdown, except that the last fence may be left open.
fn document() -> impl Strategy<Value = String> {
    let word = prop_oneof![4 => "[a-z]{1,9}", 1 => "[a-z漢]{40,150}", 2 => select(&UNBREAKABLE).prop_map(String::from)];
    let line = vec(word, 1..12).prop_map(|words| words.join(" ")).boxed();
    let prose = (select(&["", "# ", "- ", "> "]), vec(line.clone(), 1..4))
        .prop_map(|(lead, lines)| lines.iter().map(|line| format!("{lead}{line}\n")).collect::<String>());
    let code_line =
        (line, select(&["", "", "\n", " ``` x", " ~~~"])).prop_map(|(line, end)| format!("{line}{end}\n"));
    let fence = (select(&["```", "~~~", "`````"]), select(&["", "RUST"]), vec(code_line, 0..8))
        .prop_map(|(marker, language, lines)| format!("{marker}{language}\n{}{marker}\n", lines.concat()));
    (vec(prop_oneof![prose, fence], 0..8), select(&["", "\n```RUST\nleft open"]))
        .prop_map(|(blocks, ending)| blocks.join("\n") + ending)
}

fn noise() -> impl Strategy<Value = String> {
    "([-a1 >#*`~\\[\\]()\r\n\t\u{301}\u{200D}\u{2003}👍🇫]|\n```|\n~~~|```\n|http://| {20}|a{20}){0,80}"
}

proptest! {
    #[test]
    fn any_text_fits_and_none_is_lost(text in prop_oneof![noise(), document()], limit in 2..120usize) {
        let chunks = split(&text, limit);
        for chunk in &chunks {
            prop_assert!(chunk.encode_utf16().count() <= limit, "{chunk:?}");
            prop_assert!(!chunk.is_empty() && chunk == chunk.trim(), "{chunk:?}");
        }
        // A label in the noise is repeated as a language, so there may be more than there was.
        let kept = substance(&chunks.concat());
        let mut rest = kept.chars();
        prop_assert!(substance(&text).chars().all(|wanted| rest.any(|found| found == wanted)));
    }

    #[test]
    fn fences_balance_and_hold_the_same_code(text in document(), limit in 40..300usize) {
        let chunks = split(&text, limit);
        for chunk in &chunks {
            prop_assert!(fences_balance(chunk), "{chunk:?}");
        }
        let code: String = chunks.iter().map(|chunk| fenced_code(chunk)).collect();
        prop_assert_eq!(code.replace([' ', '\n'], ""), fenced_code(&text).replace([' ', '\n'], ""));
        prop_assert_eq!(substance(&chunks.concat()), substance(&text));
    }

    #[test]
    fn links_code_and_graphemes_stay_whole(parts in vec(select(&UNBREAKABLE), 0..30), gap in "[ 漢]", limit in 32..99usize) {
        // A bare URL runs on to the next space.
        let text = parts.join(&gap).replace("?q", "?q ");
        let chunks = split(&text, limit);
        for part in UNBREAKABLE {
            let whole: usize = chunks.iter().map(|chunk| chunk.matches(part).count()).sum();
            prop_assert_eq!(whole, text.matches(part).count(), "{} in {:?}", part, chunks);
        }
        let graphemes = |text: &str| text.graphemes(true).filter(|grapheme| *grapheme != " ").count();
        prop_assert_eq!(chunks.iter().map(|chunk| graphemes(chunk)).sum::<usize>(), graphemes(&text));
    }
}
