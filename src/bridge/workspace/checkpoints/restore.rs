//! Takes changes back, and touches no file that they did not.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use threadkeeper_journal::{JobOutcome, Span};

use super::delta::{self, Entry};
use super::snapshot::{MAX_FILE_BYTES, file_at};
use super::{Checkpoints, Delta, EMPTY_TREE, Result, said};
use crate::bridge::workspace::git::{fields, in_question, listing, names};

impl Checkpoints {
    /// Works out the files without `spans`. It stops at any that has been edited since, unless that is `agreed`.
    pub async fn plan_restore(&self, spans: &[Span], agreed: &[String]) -> Result<JobOutcome> {
        let now = self.take().await?;
        let (mut planned, mut edited) = (BTreeMap::<PathBuf, Entry>::new(), BTreeSet::new());
        for Span { before, after, is_mixed } in spans.iter().rev() {
            let (deltas, since) = tokio::try_join!(self.deltas(before, after), self.deltas(after, &now))?;
            let since: BTreeMap<_, _> = since.into_iter().map(|delta| (delta.path, delta.new)).collect();
            for delta in deltas {
                let current = planned.get(&delta.path).or(since.get(&delta.path)).unwrap_or(&delta.new);
                edited.extend(
                    (*current != delta.old && (*current != delta.new || *is_mixed) && !delta.is_too_large())
                        .then(|| delta.path.clone()),
                );
                planned.insert(delta.path, delta.old);
            }
        }
        let (index, copy) = self.store.with_scratch_index();
        fs::copy(&self.index, copy).map_err(said)?;
        let target = self
            .compose(&index, &Vec::from_iter(planned.iter().map(|(path, entry)| (&**path, entry))))
            .await?;
        // A file that comes back displaces a directory of its name, and the other way round.
        let deltas = self.deltas(&now, &target).await?.into_iter();
        edited.extend(deltas.map(|delta| delta.path).filter(|path| !planned.contains_key(path)));
        if let Some(files) = in_question(edited, agreed)? {
            return Ok(JobOutcome::EditedSince { files });
        }
        self.keep(&target).map(|()| JobOutcome::RestorePlanned { span: Span::new(now, target) })
    }

    /// Makes the change, or what is left of it after a crash.
    pub async fn restore(&self, Span { before, after, .. }: &Span) -> Result<JobOutcome> {
        let (deltas, changes) = tokio::try_join!(self.deltas(before, after), self.count(before, after))?;
        // These first, since they say which of the others are not ours to delete.
        let (rules, others) = deltas.iter().partition(|delta| delta.path.ends_with(".gitignore"));
        let left = [self.apply(rules).await?, self.apply(others).await?].concat();
        Ok(JobOutcome::Restored { changes, left: names(left) })
    }

    /// Returns the files that it has left alone.
    async fn apply<'a>(&self, deltas: Vec<&'a Delta>) -> Result<Vec<&'a Path>> {
        let top = &self.site.tree;
        let (current, ignored) = tokio::try_join!(self.current(&deltas), self.ignored(&deltas))?;
        let (mut removals, mut writes, mut left) = (Vec::new(), Vec::new(), Vec::new());
        for delta @ Delta { path, old, new } in deltas {
            let file = file_at(top, path);
            // Git replaces a file by removing it and writing a new one, and power can fail in between.
            let is_ours = file.as_ref().is_none_or(|file| file.len() == 0) || current.get(path) == Some(old);
            match file {
                _ if current.get(path) == Some(new) => {}
                None if new.is_absent() => {}
                _ if !is_ours || delta.is_too_large() || ignored.contains(path) => left.push(&**path),
                _ if new.is_absent() => removals.push((&**path, old)),
                file => writes.push((&**path, new, file.map(|file| file.permissions()))),
            }
        }
        if !removals.is_empty() {
            self.check_out(&removals, &["read-tree", "--reset", "-u", EMPTY_TREE]).await?;
        }
        left.extend(writes.extract_if(.., |(path, ..)| is_obstructed(top, path)).map(|(path, ..)| path));
        if !writes.is_empty() {
            self.check_out(
                &Vec::from_iter(writes.iter().map(|(path, new, _)| (*path, *new))),
                &["checkout-index", "--all", "--force"],
            )
            .await?;
        }
        let written: Vec<_> =
            writes.into_iter().map(|(path, _, earlier)| (top.join(path), earlier)).collect();
        tokio::task::spawn_blocking(|| {
            written.into_iter().for_each(|(path, earlier)| _ = settle(&path, earlier))
        })
        .await
        .map_err(said)?;
        Ok(left)
    }

    async fn check_out(&self, entries: &[(&Path, &Entry)], command: &[&str]) -> Result<()> {
        let (index, _) = self.confined.with_scratch_index();
        delta::set(&index.unconfined(), entries).await?;
        index.text(command).await.map(drop)
    }

    /// What is at their paths now.
    async fn current(&self, deltas: &[&Delta]) -> Result<BTreeMap<PathBuf, Entry>> {
        let is_kept = |delta: &&&Delta| {
            !delta.is_too_large()
                && file_at(&self.site.tree, &delta.path).is_some_and(|it| it.len() <= MAX_FILE_BYTES)
        };
        let paths = listing(deltas.iter().filter(is_kept).map(|delta| &delta.path));
        if paths.is_empty() {
            return Ok(BTreeMap::new());
        }
        let (index, _) = self.confined.with_scratch_index();
        index.feed(&["update-index", "--add", "--remove", "--info-only", "-z", "--stdin"], &paths).await?;
        let found = index
            .unconfined()
            .feed(&["ls-files", "-z", "--format=%(objectmode) %(objectname)%x00%(path)"], &[])
            .await?;
        let found: Vec<_> = fields(&found).collect();
        Ok(found
            .as_chunks()
            .0
            .iter()
            .map(|[entry, path]| (path.into(), Entry(entry.display().to_string())))
            .collect())
    }

    /// Of the files to delete, those that git ignores. Such a file seems new to a turn that only stopped ignoring it.
    async fn ignored(&self, deltas: &[&Delta]) -> Result<BTreeSet<PathBuf>> {
        let is_doomed =
            |delta: &&&Delta| delta.new.is_absent() && file_at(&self.site.tree, &delta.path).is_some();
        let doomed = listing(deltas.iter().filter(is_doomed).map(|delta| Path::new(".").join(&delta.path)));
        if doomed.is_empty() {
            return Ok(BTreeSet::new());
        }
        let ignored =
            self.theirs.run("git", &["check-ignore", "--no-index", "-z", "--stdin"], &doomed).await?.stdout;
        Ok(fields(&ignored).filter_map(|path| path.strip_prefix(".").ok()).map(Into::into).collect())
    }
}

/// Whether git would have to delete something else to write there.
fn is_obstructed(top: &Path, path: &Path) -> bool {
    let is_file = |dir: &Path| top.join(dir).symlink_metadata().is_ok_and(|it| !it.is_dir());
    let is_full_dir = file_at(top, path).is_none()
        && fs::read_dir(top.join(path)).is_ok_and(|mut entries| entries.next().is_some());
    is_full_dir || path.ancestors().skip(1).any(is_file)
}

/// Syncs a file that was written. Git knows only two modes, and a private file must stay private.
fn settle(path: &Path, earlier: Option<Permissions>) -> std::io::Result<()> {
    let file = File::from(rustix::fs::open(
        path,
        OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC,
        Mode::empty(),
    )?);
    if let Some(readers) = earlier.map(|earlier| earlier.mode() & 0o444) {
        let allowed = readers | readers >> 1 | readers >> 2;
        file.set_permissions(Permissions::from_mode(file.metadata()?.permissions().mode() & allowed))?;
    }
    file.sync_data()
}
