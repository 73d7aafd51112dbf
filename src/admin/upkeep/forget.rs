//! `journal forget`.

use std::io::{self, IsTerminal};

use anyhow::{anyhow, ensure};
use threadkeeper_actors::keeper::ThreadDir;

use crate::admin::views::{self, find_thread};
use crate::bridge::control::{self, Request};
use crate::bridge::forget::{erase, is_at_rest};
use crate::config::Config;
use crate::config::text::printable;

pub async fn forget(config: &Config, name: &str, force: bool) -> anyhow::Result<String> {
    let (thread, head) = {
        let reader = views::open(config)?;
        let thread = find_thread(&reader, name)?;
        (thread, reader.head(thread).ok().flatten().unwrap_or_default())
    };
    let named = format!("thread {thread} ({})", printable(&head.summary.title));
    if !force {
        ensure!(
            is_at_rest(&head.summary),
            "{named} has unfinished work, so nothing was changed\nhelp: `--force` ends its agent and drops its queue"
        );
        ensure!(confirm(&format!("Forget {named} for good?"))?, "nothing was changed");
    }
    match control::ask(&config.data_dir, &Request::Forget { thread }).await? {
        Some(reply) => drop(reply.map_err(|error| anyhow!(error))?),
        None => {
            let journal = config.journal()?.open()?;
            ThreadDir::of(&config.data_dir, thread).sweep().await;
            erase(&journal, config, &[(thread, None)]).await?;
        }
    }
    Ok(format!("Forgot {named}. `threadkeeper journal compact` wipes the space that it took."))
}

/// Only a person at a terminal is asked.
fn confirm(question: &str) -> io::Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(true);
    }
    eprint!("{question} [y/N] ");
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
