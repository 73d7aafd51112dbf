//! The little that we ask of git.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use threadkeeper_journal::StreamId;
use tokio::io::AsyncReadExt;

const TIMEOUT: Duration = Duration::from_mins(2);
/// Within what Discord takes as one file.
const MAX_OUTPUT: u64 = 8 << 20;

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
    pub async fn create(&self, dir: &Path, branch: &str) -> Result<PathBuf, String> {
        let below_top = git(dir, &["rev-parse", "--show-prefix"]).await?;
        let full_name = format!("refs/heads/{branch}");
        if branch.starts_with('-') || git(dir, &["check-ref-format", &full_name]).await.is_err() {
            return Err(format!("'{branch}' is not a valid branch name"));
        }
        if self.path.join(".git").exists() {
            if repository_of(&self.path).await? != repository_of(dir).await? {
                return Err("this thread has that worktree of another repository; name another branch".into());
            }
        } else {
            let path = self.path.to_string_lossy();
            // Git still counts a worktree whose directory was deleted, and its branch as checked out.
            let _ = git(dir, &["worktree", "remove", "--", &path]).await;
            match git(dir, &["show-ref", "--verify", &full_name]).await {
                Ok(_) => git(dir, &["worktree", "add", "--", &path, branch]).await?,
                Err(_) => {
                    let start = remote_branch(dir, branch).await?;
                    let add = ["worktree", "add", "-b", branch, "--", &path];
                    git(dir, &Vec::from_iter(add.into_iter().chain(start.as_deref()))).await?
                }
            };
        }
        let dir: PathBuf = self.path.join(below_top.trim_end()).components().collect();
        std::fs::create_dir_all(&dir).map_err(|error| error.to_string())?;
        Ok(dir)
    }
}

/// The directory that all of a repository's worktrees share.
async fn repository_of(dir: &Path) -> Result<PathBuf, String> {
    let shared = git(dir, &["rev-parse", "--git-common-dir"]).await?;
    dir.join(shared.trim_end()).canonicalize().map_err(|error| error.to_string())
}

/// A fetched branch of that name, from `origin` if several remotes have one.
async fn remote_branch(dir: &Path, branch: &str) -> Result<Option<String>, String> {
    let found =
        git(dir, &["for-each-ref", "--format=%(refname)", &format!("refs/remotes/*/{branch}")]).await?;
    Ok(found.lines().min_by_key(|name| !name.starts_with("refs/remotes/origin/")).map(str::to_owned))
}

pub struct Diff {
    pub summary: String,
    /// As git printed it, whatever the files' encoding. `None` if it is too large.
    pub patch: Option<Vec<u8>>,
}

/// All that is uncommitted, new files included.
pub async fn diff(dir: &Path) -> Result<Diff, String> {
    // New files are marked in a copy of the index, which leaves the agent's own alone.
    let scratch = tempfile::tempdir().map_err(|error| error.to_string())?;
    let index = scratch.path().join("index");
    let real_index = git(dir, &["rev-parse", "--git-path", "index"]).await?;
    let _ = copy_with_time(&dir.join(real_index.trim_end()), &index);
    let run = async |args: &[&str]| finish(command(dir, args).env("GIT_INDEX_FILE", &index)).await;
    run(&["add", "--intent-to-add", "--", ":/"]).await?;

    let base = match git(dir, &["rev-parse", "--verify", "HEAD"]).await {
        Ok(head) => head,
        Err(_) => git(dir, &["hash-object", "-t", "tree", "/dev/null"]).await?,
    };
    let diff = async |format| {
        run(&["diff", "--no-color", "--no-ext-diff", "--no-textconv", format, base.trim_end(), "--"]).await
    };
    Ok(Diff { summary: text(diff("--stat=40,24,25").await?), patch: diff("--patch").await? })
}

/// Git goes by the time of its index to tell which files it must read again.
fn copy_with_time(from: &Path, to: &Path) -> std::io::Result<()> {
    let modified = from.metadata()?.modified()?;
    std::fs::copy(from, to)?;
    std::fs::File::options().write(true).open(to)?.set_modified(modified)
}

async fn git(dir: &Path, args: &[&str]) -> Result<String, String> {
    finish(&mut command(dir, args)).await.map(text)
}

fn text(output: Option<Vec<u8>>) -> String {
    String::from_utf8_lossy(&output.unwrap_or_default()).into_owned()
}

fn command(dir: &Path, args: &[&str]) -> tokio::process::Command {
    let mut command = tokio::process::Command::new("git");
    // An agent can write hooks and filters into the repository, so git gets none of our secrets.
    let harmless =
        ["PATH", "HOME", "XDG_CONFIG_HOME", "TMPDIR"].map(|name| Some((name, std::env::var_os(name)?)));
    command.env_clear().envs(harmless.into_iter().flatten());
    command
        .arg("-C")
        .arg(dir)
        .args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "-c", "core.quotePath=false"])
        .args(args);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

/// What git printed, unless that is over the limit.
async fn finish(command: &mut tokio::process::Command) -> Result<Option<Vec<u8>>, String> {
    let running = async {
        let mut child = command.spawn()?;
        let (stdout, mut output) = (child.stdout.take(), Vec::new());
        let reading =
            async { stdout.expect("stdout is piped").take(MAX_OUTPUT).read_to_end(&mut output).await };
        let (_, ended) = tokio::try_join!(reading, child.wait_with_output())?;
        Ok::<_, std::io::Error>((output, ended))
    };
    match tokio::time::timeout(TIMEOUT, running).await {
        Ok(Ok((output, _))) if output.len() as u64 == MAX_OUTPUT => Ok(None),
        Ok(Ok((output, ended))) if ended.status.success() => Ok(Some(output)),
        Ok(Ok((_, ended))) => Err(String::from_utf8_lossy(&ended.stderr).into_owned()),
        Ok(Err(error)) => Err(format!("cannot run git: {error}")),
        Err(_) => Err("git took over two minutes".into()),
    }
}
