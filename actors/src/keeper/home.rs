//! A thread's directory, where its keepers live one after another.
//!
//! ```text
//! threads/<thread>/lock          held by the keeper
//! threads/<thread>/grace         how long the latest keeper goes on without a bridge
//! threads/<thread>/state/        the agent's own files, where it needs any from us
//! threads/<thread>/keeper/<n>/   socket, launch.json and the log
//! ```

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Signal, kill_process};
use threadkeeper_journal::{KeeperId, StreamId, private_dir};
use uuid::Uuid;

use super::{Orders, SUBCOMMAND};
use crate::agent::{Launch, Process};
use crate::platform;

/// How long a keeper that has had its last word may take to exit.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(10);

#[derive(Clone, Debug)]
pub struct Home {
    dir: PathBuf,
}

impl Home {
    pub fn of(data_dir: &Path, stream: StreamId) -> Self {
        Self::at(data_dir.join("threads").join(stream.to_string()))
    }

    pub(crate) fn at(dir: PathBuf) -> Self {
        Self { dir }
    }

    /// The threads that have a directory.
    pub fn all(data_dir: &Path) -> impl Iterator<Item = StreamId> + use<> {
        let dirs = fs::read_dir(data_dir.join("threads")).into_iter().flatten().flatten();
        dirs.filter_map(|dir| dir.file_name().to_str()?.parse().ok())
    }

    /// The threads that have a keeper, dead or alive.
    pub fn inhabited(data_dir: &Path) -> Vec<StreamId> {
        Self::all(data_dir).filter(|stream| Self::of(data_dir, *stream).keepers().exists()).collect()
    }

    /// The longest that any keeper here may go on without a bridge.
    pub fn longest_grace(data_dir: &Path) -> Duration {
        let grace = |stream: StreamId| {
            serde_json::from_slice::<Duration>(&fs::read(Self::of(data_dir, stream).grace()).ok()?).ok()
        };
        Self::inhabited(data_dir).into_iter().filter_map(grace).max().unwrap_or_default()
    }

    fn grace(&self) -> PathBuf {
        self.dir.join("grace")
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn state_dir(&self) -> PathBuf {
        self.dir.join("state")
    }

    fn keepers(&self) -> PathBuf {
        self.dir.join("keeper")
    }

    pub(crate) fn log_dir(&self, keeper: KeeperId) -> PathBuf {
        self.keepers().join(keeper.to_string())
    }

    pub(super) fn socket(&self, keeper: KeeperId) -> PathBuf {
        self.log_dir(keeper).join("socket")
    }

    /// The variable that every process of this thread inherits. It is the name that differs between
    /// threads, so that an agent which runs Threadkeeper itself does not overwrite it.
    fn marker(&self) -> String {
        let name = Uuid::new_v5(&Uuid::NAMESPACE_URL, self.dir.as_os_str().as_encoded_bytes());
        format!("THREADKEEPER_TREE_{:X}", name.simple())
    }

    pub(crate) fn saved_launch(&self, keeper: KeeperId) -> Option<Launch> {
        serde_json::from_slice(&fs::read(self.log_dir(keeper).join("launch.json")).ok()?).ok()
    }

    /// Starts a keeper for `launch`. Its agent sees none of the `hidden` variables.
    pub(crate) async fn spawn(
        &self,
        keeper: KeeperId,
        launch: &Launch,
        hidden: &[String],
        detach_grace: Duration,
    ) -> io::Result<()> {
        private_dir(&self.dir)?;
        private_dir(&self.state_dir())?;
        let lock = self.lock().await?;
        self.clear();
        fs::write(self.grace(), serde_json::to_vec(&detach_grace)?)?;
        let log_dir = self.log_dir(keeper);
        private_dir(&log_dir)?;
        fs::write(log_dir.join("launch.json"), serde_json::to_vec(launch)?)?;
        let (socket, _dir) = platform::short_path(&self.socket(keeper))?;
        let listener = UnixListener::bind(socket)?;

        let Process { command, env, unset, .. } = (launch.dialect.driver().prepare)(launch)?;
        let orders = Orders { command, dir: launch.dir.clone(), log_dir, detach_grace };
        let mut process = tokio::process::Command::new(platform::own_binary()?);
        process.arg0("threadkeeper").arg(SUBCOMMAND).arg(serde_json::to_string(&orders)?);
        for name in hidden.iter().map(String::as_str).chain(unset) {
            process.env_remove(name);
        }
        process.envs(env).env(self.marker(), "1");
        let mut child = process.stdin(OwnedFd::from(listener)).stdout(lock).stderr(Stdio::null()).spawn()?;
        tokio::spawn(async move { child.wait().await });
        Ok(())
    }

    async fn lock(&self) -> io::Result<File> {
        let file = File::create(self.dir.join("lock"))?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(error),
                // The journal knows of no keeper here, so whoever holds the lock is a stray.
                Err(TryLockError::WouldBlock) if started.elapsed() > LOCK_PATIENCE => self.sweep().await,
                Err(TryLockError::WouldBlock) => {}
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Kills the keeper and every process that came of it, and returns when none is left.
    pub async fn sweep(&self) {
        let mut pause = POLL;
        loop {
            let marker = self.marker();
            let killing = tokio::task::spawn_blocking(move || {
                let marked = platform::marked(&marker);
                // A child that cleared its environment is still found through its parent.
                let below: Vec<_> = marked.iter().flat_map(|pid| platform::descendants(*pid)).collect();
                for pid in marked.iter().chain(&below) {
                    let _ = kill_process(*pid, Signal::KILL);
                }
                marked
            });
            match killing.await {
                Ok(marked) if marked.is_empty() => return,
                Ok(marked) if pause > LOCK_PATIENCE => {
                    tracing::warn!(?marked, "these processes will not end")
                }
                _ => pause *= 2,
            }
            tokio::time::sleep(pause).await;
        }
    }

    /// Removes the logs of keepers that are gone.
    pub fn clear(&self) {
        let _ = fs::remove_dir_all(self.keepers());
    }
}
