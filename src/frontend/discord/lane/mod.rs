//! One channel's events, handled one at a time and in order, after whatever history it missed.

mod admit;
mod amend;
mod compose;
mod history;
mod sharing;

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use serenity::all::{GuildChannel, GuildId, Message};
use threadkeeper_journal::{MessageId, StreamId, UserId};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};

use super::Discord;
use super::interactions::Acknowledged;
use super::model::{self, Convert};

/// So long after a live message, history is read to see that none before it went missing.
const VERIFY_AFTER: Duration = Duration::from_secs(30);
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
    Posted(Box<Message>),
    Edited(Box<Message>),
    Deleted(MessageId),
    Gone,
    /// It is being acknowledged already. If it turns out to be a command or a click, that runs here, in order.
    Interaction(JoinHandle<Option<Acknowledged>>),
}

pub struct Lane {
    discord: Arc<Discord>,
    id: StreamId,
    channel: Option<GuildChannel>,
    joined: Option<MessageId>,
    /// The latest live message that history has yet to vouch for, and when it will be asked to.
    unverified: Option<(MessageId, Instant)>,
    /// Who has lately been told to slow down, and when.
    warned: HashMap<UserId, Instant>,
}

impl Lane {
    pub(super) fn new(discord: Arc<Discord>, id: StreamId) -> Self {
        Self { discord, id, channel: None, joined: None, unverified: None, warned: HashMap::new() }
    }

    pub async fn run(mut self, mut jobs: mpsc::Receiver<Job>) {
        loop {
            match timeout_at(self.unverified.map_or(Instant::now() + CLOSE_AFTER, |(_, at)| at), jobs.recv())
                .await
            {
                Ok(Some(job)) => {
                    self.catch_up().await;
                    self.handle(job).await;
                    if jobs.is_empty() {
                        // The lane may have overflowed while this, its last job, was under way.
                        self.catch_up().await;
                    }
                }
                Err(_) if self.unverified.is_some() => self.verify().await,
                // The ingress runs on this same thread, so nothing can slip in between looking and leaving.
                Err(_) if !jobs.is_empty() => {}
                Ok(None) | Err(_) => return,
            }
        }
    }

    async fn handle(&mut self, job: Job) {
        let inbox = self.discord.inbox.clone();
        match job {
            Job::Nothing => {}
            Job::Drained => inbox.caught_up(self.id),
            Job::Posted(message) => {
                self.take(&message).await;
                let (latest, at) = self.unverified.unwrap_or((MessageId(0), Instant::now() + VERIFY_AFTER));
                self.unverified = Some((latest.max(message.id.convert()), at));
            }
            Job::Edited(message) => self.edited(&message).await,
            Job::Deleted(id) => inbox.withdraw(id).await,
            Job::Gone => inbox.thread_gone(self.id).await,
            Job::Interaction(acknowledging) => match acknowledging.await {
                Ok(Some(Acknowledged::Command(invocation))) => self.invoke(invocation).await,
                Ok(Some(Acknowledged::Click(exchange, click))) => self.discord.click(&exchange, click).await,
                Ok(None) | Err(_) => {}
            },
        }
    }

    /// A message that makes us panic would do so again after every restart, so it is refused instead.
    async fn take(&mut self, message: &Message) {
        let id = message.id.convert();
        if model::is_human(message)
            && id >= self.joined().await
            && AssertUnwindSafe(self.admit(message)).catch_unwind().await.is_err()
        {
            let renderer = self.discord.inbox.config().renderer();
            let apology = renderer.failure(&threadkeeper_actors::SendError::Crashed).unwrap_or_default();
            self.discord.inbox.reply_directly(self.id, id, &renderer.announce(&apology)).await;
        }
    }

    async fn joined(&mut self) -> MessageId {
        if self.joined.is_none() {
            self.joined = Some(MessageId(
                self.discord.inbox.note(&joined_note(self.id)).await.ok().flatten().unwrap_or_default(),
            ));
        }
        self.joined.unwrap_or_default()
    }

    async fn channel(&mut self) -> Option<&GuildChannel> {
        if self.channel.is_none() {
            self.channel = self.discord.api.channel(self.id).await.ok();
        }
        self.channel.as_ref()
    }

    /// History does not name the guild of a message, so that can take a request.
    async fn guild(&mut self, message: &Message) -> Option<GuildId> {
        match message.guild_id {
            None => model::guild_of(self.channel().await?),
            known => known,
        }
    }
}
