//! Finds the channels in which something was posted while we had no gateway session.
//!
//! It goes by Discord's listings and not by our own threads, so its cost does not grow with the
//! journal: a thread with news is either active, or was archived after that news.

use std::collections::HashSet;
use std::time::Duration;

use reqwest::Method;
use serde_json::json;
use threadkeeper_actors::session::Command;
use threadkeeper_journal::{MessageId, StreamId, Timestamp};

use super::Discord;
use super::outbound::UNKNOWN_CHANNEL;
use super::rest::Error;
use super::wire::{self, Channel, Id, Kind, Threads};

/// The note that holds when we last had every channel's history up to date.
const UP_TO_DATE: &str = "discord:up-to-date";
/// Allows for the difference between our clock and Discord's.
const SKEW: Duration = Duration::from_mins(10);

#[derive(Default)]
pub struct Findings {
    /// The channels whose last message lies past their cursor, or whose queued messages may have been changed.
    pub with_news: Vec<StreamId>,
    /// Threads with a reminder that no listing shows. Each was archived long ago, or has been deleted.
    pub unlisted: Vec<StreamId>,
}

impl Discord {
    /// Looks through `guilds` and the direct messages.
    pub(super) async fn search(&self, guilds: &[Id]) -> Findings {
        let since = self.own_note(UP_TO_DATE).await.map_or(wire::time_of(self.first_start), Timestamp);
        let mut channels = self.direct_channels().await;
        for guild in guilds {
            channels.extend(self.guild_channels(*guild, since).await);
        }
        let mut checked: HashSet<_> = channels.iter().map(|channel| channel.id).collect();
        // Work that is due waits for this, and reminders for later need not.
        let due = self.threads_with_work(Timestamp::now(), &checked).await;
        self.notice_deletions(&due).await;
        checked.extend(due);

        let mut with_news = Vec::new();
        for channel in channels.into_iter().filter(|channel| channel.kind() != Kind::Forum) {
            // A forum post's first message has the post's own id, and need not count as its last.
            let last = channel.last_message_id.unwrap_or(MessageId(channel.id.0));
            if last > self.cursor(channel.id).await || self.has_queue(channel.id).await {
                with_news.push(channel.id);
            }
        }
        Findings { with_news, unlisted: self.threads_with_work(Timestamp(i64::MAX as u64), &checked).await }
    }

    /// Records that nothing from before `started` is unread, which bounds the next search of the archives.
    pub(super) async fn note_up_to_date(&self, started: Timestamp, channels: &[StreamId]) {
        for channel in channels {
            self.backlog.wait_for(*channel).await;
        }
        if channels.iter().all(|channel| self.backlog.is_readable(*channel)) {
            let _ = self.set_own_note(UP_TO_DATE, started.0).await;
        }
    }

    async fn direct_channels(&self) -> Vec<Channel> {
        let mut channels = Vec::new();
        for user in self.named_users(&self.bridge.config()) {
            let recipient = json!({ "recipient_id": user });
            channels.extend(
                self.api.rest.insist(Method::POST, "/users/@me/channels", Some(&recipient)).await.ok(),
            );
        }
        channels
    }

    async fn guild_channels(&self, guild: Id, since: Timestamp) -> Vec<Channel> {
        let (rest, config) = (&self.api.rest, self.bridge.config());
        let parents: Vec<Channel> =
            wire::each(rest.get(&format!("/guilds/{guild}/channels")).await.unwrap_or_default());
        // Active threads come first: one that is archived meanwhile is then listed twice, and not never.
        let active = rest.get::<Threads>(&format!("/guilds/{guild}/threads/active")).await;
        let mut channels = active.map(|active| active.threads).unwrap_or_default();
        for parent in parents.into_iter().filter(|parent| self.is_served(&config, parent.id, None)) {
            let archives: &[&str] = match parent.kind() {
                Kind::Text => &["threads/archived/public", "users/@me/threads/archived/private"],
                Kind::Forum => &["threads/archived/public"],
                _ => continue,
            };
            for archive in archives {
                channels.extend(
                    self.archived(&format!("/channels/{}/{archive}?limit=100", parent.id), since).await,
                );
            }
            channels.push(parent);
        }
        channels.retain(|channel| match channel.kind() {
            Kind::Thread { parent } => self.is_served(&config, channel.id, Some(parent)),
            _ => true,
        });
        channels
    }

    async fn archived(&self, path: &str, since: Timestamp) -> Vec<Channel> {
        let (mut found, mut before) = (Vec::new(), String::new());
        while let Ok(Threads { threads, has_more }) = self.api.rest.get(&format!("{path}{before}")).await {
            let oldest = threads.last().and_then(|thread| match path.contains("/private") {
                // The private threads that we have joined are paged by id, and must all be looked at.
                true => Some(thread.id.to_string()),
                false => {
                    let archived = thread.thread_metadata.as_ref()?.archive_timestamp?;
                    (Timestamp(archived.as_millisecond().cast_unsigned()) + SKEW > since)
                        .then(|| archived.to_string())
                }
            });
            found.extend(threads);
            match oldest.map(|oldest| format!("&before={oldest}")).filter(|next| has_more && *next != before)
            {
                Some(next) => before = next,
                None => break,
            }
        }
        found
    }

    async fn threads_with_work(&self, by: Timestamp, except: &HashSet<StreamId>) -> Vec<StreamId> {
        let (mut streams, _) =
            self.bridge.journal.read(move |reader| reader.wakes(by)).await.unwrap_or_default();
        streams.retain(|stream| self.bridge.chat.serves(*stream) && !except.contains(stream));
        streams
    }

    /// Ends those of `streams` that were deleted while we were away.
    pub(super) async fn notice_deletions(&self, streams: &[StreamId]) {
        for &stream in streams {
            // Until its outbox is empty it may be a thread that we have yet to create, and the courier will find out.
            let head = self.bridge.journal.read(move |reader| reader.head(stream)).await;
            if head.is_ok_and(|head| head.is_some_and(|head| head.summary.undelivered == 0))
                && let Err(Error::Refused { code: UNKNOWN_CHANNEL, .. }) =
                    self.api.rest.get::<Channel>(&format!("/channels/{stream}")).await
            {
                let _ = self.bridge.hub.send(stream, None, Command::ThreadDeleted).await;
            }
        }
    }
}
