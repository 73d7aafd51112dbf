//! What an agent has said in a turn, on any protocol.
//!
//! Text is open until something shows what it is. If a tool call follows and it is short, it is an aside, which
//! may vanish with the progress card. All other text is the answer, and reaches the thread.

use std::mem;

/// Ends a text that was longer than we keep.
pub const CUT_MARK: &str = "\n\n[… cut at 1 MiB]";
const MAX_BYTES: usize = 1 << 20;
const ASIDE_BYTES: usize = 400;
const ASIDE_LINES: usize = 3;

#[derive(Default)]
pub struct Transcript {
    /// The answer so far, and then the blocks that are still open.
    blocks: Vec<Block>,
    /// How many of them are certain to be answer.
    settled: usize,
    bytes: usize,
    is_cut: bool,
    /// What was said before the latest tool call.
    remark: String,
    /// The next text goes on exactly where the last ended.
    continues: bool,
    /// What is open now may have answered the prompt, whatever follows it.
    keeps_open_text: bool,
}

struct Block {
    id: Option<String>,
    text: String,
}

impl Transcript {
    /// A whole message, or a whole block of one.
    pub fn said(&mut self, id: Option<&str>, text: &str) {
        let continues = mem::take(&mut self.continues);
        if continues || !text.trim().is_empty() {
            self.add(id, text, continues);
        }
    }

    /// A piece of the message `id`.
    pub fn streamed(&mut self, id: Option<&str>, text: &str) {
        let continues = self.open().last().is_some_and(|block| block.id.as_deref() == id);
        self.add(id, text, continues);
    }

    fn add(&mut self, id: Option<&str>, text: &str, continues: bool) {
        let room = if self.is_cut { 0 } else { MAX_BYTES.saturating_sub(self.bytes) };
        let kept = &text[..text.floor_char_boundary(room)];
        self.is_cut |= kept.len() < text.len();
        self.bytes += kept.len();
        match self.blocks[self.settled..].last_mut() {
            Some(block) if continues => block.text += kept,
            _ if kept.is_empty() => {}
            _ => {
                self.bytes += id.map_or(0, str::len);
                self.blocks.push(Block { id: id.map(str::to_owned), text: kept.into() });
            }
        }
    }

    /// The model was cut off, and has been told to go on from there.
    pub fn was_cut_off(&mut self) {
        self.continues = true;
    }

    /// The agent has taken back these messages, or is about to say them again.
    pub fn retract(&mut self, ids: &[String]) {
        let is_named = |block: &Block| block.id.as_ref().is_some_and(|id| ids.contains(id));
        self.settled -= self.blocks[..self.settled].iter().filter(|block| is_named(block)).count();
        self.blocks.retain(|block| !is_named(block));
        self.count_bytes();
    }

    pub fn called_a_tool(&mut self) {
        let (said, is_kept) = (joined(self.open()), mem::take(&mut self.keeps_open_text));
        if !is_kept && is_aside(&said) && !self.is_cut {
            self.blocks.truncate(self.settled);
            self.count_bytes();
        }
        self.answered();
        if !said.is_empty() {
            self.remark = said;
        }
    }

    pub fn answered(&mut self) {
        (self.settled, self.continues) = (self.blocks.len(), false);
    }

    /// A steer has come in, perhaps in the middle of a message.
    pub fn steered(&mut self) {
        self.keeps_open_text = !self.open().is_empty();
    }

    /// What was said last before a tool call.
    pub fn remark(&self) -> &str {
        &self.remark
    }

    /// Removes the last message, if it is open and has no id.
    pub fn take_anonymous(&mut self) -> Option<String> {
        self.open().last().filter(|block| block.id.is_none())?;
        self.blocks.pop().map(|block| block.text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// Removes the answer so far, which cannot wait for the end of the turn.
    pub fn take_answer(&mut self) -> String {
        let Self { blocks, is_cut, remark, .. } = mem::take(self);
        let answer = joined(&blocks) + if is_cut { CUT_MARK } else { "" };
        if !answer.ends_with(&remark) {
            self.remark = remark;
        }
        answer
    }

    /// The same with the latest aside, which is worth reading if it introduces a question or is all there is.
    pub fn take_all(&mut self) -> String {
        let ends_with_aside = self.open().is_empty();
        let (answer, aside) = (self.take_answer(), mem::take(&mut self.remark));
        let aside =
            Some(aside).filter(|aside| ends_with_aside && !aside.is_empty() && !answer.contains(aside));
        Some(answer)
            .filter(|answer| !answer.is_empty())
            .into_iter()
            .chain(aside)
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    pub fn into_answer(mut self) -> String {
        Some(self.take_answer()).filter(|answer| !answer.is_empty()).unwrap_or(self.remark)
    }

    fn open(&self) -> &[Block] {
        &self.blocks[self.settled..]
    }

    fn count_bytes(&mut self) {
        self.bytes = self.blocks.iter().map(|it| it.text.len() + it.id.as_ref().map_or(0, String::len)).sum();
    }
}

/// Short enough to have been read in passing.
pub fn is_aside(text: &str) -> bool {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    text.len() <= ASIDE_BYTES && lines.count() <= ASIDE_LINES && !text.contains("```")
}

fn joined(blocks: &[Block]) -> String {
    let texts = blocks.iter().map(|block| block.text.trim_start_matches('\n').trim_end());
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_short_aside_is_left_out() {
        let (mut transcript, findings) = (Transcript::default(), "- a finding\n".repeat(30));
        for text in ["Looking.", &findings, "One more thing."] {
            transcript.said(None, text);
            transcript.called_a_tool();
        }
        transcript.said(None, "Done.");
        assert_eq!(transcript.into_answer(), format!("{findings}\nDone."));
    }

    #[test]
    fn what_was_taken_for_a_question_is_not_said_again() {
        let mut transcript = Transcript::default();
        transcript.said(None, "There are two ways.");
        transcript.called_a_tool();
        assert_eq!(transcript.take_all(), "There are two ways.");
        assert_eq!(transcript.into_answer(), "");
    }

    #[test]
    fn an_answer_past_the_bound_says_that_it_was_cut() {
        let mut transcript = Transcript::default();
        transcript.said(None, &"€".repeat(1 << 20));
        transcript.said(None, "!");
        assert_eq!(transcript.into_answer(), "€".repeat((1 << 20) / 3) + CUT_MARK);
    }
}
