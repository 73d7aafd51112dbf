//! Starts a keeper, with its agent in the sandbox.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{fs, io};

use threadkeeper_journal::{ExitCause, KeeperId, private_dir};

use super::{KeeperArgs, SUBCOMMAND, ThreadDir};
use crate::agent::{Launch, Process};
use crate::confinement::{CREDENTIAL_VARIABLES, Profile, npm};
use crate::sandbox::Access;
use crate::{platform, socket};

/// Claude Code keeps its files in `/tmp` whatever the first of these says.
const TEMP_VARIABLES: [&str; 2] = ["TMPDIR", "CLAUDE_CODE_TMPDIR"];

impl ThreadDir {
    /// Starts a keeper for `launch`, and fills in the directories that it gets. Its agent sees none of the
    /// `hidden` variables.
    pub(crate) async fn spawn(
        &self,
        keeper: KeeperId,
        launch: &mut Launch,
        hidden: &[String],
        detach_grace: Duration,
    ) -> Result<(), ExitCause> {
        check(launch)?;
        private_dir(self.dir()).map_err(cannot_start)?;
        let lock = self.lock().await.map_err(cannot_start)?;
        let (log_dir, temp_dir) = (self.log_dir(keeper), self.dir().join("tmp").join(keeper.to_string()));
        (launch.state_dir, launch.attachments_dir) = (self.state_dir(), self.attachments_dir());
        launch.assets_dir = log_dir.join("assets");

        // A keeper that was killed leaves a temporary directory, which can be large.
        let leftovers = self.dir().join("tmp");
        let _ = tokio::task::spawn_blocking(|| fs::remove_dir_all(leftovers)).await;
        self.clear();
        let prepare = || {
            let dirs = [&launch.state_dir, &launch.attachments_dir, &log_dir, &launch.assets_dir, &temp_dir];
            dirs.into_iter().chain([&self.tools_dir()]).try_for_each(|dir| private_dir(dir))?;
            fs::write(self.grace(), serde_json::to_vec(&detach_grace)?)?;
            fs::write(log_dir.join("launch.json"), serde_json::to_vec(launch)?)?;
            (launch.dialect.driver().prepare)(launch)
        };
        let Process { command, env, unset, .. } =
            self.confine(launch, prepare().map_err(cannot_start)?, &temp_dir)?;

        let (sandbox, dir) = (launch.sandbox, launch.dir.clone());
        let args = KeeperArgs { command, sandbox, dir, temp_dir, log_dir, detach_grace };
        let start = || {
            let (listener, _) = socket::listen(&self.socket(keeper))?;
            let mut process = tokio::process::Command::new(platform::own_binary()?);
            process.arg0("threadkeeper").arg(SUBCOMMAND).arg(serde_json::to_string(&args)?);
            for name in hidden.iter().map(String::as_str).chain(unset) {
                process.env_remove(name);
            }
            process.envs(env).env(self.marker(), "1");
            process.stdin(OwnedFd::from(listener)).stdout(lock).stderr(Stdio::null()).spawn()
        };
        let mut child = start().map_err(cannot_start)?;
        tokio::spawn(async move { child.wait().await });
        Ok(())
    }

    fn confine(&self, launch: &Launch, mut process: Process, temp_dir: &Path) -> Result<Process, ExitCause> {
        let Some(enforcer) = launch.sandbox else { return Ok(process) };
        let ours = [launch.assets_dir.clone(), launch.attachments_dir.clone(), self.tools_dir()];
        let lent: Vec<_> = ours.into_iter().chain(launch.tool_server.first().map(PathBuf::from)).collect();
        let profile = Profile { enforcer, launch, footprint: &process.footprint, lent: &lent, temp_dir };
        profile.provide_dirs();
        let policy = profile.policy()?;
        if policy.access(&launch.home().join(".npmrc")) == Access::Hidden
            && launch.variable(npm::CONFIG_VARIABLE).is_none()
            && let Ok(copy) = npm::copy_config(launch, temp_dir)
        {
            process.env.insert(npm::CONFIG_VARIABLE.into(), copy.display().to_string());
        }
        let prefix = enforcer.prefix(&policy).map_err(cannot_start)?;
        process.command.splice(..0, prefix.iter().map(|word| word.to_string_lossy().into_owned()));
        process.env.extend(TEMP_VARIABLES.map(|name| (name.into(), temp_dir.display().to_string())));
        process.unset.extend(CREDENTIAL_VARIABLES);
        Ok(process)
    }
}

/// What would keep the agent from starting. Inside the sandbox, the cause would be hard to tell.
fn check(launch: &Launch) -> Result<(), ExitCause> {
    let program = launch.command.first().cloned().unwrap_or_default();
    if !launch.dir.is_dir() {
        Err(ExitCause::DirMissing { dir: launch.dir.display().to_string() })
    } else if which::which_in(&program, launch.variable("PATH"), &launch.dir).is_err()
        && !Path::new(&program).exists()
    {
        Err(ExitCause::ProgramMissing { program })
    } else {
        launch.unenforceable().map_or(Ok(()), |restriction| Err(ExitCause::Unenforceable { restriction }))
    }
}

fn cannot_start(error: io::Error) -> ExitCause {
    ExitCause::CannotStart { error: error.to_string() }
}
