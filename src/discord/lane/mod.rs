//! One channel's events, handled one at a time and in order, after whatever history it missed.

mod admit;
mod amend;
mod sharing;

use std::sync::Arc;
use std::time::{Duration, Instant};

use threadkeeper_actors::session::{Command, Request};
use threadkeeper_journal::{Cause, MessageId, StreamId, Timestamp};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::Discord;
use super::backlog::cursor_note;
use super::interactions::Invocation;
use super::rest::Error;
use super::wire::{self, Channel, Kind};
use crate::voice::t;

/// An event can arrive late or never, so history is read from a little before the cursor.
const OVERLAP: Duration = Duration::from_mins(2);
/// The cursor is saved once the channel has been quiet this long, which keeps it off every message's path.
const SAVE_AFTER: Duration = Duration::from_secs(2);
const CLOSE_AFTER: Duration = Duration::from_mins(10);

/// The note that holds the message by which we were asked into somebody else's thread. What was said
/// there before was not said to us.
fn joined_note(thread: StreamId) -> String {
    format!("discord:joined:{thread}")
}

pub enum Job {
    /// Only has the lane look at its backlog.
    Nothing,
    /// Everything before this has been handled, so the thread may start turns again.
    Drained,
    Posted(Box<wire::Message>),
    Edited(Box<wire::Message>),
    Deleted(MessageId),
    Gone,
    /// It is being acknowledged already. If it turns out to be a command, that runs here, in order.
    Interaction(JoinHandle<Option<Invocation>>),
}

pub struct Lane {
    discord: Arc<Discord>,
    id: StreamId,
    channel: Option<Channel>,
    joined: Option<MessageId>,
    /// The latest message handled, until it is saved as the cursor.
    unsaved: Option<MessageId>,
    /// When somebody here was last told to slow down.
    warned: Option<Instant>,
}

impl Lane {
    pub(super) fn new(discord: Arc<Discord>, id: StreamId) -> Self {
        Self { discord, id, channel: None, joined: None, unsaved: None, warned: None }
    }

    pub async fn run(mut self, mut jobs: mpsc::Receiver<Job>) {
        loop {
            match timeout(if self.unsaved.is_some() { SAVE_AFTER } else { CLOSE_AFTER }, jobs.recv()).await {
                Ok(Some(job)) => {
                    self.catch_up().await;
                    self.handle(job).await;
                    if jobs.is_empty() {
                        // The lane may have overflowed while this, its last job, was under way.
                        self.catch_up().await;
                    }
                }
                Err(_) if self.unsaved.is_some() => self.save_cursor().await,
                // The ingress runs on this same thread, so nothing can slip in between looking and leaving.
                Err(_) if !jobs.is_empty() => {}
                Ok(None) | Err(_) => return,
            }
        }
    }

    async fn handle(&mut self, job: Job) {
        let discord = self.discord.clone();
        match job {
            Job::Nothing => {}
            Job::Drained => discord.bridge.hub.caught_up(self.id),
            Job::Posted(message) => self.take(&message).await,
            Job::Edited(message) => self.edited(&message).await,
            Job::Deleted(id) => self.deleted(id).await,
            Job::Gone if discord.bridge.knows(self.id).await => {
                drop(discord.bridge.hub.send(self.id, None, Command::ThreadDeleted).await)
            }
            Job::Gone => {}
            Job::Interaction(acknowledging) => {
                if let Ok(Some(invocation)) = acknowledging.await {
                    self.invoke(invocation).await;
                }
            }
        }
    }

    async fn take(&mut self, message: &wire::Message) {
        if message.is_human() && message.id >= self.joined().await {
            self.admit(message).await;
        }
        self.unsaved = self.unsaved.max(Some(message.id));
    }

    async fn catch_up(&mut self) {
        let discord = self.discord.clone();
        while let Some(arrears) = discord.backlog.arrears(self.id).await {
            (self.channel, self.joined) = (None, None);
            // The mention that opens this thread is in its parent, and must come before what follows it here.
            if let Some(Kind::Thread { parent }) = self.channel().await.map(Channel::kind) {
                discord.backlog.wait_for(parent).await;
            }
            self.save_cursor().await;
            self.reread_queue().await;
            let was_readable = self.read_history().await;
            if discord.backlog.settle(self.id, &arrears, was_readable) {
                discord.bridge.hub.caught_up(self.id);
            }
            // A bridge in a crash loop is never quiet for long, and would read the same history each time.
            self.save_cursor().await;
        }
    }

    /// False if history is closed to us.
    async fn read_history(&mut self) -> bool {
        let discord = self.discord.clone();
        let cursor = discord.cursor(self.id).await;
        let overlap = Timestamp(wire::time_of(cursor).0 - OVERLAP.as_millis() as u64);
        let mut after = Some(wire::id_at(overlap).max(discord.first_start));
        let mut found_any = false;
        while let Some(from) = after {
            let (page, next) = match discord.api.history(self.id, from).await {
                Ok(history) => history,
                Err(Error::Refused { status: 403, .. }) => {
                    self.report_withheld().await;
                    return false;
                }
                Err(_) => return false,
            };
            for message in &page {
                found_any = true;
                self.take(message).await;
            }
            after = next;
        }
        let last = self.channel.as_ref().and_then(|channel| channel.last_message_id);
        if let Some(last) = last.filter(|_| !found_any)
            && self.is_withheld(last).await
        {
            self.report_withheld().await;
            return false;
        }
        // Its last message may have been deleted, and must not make it look unread for ever.
        self.unsaved = self.unsaved.max(last);
        true
    }

    /// Without permission, history is empty rather than an error. Asking for one message tells which it is.
    async fn is_withheld(&self, message: MessageId) -> bool {
        let path = format!("/channels/{}/messages/{message}", self.id);
        let asked = self.discord.api.rest.get::<wire::Reference>(&path).await;
        matches!(asked, Err(Error::Refused { status: 403, .. }))
    }

    async fn report_withheld(&self) {
        let bridge = &self.discord.bridge;
        tracing::warn!(channel = %self.id, "cannot catch up here; give the bot the Read Message History permission");
        if bridge.knows(self.id).await {
            let config = bridge.config();
            let notice = config.voice().announce(&t!(config.voice(), "history-withheld"));
            let _ = bridge
                .hub
                .send(
                    self.id,
                    Some(Cause::key(self.id, &format!("withheld:{}", self.discord.cursor(self.id).await))),
                    Request::Say(notice),
                )
                .await;
        }
    }

    async fn save_cursor(&mut self) {
        let Some(handled) = self.unsaved.take().filter(|_| self.discord.backlog.is_readable(self.id)) else {
            return;
        };
        if handled > self.discord.cursor(self.id).await {
            // If this fails the cursor lags, which costs a little reading and nothing else.
            let _ = self.discord.set_own_note(&cursor_note(self.id), handled.0).await;
        }
    }

    async fn joined(&mut self) -> MessageId {
        let (bridge, thread) = (&self.discord.bridge, self.id);
        if self.joined.is_none() {
            let note =
                bridge.patiently(|| bridge.journal.read(move |it| it.note(&joined_note(thread)))).await;
            self.joined = Some(MessageId(note.ok().flatten().unwrap_or_default()));
        }
        self.joined.unwrap_or_default()
    }

    async fn channel(&mut self) -> Option<&Channel> {
        if self.channel.is_none() {
            self.channel = self.discord.api.rest.get(&format!("/channels/{}", self.id)).await.ok();
        }
        self.channel.as_ref()
    }
}
