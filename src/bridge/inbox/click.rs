//! Buttons, menus and forms. The session decides whether a click still counts, so of two that race, one does.

use threadkeeper_actors::SendError;
use threadkeeper_actors::session::{Refusal, ReminderOrder, Request, Response, Session};
use threadkeeper_journal::{Author, Choice, IdempotencyKey, MessageId, PostId, StreamId, Topic};

use super::Inbox;
use crate::render::{Control, ReminderButton, VERDICTS};

/// The message that has a control.
#[derive(Clone, Copy)]
pub enum Card {
    Delivered(MessageId),
    Queued(PostId),
}

pub struct Click {
    pub id: MessageId,
    pub by: Author,
    pub control: Control,
    pub card: Option<Card>,
    /// What was picked from a menu.
    pub values: Vec<String>,
    /// What was typed into a form.
    pub text: Option<String>,
}

impl Inbox {
    pub async fn click(&self, stream: StreamId, click: Click) -> Result<(), SendError> {
        let (key, author) = (IdempotencyKey::message(click.id), click.by.clone());
        let request =
            click.request(&*self.bridge.settled(stream).await?).ok_or(SendError::Refused(Refusal::Stale))?;
        self.bridge
            .router
            .send(stream, Some(key), Request::By { author, command: None, request: Box::new(request) })
            .await
            .map(drop)
    }
}

impl Click {
    fn request(self, session: &Session) -> Option<Request> {
        Some(match self.control {
            Control::Pause(turn, choice) => Request::Resolve { choice, about: Topic::Pause { turn } },
            // Only the latest card lists what is held now.
            Control::Held(choice) => {
                let topic = match self.card? {
                    Card::Delivered(message) => session.outbox.topic_of(message),
                    Card::Queued(post) => session.outbox.topic_of_post(post),
                };
                let is_latest = topic == Some(Topic::Held {});
                is_latest.then_some(Request::Resolve { choice, about: Topic::Held {} })?
            }
            Control::Reminder(reminder, button) => Request::Remind(match button {
                ReminderButton::Pause => ReminderOrder::Pause { reminder, reason: String::new() },
                ReminderButton::Resume => ReminderOrder::Resume(reminder),
                ReminderButton::Remove => ReminderOrder::Remove(reminder),
            }),
            Control::Ask { question, part, option } => {
                let response = match (option, self.text) {
                    (Some(option), _) if session.questions.get(question)?.parts().is_empty() => {
                        Response::Verdict(VERDICTS.get(option)?.clone())
                    }
                    (Some(option), _) => Response::Options { part, chosen: vec![option] },
                    (None, Some(reason)) if session.questions.get(question)?.parts().is_empty() => {
                        Response::Verdict(threadkeeper_journal::Answer::DenyBecause { reason })
                    }
                    (None, Some(text)) => Response::Text { part, text },
                    (None, None) => {
                        let chosen =
                            self.values.iter().map(|value| value.parse().ok()).collect::<Option<_>>()?;
                        Response::Options { part, chosen }
                    }
                };
                Request::Respond { question, response, by: self.by.id }
            }
            Control::Tree(job) => Request::Resolve { choice: Choice::Continue, about: Topic::Tree { job } },
            Control::Proposal(job, choice) => Request::Resolve { choice, about: Topic::Proposal { job } },
            Control::Pick(_)
            | Control::Diff(_)
            | Control::Undo(_)
            | Control::Worktree
            | Control::Stop(_)
            | Control::LiftBudget => return None,
        })
    }
}
