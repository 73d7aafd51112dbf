//! Each long thread's latest snapshot, in its directory.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use threadkeeper_journal::{Error, Reader, Seq, StreamId, private_dir};

use crate::driver::snapshot;
use crate::keeper::ThreadDir;
use crate::platform;
use crate::session::Session;

/// A load folds fewer events than this.
const EVERY: u64 = 500;

#[derive(Clone)]
pub struct Snapshots {
    data_dir: PathBuf,
    /// Tells the running binary from any other. Without it there are no snapshots.
    build: Option<String>,
}

impl Snapshots {
    pub fn new(data_dir: &Path) -> Self {
        let binary = platform::own_binary().and_then(fs::metadata).ok();
        let build = binary.map(|it| format!("{} {} {}.{}", it.ino(), it.len(), it.mtime(), it.mtime_nsec()));
        Self { data_dir: data_dir.into(), build }
    }

    pub fn path(&self, stream: StreamId) -> PathBuf {
        ThreadDir::of(&self.data_dir, stream).dir().join("snapshot")
    }

    /// The session as of `last`, if there is a snapshot to go on from.
    pub fn resume(&self, reader: &Reader, stream: StreamId, last: Seq) -> Option<Session> {
        let records =
            |after: Seq| reader.records(stream, after).take(last.0.saturating_sub(after.0) as usize);
        snapshot::resume(self.build.as_ref()?, &fs::read_to_string(self.path(stream)).ok()?, records)
    }

    pub(super) fn load(&self, reader: &Reader, stream: StreamId, last: Seq) -> Result<Session, Error> {
        match self.resume(reader, stream, last).filter(|session| session.position == last) {
            Some(session) => Ok(session),
            None => Session::replay(reader.records(stream, Seq(0)))
                .inspect(|session| self.keep(stream, Seq(0), session)),
        }
    }

    /// Whether one is due for a session that has come here from `earlier`. A deleted thread is about to be forgotten.
    pub(super) fn is_due(earlier: Seq, session: &Session) -> bool {
        earlier.0 / EVERY < session.position.0 / EVERY && session.is_open()
    }

    /// Blocks. Nothing is synced, since one that is torn or missing only costs time.
    pub(super) fn keep(&self, stream: StreamId, earlier: Seq, session: &Session) {
        let build = self.build.as_ref().filter(|_| Self::is_due(earlier, session));
        if let Some(snapshot) = build.and_then(|build| snapshot::encode(build, session)) {
            let _ = private_dir(ThreadDir::of(&self.data_dir, stream).dir())
                .and_then(|()| fs::write(self.path(stream), snapshot));
        }
    }
}
