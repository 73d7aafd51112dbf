//! Buttons, menus and forms. The session decides whether a click still counts, so of two that race, one does.

use threadkeeper_actors::SendError;
use threadkeeper_actors::session::{Refusal, ReminderOrder, Request, Response, Session};
use threadkeeper_journal::{Choice, IdempotencyKey, MessageId, StreamId, Topic, UserId};

use super::Inbox;
use crate::render::{Control, ReminderButton, VERDICTS};

pub struct Click {
    pub id: MessageId,
    pub by: UserId,
    pub control: Control,
    /// The message that has the control.
    pub card: Option<MessageId>,
    /// What was picked from a menu.
    pub values: Vec<String>,
    /// What was typed into a form.
    pub text: Option<String>,
}

impl Inbox {
    pub async fn click(&self, stream: StreamId, click: Click) -> Result<(), SendError> {
        let key = IdempotencyKey::message(click.id);
        let request =
            click.request(&*self.bridge.settled(stream).await?).ok_or(SendError::Refused(Refusal::Stale))?;
        self.bridge.router.send(stream, Some(key), request).await.map(drop)
    }
}

impl Click {
    fn request(self, session: &Session) -> Option<Request> {
        Some(match self.control {
            Control::Pause(turn, choice) => Request::Resolve { choice, about: Topic::Pause { turn } },
            // Only the latest card lists what is held now.
            Control::Held(choice) => {
                let is_latest = session.outbox.topic_of(self.card?) == Some(Topic::Held {});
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
                    (None, Some(text)) => Response::Text { part, text },
                    (None, None) => {
                        let chosen =
                            self.values.iter().map(|value| value.parse().ok()).collect::<Option<_>>()?;
                        Response::Options { part, chosen }
                    }
                };
                Request::Respond { question, response, by: self.by }
            }
            Control::Tree(job) => Request::Resolve { choice: Choice::Continue, about: Topic::Tree { job } },
            Control::Proposal(job, choice) => Request::Resolve { choice, about: Topic::Proposal { job } },
            Control::Pick(_) | Control::Diff(_) | Control::Undo(_) | Control::Worktree => return None,
        })
    }
}
