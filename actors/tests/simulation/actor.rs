//! A loaded thread: the real driver and courier, wired to the models.

use std::pin::pin;
use std::sync::Mutex;
use std::task::{self, Poll, Waker};

use threadkeeper_actors::agent::Launch;
use threadkeeper_actors::driver::snapshot;
use threadkeeper_actors::driver::{DesiredState, Duties, SessionDriver, Write};
use threadkeeper_actors::session::Allowance;
use threadkeeper_actors::session::{Command, Context, Delivery, OpenJob, Policy, Session, WorkingTree};
use threadkeeper_actors::{Courier, Failure, SendError};
use threadkeeper_journal::{Error, Generation, IdempotencyKey, Seq, Timestamp};

use crate::backend::{Backend, Phase};
use crate::discord::{Client, Discord};
use crate::disk::Disk;
use crate::env::{Env, STREAM};
use crate::renderer::Terse;

pub struct Actor {
    pub generation: Generation,
    pub backend: Option<Backend>,
    pub next_deadline: Option<Timestamp>,
    /// What the courier has yet to tell the session.
    pub sent: Option<Command>,
    pub job: Option<OpenJob>,
    driver: SessionDriver,
    courier: Courier,
    delivery: Option<Delivery>,
}

impl Actor {
    pub fn claim(disk: &mut Disk, env: &mut Env) -> Result<Self, Error> {
        let generation = disk.claim(env)?.generation;
        let records = |after: Seq| disk.records[after.0 as usize..].iter().cloned().map(Ok::<_, Error>);
        if let Some(resumed) =
            disk.snapshot.take().and_then(|snapshot| snapshot::resume("", &snapshot, records))
        {
            assert!(resumed == disk.folded, "diverged: a snapshot gives another state than a full fold");
            env.count("session: snapshots resumed");
        }
        disk.snapshot = env.chance(20).then(|| snapshot::encode("", &disk.folded)).flatten();
        Ok(Self {
            courier: Courier::new(STREAM, disk.folded.outbox.undelivered() > 0),
            driver: SessionDriver::new(STREAM, generation, disk.folded.clone()),
            generation,
            backend: None,
            next_deadline: None,
            sent: None,
            job: None,
            delivery: None,
        })
    }

    pub fn session(&self) -> &Session {
        self.driver.session()
    }

    pub fn execute(
        &mut self,
        (cause, command): (Option<IdempotencyKey>, Command),
        (policy, caught_up): (&Policy, bool),
        disk: &mut Disk,
        env: &mut Env,
    ) -> Result<(), SendError> {
        env.trace(format_args!("generation {} decides {command:?}", self.generation));
        let is_repository = env.tree.is_repository;
        let context = Context {
            allowance: (env.is_over_budget && !env.calm)
                .then(|| Allowance { tokens: 0, until: Timestamp(env.now().0 / 20_000 * 20_000 + 20_000) }),
            working_tree: &|dir| is_repository.then(|| WorkingTree { top: dir.into(), branch: None }),
            agent_lost_its_dir: false,
            now: env.now(),
            caught_up,
            restored: None,
            policy,
            renderer: &Terse,
            hosting: None,
        };
        let (write, pending) = self.driver.decide(cause, command, &context).map_err(SendError::Refused)?;
        match write {
            Some(Write::Append(append)) => disk.append(*append, env)?,
            Some(Write::Receipt(cause)) => disk.turn_away(cause, env)?,
            None => {}
        }
        let Duties { agent, delivery, job, wake } = self.driver.commit(pending);
        self.job = job;
        let current = self.session().agent().map(|agent| agent.keeper);
        self.backend.take_if(|backend| Some(backend.keeper) != current);
        agent.into_iter().for_each(|desired| self.drive(desired, policy, env));
        (self.delivery, self.next_deadline) = (delivery.or(self.delivery.take()), wake);
        Ok(())
    }

    fn drive(&mut self, desired: DesiredState, policy: &Policy, env: &Env) {
        let session = self.driver.session();
        let agent = session.agent().expect("only an agent is driven");
        let start = || {
            let launch = || Launch {
                session: session.conversations.get(agent.conversation).session.clone(),
                unique: agent.keeper.to_string(),
                model: agent.settings.model.clone(),
                ..Launch::default()
            };
            let phase = match agent.attached {
                true => Phase::Spawn(Box::new(launch())),
                false => Phase::Reattach(agent.handshake.clone()),
            };
            Backend::new(agent.keeper, self.generation, policy.clone(), phase)
        };
        self.backend.get_or_insert_with(start).desire(desired, env);
    }

    pub fn take_news(&mut self) -> Option<Command> {
        let backend = self.backend.as_mut()?;
        Some(Command::Agent { keeper: backend.keeper, news: backend.news.take()? })
    }

    pub fn take_sent(&mut self) -> Option<Command> {
        self.sent.take().inspect(|_| self.delivery = None)
    }

    /// One attempt of the real courier. False if it has nothing to do.
    pub fn deliver(&mut self, discord: &mut Discord, env: &mut Env) -> bool {
        let Some(delivery) = self.delivery.as_ref().filter(|_| self.sent.is_none()) else { return false };
        let client = Client(Mutex::new((discord, env)));
        let attempt = pin!(self.courier.attempt(&client, delivery));
        let result = match attempt.poll(&mut task::Context::from_waker(Waker::noop())) {
            Poll::Ready(Ok(message)) => Ok(message),
            Poll::Ready(Err(Failure::Refused(why))) => Err(why),
            Poll::Ready(Err(Failure::RateLimited(_) | Failure::Doubtful(_))) => return true,
            Poll::Pending => unreachable!("the model never waits"),
        };
        self.sent = Some(Command::Sent { post: delivery.post, result });
        true
    }
}
