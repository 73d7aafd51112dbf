//! Follows one message through its thread's history: into the queue, to the agent, and back as an answer.

use std::collections::HashSet;

use threadkeeper_actors::session::{Guard, Session, Standing};
use threadkeeper_journal::*;

use super::Narrator;
use crate::config::Language;
use crate::render::t;

#[derive(Clone, Copy)]
pub struct Wording {
    pub language: Language,
    /// Shortens other people's text, and makes it inert wherever the words are going.
    pub quote: fn(&str) -> String,
}

pub struct Step {
    /// `None` for how things stand now.
    pub record: Option<Record>,
    pub text: String,
    /// The post of ours that this step points to.
    pub post: Option<MessageId>,
}

pub fn follow(
    records: impl Iterator<Item = Result<Record, Error>>,
    message: MessageId,
    wording: Wording,
) -> Result<Vec<Step>, Error> {
    let mut trace =
        Trace { message, wording, turn: None, posts: HashSet::new(), commit: None, steps: Vec::new() };
    let (mut narrator, cause) = (Narrator::default(), Some(IdempotencyKey::message(message)));
    for record in records {
        let record = record?;
        if record.cause == cause {
            trace.commit = Some(record.at);
            // Unless a later event of this commit shows it to be more.
            trace.step(&record, t!(wording, "why-command"), None);
        } else {
            trace.commit.take_if(|at| *at != record.at || record.cause.is_some());
        }
        if !trace.steps.is_empty() {
            trace.take(&record, &narrator.session);
        }
        let moment = narrator.tell(record);
        if let Event::ReplyQueued { post, item: Outgoing::Message { .. }, .. } = moment.record.event
            && ((narrator.is_answering() && moment.turn == trace.turn) || trace.commit.is_some())
        {
            trace.posts.insert(post);
        }
    }
    let now = trace.now(&narrator.session).map(|text| Step { record: None, text, post: None });
    Ok(trace.steps.into_iter().chain(now).collect())
}

struct Trace {
    message: MessageId,
    wording: Wording,
    /// The latest turn that ran it, or took it in as a steer.
    turn: Option<TurnId>,
    /// The reply to it, until its first part is delivered.
    posts: HashSet<PostId>,
    /// While we are in the commit that handled it and it looks like a command: that commit's time.
    commit: Option<Timestamp>,
    steps: Vec<Step>,
}

impl Trace {
    fn step(&mut self, record: &Record, text: String, post: Option<MessageId>) {
        self.steps.push(Step { record: Some(record.clone()), text, post });
    }

    /// A turn that is continued or run again keeps its origin.
    fn is_ours(&self, entry: &Entry) -> bool {
        entry.origin == Origin::Message { id: self.message }
    }

    /// `session` is as it was before `record`.
    fn take(&mut self, record: &Record, session: &Session) {
        let (it, quote) = (self.wording, self.wording.quote);
        match &record.event {
            Event::MessageAdmitted { entry } if self.is_ours(entry) && self.commit.take().is_some() => {
                self.steps.clear();
                self.step(record, t!(it, "why-admitted", text = quote(&entry.input.text)), None);
                let running = session.turn().map(|turn| &turn.entry);
                let mut ahead = running.into_iter().chain(session.queue.with(Standing::Waiting));
                if let Some(first) = ahead.next().filter(|_| !entry.urgent) {
                    let text = t!(it, "why-queued", text = quote(&first.input.text), more = ahead.count());
                    self.step(record, text, None);
                }
            }
            Event::PartAnswered { .. } | Event::QuestionSettled { by: Some(_), .. }
                if self.commit.take().is_some() =>
            {
                self.steps.clear();
                self.step(record, t!(it, "why-answer"), None);
            }
            Event::ReplyDelivered { post, message } if self.posts.contains(post) => {
                self.posts.clear();
                self.step(record, t!(it, "why-answered"), *message);
            }
            Event::ReplyRefused { why: Undeliverable::Files { .. }, .. } => {}
            Event::ReplyRefused { post, why } if self.posts.remove(post) => {
                self.step(record, t!(it, "why-refused", error = quote(why.error())), None);
            }
            Event::ThreadDeleted {} if self.now(session).is_some() => {
                self.posts.clear();
                self.step(record, t!(it, "why-deleted"), None);
            }
            event => {
                if let Some(text) = self.in_queue(event, session).or_else(|| self.in_turn(event, session)) {
                    self.step(record, text, None);
                }
            }
        }
    }

    fn in_queue(&mut self, event: &Event, session: &Session) -> Option<String> {
        let it = self.wording;
        let queued = session.queue.entries.iter().find(|queued| self.is_ours(&queued.entry))?;
        let id = queued.entry.id;
        Some(match *event {
            Event::MessageEdited { entry, ref text } if entry == id => {
                t!(it, "why-edited", text = (it.quote)(text))
            }
            Event::MessageJoined { entry, into } if entry == id => {
                if let Origin::Message { id } = session.queue.get(into)?.entry.origin {
                    self.message = id;
                }
                t!(it, "why-joined")
            }
            Event::MessageWithdrawn { entry } if entry == id => t!(it, "why-withdrawn"),
            Event::MessageHeld { entry, why } if entry == id => self.held(why),
            Event::MessageReleased { entry, .. } if entry == id => t!(it, "why-released"),
            Event::StartFailed { .. } if queued.standing == Standing::Waiting => t!(it, "why-start-failed"),
            Event::TurnStarted { turn, entry, .. } if entry == id => {
                self.turn = Some(turn);
                let agent = (it.quote)(&session.conversations.get(queued.entry.conversation).settings.agent);
                let key = if matches!(queued.entry.work, Work::Continue { .. }) {
                    "why-continued"
                } else {
                    "why-sent"
                };
                t!(it, key, agent = agent, turn = turn.0)
            }
            Event::SteerSent { turn, entry } if entry == id => {
                // It did not wait behind the turn after all.
                self.steps.truncate(1);
                t!(it, "why-steered", turn = turn.0)
            }
            Event::SteerClosed { turn, entry, fate } if entry == id => match fate {
                SteerFate::Consumed => {
                    self.turn = Some(turn);
                    t!(it, "why-steer-taken")
                }
                SteerFate::Rejected => t!(it, "why-steer-returned"),
                SteerFate::Unknown => self.held(Hold::UnknownSteer),
            },
            _ => return None,
        })
    }

    fn in_turn(&mut self, event: &Event, session: &Session) -> Option<String> {
        let (it, turn) = (self.wording, session.turn().filter(|turn| Some(turn.id) == self.turn)?);
        Some(match event {
            Event::TurnResumed { .. } => t!(it, "why-survived"),
            Event::TurnInterrupted { .. } => t!(it, "why-interrupted"),
            Event::PauseResolved { choice, .. } => match choice {
                Choice::Continue => t!(it, "why-chose-continue"),
                Choice::Retry => t!(it, "why-chose-retry"),
                Choice::Skip | Choice::Replace => t!(it, "why-chose-skip"),
            },
            Event::TurnFinished { outcome, .. } => match outcome {
                Outcome::Completed {} => t!(it, "why-finished", tools = turn.tools_finished),
                Outcome::Stopped {} => t!(it, "why-stopped"),
                Outcome::Unsupported {} => t!(it, "cannot-compact"),
                Outcome::Incomplete { reason: error }
                | Outcome::Failed { error }
                | Outcome::UsageLimit { error, .. }
                | Outcome::ContextFull { error }
                | Outcome::LoginNeeded { error } => {
                    t!(it, "why-failed", error = (it.quote)(error))
                }
                // Only the first of any number of such attempts is told.
                Outcome::AtCapacity { .. } if turn.entry.capacity_waits > 0 => {
                    self.steps.pop();
                    return None;
                }
                Outcome::AtCapacity { .. } => t!(it, "why-at-capacity"),
            },
            _ => return None,
        })
    }

    fn held(&self, why: Hold) -> String {
        t!(self.wording, "why-held", reason = t!(self.wording, crate::render::hold_key(why)))
    }

    /// What it waits for, unless all is done.
    fn now(&self, session: &Session) -> Option<String> {
        let it = self.wording;
        let queued = session.queue.entries.iter().find(|queued| self.is_ours(&queued.entry));
        let place = session.queue.with(Standing::Waiting).position(|entry| self.is_ours(entry));
        let is_paused = session.turn().is_some_and(|turn| turn.guard == Guard::Interrupted);
        let is_running = session.turn().is_some_and(|turn| Some(turn.id) == self.turn);
        Some(match (queued.map(|queued| queued.standing), place) {
            (Some(Standing::Held(_)), _) => t!(it, "why-now-held"),
            (_, Some(place)) if is_paused => t!(it, "why-now-behind-pause", place = place + 1),
            (_, Some(place)) => t!(it, "why-now-queued", place = place + 1),
            (None, _) if !is_running => {
                return (!self.posts.is_empty()).then(|| t!(it, "why-now-undelivered"));
            }
            _ if is_paused => t!(it, "why-now-paused"),
            _ if session.questions.blocks_agent() => t!(it, "why-now-asking"),
            _ => t!(it, "why-now-running"),
        })
    }
}
