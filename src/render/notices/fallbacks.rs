//! Another form for what Discord has refused.

use threadkeeper_journal::{Body, Upload};

use super::{BEGINNING, MESSAGE, Renderer, WHOLE, t};
use crate::render::markdown::{self, plain};

/// The most messages that stand in for one file.
const MOST_MESSAGES: usize = 10;

impl Renderer {
    pub(super) fn as_file(&self, refused: &Body, error: &str) -> Body {
        let text = Upload::Text { name: "refused.md".into(), text: refused.text.clone() };
        Body {
            text: t!(self, "as-file", error = plain(error, 200)),
            files: [text].into_iter().chain(refused.files.iter().cloned()).collect(),
            silent: refused.silent,
            ..Body::default()
        }
    }

    /// Of a file that is too long for this, the end, which is where an answer has its conclusion.
    pub(super) fn as_text(&self, name: &str, text: &str) -> Vec<Body> {
        let mut messages = match name {
            WHOLE => {
                markdown::split(&markdown::narrow_tables(text), MESSAGE).into_iter().skip(BEGINNING).collect()
            }
            _ => markdown::split(&markdown::code_block("", text), MESSAGE),
        };
        let count = messages.len().saturating_sub(MOST_MESSAGES);
        messages.splice(..count, (count > 0).then(|| t!(self, "as-text-shortened", count = count)));
        messages.into_iter().map(|text| Body { text, silent: true, ..Body::default() }).collect()
    }
}
