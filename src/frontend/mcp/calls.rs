//! The bridge's side: takes each request to its session once, and answers from what was committed.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use threadkeeper_actors::session::{self, Refusal, ReminderOrder, Session};
use threadkeeper_actors::{SendError, ToolClient};
use threadkeeper_journal::*;

use super::schema::{Question, Tool};
use super::{file, reminders};
use crate::bridge::Inbox;
use crate::bridge::control::{self, Call, Operation, Reply, ThreadRequest};
use crate::render::markdown::shorten;

/// A call that waits for a person is asked to call again after this, so a dead client holds nothing for long.
const HOLD: Duration = Duration::from_secs(10);
/// Even escaped, this fits the control socket's line.
const MAX_ANSWER: usize = 100_000;
const MAX_QUESTIONS: usize = 10;
const MAX_OPTIONS: usize = 25;

/// Answers a caller on a thread's own socket. It can use that thread's tools, and do nothing else.
pub async fn serve(mut client: ToolClient, inbox: Inbox) {
    let reply = match control::receive::<ThreadRequest>(&mut client.socket).await {
        Ok(Call { request, proof }) if client.proof.matches(proof.as_ref()) => {
            if request.thread == client.thread && request.is_from_tool() {
                obey(request, &inbox).await
            } else {
                Err(format!("this socket takes only the tools of thread {}", client.thread))
            }
        }
        Ok(_) => Err(control::NOT_ENTITLED.into()),
        Err(error) => Err(format!("the bridge does not understand this request: {error}")),
    };
    let _ = control::write(&mut client.socket, &reply).await;
}

pub async fn obey(ThreadRequest { thread, key, operation }: ThreadRequest, inbox: &Inbox) -> Reply {
    if !inbox.serves(thread) {
        return Err(format!(
            "the running bridge does not serve thread {thread}: Discord's threads need `serve`"
        ));
    } else if !inbox.knows(thread).await {
        return Err(format!("thread {thread} does not exist, or was deleted"));
    }
    // The prefixes keep a script's keys apart from a tool's.
    let keyed = |prefix| KeyedRequest { inbox, thread, key: format!("{prefix}:{key}") };
    match operation {
        Operation::Prompt { text } => {
            let (is_new, _) = keyed("script").once(async { Ok(session::Request::Script { text }) }).await?;
            Ok(is_new.into())
        }
        Operation::Call { name, arguments } => {
            let answer = keyed("tool").call(Tool::parse(&name, arguments)?, key).await?;
            Ok(answer.map(|answer| shorten(&answer, MAX_ANSWER)).into())
        }
        Operation::Cancel {} => {
            // This stops a call that its cancellation has overtaken.
            inbox.void(thread, &keyed("tool").key).await;
            let _ = inbox.request(thread, None, session::Request::RetractQuestion { call: key }).await;
            Ok(Value::Null)
        }
    }
}

/// One request, on its way to its thread.
struct KeyedRequest<'a> {
    inbox: &'a Inbox,
    thread: StreamId,
    key: String,
}

impl KeyedRequest<'_> {
    /// `None` while the answer waits for a person.
    async fn call(&self, tool: Tool, key: String) -> Result<Option<String>, String> {
        let config = self.inbox.config();
        let order = match tool {
            Tool::ReminderList {} => {
                return Ok(Some(reminders::list(&*self.session().await?, &config.time_zone)));
            }
            Tool::AskUser { questions } => return self.ask(questions, key).await,
            Tool::SendFile { path, caption } => {
                let upload = async {
                    file::post(self.inbox, self.thread, &*self.session().await?, &path, caption).await
                };
                self.once(upload).await?;
                return Ok(Some(format!(
                    "{path} is on its way to the thread. If it is refused there, the person is told."
                )));
            }
            Tool::ReminderAdd(new) => reminders::new(new, &config),
            Tool::ReminderPause { id, reason } => {
                Ok(ReminderOrder::Pause { reminder: ReminderId(id), reason })
            }
            Tool::ReminderRemove { id: Some(id), pattern: None } => Ok(ReminderOrder::Remove(ReminderId(id))),
            Tool::ReminderRemove { id: None, pattern: Some(pattern) } => {
                Ok(ReminderOrder::RemoveMatching(pattern))
            }
            Tool::ReminderRemove { .. } => Err("Give either `id` or a `pattern` that is not empty.".into()),
        };
        let (_, commit) = self.once(async { order.map(session::Request::Remind) }).await?;
        Ok(Some(reminders::outcome(&commit, &config.time_zone)))
    }

    async fn ask(&self, questions: Vec<Question>, call: String) -> Result<Option<String>, String> {
        if !(1..=MAX_QUESTIONS).contains(&questions.len())
            || questions.iter().any(|it| it.options.len() > MAX_OPTIONS)
        {
            return Err(format!(
                "Ask from 1 to {MAX_QUESTIONS} questions, with at most {MAX_OPTIONS} options each."
            ));
        }
        let part = |Question { question, options, multiple }| {
            let options =
                options.into_iter().map(|label| PartOption { label, ..PartOption::default() }).collect();
            Part { text: question, options, multiple, secret: false }
        };
        let (asker, parts) =
            (Asker::Tool { call: call.clone() }, questions.into_iter().map(part).collect::<Vec<_>>());
        self.once(async { Ok(session::Request::AskUser { call, parts: parts.clone() }) }).await?;

        let is_settled =
            |session: &Session| session.questions.open.iter().all(|question| question.asker != asker);
        let session =
            self.inbox.view_when(self.thread, HOLD, is_settled).await.map_err(|it| self.explain(it))?;
        let unanswered = match session.questions.answer_to(&asker) {
            _ if !is_settled(&session) => return Ok(None),
            Some(Answer::Filled { values }) => return Ok(Some(session::answers(&parts, values))),
            Some(Answer::Expired {}) => "Nobody answered in time. Do not take that for consent.",
            Some(Answer::Replaced {}) => "A newer question took the place of this one.",
            Some(Answer::Unaskable {}) => {
                "The question could not be shown: too much is waiting in the thread."
            }
            _ => "The question was closed without an answer.",
        };
        Err(unanswered.into())
    }

    /// Commits `request` unless its key has been committed. Yields whether this was the time, and the commit.
    ///
    /// The receipt comes first, since a repeat may well be refused: its monitor exists by now, or its file is gone.
    async fn once(
        &self,
        request: impl Future<Output = Result<session::Request, String>>,
    ) -> Result<(bool, Vec<Event>), String> {
        if let Some(commit) = self.commit().await? {
            return Ok((false, commit));
        }
        let sent = self.inbox.request(self.thread, Some(&self.key), request.await?).await;
        match (self.commit().await?, sent) {
            (None, Err(error)) => Err(self.explain(error)),
            (commit, sent) => Ok((sent.is_ok(), commit.unwrap_or_default())),
        }
    }

    async fn commit(&self) -> Result<Option<Vec<Event>>, String> {
        self.inbox.outcome(self.thread, &self.key).await.map_err(|error| error.to_string())
    }

    async fn session(&self) -> Result<Arc<Session>, String> {
        self.inbox.view(self.thread).await.map_err(|error| self.explain(error))
    }

    fn explain(&self, error: SendError) -> String {
        match error {
            SendError::Refused(Refusal::Stale) => "A question can be asked only during a turn.".into(),
            SendError::Refused(Refusal::NoSuchReminder) => {
                "No reminder matches. `reminder_list` shows them.".into()
            }
            error => self.inbox.config().renderer().failure(&error).unwrap_or_default(),
        }
    }
}
