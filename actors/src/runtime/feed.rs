//! How front ends follow a thread. A subscriber only ever holds the latest state, and reads the records that it
//! has missed from the journal, so however slow it is, it holds up no session.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use threadkeeper_journal::{Error, Journal, Record, Seq, StreamId};
use tokio::sync::watch;

use crate::session::{Preview, Session};

/// The most records that one read takes.
const PAGE: usize = 256;

/// A thread as of its latest commit, and what its turn has streamed since.
#[derive(Clone, Default)]
pub struct ThreadView {
    pub session: Arc<Session>,
    pub preview: Preview,
}

/// It lasts while the thread is loaded or has a subscriber.
pub(super) type Feed = Arc<watch::Sender<ThreadView>>;

#[derive(Default)]
pub(super) struct Feeds {
    threads: Mutex<HashMap<StreamId, Weak<watch::Sender<ThreadView>>>>,
    pub commits: Commits,
}

/// Which threads have had a commit, for what follows all of them.
pub struct Commits {
    /// `None` once that is too many to tell.
    threads: Mutex<Option<HashSet<StreamId>>>,
    /// When the latest was.
    latest: watch::Sender<Instant>,
}

const MAX_CHANGED: usize = 10_000;

impl Default for Commits {
    fn default() -> Self {
        Self { threads: Mutex::new(None), latest: watch::Sender::new(Instant::now()) }
    }
}

impl Commits {
    /// Those since the last call. `None` stands for any, as it does the first time.
    pub fn take(&self) -> Option<HashSet<StreamId>> {
        self.threads.lock().unwrap_or_else(PoisonError::into_inner).replace(HashSet::new())
    }

    /// With `None`, any thread may have changed.
    pub fn note(&self, stream: Option<StreamId>) {
        let mut threads = self.threads.lock().unwrap_or_else(PoisonError::into_inner);
        threads.take_if(|threads| stream.is_none() || threads.len() == MAX_CHANGED);
        threads.iter_mut().for_each(|threads| threads.extend(stream));
        self.latest.send_replace(Instant::now());
    }

    pub(super) fn is_recent(&self) -> bool {
        self.latest.borrow().elapsed() < Duration::from_millis(100)
    }

    pub fn subscribe(&self) -> watch::Receiver<Instant> {
        self.latest.subscribe()
    }
}

impl Feeds {
    /// As of its latest commit, if the thread is loaded or followed.
    pub fn latest(&self, stream: StreamId) -> Option<Arc<Session>> {
        let feed = self.threads.lock().unwrap_or_else(PoisonError::into_inner).get(&stream)?.upgrade()?;
        Some(feed.borrow().session.clone())
    }

    pub fn of(&self, stream: StreamId) -> Feed {
        let mut feeds = self.threads.lock().unwrap_or_else(PoisonError::into_inner);
        feeds.get(&stream).and_then(Weak::upgrade).unwrap_or_else(|| {
            let feed = Feed::default();
            feeds.retain(|_, feed| feed.strong_count() > 0);
            feeds.insert(stream, Arc::downgrade(&feed));
            feed
        })
    }
}

pub struct Subscription {
    stream: StreamId,
    journal: Journal,
    views: watch::Receiver<ThreadView>,
    _feed: Feed,
}

impl Subscription {
    pub(super) fn new(stream: StreamId, journal: Journal, feed: Feed) -> Self {
        Self { stream, journal, views: feed.subscribe(), _feed: feed }
    }

    /// Waits for a commit, or for progress, that this subscriber has not had yet.
    pub async fn changed(&mut self) -> ThreadView {
        self.views.changed().await.expect("the subscription keeps its feed");
        self.latest()
    }

    pub fn latest(&mut self) -> ThreadView {
        self.views.borrow_and_update().clone()
    }

    /// The next few records that follow `position`. Empty if there are none.
    pub async fn records_after(&self, position: Seq) -> Result<Vec<Record>, Error> {
        let stream = self.stream;
        self.journal.read(move |reader| reader.records(stream, position).take(PAGE).collect()).await
    }
}
