//! `restart`: the bridge executes the binary that is now at its path.
//!
//! The process id stays, so a service manager or a terminal keeps its child. To the threads it is a
//! crash like any other: the keepers carry on, and the new binary attaches to them.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail, ensure};
use rustix::process::{Pid, WaitOptions, getpid, wait, waitpid};
use threadkeeper_actors::{Task, platform};
use tokio::signal::unix::{SignalKind, signal};

use super::status::{Gateway, Status};
use super::{FrontEnd, Instance};
use crate::admin::service::notify;
use crate::bridge::control::{self, Reply, Request};
use crate::config::{Config, Source};

/// For the new binary to check the config, and again for it to come up.
const PATIENCE: Duration = Duration::from_mins(1);

pub async fn ask(config: &Config) -> anyhow::Result<()> {
    let old = Status::require(config).await?;
    let reply = control::ask(&config.data_dir, &Request::Restart {}).await?;
    let binary = reply.unwrap_or(Err("the bridge has just ended".into())).map_err(|error| anyhow!(error))?;
    let asked = Instant::now();
    let new = loop {
        // While one binary gives way to the other, asking can fail in any way.
        match Status::ask(config).await {
            Ok(Some(new)) if new.started != old.started && new.gateway != Gateway::LoggingIn => break new,
            _ if !Pid::from_raw(old.pid.cast_signed()).is_some_and(platform::is_alive) => {
                bail!(
                    "the new bridge has exited\nhelp: its log says why; running turns wait for the next bridge"
                )
            }
            _ => tokio::time::sleep(Duration::from_millis(50)).await,
        }
        ensure!(
            asked.elapsed() < PATIENCE,
            "the new bridge is not up yet\nhelp: see `threadkeeper status`, and its log"
        );
    };
    let binary = binary.as_str().unwrap_or_default();
    Ok(writeln!(
        std::io::stdout(),
        "The bridge was {}, and is now {} from {binary}.",
        old.version,
        new.version
    )?)
}

/// Has the new binary read the config first, so that a bad upgrade or a typo ends nothing.
pub async fn rehearse(instance: &Instance) -> Reply {
    if instance.front_end == FrontEnd::Terminal {
        return Err("the running bridge is a `chat`\nhelp: end it in its terminal, and start it again".into());
    }
    let binary = instance.source.own_binary.display();
    let mut check = tokio::process::Command::from(same_command(&instance.source));
    let checking = check.arg("--check").stdin(Stdio::null()).kill_on_drop(true).output();
    let problem = match tokio::time::timeout(PATIENCE, checking).await {
        Ok(Ok(output)) if output.status.success() => return Ok(binary.to_string().into()),
        Ok(Ok(output)) if output.stderr.is_empty() => output.status.to_string(),
        Ok(Ok(output)) => {
            String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: ").to_owned()
        }
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it hangs".into(),
    };
    Err(format!("the old bridge goes on, because {binary} would not start: {problem}"))
}

/// Returns only if that fails.
pub fn become_new_binary(source: &Source) {
    tracing::info!(binary = %source.own_binary.display(), "restarting");
    notify::reloading();
    let error = same_command(source).exec();
    tracing::error!(%error, "cannot restart, so this bridge goes on");
    notify::ready();
}

fn same_command(source: &Source) -> Command {
    let mut command = Command::new(&source.own_binary);
    command.args(std::env::args_os().skip(1));
    command
}

/// After a restart the old keepers are still our children, and would stay as zombies when they exit.
/// This must run before we start any child of our own.
pub fn collect_inherited_keepers() -> std::io::Result<Task> {
    let mut exits = signal(SignalKind::child())?;
    let mut left = platform::descendants(getpid());
    while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
    Ok(Task::spawn(async move {
        loop {
            left.retain(|pid| matches!(waitpid(Some(*pid), WaitOptions::NOHANG), Ok(None)));
            if left.is_empty() || exits.recv().await.is_none() {
                return;
            }
        }
    }))
}
