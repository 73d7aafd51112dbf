//! Checkpoints: trees in a bare repository of our own, one to a project.
//!
//! ```text
//! checkpoints/<project>/objects/             every file once, byte for byte
//! checkpoints/<project>/refs/threads/<id>/   what keeps each of a thread's checkpoints
//! checkpoints/<project>/indexes/<dir>        what a directory held when it was last looked at
//! ```
//!
//! It has no hook, filter or remote, and reads none of the user's git config. Of the user's repository it only
//! asks which files to ignore.

mod delta;
mod restore;
mod snapshot;
mod tidy;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use threadkeeper_journal::{Checkpoint, Site, private_dir, sha256};

#[cfg(any(test, feature = "fuzz"))]
pub use self::delta::read_deltas;
pub(super) use self::delta::{Delta, count};
pub use self::tidy::tidy;
use super::git::Git;
use super::{Result, Workspace, said};

/// An index is only a cache, so it is neither synced nor hashed. Objects are synced, with one flush for all.
const CONFIG: &str = "\
[core]\nrepositoryFormatVersion = 0\nprotectNTFS = false\nlooseCompression = 1\nfsync = objects\nfsyncMethod = batch\n\
[index]\nskipHash = true\n[pack]\nthreads = 1\nwindowMemory = 64m\n";
/// These outrank any `.gitattributes`.
const ATTRIBUTES: &str = "* -text -filter -ident !eol !diff !working-tree-encoding\n";
const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

/// The checkpoints of one directory. Whoever has this has that directory's index.
pub struct Checkpoints {
    /// For the working tree, and for the store alone.
    confined: Git,
    store: Git,
    /// For the user's repository.
    theirs: Git,
    site: Site,
    /// The directory, without what the sandbox hides in it.
    pathspec: Vec<String>,
    index: PathBuf,
    refs: PathBuf,
    /// Keeps objects that no reference names yet from being pruned.
    _in_use: File,
}

fn stores(data_dir: &Path) -> PathBuf {
    data_dir.join("checkpoints")
}

fn key(name: impl AsRef<[u8]>) -> String {
    sha256(name)[..16].to_owned()
}

fn own_config_only(git: Git, store: &Path) -> Git {
    git.with("GIT_DIR", store).with("GIT_CONFIG_GLOBAL", "/dev/null").with("GIT_CONFIG_NOSYSTEM", "1")
}

impl Workspace<'_> {
    pub async fn checkpoints(self, site: &Site) -> Result<Checkpoints> {
        let dir = site.dir.canonicalize().map_err(|error| format!("{}: {error}", site.dir.display()))?;
        let store = stores(&self.config.data_dir).join(key(&self.project.name));
        let opening = store.clone();
        let _in_use =
            tokio::task::spawn_blocking(move || open(&opening)).await.map_err(said)?.map_err(said)?;
        let index = store.join("indexes").join(key(dir.as_os_str().as_encoded_bytes()));
        let theirs =
            self.git(&site.dir, &[&store])?.at(&site.tree).locking(&index.with_extension("busy")).await?;
        // Whoever made this is dead, or it would have our lock.
        let _ = fs::remove_file(index.with_extension("lock"));
        let confined = own_config_only(theirs.clone(), &store)
            .with("GIT_WORK_TREE", &site.tree)
            .with("GIT_INDEX_FILE", &index);

        let relative = |path: &Path| {
            Some(Path::new(".").join(path.strip_prefix(&site.tree).ok()?).display().to_string())
        };
        let paths = self.sandbox_paths();
        let hidden = paths.hidden.iter().chain(&paths.private).filter_map(|path| path.canonicalize().ok());
        let hidden = hidden.filter(|path| path.starts_with(&dir) && *path != dir);
        let hidden = hidden.filter_map(|path| Some(format!(":(exclude,literal){}", relative(&path)?)));
        let own = format!(":(literal){}", relative(&dir).ok_or("the directory has left its working tree")?);
        let (pathspec, refs) =
            ([own].into_iter().chain(hidden).collect(), store.join(format!("refs/threads/{}", self.thread)));
        let site = Site { dir, tree: site.tree.clone() };
        Ok(Checkpoints {
            store: confined.unconfined(),
            confined,
            theirs,
            site,
            pathspec,
            index,
            refs,
            _in_use,
        })
    }
}

/// Makes the store if need be. `git init` would follow the user's templates and the defaults of its version.
fn open(store: &Path) -> io::Result<File> {
    if fs::read(store.join("HEAD")).unwrap_or_default().is_empty() {
        ["", "objects", "refs/threads", "info", "indexes"]
            .iter()
            .try_for_each(|dir| private_dir(&store.join(dir)))?;
        let files = [("config", CONFIG), ("info/attributes", ATTRIBUTES), ("HEAD", "ref: refs/heads/none\n")];
        files.iter().try_for_each(|(name, content)| write_synced(&store.join(name), content))?;
    }
    let lock = File::create(store.join("in-use"))?;
    lock.lock_shared().map(|()| lock)
}

fn write_synced(path: &Path, content: &str) -> io::Result<()> {
    // Git takes no file with this ending for a reference.
    let mut file =
        tempfile::Builder::new().prefix("new").suffix(".lock").tempfile_in(path.parent().unwrap_or(path))?;
    file.write_all(content.as_bytes()).and_then(|()| file.as_file().sync_all())?;
    file.persist(path).map(drop).map_err(Into::into)
}

impl Checkpoints {
    /// Returns once the thread keeps `checkpoint`. Its first of each directory is kept for as long as the thread is.
    fn keep(&self, Checkpoint(tree): &Checkpoint) -> Result<()> {
        let first = format!("{}{}", tidy::FIRST, self.index.file_name().unwrap_or_default().display());
        let keeping = || {
            fs::create_dir_all(&self.refs)?;
            for path in [self.refs.join(tree), self.refs.join(first)] {
                match File::open(&path) {
                    Ok(kept) => kept.set_modified(std::time::SystemTime::now())?,
                    Err(_) => write_synced(&path, &format!("{tree}\n"))?,
                }
            }
            io::Result::Ok(())
        };
        keeping().map_err(said)
    }

    /// The tree that comes of `changes` to what `index` holds.
    async fn compose(&self, index: &Git, changes: &[(&Path, &delta::Entry)]) -> Result<Checkpoint> {
        delta::set(index, changes).await?;
        index.text(&["write-tree"]).await.map(Checkpoint)
    }

    /// `base` with those of its differences from `now` that are `wanted`.
    pub async fn narrow(
        &self,
        base: &Checkpoint,
        now: &Checkpoint,
        wanted: impl Fn(&Path) -> bool,
    ) -> Result<Checkpoint> {
        let deltas = self.deltas(base, now).await?;
        if deltas.iter().all(|delta| wanted(&delta.path)) {
            return Ok(now.clone());
        }
        let (index, _) = self.store.with_scratch_index();
        index.text(&["read-tree", "--end-of-options", &base.0]).await?;
        let deltas = deltas.iter().filter(|delta| wanted(&delta.path));
        self.compose(&index, &Vec::from_iter(deltas.map(|delta| (&*delta.path, &delta.new)))).await
    }

    pub fn git(&self) -> &Git {
        &self.store
    }

    /// The commit that the user's repository has checked out.
    pub async fn head(&self) -> Option<String> {
        self.theirs.unconfined().text(&["rev-parse", "--quiet", "--verify", "HEAD"]).await.ok()
    }
}
