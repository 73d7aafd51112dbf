//! The rules that have exact values. The simulation in `tests/` covers how they hold up under faults.

#![allow(clippy::wildcard_enum_match_arm)]

mod agents;
mod bounds;
mod hosts;
mod modes;
mod outbox;
mod pauses;
mod questions;
mod queue;
mod reminders;
mod turns;
mod workspace;

use std::time::Duration;

use threadkeeper_journal::*;

use super::*;
use crate::agent::{Signal, Task};

const START: Timestamp = Timestamp(1_800_000_000_000);
const USER: UserId = UserId(1);

/// Says each notice as the name of its variant.
struct Names;

impl Renderer for Names {
    fn say(&self, notice: &Notice<'_>, _: &Session) -> Vec<Body> {
        let text = format!("{notice:?}").chars().take_while(char::is_ascii_alphabetic).collect();
        vec![Body { text, ..Body::default() }]
    }

    fn amend(&self, _: &Body, change: &Amendment<'_>) -> Option<Body> {
        Some(Body { text: format!("{change:?}"), ..Body::default() })
    }

    fn progress(&self, _: &Preview, _: &Session) -> Body {
        Body::default()
    }

    fn verdict(&self, text: &str) -> Option<Answer> {
        (text == "yes").then_some(Answer::AllowOnce {})
    }
}

/// A thread, and what became of its latest command.
struct Story {
    session: Session,
    policy: Policy,
    now: Timestamp,
    caught_up: bool,
    restored: Option<Timestamp>,
    hosting: Option<Hosting<'static>>,
    secrets: Vec<Secret>,
    last_message: u64,
    outcome: Result<Vec<Event>, Refusal>,
}

/// An open thread, with no agent yet.
fn given() -> Story {
    let opening = Opening {
        place: Place::Direct {},
        project: "shop".into(),
        title: "A task".into(),
        settings: settings("one"),
    };
    let mut story = Story {
        session: Session::default(),
        policy: Policy { verbosity: Verbosity::Quiet, join_within: None, ..Policy::default() },
        now: START,
        caught_up: true,
        restored: None,
        hosting: None,
        secrets: Vec::new(),
        last_message: 0,
        outcome: Ok(Vec::new()),
    };
    story.when(Command::Open { opening, then: Box::new(Command::Tick) });
    story
}

fn given_a_running_turn() -> Story {
    let mut story = given();
    story.writes("the task").agent_starts();
    story
}

fn settings(agent: &str) -> Settings {
    Settings { agent: agent.into(), mode: Modes::DEFAULT.into(), ..Settings::default() }
}

fn new_conversation(agent: &str) -> Request {
    Request::Change(Change::NewConversation { name: None, settings: settings(agent), stop_before: None })
}

/// What happens.
impl Story {
    fn when(&mut self, command: impl Into<Command>) -> &mut Self {
        let Self { now, caught_up, restored, hosting, .. } = *self;
        let context = Context {
            allowance: None,
            working_tree: &|dir| {
                dir.starts_with("/git").then(|| WorkingTree { top: dir.into(), branch: None })
            },
            agent_lost_its_dir: false,
            now,
            caught_up,
            restored,
            hosting,
            policy: &self.policy,
            renderer: &Names,
        };
        self.outcome = decide(&self.session, command.into(), &context).map(|decision| {
            self.session = decision.session;
            self.secrets.extend(decision.secrets);
            decision.events
        });
        self
    }

    fn after(&mut self, seconds: u64) -> &mut Self {
        self.now = self.now + Duration::from_secs(seconds);
        self.when(Command::Tick)
    }

    fn next_id(&mut self) -> MessageId {
        self.last_message += 1;
        MessageId(self.last_message)
    }

    /// Of something that is typed now.
    fn horizon(&self) -> Horizon {
        self.session.horizon(|_| false)
    }

    fn message(&mut self, text: &str) -> Message {
        let author = Some(Author { id: USER, name: "user".into() });
        let input = Input { text: text.into(), author, ..Input::default() };
        let horizon = self.horizon();
        Message { id: self.next_id(), posted: self.now, horizon, input, plain: true, remarks: Vec::new() }
    }

    fn writes(&mut self, text: &str) -> &mut Self {
        let message = self.message(text);
        self.when(Request::Message(message))
    }

    fn steers(&mut self, text: &str) -> &mut Self {
        let message = self.message(text);
        self.when(Request::Steer(message))
    }

    /// Types a decision, having read the thread.
    fn decides(&mut self, choice: Choice) -> &mut Self {
        let horizon = self.posts_arrive().horizon();
        self.when(Request::Decide { choice, horizon })
    }

    fn stops(&mut self) -> &mut Self {
        let before = self.horizon();
        self.when(Request::Stop { before })
    }

    fn posts_arrive(&mut self) -> &mut Self {
        while let Some(Delivery { post, .. }) = self.session.outbox.next() {
            let result = Ok(Some(self.next_id()));
            self.when(Command::Sent { post, result });
        }
        self
    }

    fn hears(&mut self, news: AgentNews) -> &mut Self {
        let keeper = self.session.agent().expect("an agent").keeper;
        self.when(Command::Agent { keeper, news })
    }

    fn agent_signals(&mut self, signal: Signal) -> &mut Self {
        let Agent { keeper, taken, .. } = *self.session.agent().expect("an agent");
        let signals = vec![(taken.next(), signal)];
        self.hears(AgentNews::Output(Report { keeper, signals, offered_steers: Vec::new() }))
    }

    fn agent_starts(&mut self) -> &mut Self {
        let can = Capabilities { steer: true, change_model: true, ..Capabilities::default() };
        self.agent_signals(Signal::Ready { handshake: Handshake { can, memo: String::new() } })
    }

    fn agent_dies(&mut self) -> &mut Self {
        self.hears(AgentNews::Gone(ExitCause::Killed { signal: 9 }.into()))
    }

    fn tool_starts(&mut self, title: &str) -> &mut Self {
        self.agent_signals(Signal::ToolStarted { call: title.into(), title: title.into() })
    }

    fn turn_ends(&mut self, outcome: Outcome, answer: &str) -> &mut Self {
        let turn = self.session.turn().expect("a turn").id;
        self.agent_signals(Signal::TurnEnded {
            turn,
            outcome,
            answer: answer.into(),
            usage: Usage::default(),
            marker: None,
        })
    }

    fn turn_completes(&mut self) -> &mut Self {
        self.turn_ends(Outcome::Completed {}, "done")
    }
}

/// What must follow.
impl Story {
    #[track_caller]
    fn events(&self) -> &[Event] {
        self.outcome.as_ref().expect("the command was refused")
    }

    #[track_caller]
    fn then(&mut self, event: Event) -> &mut Self {
        assert!(self.events().contains(&event), "{event:?} is not among {:#?}", self.events());
        self
    }

    #[track_caller]
    fn then_nothing(&mut self) -> &mut Self {
        assert_eq!(self.events(), []);
        self
    }

    #[track_caller]
    fn then_refused(&mut self, refusal: Refusal) -> &mut Self {
        assert_eq!(self.outcome, Err(refusal));
        self
    }

    #[track_caller]
    fn then_told(&mut self, notices: &[&str]) -> &mut Self {
        let told = self.events().iter().filter_map(|event| match event {
            Event::ReplyQueued { item: Outgoing::Message { body, .. }, .. } => Some(body.text.as_str()),
            _ => None,
        });
        assert_eq!(told.collect::<Vec<_>>(), notices);
        self
    }

    #[track_caller]
    fn then_queue(&mut self, expected: &[(&str, Standing)]) -> &mut Self {
        let queue = self.session.queue.entries.iter().map(|q| (q.entry.input.text.as_str(), q.standing));
        assert_eq!(queue.collect::<Vec<_>>(), expected);
        self
    }

    #[track_caller]
    fn then_state(&mut self, state: State) -> &mut Self {
        assert_eq!(self.session.state(), state);
        self
    }

    #[track_caller]
    fn then_prompted(&mut self, text: &str) -> &mut Self {
        assert_eq!(self.prompt(), text);
        self
    }

    #[track_caller]
    fn then_wakes_in(&mut self, seconds: u64) -> &mut Self {
        let wakes = self.session.due(&[]).into_iter().filter_map(|effect| match effect {
            Effect::Wake { at } => Some(at.since(self.now).as_secs()),
            _ => None,
        });
        assert_eq!(wakes.min(), Some(seconds));
        self
    }

    #[track_caller]
    fn intent(&self) -> crate::agent::Intent {
        match self.session.due(&self.secrets).into_iter().next() {
            Some(Effect::Drive { intent, .. }) => intent,
            other => panic!("no agent is driven: {other:?}"),
        }
    }

    #[track_caller]
    fn task(&self) -> Task {
        self.intent().turn.expect("a running turn").task
    }

    #[track_caller]
    fn prompt(&self) -> String {
        match self.task() {
            Task::Prompt(prompt) => prompt.text,
            other => panic!("{other:?} is no prompt"),
        }
    }
}
