//! A loaded thread: decide, append, and only then perform what is due.

use std::sync::Arc;
use std::time::Duration;

use ractor::{ActorId, ActorRef};
use threadkeeper_journal::*;
use tokio::sync::{oneshot, watch};
use uuid::Uuid;

use super::{LONGEST_SLEEP, Message, Parent};
use crate::agent::Launch;
use crate::keeper::Home;
use crate::runtime::backend::{Backend, Beginning, Listener, Want};
use crate::runtime::child::Child;
use crate::runtime::seats::{Activity, Seat};
use crate::runtime::trust::RepositorySettings;
use crate::runtime::{Courier, SendError, World, progress, tool_socket};
use crate::session::{
    self, Agent, AgentNews, Command, Context, Delivery, Effect, Hosting, Preview, Residence, Secret, Session,
};
use crate::task::Task;

pub(super) struct Live {
    world: Arc<World>,
    stream: StreamId,
    parent: Parent,
    last: Seq,
    /// Where the journal had the thread living when we claimed it.
    home: Option<String>,
    session: Arc<Session>,
    secrets: Vec<Secret>,
    /// Deadlines up to here have had their chance. Those that remain wait for something other than time.
    decided_at: Timestamp,
    next_deadline: Option<Timestamp>,
    backend: Option<Driver>,
    courier: (Child, watch::Sender<Option<Delivery>>),
    scene: watch::Sender<progress::Scene>,
    progress: Option<Task>,
}

struct Driver {
    keeper: KeeperId,
    want: watch::Sender<Want>,
    child: Child,
    seat: Seat,
    _tools: Task,
}

impl Live {
    /// Claims the stream, folds it, and recovers.
    pub async fn load(world: Arc<World>, stream: StreamId, actor: ActorRef<Message>) -> Result<Self, Error> {
        let term = world.journal.term();
        if term.is_over() {
            return Err(Error::Storage("this host has no lease".into()));
        }
        let Head { generation, last, summary, .. } = world.journal.claim(stream).await?;
        let session = Arc::new(
            world.journal.read(move |reader| Session::replay(reader.records(stream, Seq(0)))).await?,
        );

        let parent = Parent { actor, generation, term };
        let (deliveries, due) = watch::channel(None);
        let courier = Courier::new(stream, session.outbox.undelivered() > 0).run(
            world.chat.clone(),
            due,
            parent.clone(),
        );
        let mut live = Self {
            courier: (spawn(&parent, courier).await?, deliveries),
            scene: watch::Sender::new((session.clone(), Preview::default())),
            world,
            stream,
            parent,
            last,
            home: summary.placement.map(|placement| placement.host),
            session,
            secrets: Vec::new(),
            decided_at: Timestamp(0),
            next_deadline: None,
            backend: None,
            progress: None,
        };
        match live.execute(None, Command::Recover).await {
            Err(SendError::Journal(error)) => Err(error),
            Err(SendError::Elsewhere) => Err(Error::Fenced),
            _ => Ok(live),
        }
    }

    /// False if another host may have claimed the thread. None can while it lives here and our lease holds.
    pub async fn is_current(&self) -> bool {
        if self.parent.term.is_over() {
            return false;
        }
        let Residence { host, moving_to, .. } = &self.session.residence;
        if self.world.host().is_none_or(|here| host.as_deref() == Some(here) && moving_to.is_none()) {
            return true;
        }
        let stream = self.stream;
        let head = self.world.journal.read(move |reader| reader.head(stream)).await;
        matches!(head, Ok(Some(head)) if head.generation == self.generation())
    }

    fn is_away(&self) -> bool {
        self.session.residence.is_away(self.world.host())
    }

    pub fn generation(&self) -> Generation {
        self.parent.generation
    }

    pub fn session(&self) -> Arc<Session> {
        self.session.clone()
    }

    pub fn has_child(&self, id: ActorId) -> bool {
        self.courier.0.id() == id || self.backend.as_ref().is_some_and(|backend| backend.child.id() == id)
    }

    pub fn time_to_next_deadline(&self) -> Option<Duration> {
        self.next_deadline.map(|at| at.since(Timestamp::now()).min(LONGEST_SLEEP))
    }

    pub async fn execute(&mut self, cause: Option<Cause>, command: Command) -> Result<(), SendError> {
        if let Command::Agent { news: AgentNews::Output(report), .. } = &command {
            self.scene.send_modify(|(_, preview)| {
                report.signals.iter().for_each(|(_, signal)| preview.follow(signal))
            });
            if !report.signals.iter().any(|(_, signal)| signal.is_journaled()) {
                return Ok(());
            }
        }
        let (setup, now) = (self.world.setup(), Timestamp::now());
        let project = match &command {
            Command::Open { opening, .. } if !self.session.is_open() => &opening.project,
            _ => self.session.project(),
        };
        let (policy, voice) = (setup.policy(project), setup.voice(project));
        let context = Context {
            now,
            caught_up: self.world.gate().lets(self.stream),
            restored: self.world.restored,
            policy,
            voice,
            hosting: self
                .world
                .host()
                .map(|here| Hosting { here, home: self.home.as_deref().unwrap_or(here) }),
        };
        let decision = session::decide(&self.session, command, &context).map_err(SendError::Refused)?;

        if decision.events.is_empty() {
            if let Some(cause) = cause {
                self.world.journal.turn_away(cause).await?;
            }
        } else {
            let (stream, generation, summary) = (self.stream, self.generation(), decision.session.summary());
            let append = Append {
                stream,
                generation,
                after: self.last,
                at: now,
                cause,
                events: decision.events,
                summary,
            };
            self.last = self.world.journal.append(append).await?.last;
            self.session = Arc::new(decision.session);
            self.secrets.extend(decision.secrets);
            self.secrets.retain(|secret| self.session.questions.still_needs(secret));
        }
        self.decided_at = now;
        Ok(self.perform().await?)
    }

    async fn perform(&mut self) -> Result<(), Error> {
        let session = self.session.clone();
        if self
            .backend
            .take_if(|backend| session.agent().is_none_or(|agent| agent.keeper != backend.keeper))
            .is_some()
        {
            self.home().clear();
            self.scene.send_modify(|(_, preview)| *preview = Preview::default());
        }
        self.next_deadline = None;
        for effect in session.due(&self.secrets) {
            match (effect, session.agent().filter(|_| !self.is_away())) {
                (Effect::Drive { segment, intent, .. }, Some(agent)) => {
                    self.drive(agent, Want { intent, segment, end: false }).await?
                }
                (Effect::End { .. }, Some(agent)) => {
                    self.drive(agent, Want { segment: agent.segment, end: true, ..Want::default() }).await?;
                }
                (Effect::Deliver(delivery), _) => update(&self.courier.1, Some(delivery)),
                (Effect::Wake { at }, _) if at > self.decided_at => {
                    self.next_deadline = Some(self.next_deadline.map_or(at, |next| next.min(at)));
                }
                _ => {}
            }
        }

        self.scene.send_modify(|(shown, _)| *shown = session.clone());
        if !progress::is_wanted(&session) || self.is_away() {
            self.progress = None;
        } else if self.progress.is_none() {
            let show = progress::show(self.world.clone(), self.stream, self.scene.subscribe());
            let term = self.parent.term.clone();
            self.progress = Some(Task::spawn(async move { term.limit(show).await.unwrap_or_default() }));
        }
        Ok(())
    }

    async fn drive(&mut self, agent: &Agent, want: Want) -> Result<(), Error> {
        let activity = match self.session.idle_agent() {
            _ if want.end => Activity::Leaving,
            Some(idle) => Activity::IdleSince(idle.last_busy),
            None => Activity::Busy,
        };
        match &self.backend {
            Some(backend) => update(&backend.want, want),
            None => self.backend = Some(self.start_backend(agent, want).await?),
        }
        self.backend.iter().for_each(|backend| backend.seat.set(activity));
        Ok(())
    }

    async fn start_backend(&self, agent: &Agent, want: Want) -> Result<Driver, Error> {
        // Recovery marks any earlier agent as detached, so one that is attached has only now been decided on.
        let (beginning, on_seated) = if agent.attached {
            let (on_seated, seated) = oneshot::channel();
            let launch = self.launch(agent).map(Box::new);
            let trust = launch
                .as_ref()
                .ok()
                .and_then(|it| RepositorySettings::of(it, self.session.project(), self.stream));
            (Beginning::Spawn { launch, trust, seated: Some(seated) }, Some(on_seated))
        } else {
            (Beginning::Reattach { handshake: agent.handshake.clone() }, None)
        };
        let parent = self.parent.clone();
        let seat = self
            .world
            .seats
            .enter(on_seated, move || parent.send(Command::Dismiss(Dismissal::Evicted), None));

        let (keeper, want) = (agent.keeper, watch::Sender::new(want));
        let backend = Backend {
            world: self.world.clone(),
            policy: self.world.setup().policy(self.session.project()).clone(),
            home: self.home(),
            keeper,
            generation: self.generation(),
            want: want.subscribe(),
            listener: (self.parent.clone(), keeper),
        };
        let _tools = Task::spawn(tool_socket::serve(self.home(), self.stream, self.world.tools.clone()));
        Ok(Driver { keeper, want, seat, _tools, child: spawn(&self.parent, backend.run(beginning)).await? })
    }

    fn launch(&self, agent: &Agent) -> Result<Launch, ExitCause> {
        let (setup, project, settings) = (self.world.setup(), self.session.project(), &agent.settings);
        let (modes, conversation) =
            (&setup.policy(project).modes, self.session.conversations.get(agent.conversation));
        let title = conversation.name.as_ref().or(self.session.thread.as_ref().map(|thread| &thread.title));
        let launch = setup.launch(self.stream, project, settings)?;
        let about_sandbox = if launch.sandbox.is_some() { session::SANDBOX_PROMPT } else { "" };
        Ok(Launch {
            session: conversation.session.clone(),
            unique: Uuid::new_v4().to_string(),
            title: title.cloned().unwrap_or_default(),
            system_prompt: modes.system_prompt(&settings.mode) + about_sandbox,
            model: settings.model.clone(),
            reasoning: settings.reasoning.clone(),
            ..launch
        })
    }

    fn home(&self) -> Home {
        Home::of(&self.world.data_dir, self.stream)
    }
}

impl Listener for (Parent, KeeperId) {
    async fn hear(&mut self, news: AgentNews) {
        self.0.tell(Command::Agent { keeper: self.1, news }).await;
    }
}

/// A child lasts no longer than the lease: with its end, sending stops and the keeper is let go.
async fn spawn(parent: &Parent, job: impl Future<Output = ()> + Send + 'static) -> Result<Child, Error> {
    let (term, actor) = (parent.term.clone(), parent.actor.clone());
    let job = async move {
        if term.limit(job).await.is_none() {
            let _ = actor.cast(Message::Timer);
        }
    };
    // Spawning fails only if this actor is being stopped, and then its generation is as good as over.
    Child::spawn(parent.actor.get_cell(), job).await.map_err(|_| Error::Fenced)
}

/// Wakes the receiver only for a real change.
fn update<T: PartialEq>(channel: &watch::Sender<T>, value: T) {
    if *channel.borrow() != value {
        channel.send_replace(value);
    }
}
