//! The session actor: a thread's mailbox, and its way back from any failure.
//!
//! A failed commit may or may not be on disk, and a failed child may have left anything half done.
//! Either way the actor drops all that it knows, and loads the thread again under a new generation.

mod loaded;

use std::sync::Arc;
use std::time::{Duration, Instant};

use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SupervisionEvent};
use threadkeeper_journal::{Error, Generation, IdempotencyKey, Place, StreamId, Term, Timestamp, check_room};
use tokio::sync::oneshot;

use self::loaded::LoadedSession;
use super::child::Parent;
use super::{Call, RuntimeContext, SendError};
use crate::keeper::ThreadDir;
use crate::session::{Command, Notice, Opening, Session};
use crate::task::{Failures, Task, backoff};

/// How long an actor with nothing to do stays in memory.
const LINGER: Duration = Duration::from_mins(1);
/// A failure that is over sooner is not worth a message.
const OUTAGE_NOTICE_AFTER: Duration = Duration::from_secs(3);
/// Timers follow the monotonic clock and deadlines the wall clock, which can jump. So we look this often.
pub(super) const LONGEST_SLEEP: Duration = Duration::from_secs(10);

/// What the supervisor passes on.
pub(super) struct Envelope {
    pub cause: Option<IdempotencyKey>,
    /// Without one, the envelope only asks for the state.
    pub command: Option<Command>,
    pub reply: Option<oneshot::Sender<Result<Arc<Session>, SendError>>>,
}

impl Envelope {
    pub fn tick() -> Box<Self> {
        Box::new(Self { cause: None, command: Some(Command::Tick), reply: None })
    }
}

/// The mailbox is bounded by its senders, each of which waits for its reply or sends rarely.
pub(super) enum Message {
    Routed(Box<Envelope>),
    FromChild { generation: Generation, command: Box<Command>, heard: Option<oneshot::Sender<()>> },
    Timer,
}

/// How a backend or a courier reaches the session that started it, and no later one.
#[derive(Clone)]
struct Address {
    actor: ActorRef<Message>,
    generation: Generation,
    /// The term of this host's lease in which the stream was claimed.
    term: Term,
}

#[async_trait::async_trait]
impl Parent for Address {
    async fn tell(&self, command: Command) {
        let (heard, decided) = oneshot::channel();
        self.send(command, Some(heard));
        if decided.await.is_err() {
            std::future::pending::<()>().await;
        }
    }
}

impl Address {
    fn send(&self, command: Command, heard: Option<oneshot::Sender<()>>) {
        let _ = self.actor.cast(Message::FromChild {
            generation: self.generation,
            command: Box::new(command),
            heard,
        });
    }
}

pub(super) struct SessionActor {
    pub runtime: Arc<RuntimeContext>,
    pub stream: StreamId,
    /// Tells the supervisor how many of its messages we have had.
    pub ask_to_sleep: Box<dyn Fn(u64) + Send + Sync>,
}

pub(super) struct State {
    phase: Phase,
    /// How many messages the supervisor has sent. It lets us sleep only if it has sent no more.
    routed: u64,
    failures: Failures,
    last_used: Instant,
    timer: Option<Task>,
    /// Since when commits have failed, and the telling of that once it has lasted.
    outage: Option<(Instant, Option<Task>)>,
}

enum Phase {
    Unloaded,
    Loaded(Box<LoadedSession>),
    /// Its history cannot be read, so nothing can be decided. Other threads run on.
    Quarantined(Error),
}

impl Actor for SessionActor {
    type Msg = Message;
    type State = State;
    type Arguments = ();

    /// Loading waits for the first message, since a slow `pre_start` would hold up the supervisor.
    async fn pre_start(&self, _: ActorRef<Message>, (): ()) -> Result<State, ActorProcessingErr> {
        let failures = Failures::default();
        Ok(State {
            phase: Phase::Unloaded,
            routed: 0,
            failures,
            last_used: Instant::now(),
            timer: None,
            outage: None,
        })
    }

    async fn handle(
        &self,
        me: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        if let Phase::Loaded(loaded) = &state.phase
            && !loaded.is_current().await
        {
            tracing::info!(thread = %self.stream, "this host's hold on the thread has ended");
            (state.phase, state.timer) = (Phase::Unloaded, Some(wake_after(&me, Duration::ZERO)));
        }
        match message {
            Message::Routed(envelope) => {
                let Envelope { cause, command, reply } = *envelope;
                (state.routed, state.last_used) = (state.routed + 1, Instant::now());
                // A thread that has yet to be created cannot be told anything, but its channel can.
                let channel = match &command {
                    Some(Command::Open {
                        opening: Opening { place: Place::Mention { parent }, .. }, ..
                    }) => *parent,
                    _ => self.stream,
                };
                let result = self.obey(&me, state, cause, command).await;
                self.watch_outage(state, channel, &result);
                reply.map(|reply| reply.send(result));
            }
            Message::FromChild { generation, command, heard } => {
                if matches!(&state.phase, Phase::Loaded(loaded) if loaded.generation() == generation)
                    && let Ok(_) | Err(SendError::Refused(_)) =
                        self.obey(&me, state, None, Some(*command)).await
                {
                    heard.map(|heard| heard.send(()));
                }
            }
            Message::Timer => {
                let session = self.obey(&me, state, None, Some(Command::Tick)).await;
                if ThreadDir::of(&self.runtime.data_dir, self.stream).is_inhabited() || session.is_ok() {
                    let is_running = session.as_ref().is_ok_and(|session| session.turn().is_some());
                    let room = if is_running {
                        check_room(&self.runtime.data_dir).map_err(SendError::Journal)
                    } else {
                        Ok(())
                    };
                    self.watch_outage(state, self.stream, &room.and(session.clone()));
                }
                if session.is_ok_and(|session| !session.has_unfinished_work())
                    && state.last_used.elapsed() >= LINGER
                {
                    (self.ask_to_sleep)(state.routed);
                }
            }
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        me: ActorRef<Message>,
        event: SupervisionEvent,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        let is_ours =
            |child: &ActorCell| matches!(&state.phase, Phase::Loaded(it) if it.has_child(child.get_id()));
        match event {
            SupervisionEvent::ActorFailed(child, error) if is_ours(&child) => self.unload(&me, state, &error),
            // Only the end of the lease kills a child that we still own.
            SupervisionEvent::ActorTerminated(child, ..) if is_ours(&child) => me.cast(Message::Timer)?,
            _ => {}
        }
        Ok(())
    }
}

impl SessionActor {
    async fn obey(
        &self,
        me: &ActorRef<Message>,
        state: &mut State,
        cause: Option<IdempotencyKey>,
        command: Option<Command>,
    ) -> Result<Arc<Session>, SendError> {
        // A quarantined thread is opened again only after its history was forgotten.
        if let (Phase::Unloaded, _) | (Phase::Quarantined(_), Some(Command::Open { .. })) =
            (&state.phase, &command)
        {
            match LoadedSession::load(self.runtime.clone(), self.stream, me.clone()).await {
                Ok(loaded) => state.phase = Phase::Loaded(Box::new(loaded)),
                Err(error @ Error::Unreadable { .. }) => state.phase = self.quarantine(error).await,
                Err(Error::Elsewhere(_)) => return Err(self.let_go(state)),
                Err(error) => {
                    self.unload(me, state, &error);
                    return Err(SendError::Journal(error));
                }
            }
        }
        let loaded = match &mut state.phase {
            Phase::Loaded(loaded) => loaded,
            Phase::Quarantined(error) => return Err(SendError::Quarantined(error.clone())),
            Phase::Unloaded => unreachable!("it was loaded above"),
        };
        let result = match command {
            Some(command) => loaded.execute(cause, command).await,
            None => Ok(()),
        };
        let result = result.map(|()| loaded.session());
        state.timer = Some(wake_after(me, loaded.time_to_next_deadline().unwrap_or(LINGER)));
        match &result {
            Err(SendError::Journal(error)) => self.unload(me, state, error),
            Err(SendError::Elsewhere) => return Err(self.let_go(state)),
            _ => {}
        }
        result
    }

    /// Tells `channel` once that the disk has been failing for a while. Other hosts speak for one that has lost its database.
    fn watch_outage<T>(&self, state: &mut State, channel: StreamId, result: &Result<T, SendError>) {
        let Err(SendError::Journal(error @ Error::Storage(_))) = result else {
            return drop(state.outage.take_if(|(since, _)| {
                since.elapsed() > LINGER && check_room(&self.runtime.data_dir).is_ok()
            }));
        };
        let (since, telling) = state.outage.get_or_insert((Instant::now(), None));
        if since.elapsed() > OUTAGE_NOTICE_AFTER && telling.is_none() && self.runtime.host().is_none() {
            let nonce = format!("{:x}", Timestamp::now().0 ^ self.stream.0);
            let telling_it = self.tell_directly(channel, nonce, &Notice::DiskFailing { error });
            *telling = Some(Task::spawn(async { _ = telling_it.await }));
        }
    }

    /// For what cannot go through the outbox, which is in the stream. Returns whether it arrived.
    fn tell_directly(
        &self,
        channel: StreamId,
        nonce: String,
        notice: &Notice<'_>,
    ) -> impl Future<Output = bool> + use<> {
        let (chat, bodies) =
            (self.runtime.chat.clone(), self.runtime.setup().renderer("").say(notice, &Session::default()));
        async move {
            for (body, attempt) in bodies.iter().take(1).cycle().zip(0..8) {
                if chat.call(channel, Call::Send { nonce: &nonce, body }).await.is_ok() {
                    return true;
                }
                tokio::time::sleep(backoff(attempt, Duration::from_secs(1), LINGER)).await;
            }
            false
        }
    }

    /// The thread is another host's. That is no failure, so nothing is tried again.
    fn let_go(&self, state: &mut State) -> SendError {
        self.runtime.trees.release(self.stream);
        (state.phase, state.timer) = (Phase::Unloaded, None);
        (self.ask_to_sleep)(state.routed);
        SendError::Elsewhere
    }

    fn unload(&self, me: &ActorRef<Message>, state: &mut State, error: &dyn std::fmt::Display) {
        tracing::error!(thread = %self.stream, %error, "reloading the thread from the journal");
        state.phase = Phase::Unloaded;
        state.timer = Some(wake_after(me, state.failures.pause()));
    }

    /// Tells the thread once for each damaged record.
    async fn quarantine(&self, error: Error) -> Phase {
        tracing::error!(%error, "quarantined");
        self.runtime.trees.release(self.stream);
        self.runtime.feeds.of(self.stream).send_modify(|view| *view = Default::default());
        let (journal, name) = (
            self.runtime.journal.clone(),
            format!("told:{}", error.to_string().lines().next().unwrap_or_default()),
        );
        let note = name.clone();
        if let Ok(None) = journal.read(move |reader| reader.note(&note)).await {
            let telling = self.tell_directly(
                self.stream,
                format!("{:x}q", self.stream.0),
                &Notice::Quarantined { error: &error },
            );
            Task::spawn(async move {
                if telling.await {
                    let _ = journal.set_note(name, 1).await;
                }
            })
            .detach();
        }
        Phase::Quarantined(error)
    }
}

fn wake_after(me: &ActorRef<Message>, delay: Duration) -> Task {
    let me = me.clone();
    Task::after(delay, move || drop(me.cast(Message::Timer)))
}
