//! Sorts the gateway's events into lanes. It never waits, so one slow channel holds up no other.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use threadkeeper_actors::Task;
use threadkeeper_journal::{MessageId, StreamId, Timestamp};
use tokio::sync::mpsc::{self, error::TrySendError};

use super::catch_up::Findings;
use super::gateway::Dispatch;
use super::lane::{Job, Lane};
use super::wire::{self, Id, Reference};
use super::{Discord, interactions};
use crate::bridge::Gap;

/// Events that may wait in one channel. Messages beyond that are read from history instead.
const LANE_LENGTH: usize = 1024;
/// One guild in an outage can hold up the search for ever, and must not hold up the others.
const SEARCH_PATIENCE: Duration = Duration::from_secs(10);

pub(super) async fn run(discord: Arc<Discord>, mut dispatches: mpsc::Receiver<Dispatch>) {
    let (found, mut findings) = mpsc::channel(1);
    let mut gaps = discord.bridge.gaps();
    let mut ingress = Ingress {
        discord,
        lanes: HashMap::new(),
        guilds: None,
        search: None,
        found,
        read_unasked: None,
        awaits_replay: false,
    };
    loop {
        tokio::select! {
            biased;
            gap = gaps.recv() => ingress.fill(gap.unwrap_or(Gap::Anywhere)),
            Some((session, findings)) = findings.recv() => ingress.catch_up(session, findings).await,
            Some((name, data)) = dispatches.recv() => match name.as_str() {
                "RESUMED" if std::mem::take(&mut ingress.awaits_replay) => ingress.drain().await,
                _ => drop(ingress.dispatch(&name, data)),
            },
        }
    }
}

struct Ingress {
    discord: Arc<Discord>,
    lanes: HashMap<StreamId, mpsc::Sender<Job>>,
    /// Known once there has been a gateway session.
    guilds: Option<Vec<Id>>,
    /// The search for what the current gateway session missed, and when that session began.
    search: Option<(Timestamp, Task)>,
    /// `None` says that the search is overdue.
    found: mpsc::Sender<(Timestamp, Option<Findings>)>,
    /// While it is, any channel may have missed something, and reads its history first. These have.
    read_unasked: Option<HashSet<StreamId>>,
    /// The gate is closed until the gateway has resumed, and the lanes have handled what that brings.
    awaits_replay: bool,
}

#[derive(Deserialize)]
struct Deletion {
    id: Option<MessageId>,
    #[serde(default)]
    ids: Vec<MessageId>,
    channel_id: StreamId,
}

impl Ingress {
    fn dispatch(&mut self, name: &str, mut data: Value) -> Option<()> {
        match name {
            "READY" => {
                let guilds: Vec<Reference> = wire::read(data["guilds"].take()).unwrap_or_default();
                tracing::info!("connected to Discord");
                self.guilds = Some(guilds.iter().map(|guild| StreamId(guild.id.0)).collect());
                self.search();
            }
            "MESSAGE_CREATE" => {
                let message: Box<wire::Message> = wire::read(data)?;
                self.send(message.channel_id, Job::Posted(message));
            }
            "MESSAGE_UPDATE" if data["content"].is_string() && data["author"]["bot"] != true => {
                let message: Box<wire::Message> = serde_json::from_value(data).ok()?;
                self.send(message.channel_id, Job::Edited(message));
            }
            "MESSAGE_DELETE" | "MESSAGE_DELETE_BULK" => {
                let Deletion { id, ids, channel_id } = wire::read(data)?;
                id.into_iter().chain(ids).for_each(|id| self.send(channel_id, Job::Deleted(id)));
            }
            "THREAD_DELETE" | "CHANNEL_DELETE" => {
                self.send(StreamId(wire::read::<Reference>(data)?.id.0), Job::Gone)
            }
            "INTERACTION_CREATE" => {
                let interaction: wire::Interaction = wire::read(data)?;
                let channel = interaction.channel_id;
                let has_room = self.lanes.get(&channel).is_none_or(|lane| lane.capacity() > 0);
                self.send(
                    channel,
                    Job::Interaction(interactions::begin(&self.discord, interaction, has_room)),
                );
            }
            _ => {}
        }
        Some(())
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
        self.discord.bridge.hub.open_except(behind).await;
        lanes.into_iter().for_each(|channel| self.send(channel, Job::Drained));
    }

    fn read_again(&mut self, channel: StreamId) {
        self.discord.backlog.fall_behind(channel);
        self.send(channel, Job::Nothing);
    }

    /// A fresh session replays nothing, so until we know what it missed, nothing is handled and no turn starts.
    fn search(&mut self) {
        let Some(guilds) = self.guilds.clone() else { return };
        self.discord.bridge.hub.close();
        self.discord.backlog.forget();
        let (discord, found, session) = (self.discord.clone(), self.found.clone(), Timestamp::now());
        let search = async move {
            let mut findings = std::pin::pin!(async {
                let catches_up = discord.bridge.config().discord.catch_up;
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
        if let Some(Findings { with_news, unlisted }) = findings {
            self.read_unasked = None;
            with_news.iter().for_each(|channel| self.read_again(*channel));
            let rest = async move {
                discord.note_up_to_date(session, &with_news).await;
                discord.notice_deletions(&unlisted).await;
            };
            self.search = Some((session, Task::spawn(rest)));
        } else {
            self.read_unasked = Some(HashSet::new());
            let in_use: Vec<_> =
                discord.bridge.hub.awake().await.into_iter().chain(self.lanes.keys().copied()).collect();
            in_use.into_iter().for_each(|channel| self.send(channel, Job::Nothing));
        }
        self.discord.bridge.hub.open_except(self.discord.backlog.establish()).await;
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
                tokio::spawn(Lane::new(self.discord.clone(), channel).run(jobs));
                self.lanes.retain(|_, lane| !lane.is_closed());
                self.lanes.insert(channel, lane);
            }
        }
    }
}
