//! The promises. What people did, what the agent took and what Discord shows are set against each
//! other as they happen. The journal is believed only about what was meant to be posted, which
//! reminder was due, and what a person's own command took off the queue.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use threadkeeper_actors::session::Session;
use threadkeeper_journal::*;

use crate::discord::Discord;
use crate::reminders::Reminders;
use crate::renderer::{button, named};

/// Something that the agent printed, and that the post which closes its turn must mention.
#[derive(Clone, Copy, Debug)]
pub struct Fact {
    pub turn: u64,
    pub letter: &'static str,
    pub number: u64,
}

#[derive(Default)]
pub struct Audit {
    /// By message or reminder.
    prompts: BTreeMap<u64, Prompt>,
    questions: BTreeMap<u64, Question>,
    turns: BTreeMap<u64, Turn>,
    /// The ids of typed decisions, which name no card, and of each typed yes that is yet unspent.
    typed_decisions: Vec<u64>,
    typed_yeses: BTreeSet<u64>,
    reminders: Reminders,
    facts: Vec<(KeeperId, Position, Fact)>,
    unposted: VecDeque<(PostId, Body)>,
    /// Where a post goes that stands in for a refused one.
    fallback_place: usize,
    remarks: BTreeSet<u64>,
}

#[derive(Default)]
struct Prompt {
    /// Once for a message, and once for each firing of a reminder.
    runs_due: usize,
    /// The cards on which a person asked for it to be run again.
    reruns: BTreeSet<MessageId>,
    taken: usize,
    /// It is a message whose fate nobody has been told.
    outstanding: bool,
}

#[derive(Default)]
struct Question {
    card: Option<MessageId>,
    /// What people chose on that card.
    given: Vec<String>,
    answered: bool,
}

#[derive(Default)]
struct Turn {
    must_be_told: bool,
    steered: bool,
    closing: Option<String>,
}

/// What people do.
impl Audit {
    pub fn wrote(&mut self, message: MessageId, text: &str) {
        self.prompts.insert(message.0, Prompt { runs_due: 1, outstanding: true, ..Prompt::default() });
        self.typed_yeses.extend(text.starts_with("yes").then_some(message.0));
    }

    /// They were told that it will not run.
    pub fn excuse(&mut self, prompt: u64) {
        self.prompts.entry(prompt).and_modify(|prompt| prompt.outstanding = false);
    }

    pub fn asked_for_rerun(&mut self, card: MessageId, text: &str) {
        for prompt in named(text, "mrq") {
            self.prompts.entry(prompt).or_default().reruns.insert(card);
        }
    }

    pub fn typed_decision(&mut self, message: MessageId) {
        self.typed_decisions.push(message.0);
    }

    pub fn chose(&mut self, card: &str, value: &str) {
        named(card, "q").for_each(|q| self.questions.entry(q).or_default().given.push(value.into()));
    }
}

/// What the agent does.
impl Audit {
    pub fn began(&mut self, turn: u64) {
        let began_before = std::mem::replace(&mut self.turns.entry(turn).or_default().must_be_told, true);
        assert!(!began_before, "repeated: turn {turn} reached an agent twice");
    }

    /// A monitor with nothing new, or a model with no capacity.
    pub fn ended_quietly(&mut self, turn: u64) {
        self.turns.entry(turn).or_default().must_be_told = false;
    }

    pub fn took(&mut self, text: &str) {
        if let Some(answers) = text.split_once("[Answers to your questions]\n").map(|(_, answers)| answers) {
            return self.took_late_answer(answers);
        }
        assert!(
            named(text, "mr").next().is_some() || text.contains("was declined]\nnot so"),
            "nobody wrote {text:?}"
        );
        named(text, "mr").for_each(|number| self.count_run(number, text));
    }

    fn count_run(&mut self, number: u64, text: &str) {
        let prompt = self.prompts.entry(number).or_default();
        (prompt.taken, prompt.outstanding) = (prompt.taken + 1, false);
        let typed = self.typed_decisions.iter().filter(|id| **id > number).count();
        let allowed = prompt.runs_due + prompt.reruns.len() + typed;
        assert!(prompt.taken <= allowed, "repeated: {text:?} reached an agent again, and nobody asked");
    }

    /// The answer to a question that the agent did not wait for. It comes again only if a person asks for that.
    fn took_late_answer(&mut self, answers: &str) {
        let (question, value) = answers.split_once('\n').expect("a question and its answer");
        let q = named(question, "q").next().expect("a question");
        let Question { card, given, .. } = self.questions.entry(q).or_default();
        let is_typed = named(value, "m").any(|typed| card.is_some_and(|card| card.0 < typed));
        assert!(
            is_typed || given.iter().any(|it| it == value),
            "unasked: nobody answered q{q} with {value:?}"
        );
        self.prompts.entry(q).or_default().runs_due = 1;
        self.count_run(q, answers);
    }

    pub fn got_answer(&mut self, q: u64) {
        let had_one = std::mem::replace(&mut self.questions.entry(q).or_default().answered, true);
        assert!(!had_one, "repeated: q{q} was answered twice");
    }

    pub fn was_granted(&mut self, q: u64) {
        let Question { card, given, .. } = &self.questions[&q];
        let typed = card.and_then(|card| self.typed_yeses.range(card.0..).next().copied());
        let was_asked = given.iter().any(|value| value == "allow")
            || typed.is_some_and(|yes| self.typed_yeses.remove(&yes));
        assert!(was_asked, "unasked: q{q} was granted, and nobody said yes to it");
    }

    pub fn was_given(&mut self, q: u64, value: &str) {
        let Question { card, given, .. } = &self.questions[&q];
        if !given.iter().any(|given| given == value) {
            let follows_card = named(value, "m").any(|typed| card.is_some_and(|card| card.0 < typed));
            assert!(follows_card, "unasked: q{q} was answered with {value:?}, which nobody meant for it");
            self.took(value);
        }
    }

    pub fn logged(&mut self, keeper: KeeperId, position: Position, fact: Fact) {
        self.facts.push((keeper, position, fact));
    }

    pub fn log_cut(&mut self, keeper: KeeperId, end: Position) {
        self.facts.retain(|(of, position, _)| *of != keeper || *position <= end);
    }
}

/// What the journal and Discord record.
impl Audit {
    pub fn journaled(&mut self, record: &Record, by_a_person: bool, before: &Session) {
        self.reminders.journaled(record, by_a_person, before);
        match &record.event {
            Event::ReplyQueued { post, item: Outgoing::Message { body, .. }, fallback, .. } => {
                let body = if fallback.is_some() {
                    body.clone()
                } else {
                    Body { files: Vec::new(), ..body.clone() }
                };
                if Discord::refusal(&body).is_none() {
                    let place = if fallback.is_some() { self.fallback_place } else { self.unposted.len() };
                    self.fallback_place += 1;
                    self.unposted.insert(place, (*post, body));
                }
            }
            // One that has only lost its files is still to come.
            Event::ReplyRefused { post, .. } => {
                self.fallback_place = self.unposted.iter().take_while(|(it, _)| it == post).count()
            }
            Event::MessageWithdrawn { entry } if by_a_person => {
                let text =
                    &before.queue.get(*entry).expect("only what is queued is withdrawn").entry.input.text;
                named(text, "m").for_each(|message| self.excuse(message));
            }
            // A message that is taken as an answer shows on the question's card.
            Event::PartAnswered { .. } | Event::QuestionSettled { by: Some(_), .. } => {
                let cause = record.cause.as_ref().map(IdempotencyKey::to_string).unwrap_or_default();
                cause.strip_prefix("message:").and_then(|id| id.parse().ok()).inspect(|id| self.excuse(*id));
            }
            Event::SteerSent { turn, .. } => self.turns.entry(turn.0).or_default().steered = true,
            Event::ReminderFired { reminder } => named(&before.reminders.all[reminder].spec.prompt, "r")
                .for_each(|r| self.prompts.entry(r).or_default().runs_due += 1),
            _ => {}
        }
    }

    pub fn posted(&mut self, id: MessageId, body: &Body) {
        let (text, next) = (&body.text, self.unposted.pop_front().map(|(_, body)| body));
        assert!(
            next.as_ref() == Some(body),
            "doubled or out of order: Discord shows {text:?} where {:?} comes next",
            next.map(|next| next.text)
        );
        if let Some(turn) = named(text, "T").next() {
            let earlier = self.turns.entry(turn).or_default().closing.replace(text.clone());
            assert!(earlier.is_none(), "doubled: {text:?} follows {earlier:?}");
            let later = self.turns.range(turn + 1..).find_map(|(_, later)| later.closing.as_ref());
            assert!(later.is_none(), "out of order: {text:?} follows {later:?}");
            // Only an answer proves that the agent had the prompt. Any other ending says that it may not have.
            named(text, "m")
                .filter(|_| !text.starts_with("answered"))
                .for_each(|message| self.excuse(message));
        }
        for q in named(text, "q").filter(|_| text.starts_with("question")) {
            let earlier = self.questions.entry(q).or_default().card.replace(id);
            assert!(earlier.is_none(), "doubled: q{q} was asked twice");
        }
        named(text, "u").for_each(|u| assert!(self.remarks.insert(u), "doubled: {text:?}"));
    }

    /// Once nothing moves, the live buttons are exactly those of what waits for a person.
    pub fn check_cards(session: &Session, discord: &Discord) {
        use threadkeeper_actors::session::ReminderStatus::Paused;

        let pause = session.turn().filter(|turn| !turn.is_in_flight()).map(|turn| ("pause", turn.id.0));
        let held = session.queue.held().next().map(|_| ("held", 0));
        let questions =
            session.questions.open.iter().map(|question| {
                (if question.parts().is_empty() { "approval" } else { "form" }, question.id.0)
            });
        let reminders = session.reminders.all.values().filter(|r| matches!(r.status, Paused(_)));
        let reminders = reminders.map(|reminder| ("reminder", reminder.id.0));
        let mut waiting: Vec<_> = questions
            .chain(reminders)
            .chain(pause)
            .chain(held)
            .chain(session.jobs.proposal.as_ref().map(|(job, _)| ("proposal", job.0)))
            .collect();
        let mut shown: Vec<_> = discord.live_cards().filter_map(|(_, body)| button(body)).collect();
        waiting.sort_unstable();
        shown.sort_unstable();
        assert!(
            shown == waiting,
            "untold or stale: {waiting:?} wait for a person, and {shown:?} have buttons"
        );
    }

    /// Once all work is over.
    pub fn check_ending(&self, discord: &Discord) {
        assert!(self.unposted.is_empty(), "lost: {:?} was never posted", self.unposted);
        assert!(
            discord.posts.iter().all(|(_, body)| body.text != "working"),
            "stale: a progress card is left"
        );
        for (number, prompt) in &self.prompts {
            assert!(!prompt.outstanding, "lost: m{number} never ran, and nobody was told");
        }
        for (number, turn) in &self.turns {
            assert!(turn.closing.is_some() || !turn.must_be_told, "untold: how turn {number} ended");
        }
        for (.., Fact { turn, letter, number }) in &self.facts {
            let Turn { closing: Some(closing), steered, .. } = &self.turns[turn] else { continue };
            // A turn is not over until its steers are accounted for, whatever the agent has answered.
            let was_cut = *steered && *letter == "a" && !closing.starts_with("answered");
            let is_told = named(closing, letter).any(|told| told == *number);
            assert!(
                is_told || was_cut,
                "lost: the log had {letter}{number}, but the thread says {closing:?}"
            );
        }
    }
}
