//! Whether the settings in a repository may take effect.
//!
//! A yes is remembered for the project, and a no for the thread. Both are about the files as they were, so
//! a branch that brings other settings is asked about again.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use threadkeeper_journal::{Error, Journal, StreamId, sha256};

use crate::agent::Launch;

/// How much is read to recognise the settings.
const MAX_FILES: usize = 2000;
const MAX_FILE_BYTES: u64 = 1 << 20;

pub(super) struct RepositorySettings {
    /// From the launch's directory, where they are in it.
    pub files: Vec<PathBuf>,
    trusted_note: String,
    refused_note: String,
}

impl RepositorySettings {
    /// `None` if there is nothing to decide.
    pub fn of(launch: &Launch, project: &str, stream: StreamId) -> Option<Self> {
        let found = (launch.dialect.driver().repository_settings)(launch);
        let relative = |path: &Path| path.strip_prefix(&launch.dir).unwrap_or(path).to_owned();
        let (mut paths, mut next) = (Vec::from_iter(found.iter().map(|path| launch.dir.join(path))), 0);
        let mut summary = format!("{project:?}");
        while let Some(path) = paths.get(next).cloned() {
            summary += &format!("\n{:?} {}", relative(&path), sha256(content(&path)));
            paths.extend(entries(&path).into_iter().take(MAX_FILES.saturating_sub(paths.len())));
            next += 1;
        }
        let digest = sha256(summary);
        (!found.is_empty()).then(|| Self {
            files: found.iter().map(|path| relative(path)).collect(),
            trusted_note: format!("trusted:{digest}"),
            refused_note: format!("distrusted:{stream}:{digest}"),
        })
    }

    /// The name of the question about them. Other settings are another question.
    pub fn request(&self) -> String {
        self.trusted_note.clone()
    }

    /// `None` if nobody has decided, or if that cannot be read.
    pub async fn decision(&self, journal: &Journal) -> Option<bool> {
        let notes = [(self.trusted_note.clone(), true), (self.refused_note.clone(), false)];
        let reading = journal.read(|reader| {
            Ok(notes
                .into_iter()
                .find(|(note, _)| matches!(reader.note(note), Ok(Some(_))))
                .map(|(_, trusts)| trusts))
        });
        reading.await.ok().flatten()
    }

    pub async fn remember(self, journal: &Journal, trusts: bool) -> Result<(), Error> {
        journal.set_note(if trusts { self.trusted_note } else { self.refused_note }, 1).await
    }
}

/// Empty for a directory, and for a pipe, which would block.
fn content(path: &Path) -> Vec<u8> {
    let mut content = Vec::new();
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut content));
    }
    content
}

/// Without what a package manager has installed there.
fn entries(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut entries: Vec<_> =
        entries.filter(|path| !path.ends_with("node_modules")).take(MAX_FILES).collect();
    entries.sort();
    entries
}
