//! The session core: the rules of one thread, with no clock, randomness or I/O.
//!
//! [`decide`] turns a command into events, [`Session::evolve`] folds events into state, and
//! [`Session::due`] says what should be happening in that state. Because effects follow from state,
//! recovery is the ordinary path: fold the journal, decide [`Command::Recover`], perform what is due.

#![warn(clippy::wildcard_enum_match_arm)]

mod agent;
mod approval;
mod closing;
mod command;
mod context;
mod conversation;
mod delivery;
mod denial;
mod effect;
mod evolve;
mod fragments;
mod history;
mod horizon;
mod job;
mod mode;
mod notice;
mod outbox;
mod pause;
mod preparation;
mod prompt;
mod question;
mod queue;
mod reminder;
mod report;
mod residence;
mod rewind;
mod run;
mod schedule;
mod spending;
mod steer;
mod talk;
#[cfg(test)]
mod tests;
mod turn;
pub(crate) mod typed;
mod waiting;

use serde::{Deserialize, Serialize};
use threadkeeper_journal::{Event, Outgoing, Place, Seq, Timestamp, UserId, Verbosity};

pub use self::agent::{Agent, Process};
pub use self::closing::{Closing, Review};
pub use self::command::*;
pub use self::context::{Context, Hosting, Policy, Preview, Renderer};
pub use self::conversation::{Conversation, Conversations};
pub use self::effect::{Delivery, Effect};
pub use self::history::{Base, History, STEPS_KEPT, Step};
pub use self::horizon::Horizon;
pub use self::job::{JobNews, Jobs, OpenJob};
pub use self::mode::{Mode, Modes};
pub use self::notice::{Amendment, Notice, Refusal, SettingsChange};
pub use self::outbox::Outbox;
pub use self::preparation::Prepared;
pub use self::prompt::{SANDBOX_PROMPT, answers};
pub use self::question::{Question, Questions, Secret};
pub use self::queue::{Queue, Queued, Standing};
pub use self::reminder::{ReminderStatus, Reminders, Scheduled};
pub use self::residence::Residence;
pub use self::rewind::Extent;
pub use self::schedule::MIN_INTERVAL;
pub use self::spending::Allowance;
pub use self::talk::{Audience, MAX_TALK};
pub use self::turn::{Guard, Tool, Turn, Turns};
pub use self::typed::plainly;
pub use crate::sandbox::WorkingTree;

/// Everything that the rules need to know of a thread. Every part of it is bounded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub thread: Option<Thread>,
    pub residence: Residence,
    pub conversations: Conversations,
    pub audience: Audience,
    pub queue: Queue,
    pub process: Process,
    pub turns: Turns,
    pub history: History,
    pub jobs: Jobs,
    pub questions: Questions,
    pub reminders: Reminders,
    pub outbox: Outbox,
    pub verbosity: Option<Verbosity>,
    /// How many records a repair has lost, until the thread has been told of it.
    pub repaired: Option<u64>,
    /// The position of the latest event.
    pub position: Seq,
    pub updated: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    pub place: Place,
    pub project: String,
    pub title: String,
    pub deleted: bool,
}

impl Session {
    pub fn is_open(&self) -> bool {
        self.thread.as_ref().is_some_and(|thread| !thread.deleted)
    }

    pub fn project(&self) -> &str {
        self.thread.as_ref().map_or("", |thread| &thread.project)
    }

    pub fn turn(&self) -> Option<&Turn> {
        self.turns.open.as_ref()
    }

    pub fn agent(&self) -> Option<&Agent> {
        self.process.agent.as_ref()
    }
}

/// The events that a command comes to, and the session once they are committed.
#[derive(Debug)]
pub struct Decision {
    pub events: Vec<Event>,
    pub session: Session,
    /// For the agent's eyes only: these are in no event.
    pub secrets: Vec<Secret>,
}

pub fn decide(session: &Session, command: Command, context: &Context<'_>) -> Result<Decision, Refusal> {
    let mut draft =
        Draft { session: session.clone(), events: Vec::new(), secrets: Vec::new(), by: None, cx: context };
    draft.obey(command)?;
    draft.by = None;
    draft.advance();
    Ok(Decision { events: draft.events, session: draft.session, secrets: draft.secrets })
}

/// A decision in the making. Each event is applied as it is emitted, so later rules see earlier ones,
/// and a refusal throws the whole draft away.
struct Draft<'a> {
    session: Session,
    events: Vec<Event>,
    secrets: Vec<Secret>,
    /// The person who asked for it.
    by: Option<UserId>,
    cx: &'a Context<'a>,
}

type Ruling = Result<(), Refusal>;

impl Draft<'_> {
    fn emit(&mut self, event: Event) {
        self.session.evolve(self.cx.now, &event);
        self.events.push(event);
    }

    fn obey(&mut self, command: Command) -> Ruling {
        match command {
            Command::Open { opening, then } => {
                self.open(opening);
                return self.obey(*then);
            }
            Command::Person(_) if !self.session.is_open() => return Err(Refusal::NoThread),
            Command::Person(request) => return self.serve(request),
            Command::ThreadDeleted => self.delete_thread(),

            Command::Recover => self.recover(),
            Command::Tick => {}
            Command::Anticipate => self.anticipate(),
            Command::Adopt { dir, remarks } => return self.adopt(dir, remarks),
            Command::AbandonMove { to } => return self.abandon_move(&to),
            Command::Dismiss(_) if self.is_away() => {}
            Command::Dismiss(why) => self.dismiss_if_allowed(why),
            Command::Agent { keeper, .. }
                if self.session.agent().is_none_or(|agent| agent.keeper != keeper) =>
            {
                return Err(Refusal::Stale);
            }
            Command::Agent { news, .. } => self.hear(news),
            Command::Job { id, news } => return self.hear_of_job(id, news),
            Command::Sent { post, result } => return self.sent(post, result),
        }
        Ok(())
    }

    fn serve(&mut self, request: Request) -> Ruling {
        match request {
            Request::Message(message) => self.receive(message),
            Request::All(requests) => requests.into_iter().try_for_each(|request| self.serve(request)),
            Request::Task(task) => self.queue_task(task),
            Request::Overhear(talk) => self.overhear(talk),
            Request::Leave => self.leave(),
            Request::Steer(message) => self.steer_or_refuse(message),
            Request::Compact(message) => self.compact(message),
            Request::Script { text } => self.admit_script(text),
            Request::Edit { message, text } => self.edit(message, text),
            Request::Withdraw(which) => self.withdraw(which),
            Request::Stop { before } => self.stop(before),
            Request::Resolve { choice, about } => self.resolve(choice, about),
            Request::Decide { choice, horizon } => self.resolve_what_was_seen(choice, horizon),
            Request::Respond { question, response, by } => self.respond(question, response, by),
            Request::Deny { reason, horizon, by } => self.deny(reason, horizon, by),
            Request::AskUser { call, parts } => self.ask_user(call, parts),
            Request::RetractQuestion { call } => self.retract_question(call),
            Request::Change(change) => self.change(change),
            Request::Remind(order) => self.remind(order),
            Request::Move(wanted) => self.request_move(&wanted),
            Request::Undo(extent) => self.undo(extent),
            Request::Redo => self.redo(),
            Request::Fork(turn) => self.fork(turn),
            Request::BeginAsFork { source, fork } => self.begin_as_fork(&source, *fork),
            Request::By { author, command, request } => {
                self.by = Some(author.id);
                self.serve(*request)?;
                command
                    .into_iter()
                    .for_each(|command| self.emit(Event::Commanded { by: author.clone(), command }));
                Ok(())
            }
            Request::Job(job @ threadkeeper_journal::Job::Run { .. }) => self.run(job),
            Request::Job(job) => self.order_job(job),
            Request::Echo(bodies) => self.echo(bodies),
            Request::Say(bodies) => self.say(bodies),
        }
    }

    /// Whatever the state and the time call for, whichever command brought us here. A message for a
    /// warm agent is thus admitted and started in one commit.
    fn advance(&mut self) {
        self.tend_residence();
        self.tend_preparation();
        if self.is_away() {
            self.tell_answer_now();
            self.announce_holds();
            return self.retire_holds_card();
        }
        self.watch_turn();
        if self.cx.caught_up && self.session.is_open() {
            self.expire_questions();
            self.tend_reminders();
            self.announce_holds();
            self.announce_budget();
            self.start_next();
        }
        self.retire_holds_card();
        self.retire_idle_agent();
    }

    fn open(&mut self, Opening { place, project, title, settings }: Opening) {
        if self.session.is_open() {
            return;
        }
        self.emit(Event::ThreadOpened { place, project, title: title.clone() });
        self.open_conversation(None, settings);
        if let Place::Mention { parent } = place {
            self.enqueue(Outgoing::CreateThread { parent, title });
        }
    }

    fn delete_thread(&mut self) {
        if self.session.is_open() {
            self.emit(Event::ThreadDeleted {});
            self.dismiss(threadkeeper_journal::Dismissal::ThreadDeleted);
        }
    }
}
