//! Picks the answer out of an agent's streamed messages, which ACP does not label.

use std::mem;

use crate::agent::rpc::{append, append_paragraph};

#[derive(Default)]
pub struct Transcript {
    /// What was said before a steer, and may have answered the prompt.
    kept: String,
    /// What was said before the latest tool call.
    commentary: String,
    /// What has been said since.
    latest: String,
    keep_latest: bool,
    message: Option<String>,
    /// Where that message begins in `latest`.
    message_start: usize,
}

impl Transcript {
    pub fn say(&mut self, message: Option<&str>, chunk: &str) {
        if self.message.as_deref() == message {
            return append(&mut self.latest, chunk);
        }
        self.message = message.map(str::to_owned);
        self.message_start = self.latest.trim_end().len();
        append_paragraph(&mut self.latest, chunk);
    }

    pub fn tool_started(&mut self) {
        let said = mem::take(&mut self.latest);
        self.message_start = 0;
        if mem::take(&mut self.keep_latest) {
            append_paragraph(&mut self.kept, said.trim());
        } else if !said.trim().is_empty() {
            self.commentary = said;
        }
    }

    pub fn steered(&mut self) {
        self.keep_latest = !self.latest.is_empty();
    }

    /// Removes the last message, if it has no id.
    pub fn take_anonymous(&mut self) -> Option<String> {
        let said = self.message.is_none().then(|| self.latest.split_off(self.message_start))?;
        Some(said.trim().to_owned()).filter(|said| !said.is_empty())
    }

    pub fn answer(&self) -> String {
        let mut answer = self.kept.clone();
        append_paragraph(&mut answer, self.latest.trim_start_matches('\n').trim_end());
        if answer.is_empty() { self.commentary.trim().to_owned() } else { answer }
    }
}
