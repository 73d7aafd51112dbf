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
            branch.replace('%', "%25").replace('/', "%2F").replace('.', "%2E")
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
        if !self.path.join(".git").exists() {
            let path = self.path.to_string_lossy();
            match git(dir, &["show-ref", "--verify", &full_name]).await {
                Ok(_) => git(dir, &["worktree", "add", "--", &path, branch]).await?,
                Err(_) => git(dir, &["worktree", "add", "-b", branch, "--", &path]).await?,
            };
        }
        Ok(self.path.join(below_top.trim_end()).components().collect())
    }
}

/// The summary and the patch of all that is uncommitted, new files included.
pub async fn diff(dir: &Path) -> Result<(String, String), String> {
    // New files are marked in a copy of the index, which leaves the agent's own alone.
    let scratch = tempfile::tempdir().map_err(|error| error.to_string())?;
    let index = scratch.path().join("index");
    let real_index = git(dir, &["rev-parse", "--git-path", "index"]).await?;
    let _ = std::fs::copy(dir.join(real_index.trim_end()), &index);
    let run = async |args: &[&str]| finish(command(dir, args).env("GIT_INDEX_FILE", &index)).await;
    run(&["add", "--intent-to-add", "--", ":/"]).await?;

    let base = match git(dir, &["rev-parse", "--verify", "HEAD"]).await {
        Ok(head) => head,
        Err(_) => git(dir, &["hash-object", "-t", "tree", "/dev/null"]).await?,
    };
    let diff = async |format| {
        run(&["diff", "--no-color", "--no-ext-diff", "--no-textconv", format, base.trim_end(), "--"]).await
    };
    Ok((diff("--stat=50,30,25").await?, diff("--patch").await?))
}

async fn git(dir: &Path, args: &[&str]) -> Result<String, String> {
    finish(&mut command(dir, args)).await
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
        .args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"])
        .args(args);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

async fn finish(command: &mut tokio::process::Command) -> Result<String, String> {
    let running = async {
        let mut child = command.spawn()?;
        let (stdout, mut output) = (child.stdout.take(), Vec::new());
        let reading =
            async { stdout.expect("stdout is piped").take(MAX_OUTPUT).read_to_end(&mut output).await };
        let (_, ended) = tokio::try_join!(reading, child.wait_with_output())?;
        Ok::<_, std::io::Error>((output, ended))
    };
    match tokio::time::timeout(TIMEOUT, running).await {
        Ok(Ok((output, _))) if output.len() as u64 == MAX_OUTPUT => {
            Err(format!("git printed over {} MiB", MAX_OUTPUT >> 20))
        }
        Ok(Ok((output, ended))) if ended.status.success() => {
            Ok(String::from_utf8_lossy(&output).into_owned())
        }
        Ok(Ok((_, ended))) => Err(String::from_utf8_lossy(&ended.stderr).into_owned()),
        Ok(Err(error)) => Err(format!("cannot run git: {error}")),
        Err(_) => Err("git took over two minutes".into()),
    }
}
