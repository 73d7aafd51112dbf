//! A loaded thread: its driver, wired to the journal and to the actors that perform what is due.

use std::sync::Arc;
use std::time::Duration;

use ractor::{Actor, ActorId, ActorRef};
use threadkeeper_journal::*;
use uuid::Uuid;

use super::{Address, LONGEST_SLEEP, Message};
use crate::Snapshots;
use crate::agent::Launch;
use crate::driver::{DesiredState, Duties, SessionDriver, Write};
use crate::keeper::ThreadDir;
use crate::runtime::backend::{self, BackendActor, Start};
use crate::runtime::child::Child;
use crate::runtime::courier::{CourierActor, Deliver};
use crate::runtime::feed::Feed;
use crate::runtime::slots::{Activity, Slot};
use crate::runtime::{Assignment, Courier, RuntimeContext, SendError, progress, tool_socket};
use crate::session::{
    self, Agent, AgentNews, Command, Context, Delivery, Hosting, OpenJob, Preview, Residence, Session,
};
use crate::task::Task;

pub(super) struct LoadedSession {
    runtime: Arc<RuntimeContext>,
    stream: StreamId,
    address: Address,
    driver: SessionDriver,
    /// Where the journal had the thread living when we claimed it.
    home: Option<String>,
    next_deadline: Option<Timestamp>,
    backend: Option<Backend>,
    courier: Child<Deliver>,
    /// What the courier was last given.
    delivery: Option<Delivery>,
    job: Option<(JobId, Task)>,
    feed: Feed,
    progress: Option<Task>,
}

struct Backend {
    keeper: KeeperId,
    actor: Child<backend::Message>,
    /// What it was last told.
    desired: DesiredState,
    slot: Slot,
    _tools: Task,
}

impl LoadedSession {
    /// Claims the stream, folds it, and recovers.
    pub async fn load(
        runtime: Arc<RuntimeContext>,
        stream: StreamId,
        actor: ActorRef<Message>,
    ) -> Result<Self, Error> {
        let term = runtime.journal.term();
        if term.is_over() {
            return Err(Error::Storage("this host has no lease".into()));
        }
        let Head { generation, summary, last, .. } = runtime.journal.claim(stream).await?;
        let snapshots = runtime.snapshots.clone();
        let session = runtime.journal.read(move |reader| snapshots.load(reader, stream, last)).await?;
        if session.repaired.is_some() {
            // Its agent's log may tell of what the journal no longer knows to have been posted.
            let dir = ThreadDir::of(&runtime.data_dir, stream);
            dir.sweep().await;
            dir.clear();
        }
        let address = Address { actor, generation, term: term.clone() };
        let courier = CourierActor { chat: runtime.chat.clone(), parent: Arc::new(address.clone()), term };
        let mut loaded = Self {
            courier: spawn(&address, courier, Courier::new(stream, session.outbox.undelivered() > 0)).await?,
            driver: SessionDriver::new(stream, generation, session),
            feed: runtime.feeds.of(stream),
            home: summary.placement.map(|placement| placement.host),
            runtime,
            stream,
            address,
            next_deadline: None,
            backend: None,
            delivery: None,
            job: None,
            progress: None,
        };
        loaded.clear_preview();
        match loaded.execute(None, Command::Recover).await {
            Err(SendError::Journal(error)) => Err(error),
            Err(SendError::Elsewhere) => Err(Error::Fenced),
            _ => Ok(loaded),
        }
    }

    /// False if another host may have claimed the thread. None can while it lives here and our lease holds.
    pub async fn is_current(&self) -> bool {
        if self.address.term.is_over() {
            return false;
        }
        let Residence { host, moving_to, .. } = &self.driver.session().residence;
        if self.runtime.host().is_none_or(|here| host.as_deref() == Some(here) && moving_to.is_none()) {
            return true;
        }
        let stream = self.stream;
        let head = self.runtime.journal.read(move |reader| reader.head(stream)).await;
        matches!(head, Ok(Some(head)) if head.generation == self.generation())
    }

    pub fn generation(&self) -> Generation {
        self.driver.generation()
    }

    pub fn session(&self) -> Arc<Session> {
        self.driver.session().clone()
    }

    pub fn has_child(&self, id: ActorId) -> bool {
        self.courier.id() == id || self.backend.as_ref().is_some_and(|backend| backend.actor.id() == id)
    }

    pub fn time_to_next_deadline(&self) -> Option<Duration> {
        self.next_deadline.map(|at| at.since(Timestamp::now()).min(LONGEST_SLEEP))
    }

    pub async fn execute(
        &mut self,
        cause: Option<IdempotencyKey>,
        command: Command,
    ) -> Result<(), SendError> {
        if let Command::Agent { news: AgentNews::Output(report), .. } = &command {
            let signals = || report.signals.iter().map(|(_, signal)| signal);
            self.feed.send_modify(|view| signals().for_each(|signal| view.preview.follow(signal)));
            if !signals().any(|signal| signal.is_journaled()) {
                return Ok(());
            }
        }
        let (setup, session) = (self.runtime.setup(), self.driver.session());
        let project = match &command {
            Command::Open { opening, .. } if !session.is_open() => &opening.project,
            _ => session.project(),
        };
        let has_budget = setup.policy(project).daily_tokens.is_some();
        let mut context = Context {
            allowance: None,
            now: Timestamp::now(),
            caught_up: self.runtime.is_caught_up(self.stream),
            restored: self.runtime.restored.max(self.runtime.journal.restored()),
            agent_lost_its_dir: session.agent().is_some_and(|agent| !agent.settings.dir.is_dir()),
            working_tree: &crate::sandbox::working_tree,
            policy: setup.policy(project),
            renderer: &*setup.renderer(project),
            hosting: self
                .runtime
                .host()
                .map(|here| Hosting { here, home: self.home.as_deref().unwrap_or(here) }),
        };
        // Counting what is left can take a while, which neither a stop nor a running turn should wait for.
        if has_budget
            && session::decide(session, command.clone(), &context)
                .is_ok_and(|it| it.session.wants_tokens_after(session))
        {
            context.allowance = self.runtime.worker.allowance(project).await;
            context.now = Timestamp::now();
        }
        let (write, pending) = self.driver.decide(cause, command, &context).map_err(SendError::Refused)?;
        match write {
            Some(Write::Append(append)) => {
                // One that fails may have landed.
                let appended = self.runtime.journal.append(*append).await;
                self.runtime.feeds.commits.note(Some(self.stream));
                appended?;
            }
            Some(Write::Receipt(cause)) => self.runtime.journal.turn_away(cause).await?,
            None => {}
        }
        let earlier = self.driver.session().position;
        let duties = self.driver.commit(pending);
        self.perform(duties).await?;
        if Snapshots::is_due(earlier, self.driver.session()) {
            let (snapshots, stream, session) = (self.runtime.snapshots.clone(), self.stream, self.session());
            let _ = tokio::task::spawn_blocking(move || snapshots.keep(stream, earlier, &session)).await;
        }
        Ok(())
    }

    async fn perform(&mut self, Duties { agent: desired, delivery, job, wake }: Duties) -> Result<(), Error> {
        let session = self.session();
        let is_here = !session.residence.is_away(self.runtime.host());
        if self.backend.take_if(|it| session.agent().is_none_or(|agent| agent.keeper != it.keeper)).is_some()
        {
            self.dir().clear();
            self.clear_preview();
        }
        if let Some((agent, desired)) = session.agent().zip(desired).filter(|_| is_here) {
            self.drive(agent, desired).await?;
        }
        if let Some(delivery) = delivery.filter(|delivery| self.delivery.as_ref() != Some(delivery)) {
            self.courier.send(Deliver(self.delivery.insert(delivery).clone()));
        }
        self.work(job.filter(|_| is_here), is_here);
        self.next_deadline = wake;
        self.feed.send_modify(|view| view.session = session.clone());
        if !(progress::is_wanted(&session) && is_here) {
            self.progress = None;
        } else if self.progress.is_none() {
            let show = progress::show(self.runtime.clone(), self.stream, self.feed.subscribe());
            let term = self.address.term.clone();
            self.progress = Some(Task::spawn(async move { term.limit(show).await.unwrap_or_default() }));
        }
        Ok(())
    }

    /// Keeps the thread's claim on a working tree as the journal has it, unless a job is seeing to that.
    fn work(&mut self, job: Option<OpenJob>, is_here: bool) {
        let (session, trees) = (self.session(), &self.runtime.trees);
        let has_changed = self.job.take_if(|(id, _)| job.as_ref().is_none_or(|job| job.id != *id)).is_some()
            || self.job.is_none();
        match session.held_tree().filter(|_| is_here) {
            Some(tree) => trees.hold(&session.as_holder(self.stream), tree),
            None if has_changed => trees.release(self.stream),
            None => {}
        }
        if let Some(job) = job.filter(|_| has_changed) {
            let (id, address) = (job.id, self.address.clone());
            let work =
                Assignment::new(self.runtime.clone(), self.stream, session, job).carry_out(address.clone());
            self.job =
                Some((id, Task::spawn(async move { address.term.limit(work).await.unwrap_or_default() })));
        }
    }

    fn clear_preview(&self) {
        let session = self.session();
        self.feed.send_modify(|view| (view.session, view.preview) = (session, Preview::default()));
    }

    async fn drive(&mut self, agent: &Agent, desired: DesiredState) -> Result<(), Error> {
        let activity = match self.driver.session().idle_agent() {
            _ if desired.end => Activity::Leaving,
            // It gives way to any other, so it takes nobody's slot.
            Some(idle) if idle.is_early => Activity::IdleSince(Timestamp(0)),
            Some(idle) => Activity::IdleSince(idle.last_busy),
            None => Activity::Busy,
        };
        match &mut self.backend {
            Some(backend) if backend.desired == desired => {}
            Some(backend) => {
                backend.actor.send(backend::Message::Desire(Box::new(desired.clone())));
                backend.desired = desired;
            }
            None => self.backend = Some(self.start_backend(agent, desired, activity).await?),
        }
        self.backend.iter().for_each(|backend| backend.slot.set(activity));
        Ok(())
    }

    async fn start_backend(
        &self,
        agent: &Agent,
        desired: DesiredState,
        activity: Activity,
    ) -> Result<Backend, Error> {
        let (keeper, project) = (agent.keeper, self.driver.session().project());
        // Recovery marks any earlier agent as detached, so one that is attached has only now been decided on.
        let start = match agent.attached {
            true => Start::Spawn(self.launch(agent).map(Box::new)),
            false => Start::Reattach(agent.handshake.clone(), self.launch(agent).ok().map(Box::new)),
        };
        let backend = BackendActor {
            runtime: self.runtime.clone(),
            parent: Arc::new(self.address.clone()),
            stream: self.stream,
            project: project.to_owned(),
            policy: self.runtime.setup().policy(project).clone(),
            dir: self.dir(),
            keeper,
            generation: self.generation(),
            term: self.address.term.clone(),
        };
        let actor = spawn(&self.address, backend, (start, desired.clone())).await?;
        let (waiting, address) = (actor.actor(), self.address.clone());
        let grant = Box::new(move || drop(waiting.cast(backend::Message::SlotGranted)));
        let evict = move || address.send(Command::Dismiss(Dismissal::Evicted), None);
        let slot = self.runtime.slots.enter(agent.attached.then_some(grant), activity, evict);
        let _tools = Task::spawn(tool_socket::serve(self.dir(), self.stream, self.runtime.tools.clone()));
        Ok(Backend { keeper, actor, desired, slot, _tools })
    }

    fn launch(&self, agent: &Agent) -> Result<Launch, ExitCause> {
        let (setup, session, settings) = (self.runtime.setup(), self.driver.session(), &agent.settings);
        let (modes, conversation) =
            (&setup.policy(session.project()).modes, session.conversations.get(agent.conversation));
        let title = conversation.name.as_ref().or(session.thread.as_ref().map(|thread| &thread.title));
        let launch = setup.launch(self.stream, session.project(), settings)?;
        let about_sandbox = if launch.sandbox.is_some() { session::SANDBOX_PROMPT } else { "" };
        Ok(Launch {
            session: conversation.session.clone(),
            branch: conversation.branch.clone(),
            unique: Uuid::new_v4().to_string(),
            title: title.cloned().unwrap_or_default(),
            system_prompt: modes.system_prompt(&settings.mode) + about_sandbox,
            model: settings.model.clone(),
            reasoning: settings.reasoning.clone(),
            ..launch
        })
    }

    fn dir(&self) -> ThreadDir {
        ThreadDir::of(&self.runtime.data_dir, self.stream)
    }
}

async fn spawn<A: Actor>(
    parent: &Address,
    actor: A,
    arguments: A::Arguments,
) -> Result<Child<A::Msg>, Error> {
    let spawning = Child::spawn(actor, arguments, Some(parent.actor.get_cell()), parent.term.clone());
    // Spawning fails only if the parent is being stopped, and then its generation is as good as over.
    spawning.await.map_err(|_| Error::Fenced)
}
