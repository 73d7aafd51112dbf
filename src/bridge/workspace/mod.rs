//! The little that we ask of git.

mod runner;

use std::path::{Path, PathBuf};

use threadkeeper_journal::{StreamId, private_dir};

pub use self::runner::Sandbox;
use self::runner::{Git, text};

pub struct Worktree {
    pub path: PathBuf,
}

impl Worktree {
    /// The worktree and branch of a thread. Asking again names the same, so a crash leaves no second one.
    pub fn named(data_dir: &Path, stream: StreamId, branch: Option<&str>) -> (Self, String) {
        let leaf = branch.map_or("default".into(), |branch| {
            format!("branch-{}", branch.replace('%', "%25").replace('/', "%2F"))
        });
        let path = Self::root(data_dir, stream).join(leaf);
        (Self { path }, branch.map_or_else(|| format!("threadkeeper/{stream}"), str::to_owned))
    }

    pub fn root(data_dir: &Path, stream: StreamId) -> PathBuf {
        data_dir.join("worktrees").join(stream.to_string())
    }

    /// Checks `branch` out, creating it if need be. Returns the directory that corresponds to `dir`.
    pub async fn create(&self, sandbox: &Sandbox, dir: &Path, branch: &str) -> Result<PathBuf, String> {
        let root = self.path.parent().unwrap_or(&self.path);
        private_dir(root).map_err(|error| error.to_string())?;
        let git = Git::new(sandbox, dir, Some(root)).await?;
        let below_top = git.text(&["rev-parse", "--show-prefix"]).await?;
        let full_name = format!("refs/heads/{branch}");
        if branch.starts_with('-') || git.text(&["check-ref-format", &full_name]).await.is_err() {
            return Err(format!("'{branch}' is not a valid branch name"));
        }
        let path = self.path.to_string_lossy();
        if self.path.join(".git").exists() {
            let repository = ["rev-parse", "--path-format=absolute", "--git-common-dir"];
            if git.text(&[&["-C", &path], &repository[..]].concat()).await.ok()
                != Some(git.text(&repository).await?)
            {
                return Err("this thread has that worktree of another repository; name another branch".into());
            }
        } else {
            // Git still counts a worktree whose directory was deleted, and its branch as checked out.
            let _ = git.text(&["worktree", "remove", "--", &path]).await;
            if git.text(&["show-ref", "--verify", &full_name]).await.is_ok() {
                git.text(&["worktree", "add", "--", &path, branch]).await?;
            } else {
                let start = remote_branch(&git, branch).await?;
                let add = ["worktree", "add", "--no-track", "-b", branch, "--", &path];
                git.text(&Vec::from_iter(add.into_iter().chain(start.as_deref()))).await?;
                if let Some(upstream) = start {
                    git.track(branch, &upstream).await?;
                }
            }
        }
        let dir: PathBuf = self.path.join(below_top.trim_end()).components().collect();
        git.run("mkdir", &["-p", "--", &dir.to_string_lossy()]).await?;
        Ok(dir)
    }
}

/// A fetched branch of that name, from `origin` if several remotes have one.
async fn remote_branch(git: &Git, branch: &str) -> Result<Option<String>, String> {
    let found =
        git.text(&["for-each-ref", "--format=%(refname)", &format!("refs/remotes/*/{branch}")]).await?;
    Ok(found.lines().min_by_key(|name| !name.starts_with("refs/remotes/origin/")).map(str::to_owned))
}

pub struct Diff {
    pub summary: String,
    /// As git printed it, whatever the files' encoding. `None` if it is too large.
    pub patch: Option<Vec<u8>>,
}

/// All that is uncommitted, new files included.
pub async fn diff(sandbox: &Sandbox, dir: &Path) -> Result<Diff, String> {
    let mut git = Git::new(sandbox, dir, None).await?;
    // New files are marked in a copy of the index, which leaves the agent's own alone. The copy keeps its
    // time, by which git tells which files it must read again.
    let (real_index, index) =
        (git.text(&["rev-parse", "--git-path", "index"]).await?, git.scratch().join("index"));
    let _ = git.run("cp", &["-p", "--", real_index.trim_end(), &index.to_string_lossy()]).await;
    git.set_variable("GIT_INDEX_FILE", index);
    git.text(&["add", "--intent-to-add", "--", ":/"]).await?;

    let base = match git.text(&["rev-parse", "--verify", "HEAD"]).await {
        Ok(head) => head,
        Err(_) => git.text(&["hash-object", "-t", "tree", "/dev/null"]).await?,
    };
    let diff = async |format| {
        let plain = [
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
            "--ignore-submodules=dirty",
            "--submodule=short",
        ];
        git.run("git", &[&["diff"], &plain[..], &[format, base.trim_end(), "--"]].concat()).await
    };
    Ok(Diff { summary: text(diff("--stat=40,24,25").await?), patch: diff("--patch").await? })
}
