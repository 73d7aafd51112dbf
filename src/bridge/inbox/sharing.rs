//! What a front end must know where several hosts hear the same messages.

use std::sync::Arc;

use threadkeeper_journal::{Error, IdempotencyKey, Member, MessageId, Roster, StreamId};

use super::Inbox;

/// Whose an input in some channel is, as things stand.
pub enum Claim {
    /// The channel is a thread, and this host looks after it, if any does.
    Holder(Option<String>),
    /// It is no thread of ours, so the input is for the first taker.
    Open(Roster),
}

impl Inbox {
    /// Set if there are several hosts.
    pub fn member(&self) -> Option<&Arc<Member>> {
        self.bridge.journal.member()
    }

    /// Looks once, and does not wait for storage that fails.
    pub async fn claim_on(&self, channel: StreamId) -> Result<Claim, Error> {
        let claim = self.bridge.journal.read(move |reader| {
            let roster = reader.roster()?;
            Ok(match reader.head(channel)?.and_then(|head| head.summary.placement) {
                Some(placement) => {
                    Claim::Holder(roster.holder(channel, &placement).map(|(host, _)| host.name.clone()))
                }
                None => Claim::Open(roster),
            })
        });
        claim.await
    }

    /// True for the first host to ask, which is then the one to answer.
    pub async fn is_first_to_answer(&self, interaction: MessageId) -> bool {
        self.bridge.journal.turn_away(IdempotencyKey::answering(interaction)).await.is_ok()
    }
}
