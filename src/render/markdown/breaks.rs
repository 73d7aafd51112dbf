//! Rates every position in a text as a place to end a message.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use unicode_segmentation::UnicodeSegmentation;

use super::fences::is_margin;

/// From worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Quality {
    InCharacter,
    InGrapheme,
    InLinkOrCode,
    /// In emphasis or a bare URL, or where the cut would make backticks or tildes into a fence.
    Awkward,
    InWord,
    Word,
    Line,
    Block,
}

pub(super) struct Breaks {
    /// The length of a whole message.
    limit: usize,
    /// For each byte offset up to the text's length, how good a cut there would be.
    quality: Vec<Quality>,
    /// For each byte offset up to the text's length, the UTF-16 units before it.
    units: Vec<usize>,
}

impl Breaks {
    pub fn in_code(text: &str, limit: usize) -> Self {
        let mut units = vec![0];
        let mut quality = vec![Quality::InCharacter; text.len() + 1];
        for (at, character) in text.char_indices() {
            quality[at] = Quality::InGrapheme;
            units.resize(at + character.len_utf8() + 1, units[at] + character.len_utf16());
        }
        let mut breaks = Self { limit, quality, units };
        breaks.rate_words(text);
        breaks.avoid_false_fences(text);
        breaks.rate_lines(text);
        breaks
    }

    pub fn in_prose(text: &str, limit: usize) -> Self {
        let mut breaks = Self::in_code(text, limit);
        let (mut links_and_code, mut emphasis) = (Vec::new(), Vec::new());
        for (event, range) in Parser::new_ext(text, Options::ENABLE_STRIKETHROUGH).into_offset_iter() {
            match event {
                Event::Code(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                    links_and_code.push(range)
                }
                Event::Start(Tag::Emphasis | Tag::Strong | Tag::Strikethrough) => emphasis.push(range),
                Event::Start(_) | Event::Rule if breaks.quality[range.start] >= Quality::Line => {
                    breaks.quality[range.start] = Quality::Block;
                }
                Event::End(TagEnd::Heading(_)) => {
                    // A heading belongs in the same message as what it introduces.
                    let next_block = text.len() - text[range.end..].trim_start().len();
                    breaks.lower(range.end..next_block + 1, Quality::Word);
                }
                _ => {}
            }
        }
        breaks.keep_whole(links_and_code, Quality::InLinkOrCode);
        breaks.keep_whole(emphasis, Quality::Awkward);
        breaks.keep_whole(bare_urls(text), Quality::Awkward);
        breaks
    }

    /// Where to end a piece that begins at `start` and may take `room` UTF-16 units.
    ///
    /// With `may_be_empty` the answer can be `start` itself: the text is better off in the next message.
    pub fn cut(&self, start: usize, room: usize, may_be_empty: bool) -> usize {
        let end = self.units.len() - 1;
        if self.width(start..end) <= room {
            return end;
        }
        let candidates =
            (start + usize::from(!may_be_empty)..end).take_while(|&at| self.width(start..at) <= room);
        // Keeping words whole comes first. Lines and blocks count only if they leave the message half full.
        let best = candidates.max_by_key(|&at| {
            let quality = if at == start { Quality::Block } else { self.quality[at] };
            let is_half_full = room - self.width(start..at) <= self.limit / 2;
            (quality.min(Quality::Word), is_half_full.then_some(quality))
        });
        best.expect("an empty message has room for a character")
    }

    fn rate_words(&mut self, text: &str) {
        for (at, grapheme) in text.grapheme_indices(true) {
            let at_space = grapheme.trim().is_empty() || text[..at].ends_with(char::is_whitespace);
            self.quality[at] = if at_space { Quality::Word } else { Quality::InWord };
        }
    }

    /// A marker in the middle of a line must not come to begin one, nor one at its start to stand alone.
    fn avoid_false_fences(&mut self, text: &str) {
        for (at, marker) in text.match_indices("```").chain(text.match_indices("~~~")) {
            let before = text[..at].trim_end_matches(is_margin).len();
            let after = text.len() - text[at + marker.len()..].trim_start().len();
            self.lower(before..after + 1, Quality::Awkward);
        }
    }

    fn rate_lines(&mut self, text: &str) {
        self.quality[0] = Quality::Line;
        for (at, _) in text.match_indices('\n') {
            self.quality[at + 1] = Quality::Line;
        }
    }

    /// Lowers the inside of each span that a message can hold. `spans` are ordered by their start.
    fn keep_whole(&mut self, spans: impl IntoIterator<Item = Range<usize>>, ceiling: Quality) {
        let mut done = 0;
        for span in spans {
            // Skipping the spans within another keeps deep nesting linear.
            if span.end > done && self.width(span.clone()) <= self.limit {
                self.lower(span.start + 1..span.end, ceiling);
                done = span.end;
            }
        }
    }

    fn lower(&mut self, offsets: Range<usize>, ceiling: Quality) {
        for quality in &mut self.quality[offsets] {
            *quality = ceiling.min(*quality);
        }
    }

    fn width(&self, range: Range<usize>) -> usize {
        self.units[range.end] - self.units[range.start]
    }
}

/// Discord links these, although CommonMark does not.
fn bare_urls(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    text.split_inclusive(char::is_whitespace).filter_map(move |word| {
        let start = end;
        end += word.len();
        let scheme = word.find("https://").or_else(|| word.find("http://"))?;
        Some(start + scheme..start + word.trim_end().len())
    })
}
