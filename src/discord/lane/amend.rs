//! Editing or deleting a message that is still queued changes or withdraws it.

use threadkeeper_actors::session::{Queued, Request, Which};
use threadkeeper_journal::{Cause, MessageId, Origin, Place, StreamId, Work};

use super::Lane;
use crate::commands::{self, Parsed};
use crate::discord::rest::Error;
use crate::discord::{Discord, wire};

const UNKNOWN_MESSAGE: u64 = 10008;

impl Discord {
    /// Asking does not wake the thread.
    pub(in crate::discord) async fn has_queue(&self, stream: StreamId) -> bool {
        let bridge = &self.bridge;
        let head = bridge.patiently(|| bridge.journal.read(move |reader| reader.head(stream))).await;
        matches!(head, Ok(Some(head)) if head.summary.queued > 0)
    }
}

impl Lane {
    pub(super) async fn edited(&self, message: &wire::Message) {
        // A pin or a link preview is an update too, and would undo a voice note's transcript.
        if !message.is_human() || message.edited_timestamp.is_none() {
            return;
        }
        let text = message.text_without(self.discord.api.identity.bot);
        let text = match commands::parse(&text) {
            Parsed::Command(spec, words) if spec.name == "steer" => words,
            _ => &text,
        };
        self.amend(message.id, Request::Edit { message: message.id, text: text.to_owned() }).await;
    }

    pub(super) async fn deleted(&self, id: MessageId) {
        self.amend(id, Request::Withdraw(Which::Message(id))).await;
    }

    /// The receipt says in which thread the message is queued.
    async fn amend(&self, id: MessageId, request: Request) {
        let bridge = &self.discord.bridge;
        let receipt =
            bridge.patiently(|| bridge.journal.read(move |reader| reader.receipt(&Cause::message(id)))).await;
        if let Ok(Some((stream, _))) = receipt
            && bridge.knows(stream).await
        {
            let _ = bridge.hub.send(stream, None, request).await;
        }
    }

    /// History tells of no edit or deletion that we missed, so each queued message is asked for.
    pub(super) async fn reread_queue(&self) {
        let Discord { api, bridge, .. } = &*self.discord;
        if !self.discord.has_queue(self.id).await {
            return;
        }
        let Ok(session) = bridge.hub.view(self.id).await else { return };
        for id in session.queue.entries.iter().filter_map(posted_as) {
            let channel = match session.thread.as_ref().map(|thread| thread.place) {
                Some(Place::Mention { parent }) if id.0 == self.id.0 => parent,
                _ => self.id,
            };
            match api.rest.get(&format!("/channels/{channel}/messages/{id}")).await {
                Ok(message) => self.edited(&message).await,
                Err(Error::Refused { code: UNKNOWN_MESSAGE, .. }) => self.deleted(id).await,
                Err(_) => {}
            }
        }
    }
}

/// The message behind an entry, if there certainly was one. A steer, or its rerun, may have come as a
/// slash command, which Discord would report as deleted.
fn posted_as(Queued { entry, was_steer, .. }: &Queued) -> Option<MessageId> {
    let Origin::Message { id } = entry.origin else { return None };
    (entry.work == (Work::Prompt {}) && !was_steer && !entry.urgent).then_some(id)
}
