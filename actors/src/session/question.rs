//! Questions and approvals, from being asked to being settled exactly once.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use threadkeeper_journal::*;

use super::approval::{hollow_if_huge, subject};
use super::typed::{self, numbered};
use super::{Amendment, Draft, Message, Notice, Refusal, Response, Ruling};

const MAX_OPEN: usize = 32;
/// Enough for every request that a protocol can have open.
const ANSWERS_KEPT: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Questions {
    pub open: Vec<Question>,
    /// The answers that the agent may have yet to get.
    settled: VecDeque<(Question, Answer)>,
    last: QuestionId,
    /// The latest question has yet to get its card, and the messages that are queued lead up to that.
    is_posting: bool,
    /// The latest that expired with no request to answer. Its conversation's next prompt tells of it.
    lapsed: Option<Question>,
    /// The one that the open turn's prompt tells of.
    pub(super) unanswered: Option<Question>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub id: QuestionId,
    conversation: ConversationId,
    pub asker: Asker,
    pub ask: Ask,
    pub expires: Option<Timestamp>,
    /// For each part of a form, its answer so far.
    pub values: Vec<Option<Vec<String>>>,
    /// The messages that show it, of which a long diff takes several.
    pub(super) posts: Vec<PostId>,
}

/// The answer to a secret part. It lives in the actor's memory, and nowhere else.
#[derive(Clone, PartialEq)]
pub struct Secret {
    question: QuestionId,
    part: usize,
    values: Vec<String>,
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secret")
    }
}

impl Questions {
    pub(super) fn add(
        &mut self,
        id: QuestionId,
        conversation: ConversationId,
        asker: Asker,
        ask: Ask,
        expires: Option<Timestamp>,
    ) {
        (self.last, self.is_posting) = (id, true);
        let values = vec![None; parts(&ask).len()];
        self.open.push(Question { id, conversation, asker, ask, expires, values, posts: Vec::new() });
    }

    /// A post has been queued. Until the latest question has its card, the posts are parts of that.
    pub(super) fn note_post(&mut self, post: PostId, topic: Option<Topic>) {
        if self.is_posting {
            self.open.iter_mut().filter(|open| open.id == self.last).for_each(|open| open.posts.push(post));
            self.is_posting = topic.is_none();
        }
    }

    pub(super) fn fill(&mut self, id: QuestionId, part: usize, values: Vec<String>) {
        let question = self.open.iter_mut().find(|open| open.id == id);
        question.and_then(|question| question.values.get_mut(part)).map(|slot| slot.replace(values));
    }

    pub(super) fn settle(&mut self, id: QuestionId, answer: &Answer) {
        for mut settled in self.open.extract_if(.., |open| open.id == id) {
            if settled.is_aside() && *answer == (Answer::Expired {}) {
                self.lapsed = Some(settled.clone());
            }
            // Only a form's shape is needed from here on, and a diff can be large.
            if !settled.is_form() {
                settled.ask = Ask::Form { parts: Vec::new() };
            }
            self.settled.push_back((settled, answer.clone()));
        }
        self.settled.drain(..self.settled.len().saturating_sub(ANSWERS_KEPT));
    }

    /// A new process numbers its requests afresh, and must never find one already answered.
    pub(super) fn forget_answers(&mut self) {
        self.settled.clear();
    }

    /// Has the prompt for `entry` tell of a question of its conversation that nobody answered.
    pub(super) fn bring_up_lapsed(&mut self, entry: &Entry) {
        let is_prompt = entry.work == Work::Prompt {};
        self.unanswered = self.lapsed.take_if(|it| is_prompt && it.conversation == entry.conversation);
    }

    pub fn get(&self, id: QuestionId) -> Option<&Question> {
        self.open.iter().find(|question| question.id == id)
    }

    pub fn blocks_agent(&self) -> bool {
        self.open.iter().any(|question| !question.is_aside())
    }

    pub fn answer_to(&self, asker: &Asker) -> Option<&Answer> {
        self.settled.iter().rfind(|(question, _)| question.asker == *asker).map(|(_, answer)| answer)
    }

    /// The answers to the agent's own requests. One whose secret went with a crash counts as cancelled.
    pub(super) fn for_agent(&self, secrets: &[Secret], takes_reasons: bool) -> Vec<(String, Answer)> {
        let complete = |question: &Question, mut answer: Answer| {
            if answer == (Answer::AllowAlways {}) {
                answer = Answer::AllowOnce {};
            } else if !takes_reasons && matches!(answer, Answer::DenyBecause { .. }) {
                answer = Answer::Deny {};
            } else if let Answer::Filled { values } = &mut answer {
                for (part, slot) in
                    values.iter_mut().enumerate().filter(|(part, _)| question.parts()[*part].secret)
                {
                    *slot =
                        secrets.iter().find(|s| (s.question, s.part) == (question.id, part))?.values.clone();
                }
            }
            Some(answer)
        };
        let answers = self.settled.iter().filter_map(|(question, answer)| match &question.asker {
            Asker::Agent { request } => {
                Some((request.clone(), complete(question, answer.clone()).unwrap_or(Answer::Cancelled {})))
            }
            Asker::Tool { .. } | Asker::Nobody {} => None,
        });
        answers.collect()
    }

    pub fn still_needs(&self, secret: &Secret) -> bool {
        self.open
            .iter()
            .chain(self.settled.iter().map(|(question, _)| question))
            .any(|q| q.id == secret.question)
    }
}

fn parts(ask: &Ask) -> &[Part] {
    match ask {
        Ask::Form { parts } => parts,
        Ask::Approval { .. } | Ask::Plan { .. } | Ask::Trust { .. } => &[],
    }
}

impl Question {
    pub fn parts(&self) -> &[Part] {
        parts(&self.ask)
    }

    /// What an approval can be answered with, in the order in which that is offered.
    pub fn verdicts(&self) -> &'static [Answer] {
        match &self.ask {
            Ask::Form { .. } => &[],
            Ask::Approval { action } if action.offers_always => {
                &[Answer::AllowOnce {}, Answer::AllowAlways {}, Answer::Deny {}]
            }
            Ask::Approval { .. } | Ask::Plan { .. } | Ask::Trust { .. } => {
                &[Answer::AllowOnce {}, Answer::Deny {}]
            }
        }
    }

    /// The agent does not wait for its answer, so it can outlast its turn.
    fn is_aside(&self) -> bool {
        self.asker == Asker::Nobody {}
    }

    pub(super) fn is_form(&self) -> bool {
        matches!(self.ask, Ask::Form { .. })
    }
}

impl Draft<'_> {
    pub(super) fn ask_user(&mut self, call: String, parts: Vec<Part>) -> Ruling {
        self.session.turn().filter(|turn| turn.is_in_flight()).ok_or(Refusal::Stale)?;
        self.ask(Asker::Tool { call }, Ask::Form { parts });
        Ok(())
    }

    pub(super) fn retract_question(&mut self, call: String) -> Ruling {
        self.withdraw_question(&Asker::Tool { call });
        Ok(())
    }

    pub(super) fn ask(&mut self, asker: Asker, mut ask: Ask) {
        // Rules judge all of it. A person is never asked to allow what cannot be shown whole.
        let ruling = self.ruling_on(&ask);
        let is_huge = hollow_if_huge(&mut ask);
        let ruling = ruling.or(is_huge.then_some(Answer::Unaskable {}));
        let ttl = match &mut ask {
            Ask::Form { parts } => {
                // Only an answer to the agent's own request can bypass the journal.
                parts.iter_mut().for_each(|part| part.secret &= matches!(asker, Asker::Agent { .. }));
                if ruling.is_none() {
                    self.settle_all(Question::is_form, &Answer::Replaced {});
                }
                self.cx.policy.question_ttl
            }
            Ask::Approval { .. } | Ask::Plan { .. } | Ask::Trust { .. } => self.cx.policy.approval_ttl,
        };
        let id = self.session.questions.last.next().max(QuestionId(self.cx.now.0));
        self.emit(Event::QuestionAsked {
            question: id,
            asker,
            ask,
            expires: ttl.map(|ttl| self.cx.now + ttl),
        });
        let Some(question) = self.session.questions.get(id).cloned() else { return };
        let Some(answer) = ruling else {
            return self.show(Topic::Question { question: id }, &Notice::Question { question: &question });
        };
        match (&answer, &question.ask) {
            (Answer::Forbidden { mode }, Ask::Approval { action }) => {
                self.tell_unless_flooded(&Notice::Forbidden { action, mode });
            }
            (Answer::Unaskable {}, ask) => self.tell_unshown(subject(ask)),
            _ => {}
        }
        self.settle(id, answer, None);
    }

    /// The answer, where no person needs to be asked.
    fn ruling_on(&self, ask: &Ask) -> Option<Answer> {
        let turn = self.session.turn();
        if turn.is_some_and(|turn| turn.stop.is_some()) || !self.session.is_open() {
            return Some(Answer::Cancelled {});
        }
        if let Ask::Approval { action } = ask
            && let Some(verdict) = self.verdict_on(action)
        {
            return Some(verdict);
        }
        let is_malformed = matches!(ask, Ask::Form { parts } if parts.is_empty());
        let is_crowded = self.session.questions.open.len() >= MAX_OPEN || self.session.outbox.is_flooded();
        (is_malformed || is_crowded).then_some(Answer::Unaskable {})
    }

    /// Takes `message` as the answer to the oldest question that its author can have seen, if it is one.
    pub(super) fn answers_question(&mut self, message: &Message) -> bool {
        let text = message.input.text.trim();
        let Some(author) = message.input.author.as_ref().filter(|_| message.plain && !text.is_empty()) else {
            return false;
        };
        let was_seen = |it: &&Question| {
            self.session.outbox.was_seen(Topic::Question { question: it.id }, message.horizon)
        };
        // Whoever has turned to another conversation is writing to that one.
        let current = self.session.conversations.current_id;
        let is_at_hand = |question: &&Question| !question.is_aside() || question.conversation == current;
        let open = self.session.questions.open.iter();
        let response = open.filter(was_seen).filter(is_at_hand).find_map(|question| {
            let response = match question.values.iter().position(Option::is_none) {
                Some(part) => Response::Text { part, text: text.to_owned() },
                // Anything but a verdict is a message, and grants nothing.
                None => Response::Verdict(
                    numbered(question.verdicts(), text)
                        .cloned()
                        .or_else(|| self.cx.renderer.verdict(text))
                        // Whatever else is said of a plan is what to change in it.
                        .or_else(|| {
                            (matches!(question.ask, Ask::Plan { .. }) && !self.cx.renderer.may_agree(text))
                                .then(|| Answer::DenyBecause { reason: text.into() })
                        })?,
                ),
            };
            Some((question.id, response))
        });
        response.is_some_and(|(question, response)| self.respond(question, response, author.id).is_ok())
    }

    pub(super) fn respond(&mut self, id: QuestionId, response: Response, by: UserId) -> Ruling {
        let question = self.session.questions.get(id).ok_or(Refusal::Stale)?;
        let open_part = |part: usize| match question.values.get(part) {
            Some(None) => Ok(&question.parts()[part]),
            Some(Some(_)) => Err(Refusal::Stale),
            None => Err(Refusal::NoSuchOption),
        };
        let (part, values) = match response {
            Response::Verdict(_) if question.is_form() => return Err(Refusal::NoSuchOption),
            Response::Verdict(Answer::DenyBecause { reason }) => return self.deny_because(id, reason, by),
            Response::Verdict(mut answer) => {
                // The card must not say "always" of what could not be recognised again.
                if answer == (Answer::AllowAlways {}) && !question.verdicts().contains(&answer) {
                    answer = Answer::AllowOnce {};
                }
                self.settle(id, answer, Some(by));
                return Ok(());
            }
            Response::Text { part, text } => (part, typed::values(open_part(part)?, &text)),
            Response::Options { part, chosen } => {
                let Part { options, multiple, .. } = open_part(part)?;
                let labels: Option<Vec<_>> =
                    chosen.iter().map(|n| Some(options.get(*n)?.label.clone())).collect();
                let fits = |labels: &Vec<_>| labels.len() == 1 || (*multiple && !labels.is_empty());
                (part, labels.filter(fits).ok_or(Refusal::NoSuchOption)?)
            }
        };
        let is_secret = question.parts()[part].secret;
        self.emit(Event::PartAnswered {
            question: id,
            part,
            values: if is_secret { Vec::new() } else { values.clone() },
        });
        self.secrets.extend(is_secret.then_some(Secret { question: id, part, values }));

        let question = self.session.questions.get(id).cloned().ok_or(Refusal::Stale)?;
        match question.values.iter().cloned().collect() {
            Some(values) => self.settle(id, Answer::Filled { values }, Some(by)),
            None => self.amend(
                Topic::Question { question: id },
                &Amendment::PartAnswered { question: &question, part },
            ),
        }
        Ok(())
    }

    pub(super) fn settle(&mut self, id: QuestionId, answer: Answer, by: Option<UserId>) {
        let Some(question) = self.session.questions.get(id).cloned() else { return };
        self.emit(Event::QuestionSettled { question: id, answer: answer.clone(), by });
        self.amend(
            Topic::Question { question: id },
            &Amendment::Settled { question: &question, answer: &answer, by },
        );
        match (&question.asker, &question.ask, answer) {
            (_, Ask::Plan { .. }, Answer::AllowOnce {} | Answer::AllowAlways {}) => self.approve_plan(),
            (_, Ask::Approval { action }, Answer::AllowAlways {}) => {
                self.always_allow(question.conversation, action)
            }
            (Asker::Nobody {}, Ask::Form { parts }, Answer::Filled { values }) => {
                let text = super::prompt::answers(parts, &values);
                let entry = self.entry(Origin::Answer {}, Input { text, ..Input::default() });
                let is_current = entry.conversation == question.conversation;
                let entry = self.admit(Entry { conversation: question.conversation, ..entry });
                if is_current && let Ok(turn) = self.steerable() {
                    self.emit(Event::SteerSent { turn, entry });
                }
            }
            _ => {}
        }
    }

    fn settle_all(&mut self, affected: impl Fn(&Question) -> bool, answer: &Answer) {
        let ids: Vec<_> = self.session.questions.open.iter().filter(|q| affected(q)).map(|q| q.id).collect();
        ids.into_iter().for_each(|id| self.settle(id, answer.clone(), None));
    }

    /// Cancels the questions that the agent was waiting on.
    pub(super) fn cancel_questions(&mut self) {
        self.settle_all(|question| !question.is_aside(), &Answer::Cancelled {});
    }

    pub(super) fn cancel_questions_and_asides(&mut self) {
        self.settle_all(|_| true, &Answer::Cancelled {});
    }

    /// Cancels the half-answered forms whose secrets went with an earlier actor.
    pub(super) fn cancel_forgotten_secrets(&mut self) {
        let held_a_secret = |question: &Question| {
            question.parts().iter().zip(&question.values).any(|(part, value)| part.secret && value.is_some())
        };
        self.settle_all(held_a_secret, &Answer::Cancelled {});
    }

    pub(super) fn withdraw_question(&mut self, asker: &Asker) {
        self.settle_all(|question| question.asker == *asker, &Answer::Cancelled {});
    }

    pub(super) fn expire_questions(&mut self) {
        let now = self.cx.now;
        self.settle_all(
            |question| question.expires.is_some_and(|expires| expires <= now),
            &Answer::Expired {},
        );
    }
}
