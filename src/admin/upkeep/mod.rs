//! Caring for the journal and its attachments, whichever engine stores it.

mod backup;
mod compact;
mod forget;
mod portable;
mod repair;
mod verify;

use std::path::PathBuf;

use indicatif::ProgressBar;
use threadkeeper_journal::{Error, Existing, Reader, Seq, Stored};

use crate::admin::views::progress;
use crate::config::Config;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check every record and attachment
    Verify,
    /// Save all that can be read of a damaged journal into a new one, and keep the old file
    Repair,
    /// Copy the journal and its attachments, while the bridge runs
    Backup {
        /// A directory that does not exist yet, or is empty
        dir: PathBuf,
    },
    /// Go back to a backup: this ends all agents, and pauses all unfinished work
    Restore {
        dir: PathBuf,
        /// Discard the journal that is there now
        #[arg(long)]
        replace: bool,
    },
    /// Write the journal and its attachments as JSON Lines
    Export {
        /// A file that does not exist yet [default: standard output]
        file: Option<PathBuf>,
    },
    /// Read an export. The next bridge treats it as a restore, unless --resume is given
    Import {
        /// [default: standard input]
        file: Option<PathBuf>,
        /// Discard the journal that is there now
        #[arg(long)]
        replace: bool,
        /// No bridge has run since the export, so let unfinished work and reminders go on
        #[arg(long)]
        resume: bool,
    },
    /// Remove a thread's events and files for good. None of its messages can run again
    Forget {
        /// The thread's id, the start of its id, or a link to it
        thread: String,
        /// Do not ask, and forget it even if it has unfinished work
        #[arg(long)]
        force: bool,
    },
    /// Give back unused space, and wipe what was forgotten from the disk
    Compact,
}

impl Command {
    pub async fn run(self, config: Config) -> anyhow::Result<()> {
        let existing = |replace| if replace { Existing::Replace } else { Existing::Refuse };
        let named = |file: Option<PathBuf>| file.filter(|file| file.as_os_str() != "-");
        let done = match self {
            Self::Verify => verify::verify(&config),
            Self::Repair => repair::repair(&config).await,
            Self::Backup { dir } => backup::back_up(&config, &dir),
            Self::Restore { dir, replace } => backup::restore(&config, &dir, existing(replace)).await,
            Self::Export { file } => match named(file) {
                Some(file) => portable::export_to(&config, &file),
                None => return portable::export_to_stdout(&config),
            },
            Self::Import { file, replace, resume } => {
                portable::import(&config, named(file), existing(replace), resume)
            }
            Self::Forget { thread, force } => forget::forget(&config, &thread, force).await,
            Self::Compact => compact::compact(&config).await,
        };
        let report = done.map_err(|error| match error.downcast_ref() {
            Some(Error::NotEmpty) => anyhow::anyhow!(
                "{error}\nhelp: `--replace` discards it; `threadkeeper journal backup` keeps a copy first"
            ),
            _ => error,
        })?;
        Ok(std::io::Write::write_all(&mut std::io::stdout(), format!("{report}\n").as_bytes())?)
    }
}

/// A bar that counts the events of `reader`'s journal.
fn bar(doing: &'static str, reader: &Reader) -> ProgressBar {
    progress(doing, reader.heads().unwrap_or_default().iter().map(|(_, head)| head.last.0).sum())
}

/// A row on its way into this installation's journal.
fn taken_in(config: &Config, mut row: Stored) -> Stored {
    if let Stored::Head { stream, head } = &mut row
        && head.last > Seq(0)
    {
        config.host.take_in(*stream, &mut head.summary);
    }
    row
}
