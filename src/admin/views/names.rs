//! How people name a thread or a message: by id, or by whatever Discord put on their clipboard.

use anyhow::bail;
use threadkeeper_journal::{Reader, Seq, StreamId};

use super::NotFound;
use crate::config::text::printable;
use crate::render::history::ids_in;

/// How many of the threads that share a prefix are listed.
const LISTED: usize = 5;

/// The thread that `name` stands for: its id, the start of its id, or a link to it or to one of its messages.
pub fn find_thread(reader: &Reader, name: &str) -> anyhow::Result<StreamId> {
    let name = name.trim();
    // A link to the mention that opened a thread ends in the thread's id.
    for stream in ids_in(name).into_iter().rev().map(StreamId) {
        // A thread with a damaged head exists all the same.
        match reader.head(stream) {
            Ok(head) if head.as_ref().is_none_or(|head| head.last == Seq(0)) => {}
            Ok(_) | Err(threadkeeper_journal::Error::Unreadable { .. }) => return Ok(stream),
            Err(error) => return Err(error.into()),
        }
    }
    let mut threads = reader.heads()?;
    threads.retain(|(stream, _)| !name.is_empty() && stream.to_string().starts_with(name));
    match threads.as_slice() {
        [(stream, _)] => Ok(*stream),
        [] => bail!(NotFound(format!(
            "there is no thread `{}`\n\
             help: give its id, the start of its id or a link to it; `threadkeeper sessions` lists them",
            printable(name)
        ))),
        several => {
            let listed = several.iter().take(LISTED);
            let listed: String =
                listed.map(|(id, head)| format!("\n  {id}  {}", printable(&head.summary.title))).collect();
            bail!(NotFound(format!(
                "{} threads start with `{name}`:{listed}\nhelp: give more of the id",
                several.len()
            )))
        }
    }
}
