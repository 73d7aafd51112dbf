//! `threadkeeper send`.

use std::io::Write;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use uuid::Uuid;

use super::views;
use crate::bridge::control::{self, MAX_INPUT_BYTES, Operation, ThreadRequest};
use crate::config::Config;
use crate::config::text::printable;

const MAX_KEY_BYTES: usize = 200;
/// Long enough for a bridge to restart.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Send {
    /// Its id, the start of its id, or a link to it. With --new, a channel's id or link
    thread: String,
    /// The prompt
    text: String,
    /// Queue it only if this thread has never been sent this key, so that a script can safely try again
    #[arg(long)]
    key: Option<String>,
    /// Open a new thread in that channel
    #[arg(long)]
    new: bool,
}

impl Send {
    pub async fn run(self, config: &Config) -> anyhow::Result<()> {
        let Self { thread, text, key, new } = self;
        let key = key.unwrap_or_else(|| Uuid::new_v4().to_string());
        ensure!(!text.trim().is_empty(), "the prompt is empty, so nothing was sent");
        ensure!(
            text.len() <= MAX_INPUT_BYTES,
            "the prompt has more than {MAX_INPUT_BYTES} bytes\nhelp: save it as a file, and send its path"
        );
        // An unset variable would otherwise give every run the same key, and silence all but the first.
        ensure!(
            !key.trim().is_empty() && key.len() <= MAX_KEY_BYTES,
            "a key must not be blank, nor have more than {MAX_KEY_BYTES} bytes"
        );
        let socket = control::path(&config.data_dir);
        let sending = async {
            if new {
                let channel = crate::render::history::ids_in(&thread)
                    .pop()
                    .ok_or_else(|| anyhow!("`{}` is no channel's id or link", printable(&thread)))?;
                let request = control::Request::Open {
                    channel: threadkeeper_journal::StreamId(channel),
                    key: key.clone(),
                    text,
                };
                return Ok(serde_json::from_value(
                    control::deliver(&socket, &request).await.map_err(|problem| anyhow!(problem))?,
                )?);
            }
            let thread = views::find_thread(&views::open(config)?, &thread)?;
            let request = ThreadRequest { thread, key: key.clone(), operation: Operation::Prompt { text } };
            anyhow::Ok((thread, request.deliver(&socket).await.map_err(|problem| anyhow!(problem))? != false))
        };
        let sent = tokio::time::timeout(PATIENCE, sending).await.map_err(|_| {
            anyhow!(
                "no bridge answered within {} seconds\n\
                 help: start one with `threadkeeper serve`, and send this again with `--key {}`, which cannot queue it twice",
                PATIENCE.as_secs(),
                printable(&key)
            )
        })?;
        let (thread, is_new) = sent?;
        let outcome = if is_new { "Queued" } else { "Not queued again: this key was used before" };
        Ok(writeln!(std::io::stdout(), "{outcome} in thread {thread}.")?)
    }
}
