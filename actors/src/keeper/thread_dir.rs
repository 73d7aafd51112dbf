//! A thread's directory, where its keepers live one after another.
//!
//! ```text
//! threads/<thread>/lock          held by the keeper
//! threads/<thread>/grace         how long the latest keeper goes on without a bridge
//! threads/<thread>/state/        the agent's own files, where it needs any from us
//! threads/<thread>/files/        the thread's attachments, for the agent to read
//! threads/<thread>/tools/        the socket by which the agent's tools reach the bridge
//! threads/<thread>/tmp/<n>/      an agent's temporary directory
//! threads/<thread>/keeper/<n>/   socket, launch.json, the log, and assets/ for the agent to read
//! ```

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::{Signal, kill_process};
use threadkeeper_journal::{KeeperId, StreamId};
use uuid::Uuid;

use super::SOCKET;
use crate::agent::Launch;
use crate::platform;
use crate::socket::Proof;

/// How long a keeper that has had its last word may take to exit.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(10);

#[derive(Clone, Debug)]
pub struct ThreadDir {
    dir: PathBuf,
}

impl ThreadDir {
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
        Self::all(data_dir).filter(|stream| Self::of(data_dir, *stream).is_inhabited()).collect()
    }

    pub fn is_inhabited(&self) -> bool {
        self.keepers().exists()
    }

    /// The longest that any keeper here may go on without a bridge.
    pub fn longest_grace(data_dir: &Path) -> Duration {
        let grace = |stream: StreamId| {
            serde_json::from_slice::<Duration>(&fs::read(Self::of(data_dir, stream).grace()).ok()?).ok()
        };
        Self::inhabited(data_dir).into_iter().filter_map(grace).max().unwrap_or_default()
    }

    pub(super) fn grace(&self) -> PathBuf {
        self.dir.join("grace")
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn state_dir(&self) -> PathBuf {
        self.dir.join("state")
    }

    pub(crate) fn attachments_dir(&self) -> PathBuf {
        self.dir.join("files")
    }

    pub(crate) fn tools_dir(&self) -> PathBuf {
        self.dir.join("tools")
    }

    pub fn tool_socket(&self) -> PathBuf {
        self.tools_dir().join(SOCKET)
    }

    /// Whether the first release started its agent, whose tools therefore come to the control socket.
    pub fn predates_tool_socket(&self) -> bool {
        let mut keepers = fs::read_dir(self.keepers()).into_iter().flatten().flatten();
        keepers.any(|keeper| {
            keeper.path().join(SOCKET).exists() && Proof::of(&keeper.path().join(SOCKET)).is_none()
        })
    }

    fn keepers(&self) -> PathBuf {
        self.dir.join("keeper")
    }

    pub(crate) fn log_dir(&self, keeper: KeeperId) -> PathBuf {
        self.keepers().join(keeper.to_string())
    }

    pub(super) fn socket(&self, keeper: KeeperId) -> PathBuf {
        self.log_dir(keeper).join(SOCKET)
    }

    /// The variable that every process of this thread inherits. It is the name that differs between
    /// threads, so that an agent which runs Threadkeeper itself does not overwrite it.
    pub(super) fn marker(&self) -> String {
        let name = Uuid::new_v5(&Uuid::NAMESPACE_URL, self.dir.as_os_str().as_encoded_bytes());
        format!("THREADKEEPER_TREE_{:X}", name.simple())
    }

    pub fn saved_launch(&self, keeper: KeeperId) -> Option<Launch> {
        serde_json::from_slice(&fs::read(self.log_dir(keeper).join("launch.json")).ok()?).ok()
    }

    pub(super) async fn lock(&self) -> io::Result<File> {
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
