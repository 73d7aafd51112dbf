//! One run: a storm of faults, and then a calm in which all work must finish.

use std::convert::Infallible;
use std::time::Duration;

use threadkeeper_actors::SendError;
use threadkeeper_actors::session::{
    Change, Command, Message, Opening, Policy, Refusal, ReminderOrder, Request, Session,
};
use threadkeeper_journal::{
    IdempotencyKey, Job, JobOutcome, MessageId, Place, State, StreamId, Timestamp, Topic,
};

use crate::actor::Actor;
use crate::agent::Agent;
use crate::audit::Audit;
use crate::discord::Discord;
use crate::disk::Disk;
use crate::env::{Env, Totals};
use crate::faults::FAULTS;
use crate::ingress::{Ingress, Input};
use crate::keeper::Keeper;
use crate::people::settings;
use crate::reminders::Reminders;

/// Later work covers up some mistakes, such as a thread that nothing wakes. So some storms are short.
const STORM_STEPS: [u32; 4] = [80, 160, 320, 720];
/// Far more than any backlog needs.
const CALM_STEPS: u32 = 20_000;

/// Each takes one small step, or returns false if it has nothing to do.
const PARTS: [fn(&mut World) -> bool; 10] = [
    World::work,
    World::take_input,
    World::keep_time,
    |world| world.actor.as_mut().and_then(Actor::take_news).map(|news| world.tell(news)).is_some(),
    |world| world.actor.as_mut().and_then(Actor::take_sent).map(|sent| world.tell(sent)).is_some(),
    |world| world.actor.as_mut().is_some_and(|actor| actor.deliver(&mut world.discord, &mut world.env)),
    |world| {
        let backend = world.actor.as_mut().and_then(|actor| actor.backend.as_mut());
        backend.is_some_and(|backend| backend.step(&mut world.keeper, false, &mut world.env))
    },
    |world| world.keeper.as_mut().is_some_and(|keeper| keeper.step(&mut world.env)),
    |world| {
        let agent = world.keeper.as_mut().and_then(|keeper| keeper.agent.as_mut());
        let has_moved = agent.is_some_and(|agent| agent.step(&mut world.env));
        world.env.tools_run.drain(..).for_each(|tool| world.env.tree.agent_writes(tool, &world.disk.folded));
        has_moved
    },
    World::zombie_stirs,
];

pub struct World {
    pub env: Env,
    pub policy: Policy,
    pub disk: Disk,
    pub discord: Discord,
    pub ingress: Ingress,
    pub keeper: Option<Keeper>,
    pub actor: Option<Actor>,
    pub zombie: Option<Actor>,
    /// The actor dropped what it knew after a failed commit.
    pub must_reload: bool,
    /// How many records the live state was last compared with.
    compared: usize,
    /// How often the clock will yet jump in the calm, before people remove their reminders.
    jumps_left: u32,
}

impl World {
    pub fn new(seed: u64, tracing: bool) -> Self {
        let mut env = Env::new(seed, tracing);
        env.tree.is_repository = env.chance(60);
        let policy = Policy {
            steer_when_busy: env.chance(40),
            ack_with_reaction: env.chance(50),
            max_queued: env.pick(&[3, 100]),
            auto_continue: env.pick(&[0, 0, 2]),
            idle_limit: Duration::from_secs(env.pick(&[5, 1800])),
            max_turn_time: env.chance(20).then_some(Duration::from_secs(20)),
            approval_ttl: env.chance(20).then_some(Duration::from_secs(20)),
            join_within: env.pick(&[None, Some(Duration::from_secs(2))]),
            ..Policy::default()
        };
        Self {
            policy,
            disk: Disk::new(&mut env),
            discord: Discord::new(&mut env),
            env,
            ingress: Ingress::default(),
            keeper: None,
            actor: None,
            zombie: None,
            must_reload: false,
            compared: 0,
            jumps_left: 2,
        }
    }

    pub fn run(mut self) -> Totals {
        let id = MessageId(self.env.number());
        let first = Request::Message(self.message(id, ""));
        self.post(id, first);
        self.storm();
        self.calm();

        let session = &self.disk.folded;
        assert!(self.keeper.iter().all(|keeper| keeper.agent.is_none()), "orphaned: an agent is left");
        assert!(matches!(session.state(), State::Idle | State::Deleted), "stuck: {session:#?}");
        assert!(!session.has_unfinished_work(), "stuck: {session:#?}");
        let records = self.disk.records.drain(..).map(Ok::<_, Infallible>);
        assert!(Session::replay(records).as_ref() == Ok(session), "diverged: a replay gives another state");
        self.env.tree.check_ending();
        if !self.discord.deleted {
            self.env.audit.check_ending(&self.discord);
        }
        self.env.totals
    }

    /// Each run has its own few faults, its own pace and its own slow parts, which reaches corners
    /// that an even mix of everything would not.
    fn storm(&mut self) {
        let env = &mut self.env;
        let faults: Vec<_> = FAULTS.iter().filter(|_| env.chance(50)).collect();
        let parts: Vec<_> = PARTS.iter().flat_map(|part| vec![part; env.pick(&[1, 4, 4, 4])]).collect();
        let (per_mille_faults, per_mille_acts) = (env.pick(&[5, 12, 30]), env.pick(&[10, 18, 35]));
        for _ in 0..env.pick(&STORM_STEPS) {
            match self.env.rng.u32(..1000) {
                roll if roll < per_mille_faults && !faults.is_empty() => {
                    let (name, strike) = self.env.pick(&faults);
                    self.env.count(name);
                    strike(self);
                }
                roll @ 100.. if roll < 100 + per_mille_acts => self.someone_acts(),
                200..225 => drop(self.someone_responds()),
                250..265 => self.someone_butts_in(),
                300..340 => {
                    let span = self.env.pick(&[100, 1000, 2500, 12_000]);
                    self.pass(Duration::from_millis(span));
                }
                400..440 => drop(self.discord.land_one(&mut self.env)),
                500..520 => self.sleep_if_idle(),
                560..570 => self.env.tree.is_taken = self.env.chance(30),
                570..580 => {
                    let file = self.env.number();
                    self.env.tree.person_writes(file, &self.disk.folded);
                }
                620..650 if self.env.tree.is_repository => self.someone_reviews(),
                580..585 => self.env.is_over_budget = self.env.chance(20),
                585..595 if self.disk.folded.is_open() => self.tell(Command::Anticipate),
                595..600 => {
                    let (id, command) = (MessageId(self.env.number()), String::new());
                    self.post(id, Request::Job(Job::Run { command, limit: Duration::ZERO }));
                }
                600 => self.maybe_delete_thread(),
                // A part that has nothing to do gives its step to another.
                _ => drop((0..8).any(|_| self.env.pick(&parts)(self))),
            }
            self.compare();
        }
    }

    fn calm(&mut self) {
        self.env.calm = true;
        self.env.trace(format_args!("the faults stop"));
        self.bury_zombie();
        for _ in 0..CALM_STEPS {
            let moved = PARTS.iter().filter(|part| part(self)).count() > 0;
            self.compare();
            if !moved && !self.discord.land_one(&mut self.env) && !self.unblock() {
                return;
            }
        }
        panic!("stuck: the work never ends: {:#?}", self.disk.folded);
    }

    /// With everything at rest, does the next thing that takes a person or time. False if there is none.
    fn unblock(&mut self) -> bool {
        if self.discord.deleted && self.disk.folded.is_open() {
            self.tell(Command::ThreadDeleted);
            return true;
        } else if !self.discord.deleted {
            Audit::check_cards(&self.disk.folded, &self.discord);
            Reminders::check_rest(&self.disk.folded, self.env.now(), self.next_wake());
            if !self.disk.folded.reminders.all.is_empty() && self.jumps_left > 0 {
                // Storms are short, so without this few reminders would get to run twice.
                self.jumps_left -= 1;
                self.sleep_if_idle();
                self.env.skew += self.env.pick(&[-600, 1, 1, 600]) * 60_000;
                return true;
            } else if !self.disk.folded.reminders.all.is_empty() {
                let id = MessageId(self.env.number());
                self.post(id, Request::Remind(ReminderOrder::RemoveMatching("check".into())));
                return true;
            } else if self.someone_responds() {
                return true;
            }
        }
        let alarm = self.actor.as_ref().and_then(|actor| actor.backend.as_ref()?.time_to_alarm(&self.env));
        let wake = self.next_wake().map(|at| at.since(self.env.now()));
        alarm.into_iter().chain(wake).min().map(|span| self.pass(span)).is_some()
    }

    fn work(&mut self) -> bool {
        let Some(job) = self.actor.as_ref().and_then(|actor| actor.job.clone()) else { return false };
        if let Job::Run { .. } = job.job {
            assert!(self.env.ran.insert(job.id), "repeated: a person's command was run again");
            self.env.count("session: commands run");
            self.tell(Command::Job {
                id: job.id,
                news: threadkeeper_actors::session::JobNews::Finished(JobOutcome::Ran {
                    code: Some(0),
                    output: String::new(),
                }),
            });
            return true;
        }
        crate::files::work(&job, &mut self.env).into_iter().for_each(|news| self.tell(news));
        true
    }

    fn compare(&mut self) {
        if let Some(actor) = self.actor.as_ref().filter(|_| self.compared != self.disk.records.len()) {
            assert!(*actor.session() == self.disk.folded, "diverged: the live state is not the journal's");
            self.compared = self.disk.records.len();
        }
    }

    pub fn agent(&mut self) -> Option<&mut Agent> {
        self.keeper.as_mut()?.agent.as_mut()
    }

    pub fn pass(&mut self, span: Duration) {
        self.discord.land_within(span, &mut self.env);
        self.env.elapsed += span;
    }

    fn next_wake(&self) -> Option<Timestamp> {
        self.actor.as_ref().map_or(self.disk.head.summary.wake, |actor| actor.next_deadline)
    }

    /// Production also ticks now and then for no reason. Here nothing covers for a missing deadline.
    fn keep_time(&mut self) -> bool {
        let is_due = self.must_reload || self.next_wake().is_some_and(|at| at <= self.env.now());
        is_due.then(|| self.tell(Command::Tick)).is_some()
    }

    fn sleep_if_idle(&mut self) {
        if self.actor.as_ref().is_some_and(|actor| !actor.session().has_unfinished_work()) {
            self.env.count("session: actors put to sleep");
            self.unload();
        }
    }

    fn take_input(&mut self) -> bool {
        match self.ingress.inbox.front().cloned() {
            Some(input) => self.handle(input),
            None if !self.ingress.connected && (self.env.calm || self.env.chance(30)) => {
                self.ingress.connect(&mut self.env)
            }
            None if self.ingress.connected && !self.ingress.caught_up => {
                self.ingress.caught_up = true;
                self.actor.is_some().then(|| self.tell(Command::Tick));
            }
            None => return false,
        }
        true
    }

    fn handle(&mut self, Input { id, mut request, card }: Input) {
        let (cause, session) = (IdempotencyKey::message(id), &self.disk.folded);
        if let Request::Message(Message { horizon, .. })
        | Request::Stop { before: horizon }
        | Request::Decide { horizon, .. }
        | Request::Change(Change::NewConversation { stop_before: Some(horizon), .. }) = &mut request
        {
            *horizon = session.horizon(|other| other > id);
        }
        // Every card of held messages has the same topic, so only its place in the thread tells them apart.
        let is_outdated = matches!(request, Request::Resolve { about: Topic::Held {}, .. })
            && card.and_then(|card| session.outbox.topic_of(card)).is_none();
        let mut command = Command::Person(request);
        if session.thread.is_none() {
            let (place, settings) = (Place::Mention { parent: StreamId(0) }, settings("one"));
            let opening = Opening { place, project: String::new(), title: String::new(), settings };
            command = Command::Open { opening, then: Box::new(command) };
        }
        let result = match is_outdated {
            true => Err(SendError::Refused(Refusal::Stale)),
            false => self.execute(Some(cause.clone()), command),
        };
        let result = result.or_else(|error| {
            let SendError::Refused(refusal) = error else { return Err(error) };
            self.env.trace(format_args!("refused: {refusal:?}"));
            let result = self.disk.turn_away(cause, &mut self.env).map_err(SendError::from);
            if result != Err(SendError::Duplicate) {
                self.env.audit.excuse(id.0);
            }
            result
        });
        if !matches!(result, Err(SendError::Journal(_))) {
            self.ingress.handled();
        }
    }

    /// For commands whose sender has no use for the outcome.
    pub fn tell(&mut self, command: Command) {
        let _ = self.execute(None, command);
    }

    fn execute(&mut self, cause: Option<IdempotencyKey>, command: Command) -> Result<(), SendError> {
        if self.actor.is_none() {
            self.load()?;
        }
        let (actor, rules) = (self.actor.as_mut().unwrap(), (&self.policy, self.ingress.caught_up));
        let result = actor.execute((cause, command), rules, &mut self.disk, &mut self.env);
        if let Err(SendError::Journal(_)) = result {
            self.unload();
            self.must_reload = true;
        }
        result
    }

    pub fn load(&mut self) -> Result<(), SendError> {
        self.must_reload = true;
        self.actor = Some(Actor::claim(&mut self.disk, &mut self.env)?);
        self.must_reload = false;
        self.execute(None, Command::Recover)
    }

    pub fn unload(&mut self) {
        if let (Some(actor), Some(keeper)) = (self.actor.take(), &mut self.keeper) {
            keeper.hang_up(actor.generation);
        }
    }
}
