//! The course of one turn, for agents that have no turn ids and take a steer as an ordinary message.
//!
//! Such an agent runs whatever it is sent, even if the turn has just ended. So each decision is
//! first put in the log as a mark, and acted on only if the turn was still open at that place.

use std::collections::BTreeMap;

use serde_json::Value;
use threadkeeper_journal::{EntryId, Outcome, SteerFate, TurnId, Usage};

use super::rpc::{MAX_OPEN, unreadable};
use super::{Prompt, Signal, Transcript, TurnIntent, Writes, steer_key};

pub struct TurnTracker {
    id: TurnId,
    sent: bool,
    /// The agent has taken up the task, so what it prints now belongs to this turn.
    pub begun: bool,
    stopping: bool,
    /// Steers that the turn waits for, and whether each has been written.
    steers: BTreeMap<EntryId, bool>,
    /// What the agent replied to the requests that precede the task.
    replies: BTreeMap<String, Value>,
    pub outcome: Option<Outcome>,
    /// Why the model's latest message could not be read. It may have been the answer.
    pub unread: Option<String>,
    pub transcript: Transcript,
    pub usage: Usage,
    pub marker: Option<String>,
}

/// What a turn needs next.
pub enum Next<'a> {
    /// Apply the settings, then write the task under [`TurnTracker::task_key`].
    Task,
    /// Write each of these under its key.
    Steers(Vec<(String, &'a Prompt)>),
    Interrupt,
}

/// A message to the agent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sent {
    Task,
    Steer(EntryId),
}

impl TurnTracker {
    /// Offers the marks that `turn` calls for. While one of them holds things up, there is no next step.
    pub fn due<'a>(
        tracker: Option<&'a Self>,
        turn: &'a TurnIntent,
        out: &mut Writes<'_>,
    ) -> Option<(&'a Self, Next<'a>)> {
        let Some(tracker) = tracker.filter(|tracker| tracker.id == turn.id) else {
            out.mark(format!("begin:{}", turn.id));
            return None;
        };
        let next = if tracker.stopping {
            Next::Interrupt
        } else if turn.cancel {
            out.mark(tracker.key("stop"));
            return None;
        } else if tracker.sent {
            let mut steers = Vec::new();
            for (entry, steer) in turn.steers.iter().filter(|_| tracker.begun).take(MAX_OPEN) {
                match tracker.steers.get(entry) {
                    None => out.mark(tracker.key(&format!("expect:{entry}"))),
                    Some(false) => steers.push((steer_key(*entry), steer)),
                    Some(true) => {}
                }
            }
            Next::Steers(steers)
        } else {
            Next::Task
        };
        Some((tracker, next))
    }

    /// Takes note of a write, and says so if it was a message of the open turn.
    pub fn wrote(tracker: &mut Option<Self>, key: &str, signals: &mut Vec<Signal>) -> Option<Sent> {
        if let Some(id) = key.strip_prefix("begin:") {
            *tracker = Some(Self::new(id.parse().ok()?));
            return None;
        }
        let tracker = tracker.as_mut()?;
        if let Some((entry, written)) = tracker.steers.iter_mut().find(|(entry, _)| steer_key(**entry) == key)
        {
            *written = true;
            return Some(Sent::Steer(*entry));
        }
        match tracker.step(key)? {
            "task" => {
                tracker.sent = true;
                return Some(Sent::Task);
            }
            "stop" => tracker.stop(signals),
            step => {
                tracker.steers.insert(step.strip_prefix("expect:")?.parse().ok()?, false);
            }
        }
        None
    }

    fn new(id: TurnId) -> Self {
        Self {
            id,
            sent: false,
            begun: false,
            stopping: false,
            steers: BTreeMap::new(),
            replies: BTreeMap::new(),
            outcome: None,
            unread: None,
            transcript: Transcript::default(),
            usage: Usage::default(),
            marker: None,
        }
    }

    /// Writes are logged in order, so a message that is not in the log by now never will be.
    fn stop(&mut self, signals: &mut Vec<Signal>) {
        self.stopping = true;
        if !self.sent {
            self.outcome = Some(Outcome::Stopped {});
        }
        let unwritten = self.steers.extract_if(.., |_, written| !*written);
        signals.extend(unwritten.map(|(entry, _)| Signal::SteerClosed { entry, fate: SteerFate::Rejected }));
    }

    pub fn is_sent(&self) -> bool {
        self.sent
    }

    pub fn key(&self, step: &str) -> String {
        format!("turn:{}:{step}", self.id)
    }

    pub fn task_key(&self) -> String {
        self.key("task")
    }

    /// The inverse of [`key`](Self::key): `None` for a key of another turn.
    pub fn step<'a>(&self, key: &'a str) -> Option<&'a str> {
        key.strip_prefix(&self.key(""))
    }

    /// Offers a request that precedes the task, and returns the reply once it has come.
    pub fn call(
        &self,
        step: &str,
        out: &mut Writes<'_>,
        frame: impl FnOnce(&str) -> Value,
    ) -> Option<&Value> {
        let key = self.key(step);
        out.frame(&key, || frame(&key));
        self.replies.get(step)
    }

    /// The agent replied to a [`call`](Self::call). An error fails the turn.
    pub fn replied(&mut self, key: &str, reply: Result<&Value, &str>) {
        match (self.step(key).filter(|_| !self.sent), reply) {
            (Some(step), Ok(reply)) => drop(self.replies.insert(step.to_owned(), reply.clone())),
            (Some(_), Err(error)) => self.outcome = Some(Outcome::Failed { error: error.to_owned() }),
            (None, _) => {}
        }
    }

    /// The agent has taken up a message.
    pub fn taken(&mut self, message: Sent, signals: &mut Vec<Signal>) {
        match message {
            Sent::Task => self.begun = true,
            Sent::Steer(entry) => self.close(entry, SteerFate::Consumed, signals),
        }
    }

    /// The agent has let go of a message. For a steer that was not taken, `fate` says how certain that is.
    pub fn dropped(&mut self, message: Sent, fate: SteerFate, signals: &mut Vec<Signal>) {
        match message {
            Sent::Task if self.stopping => self.outcome = Some(Outcome::Stopped {}),
            Sent::Task => {
                self.outcome = Some(Outcome::Failed { error: "The agent dropped the prompt.".into() });
            }
            Sent::Steer(entry) => self.close(entry, fate, signals),
        }
    }

    fn close(&mut self, entry: EntryId, fate: SteerFate, signals: &mut Vec<Signal>) {
        signals.extend(self.steers.remove(&entry).map(|_| Signal::SteerClosed { entry, fate }));
    }

    /// Ends the turn if it has an outcome and waits for no steer.
    pub fn end(tracker: &mut Option<Self>, polish: fn(String) -> String) -> Option<Signal> {
        let tracker = tracker.take_if(|tracker| tracker.outcome.is_some() && tracker.steers.is_empty())?;
        Some(Signal::TurnEnded {
            turn: tracker.id,
            outcome: match (tracker.outcome?, tracker.unread) {
                (Outcome::Completed {}, Some(error)) => unreadable(&error),
                (outcome, _) => outcome,
            },
            answer: polish(tracker.transcript.into_answer()),
            usage: tracker.usage,
            marker: tracker.marker,
        })
    }
}
