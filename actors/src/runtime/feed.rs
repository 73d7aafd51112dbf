//! How front ends follow a thread. A subscriber only ever holds the latest state, and reads the records that it
//! has missed from the journal, so however slow it is, it holds up no session.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use threadkeeper_journal::{Error, Journal, Record, Seq, StreamId};
use tokio::sync::watch;

use crate::session::{Preview, Session};

/// The most records that one read takes.
const PAGE: usize = 256;

/// A thread as of its latest commit, and what its turn has streamed since.
#[derive(Clone, Default)]
pub struct Scene {
    pub session: Arc<Session>,
    pub preview: Preview,
}

/// It lasts while the thread is loaded or has a subscriber.
pub(super) type Feed = Arc<watch::Sender<Scene>>;

#[derive(Default)]
pub(super) struct Feeds(Mutex<HashMap<StreamId, Weak<watch::Sender<Scene>>>>);

impl Feeds {
    pub fn of(&self, stream: StreamId) -> Feed {
        let mut feeds = self.0.lock().unwrap_or_else(PoisonError::into_inner);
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
    scenes: watch::Receiver<Scene>,
    _feed: Feed,
}

impl Subscription {
    pub(super) fn new(stream: StreamId, journal: Journal, feed: Feed) -> Self {
        Self { stream, journal, scenes: feed.subscribe(), _feed: feed }
    }

    /// Waits for a commit, or for progress, that this subscriber has not had yet.
    pub async fn changed(&mut self) -> Scene {
        self.scenes.changed().await.expect("the subscription keeps its feed");
        self.scenes.borrow_and_update().clone()
    }

    /// The next few records that follow `position`. Empty if there are none.
    pub async fn records_after(&self, position: Seq) -> Result<Vec<Record>, Error> {
        let stream = self.stream;
        self.journal.read(move |reader| reader.records(stream, position).take(PAGE).collect()).await
    }
}
