//! Runs git in a directory that an agent wrote.
//!
//! A repository's config can name programs for git to run, and other directories for it to read. So git runs in
//! the agent's sandbox, with none of our secrets, and with the programs that we know of turned off.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tempfile::TempDir;
use threadkeeper_actors::agent::{Footprint, Launch};
use threadkeeper_actors::confinement::Profile;
use threadkeeper_actors::sandbox::{Enforcer, Paths};
use tokio::io::AsyncReadExt;
use tokio::process::Command;

const TIMEOUT: Duration = Duration::from_mins(2);
/// Within what Discord takes as one file.
const MAX_OUTPUT: u64 = 8 << 20;
const INHERITED: [&str; 3] = ["PATH", "HOME", "XDG_CONFIG_HOME"];
const SETTINGS: [(&str, &str); 4] = [
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
    ("core.quotePath", "false"),
    // A partial clone would fetch what it lacks, by a command that its config names.
    ("protocol.allow", "never"),
];

pub struct Sandbox {
    /// `None` if it is off.
    pub enforcer: Option<Enforcer>,
    pub paths: Paths,
}

pub(super) struct Git {
    dir: PathBuf,
    /// What puts a command in the sandbox.
    prefix: Vec<OsString>,
    env: Vec<(String, OsString)>,
    scratch: TempDir,
}

impl Git {
    /// Beside what an agent in `dir` could write, it can write in `also_writable`.
    pub async fn new(sandbox: &Sandbox, dir: &Path, also_writable: Option<&Path>) -> Result<Self, String> {
        let scratch = tempfile::tempdir().map_err(|error| error.to_string())?;
        let mut prefix = Vec::new();
        if let Some(enforcer) = sandbox.enforcer {
            let mut launch =
                Launch { dir: dir.into(), sandbox_paths: sandbox.paths.clone(), ..Launch::default() };
            launch.sandbox_paths.writable.extend(also_writable.map(Into::into));
            let (footprint, temp_dir) = (&Footprint::default(), scratch.path());
            let policy = Profile { enforcer, launch: &launch, footprint, lent: &[], temp_dir }.policy();
            let policy = policy.map_err(|_| format!("the sandbox hides {}", dir.display()))?;
            prefix = enforcer.prefix(&policy).map_err(|error| error.to_string())?;
        }
        let inherited = INHERITED.iter().filter_map(|name| Some(((*name).into(), std::env::var_os(name)?)));
        let env = inherited.chain([("TMPDIR".into(), scratch.path().into())]).collect();
        let mut git = Self { dir: dir.into(), prefix, env, scratch };

        let mut settings = Vec::from_iter(SETTINGS.map(|(key, value)| (key.to_owned(), value)));
        for filter in git.filters_of_the_repository().await? {
            let off = [("clean", ""), ("smudge", ""), ("process", ""), ("required", "false")];
            settings.extend(off.map(|(key, value)| (format!("{filter}.{key}"), value)));
        }
        git.set_variable("GIT_CONFIG_COUNT", settings.len().to_string());
        for (number, (key, value)) in settings.into_iter().enumerate() {
            git.set_variable(&format!("GIT_CONFIG_KEY_{number}"), key);
            git.set_variable(&format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        Ok(git)
    }

    /// Each as `filter.NAME`. Those of the user's own config, such as Git LFS, are left to run.
    async fn filters_of_the_repository(&self) -> Result<Vec<String>, String> {
        let listing = self.run("git", &["config", "--list", "--name-only", "--show-scope", "--null"]).await?;
        let listing = text(Some(listing.ok_or("the repository's git config is too large")?));
        let fields: Vec<_> = listing.split('\0').collect();
        let own = fields.chunks_exact(2).filter(|entry| matches!(entry[0], "local" | "worktree"));
        let sections = own.filter_map(|entry| Some(entry[1].rsplit_once('.')?.0));
        Ok(sections.filter(|section| section.starts_with("filter.")).map(str::to_owned).collect())
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub fn set_variable(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.push((name.into(), value.into()));
    }

    pub async fn text(&self, args: &[&str]) -> Result<String, String> {
        self.run("git", args).await.map(text)
    }

    /// What `program` printed, unless that is over the limit.
    pub async fn run(&self, program: &str, args: &[&str]) -> Result<Option<Vec<u8>>, String> {
        self.finish(&self.prefix, program, args).await
    }

    /// Sets a branch's upstream. That writes the config, which the sandbox guards, and it runs no program.
    pub async fn track(&self, branch: &str, upstream: &str) -> Result<(), String> {
        self.finish(&[], "git", &["branch", "--set-upstream-to", upstream, "--", branch]).await.map(drop)
    }

    async fn finish(
        &self,
        prefix: &[OsString],
        program: &str,
        args: &[&str],
    ) -> Result<Option<Vec<u8>>, String> {
        let words: Vec<OsString> =
            prefix.iter().cloned().chain([program].iter().chain(args).map(Into::into)).collect();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&self.dir).env_clear().envs(self.env.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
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
            Ok(Err(error)) => Err(format!("cannot run {program} in {}: {error}", self.dir.display())),
            Err(_) => Err("git took over two minutes".into()),
        }
    }
}

pub(super) fn text(output: Option<Vec<u8>>) -> String {
    String::from_utf8_lossy(&output.unwrap_or_default()).into_owned()
}
