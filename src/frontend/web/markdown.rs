//! Markdown, with Discord's additions, as HTML. Nothing in it becomes an element of its own choosing, and nothing
//! is loaded from where it points.

use std::collections::HashMap;

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{
    Alignment, CodeBlockKind, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd, TextMergeStream,
};
use threadkeeper_journal::{Timestamp, UserId};

use super::highlight::highlight;
use crate::render::plain::instant;

const OPTIONS: Options = Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH);
/// Begins a line of small print.
const ASIDE: &str = "-# ";

pub type Names = HashMap<UserId, String>;

pub fn markdown(text: &str, names: &Names) -> Markup {
    let text = with_asides_apart(text);
    if hides_words(&text) {
        return html! { p.verbatim { (with_references(&text, names)) } };
    }
    let mut events = TextMergeStream::new(Parser::new_ext(&text, OPTIONS)).peekable();
    let (mut safe, mut links) = (Vec::new(), Vec::new());
    let raw = |markup: Markup| Event::InlineHtml(markup.0.into());
    while let Some(event) = events.next() {
        safe.push(match event {
            Event::Start(Tag::Paragraph)
                if let Some(Event::Text(text)) = events.peek_mut()
                    && let Some(rest) = text.strip_prefix(ASIDE) =>
            {
                *text = rest.to_owned().into();
                Event::Html(r#"<p class="aside">"#.into())
            }
            Event::Start(Tag::CodeBlock(kind)) => {
                let language = if let CodeBlockKind::Fenced(language) = &kind { language } else { "" };
                let lines = events.by_ref().map_while(|event| {
                    if let Event::Text(code) = event { Some(code.to_string()) } else { None }
                });
                raw(code_block(language, &lines.collect::<String>()))
            }
            Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) => {
                let is_web = link_type != LinkType::Email
                    && url::Url::parse(&dest_url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
                if is_web {
                    links.push(Event::InlineHtml("</a>".into()));
                    let link = html! { a href=(dest_url) rel="noopener noreferrer" target="_blank" {} }.0;
                    Event::InlineHtml(link.trim_end_matches("</a>").to_owned().into())
                } else {
                    links.push(Event::Text(if link_type == LinkType::Inline {
                        format!(" ({dest_url})").into()
                    } else {
                        "".into()
                    }));
                    continue;
                }
            }
            Event::End(TagEnd::Link | TagEnd::Image) if let Some(end) = links.pop() => end,
            // The page has the first two levels. An alignment would be a style, which the policy forbids.
            Event::Start(Tag::Heading { .. }) => Event::Start(Tag::Heading {
                level: HeadingLevel::H3,
                id: None,
                classes: vec![],
                attrs: vec![],
            }),
            Event::End(TagEnd::Heading(_)) => Event::End(TagEnd::Heading(HeadingLevel::H3)),
            Event::Start(Tag::Table(columns)) => {
                Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
            }
            Event::Start(Tag::HtmlBlock) => Event::Html(r#"<p class="verbatim">"#.into()),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Text(text) => raw(with_references(&text, names)),
            Event::SoftBreak => Event::HardBreak,
            event => event,
        });
    }
    let mut page = String::new();
    pulldown_cmark::html::push_html(&mut page, safe.into_iter());
    PreEscaped(page)
}

/// Markdown shows nothing of a definition, a link's title or a surplus cell. In a plan, those would be approved unseen.
fn hides_words(text: &str) -> bool {
    let letters = |text: &str| text.chars().filter(|c| c.is_alphabetic()).count();
    let shown = |event| match event {
        Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => letters(&text),
        Event::Start(
            Tag::Link { link_type: LinkType::Inline, dest_url, .. }
            | Tag::Image { link_type: LinkType::Inline, dest_url, .. },
        ) => letters(&dest_url),
        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language)))
            if language.len() <= 12 && !language.contains(' ') =>
        {
            letters(&language)
        }
        _ => 0,
    };
    Parser::new_ext(text, OPTIONS).map(shown).sum::<usize>() < letters(text)
}

/// Small print ends at its line, and is no part of the list or quote before it.
fn with_asides_apart(text: &str) -> String {
    let blocks = Parser::new_ext(text, OPTIONS).into_offset_iter();
    let code: Vec<_> = blocks
        .filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(_))))
        .map(|(_, range)| range)
        .collect();
    let (mut apart, mut at) = (String::new(), 0);
    for line in text.split_inclusive('\n') {
        let gap =
            if line.starts_with(ASIDE) && !code.iter().any(|block| block.contains(&at)) { "\n" } else { "" };
        apart.extend([gap, line, gap]);
        at += line.len();
    }
    apart
}

fn code_block(language: &str, code: &str) -> Markup {
    let change = |line: &str| match line.bytes().next().filter(|_| language == "diff") {
        Some(b'+') => Some("added"),
        Some(b'-') => Some("removed"),
        _ => None,
    };
    html! { pre { code { @for line in code.split_inclusive('\n') { span class=[change(line)] { (highlight(line, language)) } } } } }
}

/// The script rewrites it for the reader's zone, in one of Discord's styles.
pub fn time(at: Timestamp, style: &str) -> Markup {
    html! { time datetime=(instant(at)) data-style=(style) { (instant(at).strftime("%F %R UTC")) } }
}

/// The people whom `text` mentions.
pub fn mentioned(text: &str) -> impl Iterator<Item = UserId> {
    text.split("<@").skip(1).filter_map(|rest| rest.split_once('>')?.0.parse().ok())
}

/// Times, people and threads, as Discord writes them.
fn with_references(text: &str, names: &Names) -> Markup {
    let reference = |inside: &str| {
        Some(match inside.split_at_checked(1)? {
            ("t", rest) => {
                let (seconds, style) = rest.strip_prefix(':')?.split_once(':')?;
                time(Timestamp(seconds.parse::<u64>().ok()?.checked_mul(1000)?), style)
            }
            ("@", id) => html! { b { "@" (names.get(&id.parse().ok()?).map_or(id, String::as_str)) } },
            ("#", id) => html! { a href={ "/threads/" (id.parse::<u64>().ok()?) } { "#" (id) } },
            _ => return None,
        })
    };
    let mut pieces = text.split('<');
    html! {
        (pieces.next().unwrap_or_default())
        @for piece in pieces {
            @match piece.split_once('>').and_then(|(inside, rest)| Some((reference(inside)?, rest))) {
                Some((reference, rest)) => { (reference) (rest) },
                None => { "<" (piece) },
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(text: &str) -> String {
        markdown(text, &Names::from([(UserId(7), "<b>".into())])).0
    }

    #[test]
    fn text_makes_no_element_and_no_request_of_its_own() {
        assert_eq!(page("a <img src=x> b"), "<p>a &lt;img src=x&gt; b</p>\n");
        assert!(page("<script>\nalert(1)\n</script>").contains("&lt;script&gt;\nalert(1)"));
        assert_eq!(
            page("[a](javascript:alert(1)) [b](/sign-out) <@7>"),
            "<p>a (javascript:alert(1)) b (/sign-out) <b>@&lt;b&gt;</b></p>\n"
        );
        assert!(
            page("![a](https://example.com/a\"b.png)")
                .starts_with(r#"<p><a href="https://example.com/a&quot;b.png""#)
        );
        assert!(!page("|a|\n|:-:|\n|b|").contains("style"));
    }

    #[test]
    fn no_word_is_hidden() {
        for text in [
            "[//]: # (hidden)",
            "[a](https://example.com 'hidden')",
            "|a|\n|-|\n|b|hidden|",
            "```sh hidden\nls\n```",
        ] {
            assert!(page(text).contains("hidden") && !page(text).contains("title="), "{text}");
        }
    }

    #[test]
    fn small_print_is_set_apart_but_not_in_code() {
        assert_eq!(page("- a\n-# b"), "<ul>\n<li>a</li>\n</ul>\n<p class=\"aside\">b</p>\n");
        assert_eq!(page("```\n-# <@7>\n```"), "<pre><code><span>-# &lt;@7&gt;\n</span></code></pre>");
    }
}
