//! What the session wants of its agent, and the writes that a protocol turns this into.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use threadkeeper_journal::{Answer, Attachment, EntryId, Files, Media, TurnId};

/// Follows from the journal, so it is the same after a crash as before it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Intent {
    pub turn: Option<TurnIntent>,
    /// Settled questions by request. Some may be for requests that are no longer open.
    pub answers: Vec<(String, Answer)>,
    /// The agent has printed nothing for a second. This alone does not come from the journal.
    pub quiet: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TurnIntent {
    pub id: TurnId,
    pub task: Task,
    /// No earlier turn has reached this session of the agent, or none since it was compacted.
    pub first: bool,
    /// To be in force before the task is sent. `None` leaves things as they are.
    pub model: Option<String>,
    pub reasoning: Option<String>,
    /// Steers whose fate is still open, oldest first. Each is written under [`steer_key`].
    pub steers: Vec<(EntryId, Prompt)>,
    /// The turn is to be interrupted, or never sent if it has not been.
    pub cancel: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Task {
    Prompt(Prompt),
    /// Ask the model again without a new prompt. Follows a turn that the model had no capacity or quota for.
    Resume,
    /// Only for an agent that can compact.
    Compact,
    /// One of the commands that the agent has offered, with its slash and its arguments.
    Command(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prompt {
    pub text: String,
    /// The part of `text` that its author typed. All the rest is data, as are the attachments, and must
    /// trigger none of the agent's syntax for files, skills or commands.
    pub typed: String,
    pub attachments: Vec<Attachment>,
}

impl From<&str> for Prompt {
    fn from(typed: &str) -> Self {
        Self { text: typed.into(), typed: typed.into(), attachments: Vec::new() }
    }
}

pub struct Image {
    pub mime: String,
    pub base64: String,
}

pub fn steer_key(entry: EntryId) -> String {
    format!("steer:{entry}")
}

/// One request to the keeper to write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    /// Printable ASCII without spaces, at most 200 bytes.
    pub key: String,
    pub line: Line,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    /// One line of JSON.
    Frame(String),
    /// The same, but left out of the log.
    Secret(String),
    /// Raw text, after which the agent's stdin is closed. It is logged as a mark.
    Last(String),
    /// Logged and not sent: how a protocol puts a decision of its own on record.
    Mark,
}

/// Collects the writes whose keys are new. Frames are built only for those.
pub struct Writes<'a> {
    offered: &'a mut BTreeSet<String>,
    files: &'a Files,
    writes: Vec<Write>,
}

impl<'a> Writes<'a> {
    pub fn new(offered: &'a mut BTreeSet<String>, files: &'a Files) -> Self {
        Self { offered, files, writes: Vec::new() }
    }

    pub fn frame(&mut self, key: impl Into<String>, frame: impl FnOnce() -> Value) {
        self.line(key, |_| Line::Frame(frame().to_string()));
    }

    pub fn secret(&mut self, key: impl Into<String>, frame: impl FnOnce() -> Value) {
        self.line(key, |_| Line::Secret(frame().to_string()));
    }

    pub fn mark(&mut self, key: impl Into<String>) {
        self.line(key, |_| Line::Mark);
    }

    /// A line that carries `prompt`, given its full text and its images.
    pub fn prompt(
        &mut self,
        key: impl Into<String>,
        prompt: &Prompt,
        line: impl FnOnce(String, Vec<Image>) -> Line,
    ) {
        self.line(key, |files| {
            let (text, images) = prompt.load(files);
            line(text, images)
        });
    }

    fn line(&mut self, key: impl Into<String>, line: impl FnOnce(&Files) -> Line) {
        let key = key.into();
        if !self.offered.contains(&key) {
            self.offered.insert(key.clone());
            self.writes.push(Write { key, line: line(self.files) });
        }
    }

    pub fn finish(self) -> Vec<Write> {
        self.writes
    }
}

impl Prompt {
    /// Beyond these sizes a file goes by its path: models and agents refuse much more.
    const INLINE_TEXT: u64 = 64 << 10;
    const INLINE_IMAGE: u64 = 3 << 20;

    fn load(&self, files: &Files) -> (String, Vec<Image>) {
        let (mut text, mut images) = (self.text.clone(), Vec::new());
        for file in &self.attachments {
            let (name, path) = (&file.name, files.lend(file));
            let content = |limit| (file.size <= limit).then(|| files.read(file).ok()).flatten();
            match &file.media {
                Media::Image { mime } if let Some(bytes) = content(Self::INLINE_IMAGE) => {
                    images.push(Image { mime: mime.clone(), base64: BASE64_STANDARD.encode(bytes) });
                    text += &format!("\n\n[Attached image {name:?}, saved at {}]", path.display());
                }
                Media::Text {} if let Some(bytes) = content(Self::INLINE_TEXT) => {
                    text +=
                        &format!("\n\n<file name={name:?}>\n{}\n</file>", String::from_utf8_lossy(&bytes));
                }
                _ => text += &format!("\n\n[Attached file {name:?}, saved at {}]", path.display()),
            }
        }
        (text, images)
    }
}
