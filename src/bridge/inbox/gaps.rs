//! Catching up. A thread with unread messages starts no turn, since one of them could be a `/stop`.

use std::collections::HashSet;

use threadkeeper_actors::session::Command;
use threadkeeper_journal::{StreamId, Timestamp};
use tokio::sync::broadcast;

use super::Inbox;
use crate::bridge::Gap;

impl Inbox {
    /// The gaps that the bridge finds by itself.
    pub fn gaps(&self) -> broadcast::Receiver<Gap> {
        self.bridge.gaps.subscribe()
    }

    /// Messages may have been missed anywhere.
    pub fn hold_all(&self) {
        self.bridge.router.close();
    }

    /// Only the threads that are `behind` still have unread messages.
    pub async fn release_all_but(&self, behind: HashSet<StreamId>) {
        self.bridge.router.open_except(behind).await;
    }

    pub fn caught_up(&self, stream: StreamId) {
        self.bridge.router.caught_up(stream);
    }

    /// The threads that are loaded.
    pub async fn awake(&self) -> Vec<StreamId> {
        self.bridge.router.awake().await
    }

    /// The threads that have unfinished work, or a reminder that is due `by` then.
    pub async fn threads_with_work(&self, by: Timestamp) -> Vec<StreamId> {
        self.bridge.read(move |reader| reader.wakes(by)).await.unwrap_or_default().0
    }

    /// Nobody can see the thread any more, so its agent and its reminders end.
    pub async fn thread_gone(&self, stream: StreamId) {
        if self.knows(stream).await {
            let _ = self.bridge.router.send(stream, None, Command::ThreadDeleted).await;
        }
    }
}
