//! Delivers the head of a thread's outbox, once.

use std::sync::Arc;
use std::time::Duration;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use threadkeeper_journal::{MessageId, Outgoing, StreamId, Term, Undeliverable};

use super::child::Parent;
use super::{Call, Chat, Failure};
use crate::session::{Command, Delivery};
use crate::task::backoff;

/// The session sends the next delivery only once it has heard how the last one ended.
pub(super) struct Deliver(pub Delivery);

pub(super) struct CourierActor {
    pub chat: Arc<dyn Chat>,
    pub parent: Arc<dyn Parent>,
    pub term: Term,
}

impl Actor for CourierActor {
    type Msg = Deliver;
    type State = Courier;
    type Arguments = Courier;

    async fn pre_start(&self, _: ActorRef<Deliver>, courier: Courier) -> Result<Courier, ActorProcessingErr> {
        Ok(courier)
    }

    async fn handle(
        &self,
        _: ActorRef<Deliver>,
        Deliver(delivery): Deliver,
        courier: &mut Courier,
    ) -> Result<(), ActorProcessingErr> {
        let delivering = courier.deliver(&*self.chat, &delivery, &*self.parent);
        let Some(result) = self.term.clone().limit(delivering).await else { return Ok(()) };
        if let Err(why) = &result {
            tracing::warn!(thread = %courier.stream, ?why, "the chat service refused a post");
        }
        self.parent.tell(Command::Sent { post: delivery.post, result }).await;
        Ok(())
    }
}

pub struct Courier {
    stream: StreamId,
    /// The next message may be in the thread already. The nonce lasts only minutes, so we look first.
    in_doubt: bool,
}

impl Courier {
    /// `in_doubt` if an earlier courier may have sent something that the journal does not show.
    pub fn new(stream: StreamId, in_doubt: bool) -> Self {
        Self { stream, in_doubt }
    }

    /// Keeps trying, however long the outage.
    async fn deliver(
        &mut self,
        chat: &dyn Chat,
        delivery: &Delivery,
        session: &dyn Parent,
    ) -> Result<Option<MessageId>, Undeliverable> {
        let mut failures = 0;
        loop {
            let pause = match self.attempt(chat, delivery).await {
                Ok(message) => return Ok(message),
                Err(Failure::Refused(why)) => return Err(why),
                Err(Failure::RateLimited(pause)) => pause,
                Err(Failure::Doubtful(error)) => {
                    tracing::warn!(thread = %self.stream, error, "a post failed, and will be tried again");
                    failures += 1;
                    backoff(failures - 1, Duration::from_millis(250), Duration::from_secs(15))
                }
            };
            tokio::time::sleep(pause).await;
            // Another host may have taken the thread and delivered this. If so, we get no answer.
            session.tell(Command::Tick).await;
        }
    }

    pub async fn attempt(
        &mut self,
        chat: &dyn Chat,
        delivery: &Delivery,
    ) -> Result<Option<MessageId>, Failure> {
        let stream = self.stream;
        match (&delivery.item, delivery.card) {
            (Outgoing::Message { body, .. }, _) => {
                // Doubt lasts until something is missing: after a restore, many posts may be there.
                if self.in_doubt {
                    match chat.find(stream, delivery.after, body).await {
                        Ok(None) | Err(Failure::Refused(_)) => {}
                        settled => return settled,
                    }
                }
                let nonce = nonce(stream, delivery);
                let sent = chat.call(stream, Call::Send { nonce: &nonce, body }).await;
                self.in_doubt = match sent {
                    Err(Failure::Doubtful(_)) => true,
                    // An earlier send can still land, and the wait can outlast its nonce.
                    Err(Failure::RateLimited(_)) => self.in_doubt,
                    _ => false,
                };
                sent
            }
            (Outgoing::Direct { to, body }, _) => {
                chat.call(stream, Call::Direct { to: *to, nonce: &nonce(stream, delivery), body }).await
            }
            (Outgoing::CreateThread { parent, title }, _) => {
                chat.call(stream, Call::CreateThread { parent: *parent, title }).await
            }
            (Outgoing::Edit { body, .. }, Some(message)) => {
                chat.call(stream, Call::Edit { message, body }).await
            }
            (Outgoing::Remove { .. }, Some(message)) => chat.call(stream, Call::Remove { message }).await,
            (Outgoing::Edit { .. } | Outgoing::Remove { .. }, None) => Ok(None),
            (Outgoing::Rename { title }, _) => {
                chat.call(stream, Call::Rename { title }).await.map_err(|failure| match failure {
                    Failure::Refused(why) => Failure::Refused(why),
                    Failure::RateLimited(_) => Failure::Refused(Undeliverable::Other { error: "429".into() }),
                    Failure::Doubtful(error) => Failure::Refused(Undeliverable::Other { error }),
                })
            }
            (Outgoing::React { message, emoji, .. }, _) => {
                match chat.call(stream, Call::React { message: *message, emoji }).await {
                    Err(Failure::Doubtful(error)) => Err(Failure::Refused(Undeliverable::Other { error })),
                    reacted => reacted,
                }
            }
        }
    }
}

/// Within Discord's 25 characters. The time is scattered first, or it could cancel out the small
/// difference between the ids of two threads.
fn nonce(stream: StreamId, Delivery { post, queued, .. }: &Delivery) -> String {
    format!("{:016x}{:x}", stream.0 ^ queued.0.wrapping_mul(0x9e37_79b9_7f4a_7c15), post.0)
}
