//! How people name a thread or a message: by id, or by whatever Discord put on their clipboard.

use anyhow::bail;
use threadkeeper_journal::{Reader, Seq, StreamId};

use super::NotFound;
use crate::text::printable;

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

/// The ids in a link, a `<#channel>` mention, a `channel-message` pair or a bare id, outermost first.
pub fn ids_in(name: &str) -> Vec<u64> {
    let name = name.trim().trim_start_matches(['<', '#']).trim_end_matches('>');
    let path = match name.split_once("/channels/") {
        Some((_, path)) => path.split(['?', '#']).next().unwrap_or_default(),
        None => name,
    };
    let parts = path.split(['/', '-']).filter(|part| !matches!(*part, "@me" | "threads" | ""));
    parts.map(|part| part.parse().ok()).collect::<Option<_>>().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_that_discord_copies_is_understood() {
        let forms: [(&str, &[u64]); 10] = [
            (" 12\n", &[12]),
            ("<#12>", &[12]),
            ("12-34", &[12, 34]),
            ("https://discord.com/channels/1/12", &[1, 12]),
            ("<https://canary.discord.com/channels/1/12/34/>", &[1, 12, 34]),
            ("https://discordapp.com/channels/@me/12/34?x=5", &[12, 34]),
            ("discord://-/channels/1/2/threads/12", &[1, 2, 12]),
            ("fix-12", &[]),
            ("99999999999999999999999", &[]),
            ("", &[]),
        ];
        for (name, ids) in forms {
            assert_eq!(ids_in(name), ids, "{name}");
        }
    }
}
