//! `journal repair`, and what `backup` and `export` read when the journal is damaged.

use anyhow::{Context, bail};
use tempfile::TempDir;
use threadkeeper_journal::{Loss, Reader, Salvage, WAYS_BACK};

use super::verify;
use crate::admin::views::{self, Damaged};
use crate::config::Config;
use crate::render::plain::count;

pub async fn repair(config: &Config) -> anyhow::Result<String> {
    let journal = config.journal()?;
    drop(journal.lock()?);
    if verify::audit(config)?.damage().is_none() {
        return Ok("The journal is sound, so nothing was changed.".into());
    }
    let (salvage, kept) = journal.repair()?.context(
        "only a journal file can be repaired\nhelp: `journal restore` goes back to a backup, and `journal forget` removes a damaged thread",
    )?;
    Ok(format!("{}\nThe damaged file is kept as {}", describe(&salvage), kept.display()))
}

fn describe(Salvage { threads, losses, lost_receipts, lost_heads }: &Salvage) -> String {
    let mut lines =
        vec![format!("Saved {}, {} of them whole.", count(*threads, "thread"), threads - losses.len())];
    lines.extend(losses.iter().map(|Loss { stream, records }| {
        let loss = match &records[..] {
            [] => "its head was rebuilt from its records".into(),
            [only] => format!("record {only} is lost"),
            [first, .., last] => format!("{} records from {first} to {last} are lost", records.len()),
        };
        format!("  thread {stream}: {loss}, and it will ask before it runs anything")
    }));
    lines.extend(lost_receipts.then(|| {
        "  some receipts or cursors are lost, so all unfinished work and any earlier message will ask first".into()
    }));
    lines.extend(lost_heads.then(|| {
        "  the list of threads is damaged, so a thread that is gone altogether is not named".into()
    }));
    lines.join("\n")
}

/// All that can be read of the journal, to be copied.
pub struct Original {
    pub reader: Reader,
    /// What is wrong with it, and the salvage that stands in for it.
    damage: Option<(String, TempDir)>,
}

impl Original {
    pub fn open(config: &Config) -> anyhow::Result<Self> {
        let audit = verify::audit(config)?;
        let Some(problem) = audit.damage() else {
            return Ok(Self { reader: views::open(config)?, damage: None });
        };
        let (dir, mut report) = (tempfile::tempdir()?, format!("the journal is damaged: {problem}"));
        let reader = match config.journal()?.salvage_into(dir.path())? {
            Some(salvage) => {
                report += &format!("\n{}", describe(&salvage));
                Reader::open(dir.path())?
            }
            None => views::open(config)?,
        };
        Ok(Self { reader, damage: Some((report, dir)) })
    }

    /// Fails if the copy that is `done` lacks anything, or holds `flaws` as they were.
    pub fn conclude(self, done: String, flaws: &[String]) -> anyhow::Result<String> {
        let flaws: Vec<_> =
            self.damage.map(|(report, _)| report).into_iter().chain(flaws.iter().cloned()).collect();
        if !flaws.is_empty() {
            bail!(Damaged(format!("{done}, but {}\nhelp: {WAYS_BACK}", flaws.join("\n"))));
        }
        Ok(done)
    }
}
