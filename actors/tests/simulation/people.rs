//! People, who see only the thread, and are neither patient nor careful.

use std::time::Duration;

use threadkeeper_actors::session::{
    Change, Extent, Horizon, Message, ReminderOrder, Request, Response, Which,
};
use threadkeeper_journal::{self as journal, *};

use crate::ingress::Input;
use crate::renderer::button;
use crate::world::World;

const USER: UserId = UserId(1);

pub fn settings(agent: &str) -> Settings {
    Settings { agent: agent.into(), mode: "build".into(), ..Settings::default() }
}

impl World {
    pub fn someone_acts(&mut self) {
        let id = MessageId(self.env.number());
        let request = match self.env.rng.u32(..100) {
            0..30 => Request::Message(self.message(id, "")),
            30..36 => {
                let verdict = self.env.pick(&["yes ", "yes ", "no "]);
                Request::Message(self.message(id, verdict))
            }
            36..44 => Request::Steer(self.message(id, "")),
            44..49 => Request::Stop { before: Horizon::default() },
            49..52 => {
                self.env.audit.typed_decision(id);
                Request::Decide { choice: self.choice(), horizon: Horizon::default() }
            }
            52..60 => Request::Change(self.change()),
            60..67 => Request::Remind(ReminderOrder::Add(self.reminder(id))),
            67..71 => {
                let reminder = ReminderId(self.env.rng.u64(1..3));
                let pause = ReminderOrder::Pause { reminder, reason: String::new() };
                let orders = [pause, ReminderOrder::Resume(reminder), ReminderOrder::Remove(reminder)];
                Request::Remind(self.env.pick(&orders))
            }
            71..73 => Request::Withdraw(self.env.pick(&[Which::Place(1), Which::All])),
            73..76 => {
                let message = MessageId(id.0.saturating_sub(self.env.rng.u64(1..4)));
                let edit = Request::Edit { message, text: format!("edited m{message}") };
                let request = self.env.pick(&[edit, Request::Withdraw(Which::Message(message))]);
                return self.ingress.signal(Input { id, request, card: None }, &mut self.env);
            }
            _ => {
                let cards: Vec<_> =
                    self.discord.posts.iter().filter(|(_, body)| !body.rows.is_empty()).collect();
                if !cards.is_empty() {
                    let (card, body) = self.env.pick(&cards).clone();
                    self.click(card, &body);
                }
                return;
            }
        };
        self.post(id, request);
    }

    /// Turns are short, so without this few steers and stops would meet one.
    pub fn someone_butts_in(&mut self) {
        if self.disk.folded.state() == State::Running {
            let id = MessageId(self.env.number());
            let request = match self.env.chance(75) {
                true => Request::Steer(self.message(id, "")),
                false => Request::Stop { before: Horizon::default() },
            };
            self.post(id, request);
        }
    }

    pub fn someone_reviews(&mut self) {
        let (id, turn) = (MessageId(self.env.number()), TurnId(self.env.rng.u64(1..4)));
        let request = match self.env.rng.u32(..10) {
            0..3 => Request::Undo(Extent::Latest(self.env.rng.usize(1..3))),
            3 => Request::Undo(Extent::Turn(turn)),
            4..7 => Request::Redo,
            7 => Request::Fork(self.env.chance(50).then_some(turn)),
            _ => Request::Job(Job::PlanMerge { message: String::new(), into: None }),
        };
        self.post(id, request);
    }

    pub fn post(&mut self, id: MessageId, request: Request) {
        self.env.count("people: messages and commands");
        self.ingress.post(Input { id, request, card: None }, &mut self.env);
    }

    /// False if no button is live.
    pub fn someone_responds(&mut self) -> bool {
        let Some((card, body)) = self.discord.live_cards().last().cloned() else { return false };
        self.click(card, &body);
        if self.env.strikes(20, "people: double clicks") {
            self.click(card, &body);
        }
        true
    }

    fn click(&mut self, card: MessageId, body: &Body) {
        let (kind, subject) = button(body).expect("a card has a button");
        let id = MessageId(self.env.number());
        let respond = |response| Request::Respond { question: QuestionId(subject), response, by: USER };
        let request = match kind {
            "approval" if self.env.chance(70) => {
                self.env.audit.chose(&body.text, "allow");
                respond(Response::Verdict(Answer::AllowOnce {}))
            }
            "approval" if self.env.chance(50) => {
                respond(Response::Verdict(Answer::DenyBecause { reason: "not so".into() }))
            }
            "approval" => respond(Response::Verdict(Answer::Deny {})),
            "form" if self.env.chance(60) => {
                let (chosen, label) = self.env.pick(&[(0, "x"), (1, "y")]);
                self.env.audit.chose(&body.text, label);
                respond(Response::Options { part: 0, chosen: vec![chosen] })
            }
            "form" => {
                let text = format!("v{id}");
                self.env.audit.chose(&body.text, &text);
                respond(Response::Text { part: 1, text })
            }
            "reminder" => Request::Remind(ReminderOrder::Resume(ReminderId(subject))),
            "proposal" => {
                Request::Resolve { choice: self.choice(), about: Topic::Proposal { job: JobId(subject) } }
            }
            "tree" => {
                Request::Resolve { choice: Choice::Continue, about: Topic::Tree { job: JobId(subject) } }
            }
            _ => {
                let about =
                    if kind == "held" { Topic::Held {} } else { Topic::Pause { turn: TurnId(subject) } };
                let choice = self.choice();
                if choice == Choice::Retry || (kind, choice) == ("held", Choice::Continue) {
                    self.env.audit.asked_for_rerun(card, &body.text);
                }
                Request::Resolve { choice, about }
            }
        };
        self.env.count("people: clicks");
        self.ingress.signal(Input { id, request, card: Some(card) }, &mut self.env);
    }

    fn choice(&mut self) -> Choice {
        self.env.pick(&[Choice::Continue, Choice::Retry, Choice::Skip])
    }

    pub fn message(&mut self, id: MessageId, opening: &str) -> Message {
        let text = format!("{opening}m{id}");
        self.env.audit.wrote(id, &text);
        let author = Some(Author { id: USER, name: String::new() });
        let input = journal::Input { text, author, ..journal::Input::default() };
        // The front end works out the horizon when the message reaches it.
        Message {
            id,
            posted: self.env.true_time(),
            horizon: Horizon::default(),
            input,
            plain: self.env.chance(85),
            remarks: Vec::new(),
        }
    }

    fn change(&mut self) -> Change {
        match self.env.rng.u32(..8) {
            0 | 1 => Change::NewConversation {
                name: None,
                settings: settings(self.env.pick(&["one", "one", "other"])),
                stop_before: self.env.chance(30).then(Horizon::default),
            },
            2 => Change::Switch(ConversationId(self.env.rng.u64(1..3))),
            3 => Change::Model { model: self.env.chance(70).then(|| "large".into()), reasoning: None },
            4 | 5 => Change::Mode(self.env.pick(&["build", "plan", "compose"]).into()),
            6 => Change::Verbosity(self.env.chance(50).then_some(Verbosity::Quiet)),
            _ => Change::Approvals(Approvals::Edits),
        }
    }

    fn reminder(&mut self, id: MessageId) -> Reminder {
        let once = Schedule::Once { at: self.env.now() + Duration::from_secs(5) };
        let cron = Schedule::Cron { pattern: "* * * * *".into(), zone: "Europe/Berlin".into() };
        Reminder {
            description: "check".into(),
            prompt: format!("r{id}"),
            schedule: self.env.pick(&[once, Schedule::Every { seconds: 30 }, cron]),
            monitor: self.env.chance(40),
            author: None,
        }
    }
}
