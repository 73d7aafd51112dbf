//! Editing or deleting a message that is still queued changes or withdraws it.

use serenity::all::Message;
use threadkeeper_actors::session::Queued;
use threadkeeper_journal::{MessageId, Origin, Place, StreamId, Work};

use super::Lane;
use crate::frontend::discord::Discord;
use crate::frontend::discord::model::{self, Convert};
use crate::frontend::discord::rest::{Error, code};

impl Discord {
    /// Asking does not wake the thread.
    pub(in crate::frontend::discord) async fn has_queue(&self, stream: StreamId) -> bool {
        self.inbox.summary(stream).await.is_some_and(|summary| summary.queued > 0)
    }
}

impl Lane {
    pub(super) async fn edited(&mut self, message: &Message) {
        // A pin or a link preview is an update too, and would undo a voice note's transcript.
        if !model::is_human(message) || message.edited_timestamp.is_none() {
            return;
        }
        let (reader, id) = (self.reader(&[message]).await, message.id.convert());
        if self.discord.inbox.has_handled(id).await {
            let typed = reader.read(message).typed;
            let heading =
                if id.0 == self.id.0 && !typed.starts_with('/') { self.heading().await } else { None };
            let text = heading.into_iter().chain([typed]).collect::<Vec<_>>().join("\n");
            self.discord.inbox.edit(id, text.trim_end()).await;
        } else if reader.addresses_bot(message) && id > self.discord.first_start() {
            self.take(message).await;
        }
    }

    /// History tells of no edit or deletion that we missed, so each queued message is asked for.
    pub(super) async fn reread_queue(&mut self) {
        let discord = self.discord.clone();
        if !discord.has_queue(self.id).await {
            return;
        }
        let Ok(session) = discord.inbox.view(self.id).await else { return };
        for id in
            session.queue.entries.iter().filter_map(|queued| posted_as(queued, self.id)).collect::<Vec<_>>()
        {
            let channel = match session.thread.as_ref().map(|thread| thread.place) {
                Some(Place::Mention { parent }) if id.0 == self.id.0 => parent,
                _ => self.id,
            };
            match discord.api.message(channel, id).await {
                Ok(message) => self.edited(&message).await,
                Err(Error::Refused { code: code::UNKNOWN_MESSAGE, .. }) => discord.inbox.withdraw(id).await,
                Err(_) => {}
            }
        }
    }
}

/// The message behind an entry, if there certainly was one. A steer, or its rerun, may have come as a
/// slash command, which Discord would report as deleted.
fn posted_as(Queued { entry, was_steer, .. }: &Queued, thread: StreamId) -> Option<MessageId> {
    let Origin::Message { id } = entry.origin else { return None };
    // What was typed in another front end is no message of Discord's.
    (id.0 >= thread.0 && entry.work == (Work::Prompt {}) && !was_steer && !entry.urgent).then_some(id)
}
