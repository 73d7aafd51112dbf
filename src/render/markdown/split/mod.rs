//! Splits an answer into messages.

#[cfg(test)]
mod tests;

use super::breaks::Breaks;
use super::fences::{Fence, Segment, segments};
use super::length::utf16_len;

/// Splits `text` into chunks of at most `limit` UTF-16 units, in time linear in its length.
///
/// Cuts fall between blocks if they can, then between lines, then between words, and inside a grapheme,
/// link or inline code only if that alone exceeds the limit. A code block is closed at the end of a chunk
/// and reopened with its language, unless its two markers would take up half of every chunk.
///
/// Like Discord, this trims the whitespace around each chunk. No chunk is empty, and nothing else is lost.
///
/// # Panics
///
/// If `limit` is below 2, which some characters need.
pub fn split(text: &str, limit: usize) -> Vec<String> {
    assert!(limit >= 2, "a chunk must have room for any one character");
    let mut chunks = Chunks { limit, done: Vec::new(), current: String::new(), room: limit };
    for segment in segments(text) {
        match segment {
            Segment::Prose(prose) => chunks.add_prose(prose),
            Segment::Code(fence) => chunks.add_fence(&fence),
        }
    }
    chunks.end_chunk();
    chunks.done
}

struct Chunks {
    limit: usize,
    done: Vec<String>,
    current: String,
    /// The UTF-16 units that `current` can still take.
    room: usize,
}

impl Chunks {
    fn add_prose(&mut self, text: &str) {
        let breaks = Breaks::in_prose(text, self.limit);
        let mut start = 0;
        loop {
            if self.current.is_empty() {
                start = text.len() - text[start..].trim_start().len();
            }
            let end = breaks.cut(start, self.room, !self.current.is_empty());
            self.push(&text[start..end]);
            if end == text.len() {
                return;
            }
            self.end_chunk();
            start = end;
        }
    }

    fn add_fence(&mut self, fence: &Fence) {
        let Fence { source, margin, marker, label, code, is_closed } = *fence;
        let quote = fence.quote();
        let labelled = format!("{margin}{marker}{label}");
        let closing = format!("{quote}{marker}");

        let whole = match (code.trim().is_empty(), is_closed) {
            // Blank code has no pieces to carry the opening line, were it cut.
            (true, _) => format!("{labelled}\n{closing}"),
            (false, true) => source.to_owned(),
            (false, false) => format!("{}\n{closing}", source.trim_end()),
        };
        let width = utf16_len(&whole);
        if width <= self.limit {
            if width > self.room {
                self.end_chunk();
            }
            return self.push(&whole);
        }

        let is_affordable = |opening: &String| frame_width(opening, &quote, &closing) <= self.limit / 2;
        let reopening =
            [format!("{closing}{}", fence.language()), closing.clone()].into_iter().find(is_affordable);
        let unlabelled = format!("{margin}{marker}");
        let Some(reopening) = reopening.filter(|_| is_affordable(&unlabelled)) else {
            return self.add_prose(source);
        };
        if is_affordable(&labelled) {
            self.add_code(code, Frame { opening: labelled, reopening, quote, closing });
        } else {
            // The label becomes the first line of the code, where it can be cut like any other.
            let code = format!("{quote}{label}\n{code}");
            self.add_code(&code, Frame { opening: unlabelled, reopening, quote, closing });
        }
    }

    /// Adds code that is too long for one chunk, as several complete blocks.
    fn add_code(&mut self, code: &str, frame: Frame) {
        let Frame { opening, reopening, quote, closing } = &frame;
        let breaks = Breaks::in_code(code, self.limit);
        let mut opening = opening;
        let mut start = 0;
        loop {
            let room = self.room.saturating_sub(frame_width(opening, quote, closing));
            let end = breaks.cut(start, room, !self.current.is_empty());
            let piece = &code[start..end];
            if !piece.trim().is_empty() {
                let quote = if start == 0 || code[..start].ends_with('\n') { "" } else { quote };
                let piece = piece.strip_suffix('\n').unwrap_or(piece);
                self.push(&format!("{opening}\n{quote}{piece}\n{closing}"));
                opening = reopening;
            }
            if end == code.len() {
                return;
            }
            self.end_chunk();
            start = end;
        }
    }

    fn push(&mut self, text: &str) {
        self.current.push_str(text);
        self.room -= utf16_len(text);
    }

    fn end_chunk(&mut self) {
        let chunk = self.current.trim();
        if !chunk.is_empty() {
            self.done.push(chunk.to_owned());
        }
        self.current.clear();
        self.room = self.limit;
    }
}

/// What goes around each piece of a code block.
struct Frame {
    opening: String,
    /// The opening line of every piece but the first.
    reopening: String,
    /// Goes before a piece that begins in the middle of a quoted line.
    quote: String,
    closing: String,
}

fn frame_width(opening: &str, quote: &str, closing: &str) -> usize {
    [opening, "\n", quote, "\n", closing].into_iter().map(utf16_len).sum()
}
