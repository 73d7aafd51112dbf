//! Runs git in a directory that an agent wrote.
//!
//! A repository's config can name programs for git to run, and other directories for it to read. So git runs in
//! the agent's sandbox, with none of our secrets, and with the programs that we know of turned off.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;
use threadkeeper_actors::agent::{Footprint, Launch};
use threadkeeper_actors::confinement::Profile;
use threadkeeper_journal::private_dir;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use super::{Result, Workspace, said};

const TIMEOUT: Duration = Duration::from_mins(5);
/// Room for the names of a million files.
const MAX_OUTPUT: u64 = 96 << 20;
const MAX_MESSAGES: usize = 4 << 10;
const INHERITED: [&str; 4] = ["PATH", "HOME", "XDG_CONFIG_HOME", "SSH_AUTH_SOCK"];
const SETTINGS: [(&str, &str); 6] = [
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
    ("core.quotePath", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    // A partial clone would fetch what it lacks, by a command that its config names.
    ("protocol.allow", "never"),
];

#[derive(Clone)]
pub struct Git {
    pub dir: PathBuf,
    /// What puts a command in the sandbox.
    pub prefix: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    settings: Vec<(String, String)>,
    scratch: Arc<TempDir>,
    /// Each git has this as its stderr. So the lock lasts until the last has ended, even if the bridge is killed.
    lock: Option<Arc<File>>,
}

pub struct Output {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Workspace<'_> {
    /// Beside what an agent in `dir` could write, it can write in `also_writable`.
    pub(super) fn git(self, dir: &Path, also_writable: &[&Path]) -> Result<Git> {
        let enforcer = self
            .project
            .sandbox
            .enforcer()
            .map_err(|problem| format!("there is no sandbox to run git in: {problem}"))?;
        let mut git = Git::outside_sandbox(dir)?;
        if let Some(enforcer) = enforcer {
            let mut launch =
                Launch { dir: dir.into(), sandbox_paths: self.sandbox_paths(), ..Launch::default() };
            launch.sandbox_paths.writable.extend(also_writable.iter().map(Into::into));
            let (footprint, temp_dir) = (&Footprint::default(), git.scratch.path());
            let profile = Profile { enforcer, launch: &launch, footprint, lent: &[], temp_dir };
            let policy = profile.policy().map_err(|_| format!("the sandbox hides {}", dir.display()))?;
            git.prefix = enforcer.prefix(&policy).map_err(said)?;
        }
        Ok(git)
    }

    /// For a change to the user's repository. It waits for whatever a killed bridge has left running for this thread.
    pub(super) async fn locked_git(self, dir: &Path, also_writable: &[&Path]) -> Result<Git> {
        let home = threadkeeper_actors::keeper::ThreadDir::of(&self.config.data_dir, self.thread);
        private_dir(home.dir()).map_err(said)?;
        self.git(dir, also_writable)?.locking(&home.dir().join("git.lock")).await
    }
}

impl Git {
    /// Only for a repository of our own, or for a command that runs nothing which a config names.
    pub fn outside_sandbox(dir: &Path) -> Result<Self> {
        let scratch = Arc::new(tempfile::tempdir().map_err(said)?);
        let inherited = INHERITED.iter().filter_map(|name| Some(((*name).into(), std::env::var_os(name)?)));
        let env = inherited.chain([("TMPDIR".into(), scratch.path().into())]).collect();
        let settings = SETTINGS.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        Ok(Self { dir: dir.into(), prefix: Vec::new(), env, settings, scratch, lock: None }
            .with("GIT_TERMINAL_PROMPT", "0"))
    }

    /// The same holds for this as for [`Self::outside_sandbox`].
    pub fn unconfined(&self) -> Self {
        Self { prefix: Vec::new(), ..self.clone() }
    }

    pub fn at(&self, dir: &Path) -> Self {
        Self { dir: dir.into(), ..self.clone() }
    }

    pub fn with(mut self, variable: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((variable.into(), value.into()));
        self
    }

    pub fn setting(mut self, key: &str, value: &str) -> Self {
        self.settings.push((key.into(), value.into()));
        self
    }

    /// With an index of its own, which is empty so far, at the path that is returned.
    pub fn with_scratch_index(&self) -> (Self, PathBuf) {
        let index = self.scratch().join(uuid::Uuid::new_v4().to_string());
        (self.clone().with("GIT_INDEX_FILE", &index), index)
    }

    /// With a copy of the repository's index. The copy keeps its time, by which git tells which files to read again.
    pub async fn with_copy_of_index(&self) -> Result<Self> {
        let (real, (git, copy)) =
            (self.text(&["rev-parse", "--git-path", "index"]).await?, self.with_scratch_index());
        self.run("cp", &["-p", "--", &real, &copy.to_string_lossy()], &[]).await?;
        Ok(git)
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub async fn locking(self, path: &Path) -> Result<Self> {
        let file = File::options().create(true).read(true).append(true).open(path).map_err(said)?;
        let waiting = async {
            while let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::time::timeout(TIMEOUT, waiting).await.map_err(|_| "an earlier git is still running here")?;
        file.set_len(0).map_err(said)?;
        Ok(Self { lock: Some(Arc::new(file)), ..self })
    }

    /// The same under the lock that `other` holds.
    pub fn sharing_lock(self, other: &Self) -> Self {
        Self { lock: other.lock.clone(), ..self }
    }

    /// The filters that the repository's own config names, and not the user's, as with Git LFS.
    pub async fn own_filters(&self) -> Result<Vec<String>> {
        let listing = self.text(&["config", "--list", "--name-only", "--show-scope", "--null"]).await?;
        let fields: Vec<_> = listing.split('\0').collect();
        let own = fields.chunks_exact(2).filter(|entry| matches!(entry[0], "local" | "worktree"));
        Ok(own
            .filter_map(|entry| Some(entry[1].strip_prefix("filter.")?.rsplit_once('.')?.0.to_owned()))
            .collect())
    }

    pub async fn without_filters(mut self) -> Result<Self> {
        for filter in self.own_filters().await? {
            for (key, value) in [("clean", ""), ("smudge", ""), ("process", ""), ("required", "false")] {
                self = self.setting(&format!("filter.{filter}.{key}"), value);
            }
        }
        Ok(self)
    }

    /// Whether a tracked file goes through one of `filters`.
    pub async fn uses_any(&self, filters: &[String]) -> Result<bool> {
        let patterns: Vec<_> = filters.iter().map(|filter| format!(":(top,attr:filter={filter})")).collect();
        let listing =
            Vec::from_iter(["ls-files", "--"].into_iter().chain(patterns.iter().map(String::as_str)));
        Ok(!filters.is_empty() && !self.feed(&listing, &[]).await?.is_empty())
    }

    /// Without its last line break.
    pub async fn text(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.feed(args, &[]).await?).trim_end_matches('\n').to_owned())
    }

    /// The answer of a command that gives it by its status.
    pub async fn holds(&self, args: &[&str]) -> Result<bool> {
        match self.run("git", args, &[]).await? {
            Output { code: Some(code @ (0 | 1)), .. } => Ok(code == 0),
            Output { stderr, .. } => Err(stderr),
        }
    }

    pub async fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.run("git", args, input).await?.success()
    }

    /// If this is dropped the program runs on, since half a merge is worse than a whole one.
    pub async fn run(&self, program: &str, args: &[&str], input: &[u8]) -> Result<Output> {
        let words: Vec<OsString> =
            self.prefix.iter().cloned().chain([program].iter().chain(args).map(Into::into)).collect();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&self.dir).env_clear().envs(self.env.iter().cloned());
        command.env("GIT_CONFIG_COUNT", self.settings.len().to_string());
        for (number, (key, value)) in self.settings.iter().enumerate() {
            command
                .env(format!("GIT_CONFIG_KEY_{number}"), key)
                .env(format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        let (git, input) = (self.clone(), input.to_vec());
        match tokio::spawn(async move { tokio::time::timeout(TIMEOUT, git.finish(command, &input)).await })
            .await
            .map_err(said)?
        {
            Ok(ended) => {
                ended.map_err(|error| format!("cannot run {program} in {}: {error}", self.dir.display()))
            }
            Err(_) => Err(format!("{program} took over five minutes")),
        }
    }

    async fn finish(&self, mut command: Command, input: &[u8]) -> std::io::Result<Output> {
        let (mut stdin, messages) =
            (tempfile::tempfile()?, self.lock.as_deref().map_or_else(tempfile::tempfile, File::try_clone)?);
        stdin.write_all(input).and_then(|()| stdin.rewind())?;
        let earlier = messages.metadata()?.len();
        let mut child = command
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(messages.try_clone()?)
            .kill_on_drop(true)
            .spawn()?;
        let mut stdout = Vec::new();
        child.stdout.take().expect("stdout is piped").take(MAX_OUTPUT).read_to_end(&mut stdout).await?;
        let code = child.wait().await?.code().filter(|_| (stdout.len() as u64) < MAX_OUTPUT);
        let mut stderr = vec![0; MAX_MESSAGES];
        let length = messages.read_at(
            &mut stderr,
            earlier.max(messages.metadata()?.len().saturating_sub(MAX_MESSAGES as u64)),
        )?;
        Ok(Output { code, stdout, stderr: String::from_utf8_lossy(&stderr[..length]).into_owned() })
    }
}

impl Output {
    pub fn success(self) -> Result<Vec<u8>> {
        match self.code {
            Some(0) => Ok(self.stdout),
            None if self.stderr.is_empty() => Err("git was killed, or printed too much".into()),
            _ if self.stderr.is_empty() => Err(String::from_utf8_lossy(&self.stdout).into_owned()),
            _ => Err(self.stderr),
        }
    }
}

/// The fields of what git prints with `-z`.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &Path> {
    output
        .split(|byte| *byte == 0)
        .filter(|field| !field.is_empty())
        .map(|field| OsStr::from_bytes(field).as_ref())
}

/// The same for git to read.
pub fn listing<P: AsRef<OsStr>>(paths: impl IntoIterator<Item = P>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| [path.as_ref().as_bytes(), b"\0"].concat()).collect()
}

/// As many as an event or a message has room for.
pub fn names<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Vec<String> {
    paths.into_iter().take(100).map(|path| path.as_ref().to_string_lossy().into_owned()).collect()
}

/// All of `paths`, to be put to a person, unless they have `agreed` to each.
pub fn in_question<P: AsRef<Path>>(
    paths: impl IntoIterator<Item = P>,
    agreed: &[String],
) -> Result<Option<Vec<String>>> {
    const MOST: usize = 10_000;
    let agreed: HashSet<_> = agreed.iter().collect();
    let names: Vec<_> = paths.into_iter().map(|path| path.as_ref().to_string_lossy().into_owned()).collect();
    match &names[..] {
        [first, ..] if names.len() > MOST => Err(format!(
            "over {MOST} files, such as {first}, hold changes that may not be this thread's; deal with them by hand first"
        )),
        _ => Ok(names.iter().any(|name| !agreed.contains(name)).then_some(names)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn more_files_than_a_person_could_look_through_are_refused() {
        let ask = |count: u32| super::in_question((0..count).map(|number| number.to_string()), &[]);
        assert_eq!(ask(10_000).unwrap().unwrap().len(), 10_000);
        assert!(ask(10_001).unwrap_err().starts_with("over 10000 files"));
    }
}
