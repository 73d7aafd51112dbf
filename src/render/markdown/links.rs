//! Links to files on the agent's machine, which Discord can neither open nor show as links.

use pulldown_cmark::{Event, LinkType, Parser, Tag, TagEnd};

use super::inline_code;

const LONGEST_NAME: usize = 200;

/// Each link that leads to no web page becomes its label and its file's name.
pub fn name_local_links(markdown: &str) -> String {
    let (mut named, mut done) = (String::new(), 0);
    let mut events = Parser::new(markdown).into_offset_iter();
    while let Some((event, range)) = events.next() {
        let Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) =
            event
        else {
            continue;
        };
        let is_local =
            dest_url.starts_with("file:") || !(dest_url.contains("://") || dest_url.starts_with("mailto:"));
        // `handlers[0](event)` is code that lacks its backticks.
        let is_code =
            markdown[..range.start].ends_with(char::is_alphanumeric) || !dest_url.contains(['/', '.']);
        if !is_local || is_code || !matches!(link_type, LinkType::Inline | LinkType::Autolink) {
            continue;
        }
        let inside = events
            .by_ref()
            .take_while(|(it, at)| !(matches!(it, Event::End(TagEnd::Link | TagEnd::Image)) && *at == range));
        let label: String = inside
            .filter_map(|(it, _)| {
                if let Event::Text(text) | Event::Code(text) = it { Some(text.into_string()) } else { None }
            })
            .collect();
        let file = dest_url.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        named += &markdown[done..range.start];
        named += &match label.as_str() {
            _ if link_type == LinkType::Autolink || file.starts_with(&label) => {
                inline_code(file, LONGEST_NAME)
            }
            label if label.ends_with(file) => inline_code(label, usize::MAX),
            label => format!("{label} ({})", inline_code(file, LONGEST_NAME)),
        };
        done = range.end;
    }
    named + &markdown[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_local_link_becomes_a_name_and_nothing_else_changes() {
        for (written, shown) in [
            ("See [parser.rs](/home/me/shop/parser.rs:12).", "See `parser.rs:12`."),
            ("[the parser](file:///home/me/parser.rs)", "the parser (`parser.rs`)"),
            ("[`src/a.rs`](src/a.rs) and <file:///tmp/b.txt>", "`src/a.rs` and `b.txt`"),
        ] {
            assert_eq!(name_local_links(written), shown);
        }
        let kept = "[docs](https://example.com/a.rs), `[a](/b.rs)`, handlers[0](a.b) and <me@example.com>";
        assert_eq!(name_local_links(kept), kept);
    }
}
