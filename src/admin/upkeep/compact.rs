//! `journal compact`: rewrites the journal, and removes the files that nothing in it refers to.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{HumanBytes, ProgressBar, ProgressFinish};
use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_journal::{Error, Files, Reader};

use crate::bridge::references::References;
use crate::config::Config;
use crate::render::plain::count;

pub async fn compact(config: &Config) -> anyhow::Result<String> {
    let spinner = ProgressBar::new_spinner().with_message("Compacting").with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    let (location, data_dir) = (config.journal()?, &config.data_dir);
    // A new file would have sound checksums over what is wrong, and lack the old copies that a repair can use.
    if let Some(problem) = super::verify::audit(config)?.damage() {
        return Err(Error::Damaged(problem.into()).into());
    }
    let (before, after) = location.compact()?;

    // While we hold the journal, no bridge can store a file that it has yet to refer to.
    let journal = location.open()?;
    let (references, files) = (journal.read(References::of_journal).await?, Files::new(data_dir));
    let wanted: HashSet<_> = references.files.values().map(|(file, _)| files.path(file)).collect();
    let mut unused = entries(files.dir());
    unused.retain(|path| !references.are_incomplete && !wanted.contains(&path.with_extension("")));
    unused.iter().try_for_each(fs::remove_file)?;

    let threads: HashSet<_> =
        journal.read(Reader::heads).await?.into_iter().map(|(thread, _)| thread).collect();
    for home in ThreadDir::all(data_dir)
        .filter(|thread| !threads.contains(thread))
        .map(|thread| ThreadDir::of(data_dir, thread))
    {
        home.sweep().await;
        fs::remove_dir_all(home.dir())?;
    }
    Ok(format!(
        "The journal went from {} to {}. Removed {}.",
        HumanBytes(before),
        HumanBytes(after),
        count(unused.len(), "unused file")
    ))
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
