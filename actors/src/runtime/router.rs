//! The way in to the actors, for every front end.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ractor::{Actor, ActorRef, SpawnErr};
use threadkeeper_journal::{
    Dismissal, Error, Exit, Files, IdempotencyKey, Journal, Settings, StreamId, Timestamp,
};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{sleep, timeout};

use super::session_actor::Envelope;
use super::slots::AgentSlots;
use super::supervisor::{Message, Supervisor};
use super::trees::Trees;
use super::{Chat, Gate, RuntimeContext, Setup, Subscription, ToolClient, survey};
use super::{Survey, Worker};
use crate::session::{Command, Refusal, Session};
use crate::task::{Task, backoff};

/// A command that has seen its actor panic this often is taken to be the reason.
const MAX_CRASHES: u32 = 4;

pub struct Options {
    pub data_dir: PathBuf,
    pub journal: Journal,
    pub chat: Arc<dyn Chat>,
    pub worker: Arc<dyn Worker>,
    pub setup: Arc<dyn Setup>,
    /// Gets each connection of an agent to our tools.
    pub tools: mpsc::Sender<ToolClient>,
    /// When the journal was last restored from a backup.
    pub restored: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SendError {
    Refused(Refusal),
    /// Its cause was handled before.
    Duplicate,
    Quarantined(Error),
    Crashed,
    /// Another host looks after the thread.
    Elsewhere,
    /// Seen only inside the actors: a [`SessionRouter`] waits for the journal to recover.
    Journal(Error),
}

impl From<Error> for SendError {
    fn from(error: Error) -> Self {
        match error {
            Error::Duplicate => Self::Duplicate,
            Error::Elsewhere(_) => Self::Elsewhere,
            error => Self::Journal(error),
        }
    }
}

#[derive(Clone)]
pub struct SessionRouter {
    runtime: Arc<RuntimeContext>,
    supervisor: ActorRef<Message>,
    /// Nothing supervises the supervisor, so its end is the service's.
    _watch: Arc<Task>,
}

impl SessionRouter {
    /// Wakes the threads that have unfinished work. None starts a turn before [`Self::open_except`].
    pub async fn start(
        Options { data_dir, journal, chat, worker, setup, tools, restored }: Options,
    ) -> Result<Self, SpawnErr> {
        let (files, slots, gate) = (Files::new(&data_dir), AgentSlots::default(), Mutex::new(Gate::Closed));
        slots.set_limit(setup.live_agents());
        let host = journal.member().map(|member| member.name().to_owned());
        // Without the index, each thread still takes its tree back as it loads.
        let trees =
            journal.read(move |reader| Trees::recover(reader, host.as_deref())).await.unwrap_or_default();
        let (setup, (feeds, floods)) = (watch::Sender::new(setup), Default::default());
        let runtime = Arc::new(RuntimeContext {
            snapshots: super::Snapshots::new(&data_dir),
            data_dir,
            journal,
            files,
            chat,
            worker,
            trees,
            tools,
            setup,
            restored,
            slots,
            gate,
            feeds,
            floods,
        });
        let (supervisor, running) = Actor::spawn(None, Supervisor { runtime: runtime.clone() }, ()).await?;
        let _watch = Arc::new(Task::spawn(async move {
            let _ = running.await;
            panic!("the supervisor of all sessions has failed");
        }));
        Ok(Self { runtime, supervisor, _watch })
    }

    pub fn reconfigure(&self, setup: Arc<dyn Setup>) {
        self.runtime.slots.set_limit(setup.live_agents());
        self.runtime.setup.send_replace(setup);
    }

    /// Returns once the command's events are on disk, however long the disk takes to allow that.
    pub async fn send(
        &self,
        stream: StreamId,
        cause: Option<IdempotencyKey>,
        command: impl Into<Command>,
    ) -> Result<Arc<Session>, SendError> {
        self.route(stream, cause, Some(command.into())).await
    }

    pub async fn view(&self, stream: StreamId) -> Result<Arc<Session>, SendError> {
        self.route(stream, None, None).await
    }

    /// The state once `ready` holds, or as it is after `patience`.
    pub async fn view_when(
        &self,
        stream: StreamId,
        patience: Duration,
        ready: impl Fn(&Session) -> bool,
    ) -> Result<Arc<Session>, SendError> {
        let (mut subscription, mut session) = (self.subscribe(stream), self.view(stream).await?);
        let waiting = async {
            while !ready(&session) {
                session = subscription.changed().await.session;
            }
        };
        let _ = timeout(patience, waiting).await;
        Ok(session)
    }

    /// Announces whatever this host commits to the thread from now on.
    pub fn subscribe(&self, stream: StreamId) -> Subscription {
        Subscription::new(stream, self.runtime.journal.clone(), self.runtime.feeds.of(stream))
    }

    /// True only if that is known without a read. A thread with an agent is not forgotten behind its actor's back.
    pub fn has_agent(&self, stream: StreamId) -> bool {
        let is_live = |session: Arc<Session>| session.is_open() && session.agent().is_some();
        self.runtime.host().is_none() && self.runtime.feeds.latest(stream).is_some_and(is_live)
    }

    pub fn commits(&self) -> &super::Commits {
        &self.runtime.feeds.commits
    }

    async fn route(
        &self,
        stream: StreamId,
        cause: Option<IdempotencyKey>,
        command: Option<Command>,
    ) -> Result<Arc<Session>, SendError> {
        let (mut attempts, mut crashes) = (0, 0);
        while crashes < MAX_CRASHES {
            let (reply, result) = oneshot::channel();
            let envelope = Envelope { cause: cause.clone(), command: command.clone(), reply: Some(reply) };
            let _ = self.supervisor.cast(Message::Route(stream, Box::new(envelope)));
            match result.await {
                Ok(Err(SendError::Journal(_))) => {}
                Ok(result) => return result,
                Err(_) => crashes += 1,
            }
            sleep(backoff(attempts, Duration::from_millis(100), Duration::from_secs(5))).await;
            attempts += 1;
        }
        Err(SendError::Crashed)
    }

    /// Messages may have been missed: no thread starts a turn until further notice.
    pub fn close(&self) {
        self.runtime.gate().set(Gate::Closed);
    }

    /// Only the threads that are `behind` have unread messages.
    pub async fn open_except(&self, behind: HashSet<StreamId>) {
        self.runtime.gate().set(Gate::OpenExcept(behind));
        self.nudge_all().await;
    }

    /// Has every actor look again at what it may do.
    pub async fn nudge_all(&self) {
        self.awake().await.into_iter().for_each(|stream| self.nudge(stream));
    }

    /// Wakes the threads that another host has left work in.
    pub fn wake_due(&self) {
        let _ = self.supervisor.cast(Message::ReadIndex);
    }

    /// Somebody is about to write in the thread.
    pub async fn anticipate(&self, stream: StreamId) {
        if self.runtime.slots.has_room() {
            let _ = self.send(stream, None, Command::Anticipate).await;
        }
    }

    /// How many more agents could be busy.
    pub fn spare_slots(&self) -> usize {
        self.runtime.slots.spare()
    }

    /// The thread starts no turn until it has [caught up](Self::caught_up).
    pub fn fell_behind(&self, stream: StreamId) {
        if let Gate::OpenExcept(behind) = &mut *self.runtime.gate() {
            behind.insert(stream);
        }
    }

    pub fn caught_up(&self, stream: StreamId) {
        if let Gate::OpenExcept(behind) = &mut *self.runtime.gate() {
            behind.remove(&stream);
        }
        self.nudge(stream);
    }

    fn nudge(&self, stream: StreamId) {
        let _ = self.supervisor.cast(Message::Nudge(stream));
    }

    /// The threads that have an actor.
    pub async fn awake(&self) -> Vec<StreamId> {
        let (reply, streams) = oneshot::channel();
        let _ = self.supervisor.cast(Message::Awake(reply));
        streams.await.unwrap_or_default()
    }

    /// What the agent of `settings` offers: its models, or its sessions in a thread's directory. This may start the agent, and take seconds.
    pub async fn survey(
        &self,
        project: &str,
        settings: &Settings,
        thread: StreamId,
        lists_sessions: bool,
    ) -> Result<Survey, Exit> {
        survey::survey(self.runtime.clone(), project, settings, (thread, lists_sessions)).await
    }

    /// Starts nothing more, ends every agent, and gives the threads `patience` to be told.
    pub async fn end_agents(&self, patience: Duration) {
        self.runtime.gate().set(Gate::ShutDown);
        let ending = async {
            let streams = self.awake().await;
            for stream in &streams {
                let _ = self.send(*stream, None, Command::Dismiss(Dismissal::Shutdown)).await;
            }
            let is_done = |session: &Session| {
                let has_agent = session.agent().is_some() && !session.residence.is_away(self.runtime.host());
                !has_agent && session.outbox.undelivered() == 0
            };
            for stream in streams {
                let _ = self.view_when(stream, patience, is_done).await;
            }
        };
        let _ = timeout(patience, ending).await;
    }
}
