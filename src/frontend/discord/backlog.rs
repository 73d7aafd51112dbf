//! Which channels have messages that we have not seen, and how far each has been read.

use std::collections::{HashMap, HashSet};

use threadkeeper_journal::{Error, MessageId, StreamId};
use tokio::sync::watch;

use super::Discord;

#[derive(Default)]
pub struct Backlog(watch::Sender<State>);

#[derive(Default)]
struct State {
    /// False from a new gateway session until we know which channels it missed something in.
    is_known: bool,
    /// Channels with unread history. The counter shows whether one fell behind again during a read.
    behind: HashMap<StreamId, u64>,
    /// Channels whose history is closed to us. Their cursors stay where they are.
    unreadable: HashSet<StreamId>,
}

/// Proof that a channel was behind. It is handed back once history has been read.
pub struct Lag(u64);

impl Backlog {
    pub fn forget(&self) {
        self.0.send_modify(|state| state.is_known = false);
    }

    pub fn fall_behind(&self, channel: StreamId) {
        self.0.send_modify(|state| *state.behind.entry(channel).or_default() += 1);
    }

    /// Ends the uncertainty, and returns every channel that is behind.
    pub fn establish(&self) -> HashSet<StreamId> {
        self.0.send_modify(|state| state.is_known = true);
        self.behind().unwrap_or_default()
    }

    /// `None` while that is not known.
    pub fn behind(&self) -> Option<HashSet<StreamId>> {
        let state = self.0.borrow();
        state.is_known.then(|| state.behind.keys().copied().collect())
    }

    /// Waits until it is known whether `channel` must read its history before anything else.
    pub async fn lag(&self, channel: StreamId) -> Option<Lag> {
        self.0.subscribe().wait_for(|state| state.is_known).await.ok()?.behind.get(&channel).copied().map(Lag)
    }

    /// False if the channel has meanwhile fallen behind again.
    pub fn settle(&self, channel: StreamId, lag: &Lag, was_readable: bool) -> bool {
        self.0.send_if_modified(|state| {
            if was_readable {
                state.unreadable.remove(&channel);
            } else {
                state.unreadable.insert(channel);
            }
            state.behind.get(&channel) == Some(&lag.0) && state.behind.remove(&channel).is_some()
        })
    }

    pub async fn wait_for(&self, channel: StreamId) {
        let _ = self.0.subscribe().wait_for(|state| !state.behind.contains_key(&channel)).await;
    }

    pub fn is_readable(&self, channel: StreamId) -> bool {
        !self.0.borrow().unreadable.contains(&channel)
    }
}

/// The note that holds a channel's cursor. It may lag, since the journal knows a handled message
/// when it sees one again. Only history moves it: a live message does not prove that the earlier ones came.
pub fn cursor_note(channel: StreamId) -> String {
    format!("discord:cursor:{channel}")
}

impl Discord {
    pub(super) async fn cursor(&self, channel: StreamId) -> MessageId {
        self.first_start().max(MessageId(self.own_note(&cursor_note(channel)).await.unwrap_or_default()))
    }

    /// A note of how far this host has read. It starts from what a host on its own has left.
    pub(super) async fn own_note(&self, name: &str) -> Option<u64> {
        match self.inbox.note(&self.inbox.config().host.note(name)).await.ok()? {
            None if self.inbox.member().is_some() => self.inbox.note(name).await.ok()?,
            found => found,
        }
    }

    pub(super) async fn set_own_note(&self, name: &str, value: u64) -> Result<(), Error> {
        self.inbox.set_note(&self.inbox.config().host.note(name), value).await
    }
}
