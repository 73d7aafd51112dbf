//! Puts each event into a few words. It folds the thread as it goes, since an event names things by number.

use std::collections::HashMap;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use threadkeeper_actors::session::Session;
use threadkeeper_journal::*;

use crate::render::plain::{fit, instant};
use crate::render::short_path;

const EXCERPT: usize = 60;

pub struct Moment {
    pub record: Record,
    pub kind: Kind,
    /// The person or the agent whose words the text is.
    pub speaker: Option<String>,
    pub text: String,
    pub turn: Option<TurnId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Person,
    Agent,
    /// Something that the bridge posted in its own name.
    Bot,
    Turn,
    Tool,
    Steer,
    Question,
    Delivery,
    /// A process was lost, or something failed.
    Fault,
    /// Work that waits for a person's decision.
    Pause,
    Note,
    /// Bookkeeping, which only `inspect` shows unasked.
    Detail,
}

#[derive(Default)]
pub struct Narrator {
    /// As of the latest record that was told.
    pub session: Session,
    /// The undelivered posts that are part of a turn.
    posts: HashMap<PostId, TurnId>,
    /// A turn's answer is queued as the posts that directly follow its end, in the same commit.
    answering: Option<(TurnId, Timestamp)>,
}

impl Narrator {
    pub fn tell(&mut self, record: Record) -> Moment {
        let is_post =
            matches!(record.event, Event::ReplyQueued { item: Outgoing::Message { topic: None, .. }, .. });
        self.answering.take_if(|(_, at)| !is_post || *at != record.at || record.cause.is_some());
        // An answer that has waited for its checkpoint.
        if let Event::ReplyQueued { meaning: Some(Meaning::Answer { turn }), .. } = record.event {
            self.answering = Some((turn, record.at));
        }
        let turn = self.turn_of(&record.event);
        let (kind, text) = self.describe(record.at, &record.event);
        let speaker = self.speaker(&record.event).filter(|_| matches!(kind, Kind::Person | Kind::Agent));
        match (&record.event, turn) {
            (Event::TurnFinished { outcome: Outcome::AtCapacity { .. }, .. }, _) => {}
            (Event::TurnFinished { .. }, Some(turn)) => self.answering = Some((turn, record.at)),
            (Event::ReplyQueued { post, .. }, Some(turn)) => drop(self.posts.insert(*post, turn)),
            (Event::ReplyDelivered { post, .. }, _) => drop(self.posts.remove(post)),
            _ => {}
        }
        self.session.evolve(record.at, &record.event);
        Moment { record, kind, speaker, text, turn }
    }

    /// Whether the latest record queued a part of a turn's answer, or ended the turn.
    pub fn is_answering(&self) -> bool {
        self.answering.is_some()
    }

    fn turn_of(&self, event: &Event) -> Option<TurnId> {
        let open = self.session.turn().map(|turn| turn.id);
        match event {
            Event::TurnStarted { turn, .. } => Some(*turn),
            Event::ReplyQueued { item: Outgoing::Message { topic, .. }, .. } => match topic {
                Some(Topic::Progress { .. } | Topic::Pause { .. } | Topic::Question { .. }) => open,
                _ => self.answering.map(|(turn, _)| turn),
            },
            Event::ReplyDelivered { post, .. } | Event::ReplyRefused { post, .. } => {
                self.posts.get(post).copied()
            }
            // What happens to the queue, or is said about it, only overlaps with the running turn.
            Event::ReplyQueued { .. }
            | Event::MessageAdmitted { .. }
            | Event::MessageEdited { .. }
            | Event::MessageWithdrawn { .. }
            | Event::MessageHeld { .. }
            | Event::MessageReleased { .. } => None,
            _ => open,
        }
    }

    fn speaker(&self, event: &Event) -> Option<String> {
        let Event::MessageAdmitted { entry } = event else {
            return self.session.turn().map(|turn| turn.settings.agent.clone());
        };
        Some(match (&entry.input.author, entry.origin) {
            (Some(author), Origin::Message { .. }) => author.name.clone(),
            (_, origin) => json!(origin)["kind"].as_str()?.to_owned(),
        })
    }

    fn describe(&self, at: Timestamp, event: &Event) -> (Kind, String) {
        use Kind::*;
        let queued =
            |entry: &EntryId| self.session.queue.get(*entry).map(|it| excerpt(&it.entry)).unwrap_or_default();
        let turn = self.session.turn();
        match event {
            Event::ThreadOpened { project, .. } => (Note, format!("Thread opened in project {project}")),
            Event::ThreadDeleted {} => (Note, "Thread deleted".into()),
            Event::ConversationOpened { conversation, settings, .. } => {
                (Note, format!("Conversation {conversation} opened: {}", setup(settings)))
            }
            Event::ConversationSwitched { conversation } => {
                (Note, format!("Back in conversation {conversation}"))
            }
            Event::AgentSwitched { from, to, .. } => (Note, format!("Agent switched from {from} to {to}")),
            Event::SettingsChanged { settings, .. } => {
                (Note, format!("Settings changed: {}", setup(settings)))
            }

            Event::MessageAdmitted { entry } => admitted(entry),
            Event::MessageEdited { text, .. } => (Note, format!("Edited while queued: {text}")),
            Event::MessageWithdrawn { entry } => (Note, format!("Taken out of the queue: {}", queued(entry))),
            Event::MessageHeld { entry, why } => (Pause, format!("Held ({}): {}", words(why), queued(entry))),
            Event::MessageReleased { entry, .. } => (Note, format!("Released: {}", queued(entry))),

            Event::AgentStarted { keeper, settings, .. } => {
                (Detail, format!("Starting {} under keeper {keeper}", settings.agent))
            }
            Event::AgentReady { handshake } => (Detail, fields(&json!(handshake.can))),
            Event::AgentDetached {} if turn.is_some_and(|turn| turn.is_in_flight()) => {
                (Fault, "The bridge crashed or was restarted during the turn".into())
            }
            Event::AgentExited { exit } => self.exited(exit),
            Event::StartFailed { retry_at: Some(_) } => {
                (Note, "The agent could not start, and is tried again".into())
            }
            Event::StartFailed { retry_at: None } => {
                (Pause, "The agent could not start, and was given up on".into())
            }

            Event::TurnStarted { turn, entry, .. } => {
                (Turn, format!("Turn {turn} started: {}", queued(entry)))
            }
            Event::ToolStarted { title, .. } => (Tool, title.clone()),
            Event::BackgroundStarted { title, .. } => (Tool, format!("In the background: {title}")),
            Event::ToolFinished { call, ok, .. } => {
                let tool = turn.and_then(|turn| turn.tools.iter().find(|tool| tool.call == *call));
                let title = tool.map_or(call, |tool| &tool.title);
                if *ok { (Detail, format!("Done: {title}")) } else { (Tool, format!("Failed: {title}")) }
            }
            Event::SteerSent { turn, entry } => (Steer, format!("Offered to turn {turn}: {}", queued(entry))),
            Event::SteerClosed { entry, fate, .. } => match fate {
                SteerFate::Consumed => (Steer, format!("The turn took it in: {}", queued(entry))),
                SteerFate::Rejected => {
                    (Steer, format!("Not taken in, so back in the queue: {}", queued(entry)))
                }
                SteerFate::Unknown => {
                    (Pause, format!("Held, as the agent may have seen it: {}", queued(entry)))
                }
            },
            Event::StopRequested { turn, why, .. } => {
                (Note, format!("Stopping turn {turn} ({})", words(why)))
            }
            Event::TurnPaused { turn } => (Detail, format!("Turn {turn} waits for evidence from its keeper")),
            Event::TurnResumed { turn } => {
                (Note, format!("The agent was still alive, so turn {turn} goes on"))
            }
            Event::TurnInterrupted { turn } => {
                (Pause, format!("Turn {turn} is paused: its outcome is unknown"))
            }
            Event::PauseResolved { turn, choice, automatic, .. } => {
                let who = if *automatic { "The config" } else { "A person" };
                (Note, format!("{who} decided about turn {turn}: {}", words(choice)))
            }
            Event::TurnFinished { outcome: Outcome::Completed {}, answer, .. }
                if !answer.trim().is_empty() =>
            {
                (Agent, answer.clone())
            }
            Event::TurnFinished { turn: id, outcome, answer, .. } => {
                let kind = if matches!(outcome, Outcome::Failed { .. } | Outcome::LoginNeeded { .. }) {
                    Fault
                } else {
                    Note
                };
                let took = span(turn.map(|turn| at.since(turn.started)).unwrap_or_default());
                (
                    kind,
                    format!("Turn {id} ended after {took}: {}\n{answer}", words(outcome))
                        .trim_end()
                        .to_owned(),
                )
            }

            Event::Commanded { by, command } => (Note, format!("{}: {command}", by.name)),
            Event::JobStarted { job, .. } => (Detail, words(job)),
            Event::JobFinished { outcome: JobOutcome::Failed { error }, .. } => (Fault, error.clone()),
            Event::JobFinished { outcome, .. } => (Detail, words(outcome)),
            Event::TreeAwaited { holder } => {
                (Note, format!("Waiting for thread {} to finish writing", holder.thread))
            }
            Event::QuestionAsked { ask, .. } => (Question, question(ask)),
            Event::QuestionSettled { answer: Answer::Filled { values }, .. } => {
                (Question, format!("Answered: {}", values.concat().join(", ")))
            }
            Event::QuestionSettled { answer, by: Some(_), .. } => {
                (Question, format!("Answered: {}", words(answer)))
            }
            Event::QuestionSettled { answer, .. } => {
                (Question, format!("Settled with no person: {}", words(answer)))
            }

            Event::ReplyQueued { post, item, .. } => self.queued_post(*post, item),
            Event::ReplyDelivered { post, message: Some(message) } => {
                let what = self.posts.get(post).map(|turn| format!(" of turn {turn}")).unwrap_or_default();
                (Delivery, format!("Post {post}{what} delivered as message {message}"))
            }
            Event::ReplyRefused { post, why } => (Fault, format!("Post {post} was refused: {}", words(why))),
            _ => (Detail, fields(&json!(event))),
        }
    }

    fn exited(&self, exit: &Exit) -> (Kind, String) {
        let was_dismissed = self.session.agent().is_some_and(|agent| agent.dismissed.is_some());
        let was_needed = self.session.turn().is_some() || self.session.queue.next().is_some();
        if was_needed && !was_dismissed {
            (
                Kind::Fault,
                format!("The agent died: {}\n{}", words(&exit.cause), exit.stderr).trim_end().to_owned(),
            )
        } else {
            (Kind::Detail, words(&exit.cause))
        }
    }

    fn queued_post(&self, post: PostId, item: &Outgoing) -> (Kind, String) {
        let text = match item {
            // Answers, questions and pauses are told by their own events.
            Outgoing::Message { body, topic: None | Some(Topic::Reminder { .. }) }
                if !self.is_answering() =>
            {
                return (Kind::Bot, with_files(&body.text, body.files.iter().map(Upload::name)));
            }
            Outgoing::Message { body, .. } => body.text.clone(),
            Outgoing::Direct { to, body } => format!("to {to} in private: {}", body.text),
            Outgoing::Rename { title } => format!("rename the thread to {title}"),
            Outgoing::CreateThread { .. } => "create the thread".into(),
            Outgoing::Edit { card, .. } => format!("edit post {card}"),
            Outgoing::Remove { card } => format!("remove post {card}"),
            Outgoing::React { message, emoji, .. } => format!("react to {message} with {emoji}"),
        };
        (Kind::Detail, format!("Post {post}: {text}"))
    }
}

fn admitted(entry: &Entry) -> (Kind, String) {
    let Input { text, quote, attachments, .. } = &entry.input;
    match entry.work {
        Work::Prompt {} | Work::Command {} if entry.capacity_waits == 0 => {
            let quote = quote.iter().map(|quote| format!("> {}\n", fit(quote, 2 * EXCERPT)));
            let text: String = quote.chain([text.clone()]).collect();
            (Kind::Person, with_files(&text, attachments.iter().map(|file| file.name.as_str())))
        }
        Work::Compact {} => (Kind::Note, "Queued: compact the conversation".into()),
        _ => (Kind::Detail, format!("Queued again: {}", excerpt(entry))),
    }
}

fn with_files<'a>(text: &str, names: impl Iterator<Item = &'a str>) -> String {
    let files: String = names.map(|name| format!("\n[file: {name}]")).collect();
    format!("{text}{files}").trim().to_owned()
}

pub fn question(ask: &Ask) -> String {
    match ask {
        Ask::Approval { action: Action { name, dir, options, detail, .. } } => {
            let dir = dir.as_ref().map(|dir| format!(" in {}", dir.display())).unwrap_or_default();
            format!("Allow {name}{dir}?\n{detail}\n{options}").trim_end().to_owned()
        }
        Ask::Trust { files } => format!("Trust the repository's settings? {files:?}"),
        Ask::Plan { plan } => format!("Go ahead with this plan?\n{plan}"),
        Ask::Form { parts } => parts.iter().map(|part| part.text.as_str()).collect::<Vec<_>>().join("\n"),
    }
}

pub fn excerpt(entry: &Entry) -> String {
    let Input { text, attachments, .. } = &entry.input;
    let text =
        with_files(text, attachments.iter().map(|file| file.name.as_str()).filter(|_| text.is_empty()));
    let continued = if matches!(entry.work, Work::Continue { .. }) { "continue " } else { "" };
    format!("{continued}“{}”", fit(&text, EXCERPT))
}

pub fn setup(Settings { agent, dir, model, mode, .. }: &Settings) -> String {
    let model = model.as_ref().map(|model| format!(", model {model}")).unwrap_or_default();
    format!("{agent} in {}{model}, mode {mode}", short_path(dir))
}

pub fn span(time: Duration) -> String {
    match time.as_secs() {
        ..10 => format!("{:.1}s", time.as_secs_f32()),
        seconds => humantime::format_duration(Duration::from_secs(seconds)).to_string(),
    }
}

/// A variant by its stored name, with its fields: `keeper lost`, `exited (code 1)`.
pub fn words(variant: &impl Serialize) -> String {
    let value = json!(variant);
    let name = value.get("kind").unwrap_or(&value).as_str().unwrap_or_default().replace('_', " ");
    match fields(&value).as_str() {
        "" => name,
        fields => format!("{name} ({fields})"),
    }
}

fn fields(value: &Value) -> String {
    let fields = value.as_object().into_iter().flatten();
    let shown = fields.filter(|(name, value)| !matches!(name.as_str(), "type" | "kind") && !value.is_null());
    let field = |(name, value): (&String, &Value)| match value {
        Value::String(text) => format!("{name} {text}"),
        _ if value.get("kind").is_some() => format!("{name} {}", words(value)),
        _ => format!("{name} {value}"),
    };
    shown.map(field).collect::<Vec<_>>().join(", ")
}

/// A record as one flat object: its place, then the event's `type` and fields.
pub fn object(Record { seq, generation, at, event, .. }: &Record) -> Value {
    let mut object = json!({ "seq": seq, "generation": generation, "at": instant(*at) });
    if let (Value::Object(object), Value::Object(fields)) = (&mut object, json!(event)) {
        object.extend(fields);
    }
    object
}
