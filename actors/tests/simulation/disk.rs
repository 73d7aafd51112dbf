//! The journal's store in memory, behind the real fence. A commit that fails may have landed.

use std::collections::BTreeSet;

use threadkeeper_actors::session::Session;
use threadkeeper_journal::{Append, Error, Event, Head, IdempotencyKey, Origin, Outcome, Record};

use crate::env::Env;

#[derive(Default)]
pub struct Disk {
    pub head: Head,
    pub records: Vec<Record>,
    /// The records, folded as they land.
    pub folded: Session,
    pub snapshot: Option<String>,
    receipts: BTreeSet<IdempotencyKey>,
    /// The percentage of commits that fail in each of the two ways.
    failures: u32,
    /// Until this much time has elapsed, every commit fails.
    pub full_until: std::time::Duration,
}

impl Disk {
    pub fn new(env: &mut Env) -> Self {
        Self { failures: env.pick(&[0, 0, 1, 4]), ..Self::default() }
    }

    pub fn claim(&mut self, env: &mut Env) -> Result<Head, Error> {
        self.commit(env, |disk, _| {
            disk.head.generation = disk.head.generation.next();
            Ok(disk.head.clone())
        })
    }

    pub fn append(&mut self, append: Append, env: &mut Env) -> Result<(), Error> {
        self.commit(env, |disk, env| {
            let (mut head, cause) = (disk.head.clone(), append.cause.clone());
            let records = head.admit(append).inspect_err(|_| env.count("journal: appends fenced"))?;
            cause.clone().map_or(Ok(()), |cause| disk.receive(cause, env))?;
            disk.head = head;
            for record in records {
                env.trace(format_args!(
                    "journal {} by {}: {:?}",
                    record.seq, record.generation, record.event
                ));
                tally(&record.event, env);
                env.audit.journaled(&record, cause.is_some(), &disk.folded);
                env.tree.journaled(&record.event, &disk.folded);
                disk.folded.evolve(record.at, &record.event);
                disk.records.push(record);
            }
            Ok(())
        })
    }

    pub fn turn_away(&mut self, cause: IdempotencyKey, env: &mut Env) -> Result<(), Error> {
        self.commit(env, |disk, env| disk.receive(cause, env))
    }

    fn receive(&mut self, cause: IdempotencyKey, env: &mut Env) -> Result<(), Error> {
        if self.receipts.insert(cause) {
            return Ok(());
        }
        env.count("journal: repeats stopped by a receipt");
        Err(Error::Duplicate)
    }

    fn commit<T>(
        &mut self,
        env: &mut Env,
        change: impl FnOnce(&mut Self, &mut Env) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let failure = || Err(Error::Storage("no space left".into()));
        if (env.elapsed < self.full_until && !env.calm) || env.strikes(self.failures, "fault: commit failed")
        {
            return failure();
        }
        let result = change(self, env)?;
        if env.strikes(self.failures, "fault: commit failed, yet landed") { failure() } else { Ok(result) }
    }
}

fn tally(event: &Event, env: &mut Env) {
    env.count(match event {
        Event::TurnStarted { .. } => "session: turns",
        Event::TurnResumed { .. } => "session: turns reattached",
        Event::TurnInterrupted { .. } => "session: pauses",
        Event::TurnFinished { outcome: Outcome::AtCapacity { .. }, .. } => "session: waits for capacity",
        Event::StopRequested { .. } => "session: stops",
        Event::SteerSent { .. } => "session: steers",
        Event::MessageHeld { .. } => "session: messages held",
        Event::QuestionAsked { .. } => "session: questions",
        Event::ReminderFired { .. } => "session: reminders fired",
        Event::ReminderArmed { .. } => "session: reminders armed again",
        Event::MessageAdmitted { entry } if matches!(entry.origin, Origin::Reminder { late: true, .. }) => {
            "session: reminders run late"
        }
        Event::ReminderPaused { .. } => "session: reminders paused",
        Event::StartFailed { .. } => "session: failed starts",
        Event::Rewound { rewind: threadkeeper_journal::Rewind::Undo { .. }, span: Some(_) } => {
            "session: undos"
        }
        Event::Rewound { span: Some(_), .. } => "session: redos",
        Event::JobFinished { outcome: threadkeeper_journal::JobOutcome::Forked { .. }, .. } => {
            "session: forks"
        }
        Event::JobFinished { outcome: threadkeeper_journal::JobOutcome::Merged { .. }, .. } => {
            "session: merges"
        }
        Event::TreeAwaited { .. } => "session: waits for the tree",
        _ => return,
    });
}
