//! Backups, and the rule for going back to one.
//!
//! A backup is a data directory of its own, with a mark in its journal. Anything unfinished in it may
//! have run since, so whoever opens a marked journal, however it got there, treats that as a restore.

use std::fs::{self, File};
use std::path::Path;
use std::sync::mpsc;

use anyhow::{Context, bail, ensure};
use threadkeeper_journal::*;

use super::repair::Original;
use crate::admin::views::{Damaged, NotFound};
use crate::bridge::references::References;
use crate::bridge::restore::{MARK, restored};
use crate::config::Config;
use crate::render::plain::count;

/// How far reading may run ahead of writing.
const ROWS_AHEAD: usize = 256;

pub fn mark() -> Stored {
    Stored::Note { name: MARK.into(), value: 1 }
}

pub fn is_mark(row: &Stored) -> bool {
    matches!(row, Stored::Note { name, .. } if name == MARK)
}

pub fn back_up(config: &Config, dir: &Path) -> anyhow::Result<String> {
    let (original, dir) = (Original::open(config)?, std::path::absolute(dir)?);
    let is_free = !dir.exists() || dir.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    let (true, Some(parent)) = (is_free, dir.parent()) else {
        bail!(
            "{} exists already, so nothing was written\nhelp: name a new directory for each backup",
            dir.display()
        );
    };
    let write = || {
        // Made under another name, so that a backup that exists is a whole one.
        fs::create_dir_all(parent)?;
        let unfinished = tempfile::Builder::new().prefix(".unfinished-backup-").tempdir_in(parent)?;
        let to = (Location::embedded(unfinished.path()), Files::new(unfinished.path()));
        let copied = copy(
            "Backing up",
            (original.reader.clone(), Files::new(&config.data_dir)),
            to,
            Existing::Refuse,
            |row| row,
        )?;
        fs::rename(unfinished.path(), &dir)?;
        File::open(parent)?.sync_all()?;
        anyhow::Ok(copied)
    };
    let (copied, flaws) = write().with_context(|| format!("cannot back up to {}", dir.display()))?;
    original.conclude(format!("Backed up {copied} to {}", dir.display()), &flaws)
}

pub async fn restore(config: &Config, dir: &Path, existing: Existing) -> anyhow::Result<String> {
    let (backup, journal) = (Location::embedded(dir), config.journal()?);
    let problems = match backup.check() {
        Err(_) if dir.is_file() => bail!(
            "{} is a file, and a backup is a directory\nhelp: `threadkeeper journal import` reads an export",
            dir.display()
        ),
        Err(Error::Missing(_)) => bail!(NotFound(format!(
            "there is no backup in {}\nhelp: name a directory that `threadkeeper journal backup` made",
            dir.display()
        ))),
        checked => checked?,
    };
    ensure!(
        problems.is_empty(),
        Damaged(format!("the backup is damaged, so nothing was changed: {}", problems.join("; ")))
    );

    let to = (journal.clone(), Files::new(&config.data_dir));
    let (copied, flaws) = copy("Restoring", (backup.reader()?, Files::new(dir)), to, existing, |row| {
        super::taken_in(config, row)
    })?;
    restored(&journal.open()?, config).await?;
    flaws.iter().for_each(|flaw| eprintln!("warning: {flaw}"));
    Ok(format!(
        "Restored {copied}. No agent is running.\n\
         Unfinished work and reminders are paused, and what was posted since the backup asks before it runs."
    ))
}

/// Copies one moment of a journal and marks the copy. Says what it held, and what was wrong with that.
fn copy(
    doing: &'static str,
    (reader, files): (Reader, Files),
    (to, to_files): (Location, Files),
    existing: Existing,
    adapt: impl Fn(Stored) -> Stored,
) -> anyhow::Result<(String, Vec<String>)> {
    let bar = super::bar(doing, &reader);
    let (send, rows) = mpsc::sync_channel(ROWS_AHEAD);
    let dumping = std::thread::spawn(move || reader.dump(|row| anyhow::Ok(send.send(row)?)));
    let (mut dumping, mut references, mut attachments) = (Some(dumping), References::default(), 0);
    let rows = std::iter::from_fn(|| match rows.iter().find(|row| !is_mark(row)) {
        Some(row) => {
            bar.inc(matches!(row, Stored::Event { .. }).into());
            references.add_row(&row);
            Some(Ok(adapt(row)))
        }
        // The last row is withheld until all else has gone well, since a load that fails changes nothing.
        None => Some(dumping.take()?.join().expect("dumping does not panic").and_then(|()| {
            attachments = references.copy(&files, &to_files)?;
            Ok(mark())
        })),
    });
    to.load(existing, rows)?;
    Ok((
        format!("{} and {}", count(bar.position(), "event"), count(attachments, "attachment")),
        references.flaws,
    ))
}
