//! Takes a checkpoint: finds what has changed since the index last saw the directory, and stores that.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use threadkeeper_journal::Checkpoint;

use super::delta::{self, Entry};
use super::{Checkpoints, Result, said};
use crate::bridge::workspace::git::{Git, fields, listing};

pub const MAX_FILE_BYTES: u64 = 32 << 20;
/// Of all that is new to one checkpoint.
const MAX_NEW_BYTES: u64 = 2 << 30;
/// So many files go into one pack, which is much quicker than an object each.
const MANY: usize = 500;
/// How deep repositories are followed into one another.
const MAX_NESTING: usize = 6;

/// The changed paths, by what is to be done with each.
#[derive(Default)]
struct Sorted {
    files: Vec<PathBuf>,
    bytes: u64,
    entries: Vec<(PathBuf, Entry)>,
    has_repository: bool,
}

impl Checkpoints {
    pub async fn take(&self) -> Result<Checkpoint> {
        let checkpoint = self.look().await?;
        self.keep(&checkpoint).map(|()| checkpoint)
    }

    /// The same, for use while this lasts.
    pub async fn look(&self) -> Result<Checkpoint> {
        let note = self.index.with_extension("tree");
        let tree = match self.update(&note).await {
            Ok(tree) => tree,
            // A file may have changed while it was read, or power loss have torn the index.
            Err(_) => {
                let _ = [&self.index, &note].map(fs::remove_file);
                self.update(&note).await?
            }
        };
        fs::write(note, &tree).map_err(said).map(|()| Checkpoint(tree))
    }

    async fn update(&self, note: &Path) -> Result<String> {
        let mut repositories = BTreeSet::new();
        for _ in 0..MAX_NESTING {
            let changed =
                self.list(&self.confined, &["diff-files", "-z", "--name-only", "--ignore-submodules=dirty"]);
            let (changed, new) = tokio::try_join!(changed, self.new_files(note))?;
            let paths = fields(&changed).chain(fields(&new)).map(Path::to_owned);
            // Git lists a repository as its directory, with a slash. One that has no files is listed again.
            let paths: Vec<_> =
                paths.filter(|path| !is_repository(path) || repositories.insert(path.clone())).collect();
            let top = self.site.tree.clone();
            let sorted = tokio::task::spawn_blocking(move || sort(&top, paths)).await.map_err(said)?;
            if sorted.bytes > MAX_NEW_BYTES {
                return Err("there are over 2 GiB of files that git does not ignore".into());
            }
            delta::set(
                &self.store,
                &Vec::from_iter(sorted.entries.iter().map(|(path, entry)| (&**path, entry))),
            )
            .await?;
            if !sorted.files.is_empty() {
                let threshold = if sorted.files.len() < MANY { "512m" } else { "1" };
                let git = self.confined.clone().setting("core.bigFileThreshold", threshold);
                git.feed(
                    &["update-index", "--add", "--remove", "--replace", "-z", "--stdin"],
                    &listing(&sorted.files),
                )
                .await?;
            }
            if !sorted.has_repository {
                return self.store.text(&["write-tree"]).await;
            }
        }
        Err("repositories are nested too deeply".into())
    }

    /// What the index lacks, and the user's repository either tracks or does not ignore.
    async fn new_files(&self, note: &Path) -> Result<Vec<u8>> {
        let asking = self.theirs.unconfined();
        let paths = asking.text(&[
            "rev-parse",
            "--path-format=absolute",
            "--git-path",
            "info/exclude",
            "--git-path",
            "index",
        ]);
        // The turn may have broken the repository, and a checkpoint is then needed more than ever.
        let (paths, global) = tokio::join!(paths, asking.text(&["config", "--path", "core.excludesFile"]));
        let paths = paths.unwrap_or_default();
        let (local, their_index) = paths.split_once('\n').unwrap_or_default();
        let git = global
            .into_iter()
            .fold(self.confined.clone(), |git, file| git.setting("core.excludesFile", &file));
        let local = Path::new(local).is_file().then(|| format!("--exclude-from={local}"));
        let others = Vec::from_iter(
            ["ls-files", "-z", "--others", "--exclude-standard"].into_iter().chain(local.as_deref()),
        );
        let mut new = self.list(&git, &others).await?;
        let changed = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        if changed(their_index.as_ref()) >= changed(note) {
            new.extend(
                self.list(&self.theirs, &["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"])
                    .await
                    .unwrap_or_default(),
            );
        }
        Ok(new)
    }

    async fn list(&self, git: &Git, args: &[&str]) -> Result<Vec<u8>> {
        git.feed(
            &Vec::from_iter(
                args.iter().copied().chain(["--"]).chain(self.pathspec.iter().map(String::as_str)),
            ),
            &[],
        )
        .await
    }
}

fn is_repository(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

/// The file or link at `path`, unless the way to it leads through a link.
pub(super) fn file_at(top: &Path, path: &Path) -> Option<fs::Metadata> {
    let file = top.join(path).symlink_metadata().ok().filter(|it| it.is_file() || it.is_symlink())?;
    path.ancestors().skip(1).all(|dir| !top.join(dir).is_symlink()).then_some(file)
}

fn sort(top: &Path, paths: Vec<PathBuf>) -> Sorted {
    let mut sorted = Sorted::default();
    for path in paths {
        let is_readable = || rustix::fs::access(top.join(&path), rustix::fs::Access::READ_OK).is_ok();
        match file_at(top, &path) {
            // Git looks into a repository only if the index has something there. The next round finds this gone.
            _ if is_repository(&path) => {
                sorted.entries.push((path.join(".threadkeeper"), Entry::stand_in(())));
                sorted.has_repository = true;
            }
            Some(file) if file.is_file() && (file.len() > MAX_FILE_BYTES || !is_readable()) => {
                sorted.entries.push((path, Entry::stand_in((file.len(), file.mtime(), file.mtime_nsec()))))
            }
            Some(file) => {
                sorted.bytes += file.len();
                sorted.files.push(path);
            }
            None => sorted.entries.push((path, Entry::absent())),
        }
    }
    sorted
}
