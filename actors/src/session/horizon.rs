//! What came before an input. A message can reach the journal long after it was typed, and must then neither
//! answer a card that its author had not seen nor stop work that was asked for later.

use threadkeeper_journal::{MessageId, Origin, Seq};

use super::Session;

/// Two positions in the journal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Horizon {
    /// The author can have seen the cards that were queued up to here.
    pub posts: Seq,
    /// The entries that were admitted up to here were asked for earlier.
    pub inputs: Seq,
}

impl Horizon {
    /// For an author who has seen the thread up to `position`, and whose input nothing has overtaken.
    pub fn at(position: Seq) -> Self {
        Self { posts: position, inputs: Seq(u64::MAX) }
    }
}

impl Session {
    /// The position after which the latest turn's work was asked for. 0 if there has been no turn.
    pub fn before_latest_turn(&self) -> Seq {
        self.turns.last_admitted.map_or(Seq(0), |(_, admitted)| Seq(admitted.0 - 1))
    }

    /// For an input from the chat service, whose front end alone can tell whether a message there `is_later`.
    pub fn horizon(&self, is_later: impl Fn(MessageId) -> bool) -> Horizon {
        let queued = self.queue.entries.iter().map(|queued| (queued.entry.origin, queued.admitted));
        let entries = queued.chain(self.turn().map(|turn| (turn.entry.origin, turn.admitted)));
        let later = entries.filter(|(origin, _)| matches!(origin, Origin::Message { id } if is_later(*id)));
        let before = |position: Seq| Seq(position.0 - 1);
        Horizon {
            posts: self.outbox.first_unseen(&is_later).map_or(self.position, before),
            inputs: later.map(|(_, admitted)| admitted).min().map_or(Seq(u64::MAX), before),
        }
    }
}
