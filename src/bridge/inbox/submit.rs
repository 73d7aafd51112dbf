//! What people type: prompts, commands, and changes to either.

use threadkeeper_actors::session::{Command, Horizon, Message, Opening, Request, Session, Which, plainly};
use threadkeeper_actors::{Call, SendError};
use threadkeeper_journal::*;

use super::Inbox;
use crate::bridge::access::{Person, Readers};
use crate::bridge::commands::{self, Parsed, Plan, Spec};
use crate::render::{markdown, t};

/// A message or a command from somebody who may act.
pub struct Submission {
    pub stream: StreamId,
    /// Set if the thread has yet to be opened.
    pub opening: Option<Opening>,
    pub id: MessageId,
    /// By our clock.
    pub posted: Timestamp,
    /// What its author can have seen of the thread.
    pub horizon: Box<dyn Fn(&Session) -> Horizon + Send + Sync>,
    pub input: Input,
    /// It is text and nothing else, so it could be a steer or an answer.
    pub plain: bool,
    /// What its author must be told along with it: a failed download, say.
    pub remarks: Vec<Body>,
    pub reply_to: Option<MessageId>,
    pub is_admin: bool,
    /// It was not typed in the thread's own chat service, so it is repeated there.
    pub is_from_elsewhere: bool,
}

/// The thread turned out to be another host's, so the message is still unhandled.
pub struct Elsewhere;

impl Submission {
    /// `request` with who asked for it, and by which `command`.
    fn signed(&self, request: Request, command: Option<&str>, renderer: &crate::render::Renderer) -> Request {
        let Some(author) = self.input.author.clone() else { return request };
        let echo = (self.is_from_elsewhere && !self.stream.is_local())
            .then(|| Request::Echo(renderer.echo(&self.input)));
        let request = Box::new(Request::All(echo.into_iter().chain([request]).collect()));
        Request::By { author, command: command.map(|command| markdown::shorten(command, 500)), request }
    }

    fn message(&self, session: &Session) -> Message {
        let (input, remarks) = (self.input.clone(), self.remarks.clone());
        Message {
            id: self.id,
            posted: self.posted,
            horizon: (self.horizon)(session),
            input,
            plain: self.plain,
            remarks,
        }
    }
}

impl Inbox {
    /// Returns once it is on disk. Whatever there is to say in return is posted in the thread.
    pub async fn submit(&self, submission: Submission) -> Result<(), Elsewhere> {
        let reply = match self.handle(&submission, false).await {
            Err(SendError::Elsewhere) => return Err(Elsewhere),
            handled => handled.unwrap_or_else(|error| self.explain_failure(&error)),
        };
        if reply.is_empty() {
            Ok(())
        } else {
            self.reply(submission.stream, submission.id, submission.opening, reply).await
        }
    }

    /// The same, but what there is to say is returned, for its author alone. Nothing was changed for that.
    pub async fn submit_privately(&self, submission: Submission) -> Vec<Body> {
        self.handle(&submission, true).await.unwrap_or_else(|error| self.explain_failure(&error))
    }

    /// Keeps the message `id` as context for the next prompt.
    pub async fn overhear(&self, stream: StreamId, id: MessageId, talk: Talk) -> Result<(), Elsewhere> {
        match self.bridge.router.send(stream, Some(overheard(stream, id)), Request::Overhear(talk)).await {
            Err(SendError::Elsewhere) => Err(Elsewhere),
            _ => Ok(()),
        }
    }

    /// Settles the message `id` with nothing but a reply.
    pub async fn reply(
        &self,
        stream: StreamId,
        id: MessageId,
        opening: Option<Opening>,
        reply: Vec<Body>,
    ) -> Result<(), Elsewhere> {
        let say = within(opening, Request::Say(reply.clone()).into());
        match self.bridge.router.send(stream, Some(IdempotencyKey::message(id)), say).await {
            Ok(_) | Err(SendError::Duplicate) => {}
            Err(SendError::Elsewhere) => return Err(Elsewhere),
            Err(_) => self.reply_directly(stream, id, &reply).await,
        }
        Ok(())
    }

    /// The same where there is no outbox to speak through, or no room in it. It is tried once, and may be lost.
    pub async fn reply_directly(&self, channel: StreamId, id: MessageId, reply: &[Body]) {
        if self.turn_away(id).await
            && let Some(body) = reply.first()
        {
            let _ = self.bridge.chat.call(channel, Call::Send { nonce: &format!("r{id}"), body }).await;
        }
    }

    /// Settles the message `id` with no effect at all. False if it was handled before.
    pub async fn turn_away(&self, id: MessageId) -> bool {
        self.bridge.retrying(|| self.bridge.journal.turn_away(IdempotencyKey::message(id))).await.is_ok()
    }

    /// Whether the message has been handled, and whether it has been overheard.
    pub async fn receipts(&self, stream: StreamId, id: MessageId) -> [bool; 2] {
        let keys = [IdempotencyKey::message(id), overheard(stream, id)];
        self.bridge
            .read(move |reader| {
                Ok([reader.receipt(&keys[0])?.is_some(), reader.receipt(&keys[1])?.is_some()])
            })
            .await
            .unwrap_or_default()
    }

    pub async fn has_handled(&self, id: MessageId) -> bool {
        self.thread_of(id).await.is_some()
    }

    async fn thread_of(&self, id: MessageId) -> Option<StreamId> {
        Some(self.bridge.read(move |reader| reader.receipt(&IdempotencyKey::message(id))).await.ok()??.0)
    }

    /// Changes a message that is still queued.
    pub async fn edit(&self, message: MessageId, text: &str) {
        let text = match commands::parse(text) {
            Parsed::Command(spec, words) if spec.name == "steer" => words,
            Parsed::Command(..) => {
                Some(commands::split_task(text).1).filter(|task| !task.is_empty()).unwrap_or(text)
            }
            _ => text,
        };
        self.amend(message, Request::Edit { message, text: text.to_owned() }).await;
    }

    /// Takes a message out of its queue, if it is still there.
    pub async fn withdraw(&self, message: MessageId) {
        self.amend(message, Request::Withdraw(Which::Message(message))).await;
    }

    async fn amend(&self, message: MessageId, request: Request) {
        if let Some(stream) = self.thread_of(message).await
            && self.knows(stream).await
        {
            let _ = self.request(stream, None, request).await;
        }
    }

    fn explain_failure(&self, error: &SendError) -> Vec<Body> {
        let renderer = self.config().renderer();
        renderer.remark(&renderer.failure(error).unwrap_or_default())
    }

    async fn handle(&self, submission: &Submission, is_private: bool) -> Result<Vec<Body>, SendError> {
        let (bridge, Submission { stream, opening, input, .. }) = (&*self.bridge, submission);
        let (stream, renderer) = (*stream, self.config().renderer());
        let (line, task) = commands::split_task(&input.text);
        let command = match commands::parse(if line.is_empty() { task } else { line }) {
            // It may have taken effect already, and a second `/retry` or `/continue` would repeat a turn.
            Parsed::Command(..)
                if Some(submission.posted) < bridge.restored.max(bridge.journal.restored()) =>
            {
                let command = markdown::inline_code(&input.text, 60);
                return Ok(renderer.remark(&t!(renderer, "command-before-restore", command = command)));
            }
            Parsed::Command(spec, args) => match self.plan(submission, is_private, spec, args, task).await? {
                Plan::Ask(request) => submission.signed(request, Some(line), &renderer).into(),
                Plan::Show(bodies) => return Ok(bodies),
            },
            parsed => {
                let session =
                    if opening.is_none() { bridge.settled(stream).await? } else { Default::default() };
                if let (Parsed::Typo { word, nearest }, None) = (parsed, session.agent_command(&input.text)) {
                    let word = markdown::inline_code(word, 60);
                    return Ok(renderer.remark(&t!(renderer, "typo", word = word, nearest = nearest)));
                }
                within(
                    opening.clone(),
                    submission.signed(Request::Message(submission.message(&session)), None, &renderer).into(),
                )
            }
        };
        match bridge.router.send(stream, Some(IdempotencyKey::message(submission.id)), command).await {
            Err(error @ SendError::Refused(_)) if !line.is_empty() && !task.is_empty() => {
                Ok([self.explain_failure(&error), renderer.remark(&t!(renderer, "task-not-run"))].concat())
            }
            sent => sent.map(|_| Vec::new()),
        }
    }

    /// What a command comes to, together with the `task` that follows it, if any.
    async fn plan(
        &self,
        submission: &Submission,
        is_private: bool,
        spec: &'static Spec,
        args: &str,
        task: &str,
    ) -> Result<Plan, SendError> {
        let (bridge, config, stream) = (&*self.bridge, self.config(), submission.stream);
        let session = match &submission.opening {
            Some(opening) => {
                bridge.router.send(stream, None, within(Some(opening.clone()), Command::Tick)).await?
            }
            None if spec.answers_a_card() => bridge.settled(stream).await?,
            None => bridge.router.view(stream).await?,
        };
        let dir = &session.conversations.current().settings.dir;
        let project = config.project_of(session.project(), dir).unwrap_or(config.project(session.project()));
        let (renderer, mut message) = (&project.renderer(), submission.message(&session));
        if let Parsed::Command(second, _) = commands::parse(task) {
            return Ok(Plan::Show(renderer.remark(&t!(renderer, "two-commands", second = second.name))));
        }
        let task = (!task.is_empty()).then(|| {
            let input = Input { text: task.into(), ..message.input.clone() };
            message.input.attachments.clear();
            Message { input, ..message.clone() }
        });
        let asker = Some(Person {
            id: message.input.author.as_ref().map(|author| author.id).unwrap_or_default(),
            is_admin: submission.is_admin,
        });
        // A thread that this very command opens has no status to speak of.
        let is_outside =
            submission.opening.as_ref().is_some_and(|opening| matches!(opening.place, Place::Mention { .. }));
        let spec = commands::find("board").filter(|_| is_outside && spec.name == "status").unwrap_or(spec);
        let call = commands::Call {
            bridge,
            config: &config,
            project,
            renderer,
            stream,
            session: &session,
            message: &message,
            reply_to: submission.reply_to,
            is_admin: submission.is_admin,
            // With a task, even the answer to a private command is posted.
            readers: Readers { asker, channel: (!is_private || task.is_some()).then_some(stream) },
            spec,
            args: &if spec.takes_keywords() { plainly(args) } else { args.into() },
        };
        let then = |first, task| Plan::Ask(Request::All(vec![first, Request::Task(task)]));
        Ok(match (call.plan().await, task) {
            (Ok(plan), None) => plan,
            (Ok(Plan::Ask(first)), Some(task)) => then(first, task),
            (Ok(Plan::Show(bodies)), Some(task)) => then(Request::Say(bodies), task),
            (Err(problem), None) => Plan::Show(renderer.remark(&problem)),
            (Err(problem), Some(_)) => {
                Plan::Show(renderer.remark(&format!("{problem}\n{}", t!(renderer, "task-not-run"))))
            }
        })
    }
}

fn within(opening: Option<Opening>, command: Command) -> Command {
    match opening {
        Some(opening) => Command::Open { opening, then: Box::new(command) },
        None => command,
    }
}

/// Not the message's own key, which it still needs if a mention is edited in.
fn overheard(stream: StreamId, id: MessageId) -> IdempotencyKey {
    IdempotencyKey::key(stream, &format!("talk:{id}"))
}
