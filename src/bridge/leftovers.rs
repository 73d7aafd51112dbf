//! What forgotten threads leave behind: their worktrees, checkpoints and words in the index.
//! A worktree goes only once a branch has all of its work.

use std::fs;
use std::path::{Path, PathBuf};

use threadkeeper_journal::{Journal, Seq, StreamId, private_dir};

use super::workspace::{Workspace, tidy_checkpoints};
use crate::config::Config;

/// Holds an empty file for each such thread, until nothing is left of it.
fn marks(data_dir: &Path) -> PathBuf {
    data_dir.join("forgotten")
}

pub fn mark(data_dir: &Path, thread: StreamId) -> std::io::Result<()> {
    private_dir(&marks(data_dir))?;
    fs::write(marks(data_dir).join(thread.to_string()), "")
}

/// Whatever fails is logged, and tried again the next time.
pub async fn clear(journal: &Journal, config: &Config) {
    let (marks, mut forgotten) = (marks(&config.data_dir), Vec::new());
    let marked = fs::read_dir(&marks).into_iter().flatten().flatten();
    for thread in
        Vec::<StreamId>::from_iter(marked.filter_map(|mark| mark.file_name().to_str()?.parse().ok()))
    {
        match journal.read(move |reader| reader.head(thread)).await {
            // Somebody has written there again.
            Ok(Some(head)) if head.last > Seq(0) => _ = fs::remove_file(marks.join(thread.to_string())),
            Ok(_) => forgotten.push(thread),
            Err(_) => {}
        }
    }
    if !forgotten.is_empty() {
        let (data_dir, zone, threads) =
            (config.data_dir.clone(), config.time_zone.clone(), forgotten.clone());
        let _ =
            tokio::task::spawn_blocking(move || super::index::Index::forget(&data_dir, zone, &threads)).await;
    }
    let tidied = tidy_checkpoints(&config.data_dir, |thread| forgotten.contains(&thread)).await;
    let is_tidy = tidied.inspect_err(|error| tracing::error!(error, "cannot tidy the checkpoints")).is_ok();
    for thread in forgotten {
        let workspace = Workspace { config, project: &config.projects[0], thread };
        for worktree in workspace.worktrees() {
            match workspace.remove_worktree(&worktree).await {
                Ok(branch) => {
                    tracing::info!(%thread, branch, "removed a worktree, whose work is on its branch")
                }
                Err(why) => {
                    tracing::warn!(path = %worktree.path.display(), why, "kept the worktree of a forgotten thread")
                }
            }
        }
        if is_tidy && workspace.worktrees().is_empty() {
            let _ = (
                fs::remove_dir_all(workspace.worktree_root()),
                fs::remove_file(marks.join(thread.to_string())),
            );
        }
    }
}
