//! The bridge's handle on the journal: one writer thread that commits whatever is queued, together.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use tokio::sync::{SetOnce, mpsc, oneshot, watch};

use crate::store::{Change, Store, embedded};
use crate::{
    Append, Error, Event, Head, IdempotencyKey, Member, Reader, Seq, StreamId, Term, Timestamp, private_dir,
};

/// The most changes in one commit, and the most that wait for the next. Further callers wait.
const GROUP: usize = 1024;
/// A bridge that was just killed can hold its lock a moment longer.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Journal {
    requests: mpsc::Sender<Request>,
    storage: Arc<Storage>,
    member: Option<Arc<Member>>,
    restored: Arc<AtomicU64>,
}

type Request = (Change, oneshot::Sender<Result<Head, Error>>);

impl Journal {
    /// Opens or creates the journal file in `data_dir`, as its only writer.
    pub fn open(data_dir: &Path) -> Result<Self, Error> {
        let lock = lock(data_dir)?;
        let (file, restored) = (embedded::JournalFile::new(data_dir)?, Arc::<AtomicU64>::default());
        let repaired = restored.clone();
        let journal = Self::start(None, move |is_suspect| {
            // Unlike redb's own lock, ours is held while the database is being reopened.
            let _held = &lock;
            let (db, has_lost_receipts) = file.open(is_suspect)?;
            if has_lost_receipts {
                repaired.store(Timestamp::now().0, Ordering::Relaxed);
            }
            Ok(Arc::new(db))
        })?;
        Ok(Self { restored, ..journal })
    }

    /// When a repair in this process last lost receipts, which counts as a restore.
    pub fn restored(&self) -> Option<Timestamp> {
        Some(Timestamp(self.restored.load(Ordering::Relaxed))).filter(|at| at.0 > 0)
    }

    /// `open` is told whether it is called because damage was found.
    pub(crate) fn start(
        member: Option<Member>,
        open: impl Fn(bool) -> Result<Arc<dyn Store>, Error> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let db = RwLock::new(Some(open(false)?));
        let storage = Arc::new(Storage {
            db,
            open: Box::new(open),
            superseded: SetOnce::new(),
            is_damaged: AtomicBool::new(false),
            failure: watch::Sender::new(None),
        });
        let (requests, inbox) = mpsc::channel(GROUP);
        let writer = Arc::clone(&storage);
        std::thread::Builder::new().name("journal".into()).spawn(move || writer.commit_groups(inbox))?;
        Ok(Self { requests, storage, member: member.map(Arc::new), restored: Arc::default() })
    }

    /// Set if we write as one of several hosts.
    pub fn member(&self) -> Option<&Arc<Member>> {
        self.member.as_ref()
    }

    /// For how long what is claimed now may be acted on.
    pub fn term(&self) -> Term {
        self.member().map(|member| member.term()).unwrap_or_default()
    }

    /// Returns once a commit has found the journal replaced or migrated by another host. No commit of
    /// ours can succeed after that. To its caller each is a failure of storage, which settles nothing.
    pub async fn superseded(&self) -> Error {
        tokio::select! {
            error = self.storage.superseded.wait() => error.clone(),
            () = self.requests.closed() => Error::Storage("the journal's writer has panicked".into()),
        }
    }

    /// Why the latest commit failed, until one succeeds.
    pub fn failure(&self) -> watch::Receiver<Option<Error>> {
        self.storage.failure.subscribe()
    }

    /// Takes the stream over by raising its generation. Earlier holders can append no more.
    pub async fn claim(&self, stream: StreamId) -> Result<Head, Error> {
        let head = self.change(Change::Claim(stream)).await?;
        if let Some(member) = self.member().filter(|_| head.last > Seq(0)) {
            member.fetch(stream).await?;
        }
        Ok(head)
    }

    /// Returns once the events are synced.
    pub async fn append(&self, append: Append) -> Result<Head, Error> {
        if let Some(member) = self.member() {
            member
                .share(append.stream, append.events.iter().flat_map(Event::attachments).cloned().collect())
                .await?;
        }
        self.change(Change::Append(append)).await
    }

    /// Records that an input was handled by refusing it, so that it never takes effect later.
    pub async fn turn_away(&self, cause: IdempotencyKey) -> Result<(), Error> {
        self.change(Change::TurnAway(cause)).await.map(drop)
    }

    pub async fn set_note(&self, name: String, value: u64) -> Result<(), Error> {
        self.change(Change::Note(name, value)).await.map(drop)
    }

    /// Removes the stream's events, and shuts out whoever holds it. Its receipts stay, so that none of
    /// its messages runs again. With `last`, it is refused if the stream has moved on from there.
    pub async fn forget(&self, stream: StreamId, last: Option<Seq>) -> Result<(), Error> {
        self.change(Change::Forget(stream, last)).await.map(drop)
    }

    /// Runs `read` off the async runtime. It must not keep the reader.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Reader) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let storage = Arc::clone(&self.storage);
        blocking(move || storage.with(|db| read(&Reader(db.clone())))).await
    }

    async fn change(&self, change: Change) -> Result<Head, Error> {
        let gone = || Error::Storage("the writer has stopped".into());
        let (reply, result) = oneshot::channel();
        self.requests.send((change, reply)).await.map_err(|_| gone())?;
        result.await.map_err(|_| gone())?
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(|panic| Error::Storage(panic.to_string()))?
}

/// Held by the one process that may write on behalf of `data_dir`.
pub(crate) fn lock(data_dir: &Path) -> Result<File, Error> {
    private_dir(data_dir)?;
    let file = embedded::private_file(&data_dir.join("bridge.lock"))?;
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => {
                embedded::keep_reserve(data_dir);
                return Ok(file);
            }
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) if started.elapsed() > LOCK_PATIENCE => {
                return Err(Error::InUse(data_dir.to_owned()));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}

type Open = dyn Fn(bool) -> Result<Arc<dyn Store>, Error> + Send + Sync;

struct Storage {
    /// One I/O error poisons a redb handle for good, so it is dropped and the next use reopens it.
    db: RwLock<Option<Arc<dyn Store>>>,
    open: Box<Open>,
    superseded: SetOnce<Error>,
    is_damaged: AtomicBool,
    failure: watch::Sender<Option<Error>>,
}

impl Storage {
    fn commit_groups(&self, mut inbox: mpsc::Receiver<Request>) {
        while let Some(first) = inbox.blocking_recv() {
            // Those whom the last commit has just released arrive while this one is being prepared.
            // A group that was closed before that would be half the size.
            let latecomers = std::iter::from_fn(|| inbox.try_recv().ok());
            let mut replies = Vec::new();
            let mut group = [first].into_iter().chain(latecomers).take(GROUP).map(|(change, reply)| {
                replies.push(reply);
                change
            });
            let outcome = self.with(|db| db.commit(&mut group));
            self.failure.send_replace(outcome.as_ref().err().cloned());
            if outcome.is_err() {
                // It may have failed before it took any.
                group.for_each(drop);
            }
            let results = outcome.unwrap_or_else(|mut failure| {
                if matches!(failure, Error::Replaced | Error::NewerSchema(_)) {
                    let _ = self.superseded.set(failure.clone());
                    failure = Error::Storage(failure.to_string());
                }
                tracing::error!(%failure, "a commit failed, and nothing in it was acknowledged");
                vec![Err(failure); replies.len()]
            });
            for (reply, result) in replies.into_iter().zip(results) {
                // A caller that has gone will find the outcome when it reloads.
                let _ = reply.send(result);
            }
        }
    }

    fn with<T>(&self, work: impl FnOnce(&Arc<dyn Store>) -> Result<T, Error>) -> Result<T, Error> {
        let result = loop {
            if let Some(db) = &*self.db.read().unwrap_or_else(PoisonError::into_inner) {
                break work(db);
            }
            let mut db = self.db.write().unwrap_or_else(PoisonError::into_inner);
            if db.is_none() {
                match (self.open)(self.is_damaged.load(Ordering::Relaxed)) {
                    Ok(opened) => *db = Some(opened),
                    Err(error) => break Err(error),
                }
                self.is_damaged.store(false, Ordering::Relaxed);
            }
        };
        let failure = match result {
            Err(failure @ Error::Storage(_)) => failure,
            // To its caller this settles nothing either, and it will try again.
            Err(damage @ Error::Damaged(_)) => {
                self.is_damaged.store(true, Ordering::Relaxed);
                Error::Storage(damage.to_string())
            }
            result => return result,
        };
        *self.db.write().unwrap_or_else(PoisonError::into_inner) = None;
        Err(failure)
    }
}

#[cfg(test)]
mod power_loss;
#[cfg(test)]
mod tests;
