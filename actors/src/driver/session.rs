//! One generation of one thread: decide, have the caller write, and only then say what is due.

use std::sync::Arc;

use threadkeeper_journal::{Append, Generation, IdempotencyKey, StreamId, Timestamp};

use super::DesiredState;
use crate::session::{self, Command, Context, Delivery, Effect, OpenJob, Refusal, Secret, Session};

pub struct SessionDriver {
    stream: StreamId,
    generation: Generation,
    session: Arc<Session>,
    secrets: Vec<Secret>,
}

/// What must be on disk before a decision counts.
pub enum Write {
    Append(Box<Append>),
    /// The input changes nothing, and must not do so later either.
    Receipt(IdempotencyKey),
}

/// A decision that waits for its write. If that fails it may still have landed, so the driver must be dropped.
pub struct Pending {
    at: Timestamp,
    session: Session,
    secrets: Vec<Secret>,
}

/// What should be happening after a commit.
#[derive(Default)]
pub struct Duties {
    /// For the backend of the session's agent, if it has one.
    pub agent: Option<DesiredState>,
    pub delivery: Option<Delivery>,
    pub job: Option<OpenJob>,
    /// When to decide [`Command::Tick`].
    pub wake: Option<Timestamp>,
}

impl SessionDriver {
    /// `session` is the fold of all that the stream held when `generation` claimed it. The first command must be
    /// [`Command::Recover`].
    pub fn new(stream: StreamId, generation: Generation, session: Session) -> Self {
        Self { stream, generation, session: Arc::new(session), secrets: Vec::new() }
    }

    pub fn generation(&self) -> Generation {
        self.generation
    }

    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    pub fn decide(
        &self,
        cause: Option<IdempotencyKey>,
        command: Command,
        context: &Context<'_>,
    ) -> Result<(Option<Write>, Pending), Refusal> {
        let session::Decision { events, session, secrets } =
            session::decide(&self.session, command, context)?;
        let (stream, generation, at) = (self.stream, self.generation, context.now);
        let write = if events.is_empty() {
            cause.map(Write::Receipt)
        } else {
            let (after, summary) = (self.session.position, session.summary());
            Some(Write::Append(Box::new(Append { stream, generation, after, at, cause, events, summary })))
        };
        Ok((write, Pending { at, session, secrets }))
    }

    /// Takes a decision in, once its write has succeeded.
    pub fn commit(&mut self, Pending { at: decided_at, session, secrets }: Pending) -> Duties {
        self.secrets.extend(secrets);
        self.secrets.retain(|secret| session.questions.still_needs(secret));
        self.session = Arc::new(session);
        let mut duties = Duties::default();
        for effect in self.session.due(&self.secrets) {
            match effect {
                Effect::Drive { segment, intent, .. } => {
                    duties.agent = Some(DesiredState { intent, segment, end: false })
                }
                Effect::End { .. } => {
                    let segment = self.session.agent().map(|agent| agent.segment).unwrap_or_default();
                    duties.agent = Some(DesiredState { segment, end: true, ..DesiredState::default() });
                }
                Effect::Deliver(delivery) => duties.delivery = Some(delivery),
                Effect::Work(job) => duties.job = Some(job),
                // An earlier deadline has had its chance, and now waits for something other than time.
                Effect::Wake { at } if at <= decided_at => {}
                Effect::Wake { at } => duties.wake = Some(duties.wake.map_or(at, |wake| wake.min(at))),
            }
        }
        duties
    }
}
