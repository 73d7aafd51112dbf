//! Reading a journal from the command line. Nothing here writes to it, or reaches an agent.

mod exit;
mod inspect;
mod names;
mod overview;
mod replay;
mod screen;
mod sessions;
mod why;

use anyhow::Context;
use threadkeeper_journal::Reader;

pub use self::exit::{Damaged, NotFound, exit_code};
pub use self::names::find_thread;
pub use self::screen::{json_line, progress};
use crate::config::Config;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the threads, the latest first
    Sessions(sessions::Sessions),
    /// Show a thread's events
    Inspect(inspect::Inspect),
    /// Show a thread's conversation as it happened
    Replay(replay::Replay),
    /// Tell what became of one message
    Why(why::Why),
    /// Show tokens and cost
    Usage(overview::Usage),
    /// Find prompts, answers and changed files
    Search(overview::Search),
}

impl Command {
    pub fn show(self, config: &Config) -> anyhow::Result<()> {
        let (mut screen, lists_threads) = (screen::Screen::new(config), matches!(self, Self::Sessions(_)));
        let shown = match self {
            Self::Sessions(view) => view.show(config, &mut screen),
            Self::Inspect(view) => view.show(config, &mut screen),
            Self::Replay(view) => view.show(config, &mut screen),
            Self::Why(view) => view.show(config, &mut screen),
            Self::Usage(view) => view.show(config, &mut screen),
            Self::Search(view) => view.show(config, &mut screen),
        };
        // What could be read comes before the error about the rest.
        let shown = shown.and(screen.flush().map_err(Into::into));
        // A stale page looks sound, and can hide a thread from a list or from a search by its id.
        if shown.as_ref().map_or_else(|error| error.is::<NotFound>(), |()| lists_threads) {
            config.journal()?.checked_reader().context("some threads may be missing")?;
        }
        shown
    }
}

/// The journal, for reading only, whether its bridge is running, stopped or was just killed.
pub fn open(config: &Config) -> anyhow::Result<Reader> {
    Ok(config.journal()?.reader()?)
}
