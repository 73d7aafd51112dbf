//! Sorts the gateway's events into lanes. It never waits, so one slow channel holds up no other.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use serenity::all::{Event, GuildId, Message, MessageUpdateEvent};
use threadkeeper_actors::Task;
use threadkeeper_journal::{StreamId, Timestamp};
use tokio::sync::mpsc::{self, error::TrySendError};

use super::access::Rank;
use super::catch_up::Findings;
use super::lane::{Job, Lane};
use super::model::{self, Convert};
use super::{Discord, interactions};
use crate::bridge::Gap;

/// Events that may wait in one channel. Messages beyond that are read from history instead.
const LANE_LENGTH: usize = 1024;
/// A search that takes longer goes on in the background, while each channel with a live event reads its own history.
const SEARCH_PATIENCE: Duration = Duration::from_secs(2);
/// While so many people's typing is being looked at, that of others is ignored.
const TYPISTS: usize = 16;
const SEARCH_AGAIN_AFTER: Duration = Duration::from_secs(30);

pub(super) async fn run(discord: Arc<Discord>, mut events: mpsc::Receiver<Box<Event>>) {
    let (found, mut findings) = mpsc::channel(1);
    let mut gaps = discord.inbox.gaps();
    let mut ingress = Ingress {
        discord,
        lanes: HashMap::new(),
        guilds: None,
        search: None,
        sweep: None,
        found,
        read_unasked: None,
        awaits_replay: false,
        typists: Arc::new(tokio::sync::Semaphore::new(TYPISTS)),
    };
    loop {
        tokio::select! {
            biased;
            gap = gaps.recv() => ingress.fill(gap.unwrap_or(Gap::Anywhere)),
            Some((session, findings)) = findings.recv() => ingress.catch_up(session, findings).await,
            Some(event) = events.recv() => match *event {
                Event::Resumed(_) if std::mem::take(&mut ingress.awaits_replay) => ingress.drain().await,
                event => ingress.dispatch(event),
            },
        }
    }
}

struct Ingress {
    discord: Arc<Discord>,
    lanes: HashMap<StreamId, mpsc::Sender<Job>>,
    /// Known once there has been a gateway session.
    guilds: Option<Vec<GuildId>>,
    /// The search for what the current gateway session missed, and when that session began.
    search: Option<(Timestamp, Task)>,
    /// The look for threads that have gone with a channel or a server.
    sweep: Option<Task>,
    /// `None` says that the search is overdue.
    found: mpsc::Sender<(Timestamp, Option<Findings>)>,
    /// While it is, any channel may have missed something, and reads its history first. These have.
    read_unasked: Option<HashSet<StreamId>>,
    /// The gate is closed until the gateway has resumed, and the lanes have handled what that brings.
    awaits_replay: bool,
    typists: Arc<tokio::sync::Semaphore>,
}

impl Ingress {
    fn dispatch(&mut self, event: Event) {
        match event {
            Event::Ready(event) => self.begin(event.ready.guilds.iter().map(|guild| guild.id).collect()),
            Event::MessageCreate(event) => {
                self.watch_stop(&event.message);
                self.send(event.message.channel_id.convert(), Job::Posted(Box::new(event.message)))
            }
            Event::TypingStart(event) => self.anticipate(event),
            Event::MessageUpdate(event) => self.edited(&event),
            Event::MessageDelete(event) => {
                self.send(event.channel_id.convert(), Job::Deleted(event.message_id.convert()))
            }
            Event::MessageDeleteBulk(event) => event
                .ids
                .iter()
                .for_each(|id| self.send(event.channel_id.convert(), Job::Deleted(id.convert()))),
            Event::InteractionCreate(event) => {
                let Some(channel) = interactions::channel_of(&event.interaction) else { return };
                let has_room = self.lanes.get(&channel).is_none_or(|lane| lane.capacity() > 0);
                self.send(
                    channel,
                    Job::Interaction(interactions::begin(&self.discord, event.interaction, has_room)),
                );
            }
            Event::ThreadDelete(event) => self.send(event.thread.id.convert(), Job::Gone),
            Event::ChannelDelete(event) => self.sweep(event.channel.guild_id),
            Event::GuildDelete(event) if !event.guild.unavailable => {
                self.guilds.iter_mut().for_each(|guilds| guilds.retain(|guild| *guild != event.guild.id));
                self.sweep(event.guild.id);
            }
            Event::GuildCreate(event) => {
                let unaware = self.guilds.iter_mut().filter(|guilds| !guilds.contains(&event.guild.id));
                unaware.for_each(|guilds| guilds.push(event.guild.id));
            }
            Event::ChannelCreate(event) => self.discord.servers.forget(event.channel.guild_id),
            Event::ChannelUpdate(event) => self.discord.servers.forget(event.channel.guild_id),
            Event::GuildRoleCreate(event) => self.discord.servers.forget(event.role.guild_id),
            Event::GuildRoleUpdate(event) => self.discord.servers.forget(event.role.guild_id),
            Event::GuildRoleDelete(event) => self.discord.servers.forget(event.guild_id),
            Event::GuildMemberUpdate(event) => self.discord.servers.forget(event.guild_id),
            Event::Unknown(event) => self.salvage(&event.kind, event.value),
            _ => {}
        }
    }

    fn anticipate(&self, typing: serenity::all::TypingStartEvent) {
        let Ok(permit) = self.typists.clone().try_acquire_owned() else { return };
        let (discord, channel) = (self.discord.clone(), typing.channel_id.convert());
        let roles = typing.member.map(|member| member.roles).unwrap_or_default();
        Task::spawn(async move {
            if discord.rank(typing.user_id.convert(), typing.guild_id, Some(&roles)).await != Rank::Stranger
                && discord.inbox.knows(channel).await
                && discord.is_still_allowed(&discord.inbox.config(), channel).await
            {
                discord.inbox.anticipate(channel).await;
            }
            drop(permit);
        })
        .detach();
    }

    /// Its lane may be waiting for the journal.
    fn watch_stop(&self, message: &Message) {
        let (discord, channel) = (self.discord.clone(), message.channel_id.convert());
        if model::is_human(message) && discord.inbox.is_stop(channel, &message.content) {
            let (id, author, guild) = (message.id.convert(), message.author.id.convert(), message.guild_id);
            let roles = message.member.as_ref().map(|member| member.roles.clone()).unwrap_or_default();
            Task::spawn(async move {
                let rank = discord.rank(author, guild, Some(&roles)).await;
                if rank != Rank::Stranger {
                    discord.inbox.stop_if_journal_fails(channel, id, rank == Rank::Admin).await;
                }
            })
            .detach();
        }
    }

    /// serenity calls an event unknown if any field of it is odd.
    fn salvage(&mut self, kind: &str, mut json: Value) {
        let channel = json["channel_id"].as_str().and_then(|id| id.parse().ok());
        match (kind, channel) {
            ("READY", _) => {
                let guilds = json["guilds"].as_array_mut().into_iter().flatten();
                self.begin(
                    guilds.filter_map(|guild| serde_json::from_value(guild["id"].take()).ok()).collect(),
                );
            }
            ("MESSAGE_CREATE", Some(channel)) => {
                self.send(channel, Job::Posted(Box::new(model::message(json))))
            }
            ("MESSAGE_UPDATE" | "MESSAGE_DELETE" | "MESSAGE_DELETE_BULK", Some(channel)) => {
                self.read_again(channel)
            }
            ("INTERACTION_CREATE", _) => {
                tracing::warn!("cannot read a command or a click; Discord shows it as failed")
            }
            _ => {}
        }
    }

    fn begin(&mut self, guilds: Vec<GuildId>) {
        tracing::info!("connected to Discord");
        self.guilds = Some(guilds);
        self.search();
    }

    fn edited(&mut self, event: &MessageUpdateEvent) {
        if event.content.is_some() && event.author.as_ref().is_some_and(|author| !author.bot) {
            let mut message = Box::default();
            event.apply_to_message(&mut message);
            self.send(event.channel_id.convert(), Job::Edited(message));
        }
    }

    fn sweep(&mut self, changed: GuildId) {
        let (discord, guilds) = (self.discord.clone(), self.guilds.clone().unwrap_or_default());
        discord.servers.forget(changed);
        self.sweep = Some(Task::spawn(async move {
            let threads = discord.threads_with_work(Timestamp(i64::MAX as u64), &HashSet::new()).await;
            discord.end_those_gone(&threads, &guilds).await;
        }));
    }

    fn fill(&mut self, gap: Gap) {
        match gap {
            Gap::In(channel) => self.read_again(channel),
            // Whatever cut us off from the journal may have left the socket dead, which takes a heartbeat to show.
            Gap::Undelivered => {
                self.awaits_replay = true;
                self.discord.api.gateway_in_doubt.notify_one();
            }
            Gap::Anywhere => self.search(),
        }
    }

    /// Lets each thread go on once its lane has handled what is in it now. This makes no request,
    /// so a host whose lease keeps lapsing still gets work done.
    async fn drain(&mut self) {
        // A search that is under way will open the gate itself.
        let Some(mut behind) = self.discord.backlog.behind() else { return };
        let lanes: Vec<_> =
            self.lanes.iter().filter(|(_, lane)| !lane.is_closed()).map(|(id, _)| *id).collect();
        behind.extend(&lanes);
        self.discord.inbox.release_all_but(behind).await;
        lanes.into_iter().for_each(|channel| self.send(channel, Job::Drained));
    }

    fn read_again(&mut self, channel: StreamId) {
        self.discord.backlog.fall_behind(channel);
        self.send(channel, Job::Nothing);
    }

    /// A fresh session replays nothing, so until we know what it missed, nothing is handled and no turn starts.
    fn search(&mut self) {
        let Some(guilds) = self.guilds.clone() else { return };
        self.discord.inbox.hold_all();
        self.discord.backlog.forget();
        let (discord, found, session) =
            (self.discord.clone(), self.found.clone(), self.discord.api.rest.now());
        let search = async move {
            let mut findings = std::pin::pin!(async {
                let catches_up = discord.inbox.config().discord.catch_up;
                if catches_up { discord.search(&guilds).await } else { Findings::default() }
            });
            let early = tokio::time::timeout(SEARCH_PATIENCE, &mut findings).await.ok();
            let is_overdue = early.is_none();
            let _ = found.send((session, early)).await;
            if is_overdue {
                let _ = found.send((session, Some(findings.await))).await;
            }
        };
        (self.search, self.read_unasked) = (Some((session, Task::spawn(search))), None);
    }

    async fn catch_up(&mut self, session: Timestamp, findings: Option<Findings>) {
        if self.search.as_ref().is_none_or(|(current, _)| *current != session) {
            return;
        }
        let discord = self.discord.clone();
        if let Some(Findings { with_news, unlisted, is_partial }) = findings {
            // What no listing has shown may have news, so it too reads its history before its next event.
            self.read_unasked = is_partial.then(|| self.read_unasked.take().unwrap_or_default());
            with_news.iter().for_each(|channel| self.read_again(*channel));
            let (guilds, found) = (self.guilds.clone().unwrap_or_default(), self.found.clone());
            let rest = async move {
                if is_partial {
                    tokio::time::sleep(SEARCH_AGAIN_AFTER).await;
                    let _ = found.send((session, Some(discord.search(&guilds).await))).await;
                } else {
                    discord.note_up_to_date(session, &with_news).await;
                    discord.end_those_gone(&unlisted, &guilds).await;
                }
            };
            self.search = Some((session, Task::spawn(rest)));
        } else {
            self.read_unasked = Some(HashSet::new());
            let in_use: Vec<_> =
                discord.inbox.awake().await.into_iter().chain(self.lanes.keys().copied()).collect();
            in_use
                .into_iter()
                .filter(|channel| !channel.is_local())
                .for_each(|channel| self.send(channel, Job::Nothing));
        }
        self.discord.inbox.release_all_but(self.discord.backlog.establish()).await;
    }

    fn send(&mut self, channel: StreamId, job: Job) {
        if self.read_unasked.as_mut().is_some_and(|read| read.insert(channel)) {
            self.discord.backlog.fall_behind(channel);
        }
        let sent = match self.lanes.get(&channel) {
            Some(lane) => lane.try_send(job),
            None => Err(TrySendError::Closed(job)),
        };
        match sent {
            Ok(()) => {}
            Err(TrySendError::Full(_)) => self.discord.backlog.fall_behind(channel),
            Err(TrySendError::Closed(job)) => {
                let (lane, jobs) = mpsc::channel(LANE_LENGTH);
                let _ = lane.try_send(job);
                Task::spawn(Lane::new(self.discord.clone(), channel).run(jobs)).detach();
                self.lanes.retain(|_, lane| !lane.is_closed());
                self.lanes.insert(channel, lane);
            }
        }
    }
}
