//! Reading a channel's history, which alone says what was posted there.

use std::time::Duration;

use threadkeeper_actors::session::Request;
use threadkeeper_journal::{MessageId, Timestamp};

use super::Lane;
use crate::frontend::discord::backlog::cursor_note;
use crate::frontend::discord::model::{self, Convert, Kind};
use crate::frontend::discord::rest::Error;
use crate::render::t;

/// A message can show up in history later than one that follows it, so reading starts a little before the cursor.
const OVERLAP: Duration = Duration::from_mins(2);

impl Lane {
    pub(super) async fn catch_up(&mut self) {
        let discord = self.discord.clone();
        while let Some(lag) = discord.backlog.lag(self.id).await {
            (self.channel, self.joined) = (None, None);
            // The mention that opens this thread is in its parent, and must come before what follows it here.
            if let Some(Kind::Thread { parent }) = self.channel().await.map(model::kind) {
                discord.backlog.wait_for(parent).await;
            }
            self.reread_queue().await;
            let last =
                self.channel.as_ref().and_then(|channel| channel.last_message_id).map(Convert::convert);
            let read_up_to = self.read_history(last).await;
            if let Err(Error::Refused { status: 403, .. }) = read_up_to {
                self.report_withheld().await;
            }
            if discord.backlog.settle(self.id, &lag, read_up_to.is_ok()) {
                discord.inbox.caught_up(self.id);
            }
            self.save_cursor(read_up_to.unwrap_or_default()).await;
        }
    }

    /// Takes up any message whose event never came.
    pub(super) async fn verify(&mut self) {
        let Some((latest, _)) = self.unverified.take() else { return };
        let (discord, config) = (self.discord.clone(), self.discord.inbox.config());
        let is_served = self.channel().await.is_some_and(|channel| match model::kind(channel) {
            Kind::Thread { parent } => discord.is_served(&config, channel.id.convert(), Some(parent)),
            Kind::Text => discord.is_served(&config, channel.id.convert(), None),
            kind => kind == Kind::Direct,
        });
        if !(config.discord.catch_up && is_served) {
            self.save_cursor(latest).await;
        } else if discord.backlog.is_readable(self.id)
            && let Ok(read_up_to) = self.read_history(Some(latest)).await
        {
            self.save_cursor(read_up_to).await;
        }
    }

    /// `last` is a message that was posted here, though it may have been deleted. Returns how far history goes.
    async fn read_history(&mut self, last: Option<MessageId>) -> Result<MessageId, Error> {
        let discord = self.discord.clone();
        let overlap = Timestamp(model::time_of(discord.cursor(self.id).await).0 - OVERLAP.as_millis() as u64);
        let (mut after, mut latest) = (Some(model::id_at(overlap).max(discord.first_start())), None);
        while let Some(from) = after {
            let (page, next) = discord.api.history(self.id, from).await?;
            for message in &page {
                self.take(message).await;
                latest = Some(message.id.convert());
            }
            after = next;
        }
        // Without permission, history is empty rather than an error. Asking for one message tells which it is.
        if let Some(last) = last.filter(|_| latest.is_none())
            && let Err(withheld @ Error::Refused { status: 403, .. }) =
                discord.api.message(self.id, last).await
        {
            return Err(withheld);
        }
        Ok(latest.max(last).unwrap_or_default())
    }

    async fn report_withheld(&self) {
        let inbox = &self.discord.inbox;
        tracing::warn!(channel = %self.id, "cannot catch up here; give the bot the Read Message History permission");
        if inbox.knows(self.id).await {
            let (renderer, key) =
                (inbox.config().renderer(), format!("withheld:{}", self.discord.cursor(self.id).await));
            let _ = inbox
                .request(
                    self.id,
                    Some(&key),
                    Request::Say(renderer.announce(&t!(renderer, "history-withheld"))),
                )
                .await;
        }
    }

    async fn save_cursor(&self, read_up_to: MessageId) {
        if read_up_to > self.discord.cursor(self.id).await {
            let _ = self.discord.set_own_note(&cursor_note(self.id), read_up_to.0).await;
        }
    }
}
