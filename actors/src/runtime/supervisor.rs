//! The supervisor: builds a thread's actor on demand, and again after a panic.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;
use std::time::Duration;

use ractor::{Actor, ActorProcessingErr, ActorRef, SpawnErr, SupervisionEvent};
use threadkeeper_journal::{StreamId, Timestamp};
use tokio::sync::{Notify, oneshot};

use super::RuntimeContext;
use super::session_actor::{self, Envelope, LONGEST_SLEEP, SessionActor};
use crate::task::{Failures, Task};

pub(super) enum Message {
    Route(StreamId, Box<Envelope>),
    /// Has the actor, if there is one, look again at what it may do.
    Nudge(StreamId),
    Awake(oneshot::Sender<Vec<StreamId>>),
    Sleepy {
        stream: StreamId,
        routed: u64,
    },
    ReadIndex,
    /// These threads need an actor, says the journal's index.
    Due(Vec<StreamId>),
}

pub(super) struct Supervisor {
    pub runtime: Arc<RuntimeContext>,
}

pub(super) struct State {
    /// Each with the number of messages routed to it.
    sessions: HashMap<StreamId, (ActorRef<session_actor::Message>, u64)>,
    /// The threads whose actors have panicked, and the timers that will bring them back.
    crashed: HashMap<StreamId, (Failures, Option<Task>)>,
    index_changed: Arc<Notify>,
    _alarm_clock: Task,
}

impl Actor for Supervisor {
    type Msg = Message;
    type State = State;
    type Arguments = ();

    async fn pre_start(&self, me: ActorRef<Message>, (): ()) -> Result<State, ActorProcessingErr> {
        let index_changed = Arc::new(Notify::new());
        let alarm_clock = Task::spawn(alarm_clock(self.runtime.clone(), me, index_changed.clone()));
        Ok(State {
            sessions: HashMap::new(),
            crashed: HashMap::new(),
            index_changed,
            _alarm_clock: alarm_clock,
        })
    }

    async fn handle(
        &self,
        me: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Route(stream, envelope) => self.route(&me, state, stream, envelope).await?,
            Message::Nudge(stream) if state.sessions.contains_key(&stream) => {
                self.route(&me, state, stream, Envelope::tick()).await?;
            }
            Message::Nudge(_) => {}
            Message::Awake(reply) => drop(reply.send(state.sessions.keys().copied().collect())),
            Message::ReadIndex => state.index_changed.notify_one(),
            Message::Due(streams) => {
                for stream in streams {
                    if !state.sessions.contains_key(&stream) && !state.crashed.contains_key(&stream) {
                        self.route(&me, state, stream, Envelope::tick()).await?;
                    }
                }
            }
            Message::Sleepy { stream, routed } => {
                if state.sessions.get(&stream).is_some_and(|(_, sent)| *sent == routed) {
                    state.sessions.remove(&stream).inspect(|(actor, _)| actor.stop(None));
                    state.crashed.remove(&stream);
                    state.index_changed.notify_one();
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
        if let SupervisionEvent::ActorFailed(failed, error) = event
            && let Some((stream, _)) =
                state.sessions.extract_if(|_, (actor, _)| actor.get_id() == failed.get_id()).next()
        {
            tracing::error!(thread = %stream, %error, "a session failed, and will be rebuilt");
            let (failures, timer) = state.crashed.entry(stream).or_default();
            let rebuild = Message::Route(stream, Envelope::tick());
            *timer = Some(Task::after(failures.pause(), move || drop(me.cast(rebuild))));
        }
        Ok(())
    }
}

impl Supervisor {
    async fn route(
        &self,
        me: &ActorRef<Message>,
        state: &mut State,
        stream: StreamId,
        envelope: Box<Envelope>,
    ) -> Result<(), SpawnErr> {
        let (actor, routed) = match state.sessions.entry(stream) {
            Entry::Occupied(awake) => awake.into_mut(),
            Entry::Vacant(asleep) => {
                let supervisor = me.clone();
                let ask_to_sleep =
                    Box::new(move |routed| drop(supervisor.cast(Message::Sleepy { stream, routed })));
                let session = SessionActor { runtime: self.runtime.clone(), stream, ask_to_sleep };
                asleep.insert((Actor::spawn_linked(None, session, (), me.get_cell()).await?.0, 0))
            }
        };
        *routed += 1;
        // If the actor has just failed, the sender sees its reply dropped and tries again.
        let _ = actor.cast(session_actor::Message::Routed(envelope));
        Ok(())
    }
}

/// Wakes sleeping threads from the journal's index: one timer, however many deadlines there are.
async fn alarm_clock(
    runtime: Arc<RuntimeContext>,
    supervisor: ActorRef<Message>,
    index_changed: Arc<Notify>,
) {
    loop {
        let sleep = match runtime.journal.read(|reader| reader.wakes(Timestamp::now())).await {
            Ok((mut due, next)) => {
                due.retain(|stream| runtime.chat.serves(*stream));
                let _ = supervisor.cast(Message::Due(due));
                next.map_or(Duration::MAX, |at| at.since(Timestamp::now()).min(LONGEST_SLEEP))
            }
            Err(_) => LONGEST_SLEEP,
        };
        let _ = tokio::time::timeout(sleep, index_changed.notified()).await;
    }
}
