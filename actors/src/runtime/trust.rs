//! Whether the settings in a repository may take effect.
//!
//! A yes is remembered for the project, and a no for the thread. Both are about the files as they were, so
//! a branch that brings other settings is asked about again.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use threadkeeper_journal::{Error, Journal, KeeperId, StreamId, sha256};

use crate::agent::Launch;

/// How much is read to recognise the settings. With more files, a decision holds for one start of the agent.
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
    pub fn of(launch: &Launch, project: &str, stream: StreamId, keeper: KeeperId) -> Option<Self> {
        let found = (launch.dialect.driver().repository_settings)(launch);
        let relative = |path: &Path| path.strip_prefix(&launch.dir).unwrap_or(path).to_owned();
        let (mut paths, mut next) = (Vec::from_iter(found.iter().map(|path| launch.dir.join(path))), 0);
        let mut summary = format!("{project:?}");
        while let Some(path) = paths.get(next).cloned() {
            summary += &format!("\n{:?} {}", relative(&path), sha256(content(&path)));
            paths.extend(entries(&path).into_iter().take(MAX_FILES.saturating_sub(paths.len())));
            next += 1;
        }
        if paths.len() >= MAX_FILES {
            summary += &format!("\n{stream} {keeper}");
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

    pub async fn remember(&self, journal: &Journal, trusts: bool) -> Result<(), Error> {
        journal.set_note(if trusts { self.trusted_note.clone() } else { self.refused_note.clone() }, 1).await
    }
}

/// Empty for a directory, and for a pipe, which would block. A large file is known by the time of its last change,
/// which no program can set.
fn content(path: &Path) -> Vec<u8> {
    match path.metadata() {
        Ok(file) if file.len() > MAX_FILE_BYTES => {
            format!("{:?}", (file.ino(), file.ctime(), file.ctime_nsec())).into()
        }
        Ok(file) if file.is_file() => fs::read(path).unwrap_or_default(),
        _ => Vec::new(),
    }
}

/// Without what a package manager has installed there.
fn entries(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut entries: Vec<_> =
        entries.filter(|path| !path.ends_with("node_modules")).take(MAX_FILES).collect();
    entries.sort();
    entries
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::Dialect;

    #[test]
    fn what_is_too_much_to_read_is_not_taken_to_be_unchanged() {
        let dir = tempfile::tempdir().unwrap();
        let launch = Launch { dialect: Dialect::Claude, dir: dir.path().into(), ..Launch::default() };
        let question = |keeper| {
            RepositorySettings::of(&launch, "shop", StreamId(1), KeeperId(keeper)).unwrap().request()
        };
        let skills = dir.path().join(".claude/skills");
        fs::create_dir_all(&skills).unwrap();
        let write = |end: &str| {
            fs::write(dir.path().join("new"), " ".repeat(MAX_FILE_BYTES as usize) + end).unwrap();
            fs::rename(dir.path().join("new"), dir.path().join(".claude/settings.json")).unwrap();
            question(1)
        };
        assert_ne!(write("{}"), write(r#"{"hooks":{}}"#));
        assert_eq!(question(1), question(2));
        (0..MAX_FILES).for_each(|number| fs::write(skills.join(number.to_string()), "").unwrap());
        assert_ne!(question(1), question(2));
    }
}
