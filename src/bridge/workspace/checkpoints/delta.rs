//! The differences between two checkpoints.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use threadkeeper_journal::{Changes, Checkpoint, Span, sha256};

use super::{Checkpoints, Git, Result};
use crate::bridge::workspace::git::{fields, names};

/// What a tree holds at a path: a mode and an object, as git prints them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry(pub(super) String);

pub struct Delta {
    pub path: PathBuf,
    pub(super) old: Entry,
    pub(super) new: Entry,
}

/// Git takes this for a submodule, and looks for no object.
const STAND_IN: &str = "160000";

impl Entry {
    pub fn absent() -> Self {
        Self(format!("000000 {:040}", 0))
    }

    /// For a file that is too large to keep. It differs when the file does, so that the change can be named.
    pub fn stand_in(version: impl std::fmt::Debug) -> Self {
        Self(format!("{STAND_IN} {}", &sha256(format!("{version:?}"))[..40]))
    }

    pub fn is_absent(&self) -> bool {
        self.0.starts_with("000000")
    }

    pub fn is_stand_in(&self) -> bool {
        self.0.starts_with(STAND_IN)
    }
}

impl Delta {
    pub fn is_too_large(&self) -> bool {
        self.old.is_stand_in() || self.new.is_stand_in()
    }
}

pub(super) async fn set(index: &Git, entries: &[(&Path, &Entry)]) -> Result<()> {
    let line = |(path, entry): &(&Path, &Entry)| {
        [entry.0.as_bytes(), b"\t", path.as_os_str().as_encoded_bytes(), b"\0"].concat()
    };
    let input: Vec<_> = entries.iter().flat_map(line).collect();
    if input.is_empty() {
        Ok(())
    } else {
        index.feed(&["update-index", "-z", "--index-info"], &input).await.map(drop)
    }
}

async fn deltas(git: &Git, from: &str, to: &str) -> Result<Vec<Delta>> {
    let output = git
        .feed(&["diff-tree", "-r", "-z", "--raw", "--no-renames", "--end-of-options", from, to], &[])
        .await?;
    read_deltas(&output).ok_or("git's list of changes cannot be read".into())
}

pub fn read_deltas(raw: &[u8]) -> Option<Vec<Delta>> {
    let delta = |[about, path]: &[&Path; 2]| {
        let [old_mode, new_mode, old, new, _] =
            about.to_str()?.strip_prefix(':')?.split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Delta {
            path: path.into(),
            old: Entry(format!("{old_mode} {old}")),
            new: Entry(format!("{new_mode} {new}")),
        })
    };
    let fields: Vec<_> = fields(raw).collect();
    let (pairs, []) = fields.as_chunks() else { return None };
    pairs.iter().map(delta).collect()
}

/// Between any two trees or commits that `git` has.
pub async fn count(git: &Git, from: &str, to: &str) -> Result<Changes> {
    if from == to {
        return Ok(Changes::default());
    }
    let numstat =
        ["diff-tree", "-r", "--numstat", "--no-renames", "--ignore-submodules", "--end-of-options", from, to];
    let (deltas, lines) = tokio::try_join!(deltas(git, from, to), git.text(&numstat))?;
    // A binary file has a dash for each.
    let sum =
        |column| lines.lines().filter_map(|line| line.split('\t').nth(column)?.parse::<u64>().ok()).sum();
    let too_large = names(deltas.iter().filter(|delta| delta.is_too_large()).map(|delta| &delta.path));
    Ok(Changes {
        files: deltas.len() as u64,
        added: sum(0),
        removed: sum(1),
        names: names(deltas.iter().map(|it| &it.path)),
        too_large,
    })
}

impl Checkpoints {
    /// Git would read the whole index even to compare two trees.
    fn trees(&self) -> Git {
        self.store.with_scratch_index().0
    }

    pub async fn deltas(&self, from: &Checkpoint, to: &Checkpoint) -> Result<Vec<Delta>> {
        if from == to { Ok(Vec::new()) } else { deltas(&self.trees(), &from.0, &to.0).await.map_err(gone) }
    }

    pub async fn count(&self, from: &Checkpoint, to: &Checkpoint) -> Result<Changes> {
        count(&self.trees(), &from.0, &to.0).await.map_err(gone)
    }

    /// The files that any of `spans` changes.
    pub async fn touched(&self, spans: &[Span]) -> Result<BTreeSet<PathBuf>> {
        let mut paths = BTreeSet::new();
        for Span { before, after, .. } in spans {
            paths.extend(self.deltas(before, after).await?.into_iter().map(|delta| delta.path));
        }
        Ok(paths)
    }
}

fn gone(error: String) -> String {
    if error.contains("bad object") {
        "that checkpoint is no longer kept, or is on another host".into()
    } else {
        error
    }
}
