//! A loaded thread, as in production: decide, append, and only then pass on what is due.

use std::pin::pin;
use std::sync::Mutex;
use std::task::{self, Poll, Waker};

use threadkeeper_actors::agent::Launch;
use threadkeeper_actors::session::{self, Command, Context, Delivery, Effect, Policy, Secret, Session};
use threadkeeper_actors::{Courier, Failure, SendError};
use threadkeeper_journal::{Append, Cause, Error, Generation, Head, Seq, Timestamp};

use crate::backend::{Backend, Phase, Want};
use crate::discord::{Client, Discord};
use crate::disk::Disk;
use crate::env::{Env, STREAM};
use crate::voice::Terse;

pub struct Actor {
    pub generation: Generation,
    pub session: Session,
    pub backend: Option<Backend>,
    pub next_deadline: Option<Timestamp>,
    /// What the courier has yet to tell the session.
    pub sent: Option<Command>,
    last: Seq,
    secrets: Vec<Secret>,
    courier: Courier,
    delivery: Option<Delivery>,
}

impl Actor {
    pub fn claim(disk: &mut Disk, env: &mut Env) -> Result<Self, Error> {
        let Head { generation, last, .. } = disk.claim(env)?;
        let session = disk.folded.clone();
        Ok(Self {
            courier: Courier::new(STREAM, session.outbox.undelivered() > 0),
            generation,
            session,
            backend: None,
            next_deadline: None,
            sent: None,
            last,
            secrets: Vec::new(),
            delivery: None,
        })
    }

    pub fn execute(
        &mut self,
        (cause, command): (Option<Cause>, Command),
        (policy, caught_up): (&Policy, bool),
        disk: &mut Disk,
        env: &mut Env,
    ) -> Result<(), SendError> {
        let now = env.now();
        env.trace(format_args!("generation {} decides {command:?}", self.generation));
        let context = Context { now, caught_up, restored: None, policy, voice: &Terse, hosting: None };
        let decision = session::decide(&self.session, command, &context).map_err(SendError::Refused)?;
        if decision.events.is_empty() {
            cause.map_or(Ok(()), |cause| disk.turn_away(cause, env))?;
        } else {
            let (generation, after, summary) = (self.generation, self.last, decision.session.summary());
            let events = decision.events;
            disk.append(Append { stream: STREAM, generation, after, at: now, cause, events, summary }, env)?;
            (self.last, self.session) = (disk.head.last, decision.session);
            self.secrets.extend(decision.secrets);
            self.secrets.retain(|secret| self.session.questions.still_needs(secret));
        }
        self.perform(now);
        Ok(())
    }

    fn perform(&mut self, decided_at: Timestamp) {
        let current = self.session.agent().map(|agent| agent.keeper);
        self.backend.take_if(|backend| Some(backend.keeper) != current);
        self.next_deadline = None;
        for effect in self.session.due(&self.secrets) {
            match effect {
                Effect::Drive { segment, intent, .. } => self.drive(Want { intent, segment, end: false }),
                Effect::End { .. } => {
                    let segment = self.session.agent().unwrap().segment;
                    self.drive(Want { segment, end: true, ..Want::default() });
                }
                Effect::Deliver(delivery) => self.delivery = Some(delivery),
                Effect::Wake { at } if at > decided_at => {
                    self.next_deadline = Some(self.next_deadline.map_or(at, |next| next.min(at)));
                }
                Effect::Wake { .. } => {}
            }
        }
    }

    fn drive(&mut self, want: Want) {
        let agent = self.session.agent().expect("only an agent is driven");
        let start = || {
            let launch = || Launch {
                session: self.session.conversations.get(agent.conversation).session.clone(),
                unique: agent.keeper.to_string(),
                model: agent.settings.model.clone(),
                ..Launch::default()
            };
            let phase = match agent.attached {
                true => Phase::Spawn(Box::new(launch())),
                false => Phase::Reattach(agent.handshake.clone()),
            };
            Backend::new(agent.keeper, self.generation, phase)
        };
        self.backend.get_or_insert_with(start).want(want);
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
