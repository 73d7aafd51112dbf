//! Finds the channels in which something was posted while we had no gateway session.
//!
//! It goes by Discord's listings and not by our own threads, so its cost does not grow with the
//! journal: a thread with news is either active, or was archived after that news. Every time here is Discord's.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde_json::json;
use serenity::all::{GuildChannel, GuildId, GuildInfo};
use serenity::http::Route;
use threadkeeper_journal::{Journal, MessageId, Place, StreamId, Timestamp};

use super::model::{self, Convert, Kind};
use super::rest::{Error, Get, Post, code};
use super::{Discord, FIRST_START};

/// The note that holds when we last had every channel's history up to date.
const UP_TO_DATE: &str = "discord:up-to-date";
/// Allows for what an archive's time may be off by.
const SLACK: Duration = Duration::from_mins(10);
/// So many channels' archives are listed at once.
const AT_ONCE: usize = 4;
/// A server in an outage must not keep the first start waiting for long.
const FIRST_LISTING_PATIENCE: Duration = Duration::from_secs(10);
const LOOK_BACK: Duration = Duration::from_hours(7 * 24);

#[derive(Default)]
pub struct Findings {
    /// The channels whose last message lies past their cursor, or whose queued messages may have been changed.
    pub with_news: Vec<StreamId>,
    /// Threads with a reminder that no listing shows. Each was archived long ago, or is gone.
    pub unlisted: Vec<StreamId>,
    /// Discord refused a listing, so there may be more.
    pub is_partial: bool,
}

impl Discord {
    /// The id up to which nothing ever runs: the newest that Discord had given out when we first came.
    pub(super) async fn find_first_start(&self) -> anyhow::Result<MessageId> {
        let now = self.api.rest.now();
        // One that lies ahead was taken from a clock that was fast, and would hide all that comes until then.
        let known = self.inbox.note(FIRST_START).await?.map(MessageId);
        if let Some(known) = known.filter(|known| model::time_of(*known) <= now + Duration::from_secs(10)) {
            return Ok(known);
        }
        // A repair may have lost the note. What is not known from before a restore asks first, so looking back is safe.
        if let (None, Some(restored)) = (known, self.inbox.note(threadkeeper_journal::RESTORED).await?) {
            let earlier =
                model::id_at(Timestamp(restored.min(now.0).saturating_sub(LOOK_BACK.as_millis() as u64)));
            return Ok(self.inbox.set_note(FIRST_START, earlier.0).await.map(|()| earlier)?);
        }
        // We know Discord's clock only to a few seconds, and its ids exactly.
        let mut newest = model::id_at(Timestamp(now.0.saturating_sub(5000)));
        let listing = async {
            let guilds: Vec<GuildInfo> =
                serde_json::from_value(self.api.rest.get(Route::UserMeGuilds).await.ok()?).ok()?;
            Some(self.list(&Vec::from_iter(guilds.iter().map(|guild| guild.id)), None).await.0)
        };
        let channels = tokio::time::timeout(FIRST_LISTING_PATIENCE, listing).await.ok().flatten();
        newest = channels.iter().flatten().map(last_message).fold(newest, MessageId::max);
        self.inbox.set_note(FIRST_START, newest.0).await?;
        Ok(newest)
    }

    /// Looks through `guilds` and the direct messages.
    pub(super) async fn search(&self, guilds: &[GuildId]) -> Findings {
        let noted = self
            .own_note(UP_TO_DATE)
            .await
            .map(Timestamp)
            .filter(|noted| *noted <= self.api.rest.now() + SLACK);
        let (channels, is_partial) =
            self.list(guilds, Some(noted.unwrap_or(model::time_of(self.first_start())))).await;
        let mut checked: HashSet<_> = channels.iter().map(|channel| channel.id.convert()).collect();
        // Work that is due waits for this, and reminders for later need not.
        let due = self.threads_with_work(Timestamp::now(), &checked).await;
        self.end_those_gone(&due, guilds).await;
        checked.extend(due);
        let mut with_news = Vec::new();
        for channel in channels.iter().filter(|channel| model::kind(channel) != Kind::Forum) {
            let id = channel.id.convert();
            if last_message(channel) > self.cursor(id).await || self.has_queue(id).await {
                with_news.push(id);
            }
        }
        Findings {
            with_news,
            unlisted: self.threads_with_work(Timestamp(i64::MAX as u64), &checked).await,
            is_partial,
        }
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

    /// The channels that we serve, with the threads that were archived `since`. True if a listing was refused.
    async fn list(&self, guilds: &[GuildId], since: Option<Timestamp>) -> (Vec<GuildChannel>, bool) {
        let (mut channels, mut is_partial) = (self.direct_channels().await, false);
        for guild in guilds {
            if let Err(error) = self.list_guild(*guild, since, &mut channels).await {
                tracing::warn!(%guild, %error, "cannot list all of a server's threads, and will try again");
                is_partial = true;
            }
        }
        (channels, is_partial)
    }

    /// Discord blocks a bot that opens many, so each is opened once and its id kept.
    async fn direct_channels(&self) -> Vec<GuildChannel> {
        let mut channels = Vec::new();
        for user in self.named_users(&self.inbox.config()) {
            let note = format!("discord:direct:{}:{user}", self.api.identity.bot);
            if let Ok(Some(known)) = self.inbox.note(&note).await {
                channels.extend(self.api.channel(StreamId(known)).await.ok());
            } else if let Ok(opened) = self
                .api
                .rest
                .insist(Post, Route::UserMeDmChannels, |it| it.json(&json!({ "recipient_id": user })))
                .await
            {
                let _ = self.inbox.set_note(&note, channels.push_mut(model::lenient(opened)).id.get()).await;
            }
        }
        channels
    }

    /// Asks for nothing that the bot's permissions would have refused: many refusals get an address banned.
    async fn list_guild(
        &self,
        guild_id: GuildId,
        since: Option<Timestamp>,
        found: &mut Vec<GuildChannel>,
    ) -> Result<(), Error> {
        self.servers.forget(guild_id);
        let (server, config) = (self.server(guild_id).await?, self.inbox.config());
        let is_readable = |parent: &&GuildChannel| {
            matches!(model::kind(parent), Kind::Text | Kind::Forum)
                && self.is_served(&config, parent.id.convert(), None)
                && server.permissions_in(parent).read_message_history()
        };
        let is_served = |thread: &GuildChannel| {
            self.is_served(&config, thread.id.convert(), thread.parent_id.map(Convert::convert))
        };
        let parents: Vec<_> = server.guild.channels.values().filter(is_readable).cloned().collect();
        found.extend(parents.iter().cloned());
        // Active threads come first: one that is archived meanwhile is then listed twice, and not never.
        let mut active = self.api.rest.get(Route::GuildThreadsActive { guild_id }).await?;
        found.extend(model::each(active["threads"].take()).into_iter().filter(is_served));
        let Some(since) = since else { return Ok(()) };
        let mut archives = Vec::new();
        for parent in &parents {
            archives.push(Route::ChannelArchivedPublicThreads { channel_id: parent.id });
            archives.extend(
                (model::kind(parent) == Kind::Text)
                    .then_some(Route::ChannelJoinedPrivateThreads { channel_id: parent.id }),
            );
        }
        let listings: Vec<_> = archives.into_iter().map(|archive| self.archived(archive, since)).collect();
        let listings: Vec<_> = stream::iter(listings).buffered(AT_ONCE).collect().await;
        found.extend(listings.iter().flatten().flatten().filter(|thread| is_served(thread)).cloned());
        listings.into_iter().try_for_each(|listing| listing.map(drop))
    }

    async fn archived(&self, archive: Route<'_>, since: Timestamp) -> Result<Vec<GuildChannel>, Error> {
        let (mut found, mut before) = (Vec::new(), None::<String>);
        loop {
            let query = [("limit", Some("100")), ("before", before.as_deref())];
            let mut page = self.api.rest.insist(Get, archive, |request| request.query(&query)).await?;
            let threads: Vec<GuildChannel> = model::each(page["threads"].take());
            let oldest = threads.last().and_then(|thread| match archive {
                // The private threads that we have joined are paged by id, and must all be looked at.
                Route::ChannelJoinedPrivateThreads { .. } => Some(thread.id.to_string()),
                _ => {
                    let archived = thread.thread_metadata?.archive_timestamp?;
                    let exact = json!(archived).as_str()?.to_owned();
                    (Timestamp(archived.unix_timestamp().cast_unsigned() * 1000) + SLACK > since)
                        .then_some(exact)
                }
            });
            found.extend(threads);
            if oldest.is_none() || oldest == before || page["has_more"] != true {
                return Ok(found);
            }
            before = oldest;
        }
    }

    pub(super) async fn threads_with_work(&self, by: Timestamp, except: &HashSet<StreamId>) -> Vec<StreamId> {
        let mut streams = self.inbox.threads_with_work(by).await;
        streams.retain(|stream| !stream.is_local() && !except.contains(stream));
        streams
    }

    /// Ends those of `streams` that were deleted, alone or with their channel, or whose server is none of our `guilds`
    /// any more. No event tells of a thread that goes with something else.
    pub(super) async fn end_those_gone(&self, streams: &[StreamId], guilds: &[GuildId]) {
        for &stream in streams {
            let Err(Error::Refused { code, .. }) = self.api.channel(stream).await else { continue };
            let Ok(session) = self.inbox.view(stream).await else { continue };
            let is_gone = match (code, session.thread.as_ref().map(|thread| thread.place)) {
                // We have yet to create it, and the courier will find out.
                _ if session.outbox.awaits_thread() => false,
                (code::UNKNOWN_CHANNEL, _) => true,
                (code::NO_ACCESS, Some(Place::Mention { parent } | Place::Thread { parent })) => {
                    !self.may_have(guilds, parent).await
                }
                _ => false,
            };
            if is_gone {
                self.inbox.thread_gone(stream).await;
            }
        }
    }

    async fn may_have(&self, guilds: &[GuildId], channel: StreamId) -> bool {
        for guild in guilds {
            if self
                .server(*guild)
                .await
                .ok()
                .is_none_or(|it| it.guild.channels.contains_key(&channel.convert()))
            {
                return true;
            }
        }
        false
    }
}

/// A forum post's first message has the post's own id, and need not count as its last.
fn last_message(channel: &GuildChannel) -> MessageId {
    channel.last_message_id.map_or(MessageId(channel.id.get()), Convert::convert)
}

/// Another bridge has answered for this bot `until` then. If we first started before that, we would
/// catch up on what it handled, so our next start counts as the first. Returns whether it does.
pub async fn pass_over_history(journal: &Journal, until: jiff::Timestamp) -> anyhow::Result<bool> {
    const FAR_AHEAD: u64 = i64::MAX.cast_unsigned();
    let first_start = journal.read(|reader| reader.note(FIRST_START)).await?;
    let until = Timestamp(until.as_millisecond().try_into().unwrap_or_default());
    let overlaps = first_start.is_some_and(|id| model::time_of(MessageId(id)) < until);
    if overlaps {
        journal.set_note(FIRST_START.into(), FAR_AHEAD).await?;
    }
    Ok(overlaps)
}
