//! One of cc-connect's threads, as the events that would have brought a thread of ours to the same point.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use threadkeeper_actors::agent::adopt_pi_session;
use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_actors::session::{Context, ReminderOrder, Request, Session, decide};
use threadkeeper_journal::*;

use super::plan::{self, Conversation, Job, When};
use crate::config::{Config, Project, expand_home};
use crate::frontend::discord::Found;
use crate::render::markdown::shorten;

pub struct Thread {
    pub stream: StreamId,
    now: Timestamp,
    session: Session,
    events: Vec<Event>,
    /// Pi keeps each session in a file, of which we need a copy.
    pi_files: Vec<(ConversationId, PathBuf)>,
}

impl Thread {
    pub fn new(
        stream: StreamId,
        found: Found<'_>,
        content: plan::Place,
        config: &Config,
        left_out: &mut Vec<String>,
    ) -> Self {
        let Found { place, title, project } = found;
        let mut thread = Self {
            stream,
            now: Timestamp::now(),
            session: Session::default(),
            events: Vec::new(),
            pi_files: Vec::new(),
        };
        let title = shorten(title.as_deref().unwrap_or(&project.name), 80);
        thread.emit(Event::ThreadOpened { place, project: project.name.clone(), title });

        let mut current = None;
        for conversation in content.conversations {
            let is_current = conversation.is_current;
            let opened =
                thread.converse(conversation, project, &mut |why| left_out.push(format!("{stream}: {why}")));
            current = opened.filter(|_| is_current).or(current);
        }
        match current {
            Some(conversation) => thread.emit(Event::ConversationSwitched { conversation }),
            None => {
                let agent = project.agents.get(project.agent.as_deref().unwrap_or_default());
                thread.open(None, agent.map(|agent| agent.defaults.clone()).unwrap_or_default());
            }
        }
        for job in content.jobs {
            left_out.extend(
                thread.remind(&job, project, config).err().map(|why| format!("{}: {why}", job.label)),
            );
        }
        thread
    }

    fn emit(&mut self, event: Event) {
        self.session.evolve(self.now, &event);
        self.events.push(event);
    }

    fn open(&mut self, name: Option<String>, settings: Settings) -> ConversationId {
        let conversation = self.session.conversations.current_id.next();
        self.emit(Event::ConversationOpened { conversation, name, settings });
        conversation
    }

    /// Its mode and approvals are the config's: no state file can grant any.
    fn converse(
        &mut self,
        old: Conversation,
        project: &Project,
        note: &mut dyn FnMut(String),
    ) -> Option<ConversationId> {
        let Some(agent) = project.agents.get(old.agent) else {
            note(format!("a conversation with `{}`, which the config does not define", old.agent));
            return None;
        };
        let mut settings = agent.defaults.clone();
        match old.provider.map(|name| (agent.providers.get(&name), name)) {
            Some((_, name)) if settings.provider.as_ref() == Some(&name) => {}
            Some((Some(provider), name)) => {
                (settings.provider, settings.model) = (Some(name), provider.models.first().cloned())
            }
            Some((None, name)) => note(format!("the provider `{name}`, which the config does not define")),
            None => {}
        }
        settings.dir = old.dir.map_or(settings.dir, |dir| project.work_dir.join(expand_home(&dir)));
        (settings.model, settings.reasoning) =
            (old.model.or(settings.model), old.reasoning.or(settings.reasoning));

        let conversation = self.open(old.name.map(|name| shorten(&name, 100)), settings.clone());
        match old.session {
            Some(session) if old.agent == "pi" => match pi_file(&session) {
                Some(file) => self.pi_files.push((conversation, file)),
                None => note(format!("the context of Pi's session {session}, whose file is gone")),
            },
            Some(session) => self.emit(Event::SessionAssigned { conversation, session }),
            None => {}
        }
        if !old.history.is_empty() {
            self.recount(conversation, settings, old.history);
        }
        Some(conversation)
    }

    /// The history, as finished turns of an agent that has ended. Nothing in it is left to run or to post.
    fn recount(&mut self, conversation: ConversationId, settings: Settings, history: Vec<(String, String)>) {
        let keeper = KeeperId(conversation.0);
        self.emit(Event::AgentStarted {
            early: false,
            sandbox: String::new(),
            keeper,
            conversation,
            settings,
            idle_limit: Duration::ZERO,
        });
        for (text, answer) in history {
            let turn = self.session.turns.last.next();
            let entry = Entry {
                id: EntryId(turn.0),
                conversation,
                origin: Origin::Script {},
                work: Work::Prompt {},
                input: Input { text, ..Input::default() },
                urgent: false,
                not_before: None,
                capacity_waits: 0,
                posted: None,
                auto_continues: 0,
            };
            self.emit(Event::MessageAdmitted { entry });
            self.emit(Event::TurnStarted {
                read_only: false,
                turn,
                entry: EntryId(turn.0),
                keeper,
                deadline: None,
                progress_at: None,
            });
            let outcome = if answer.is_empty() { Outcome::Stopped {} } else { Outcome::Completed {} };
            self.emit(Event::TurnFinished { turn, outcome, answer, usage: Usage::default() });
        }
        self.emit(Event::AgentDismissed { why: Dismissal::Idle });
        self.emit(Event::AgentExited { exit: ExitCause::Ended {}.into() });
    }

    /// The session's own rules judge the job and find its next run. Only their announcement is dropped.
    fn remind(&mut self, job: &Job, project: &Project, config: &Config) -> Result<(), String> {
        let schedule = match &job.when {
            When::Once(at) => {
                Schedule::Once { at: Timestamp(at.as_millisecond().try_into().unwrap_or_default()) }
            }
            When::Every { seconds } => Schedule::Every { seconds: *seconds },
            When::Cron { pattern, zone } => {
                let zone = zone.as_deref().or(config.time_zone.iana_name());
                let zone = zone
                    .ok_or("this machine's time zone has no name; set `time_zone`, and add the job again")?;
                Schedule::Cron { pattern: pattern.clone(), zone: zone.into() }
            }
        };
        let (description, prompt) = (job.description.clone(), job.prompt.clone());
        let order =
            ReminderOrder::Add(Reminder { description, prompt, schedule, monitor: false, author: None });
        let (policy, renderer) = (&project.policy, &project.renderer());
        let context = Context {
            allowance: None,
            working_tree: &|_| None,
            agent_lost_its_dir: false,
            now: self.now,
            caught_up: false,
            restored: None,
            hosting: None,
            policy,
            renderer,
        };
        let decision = decide(&self.session, Request::Remind(order).into(), &context)
            .map_err(|refusal| renderer.refusal(&refusal))?;
        decision
            .events
            .into_iter()
            .filter(|event| matches!(event, Event::ReminderAdded { .. }))
            .for_each(|event| self.emit(event));
        if let Some(reason) = job.pause {
            let why = ReminderPause::Asked { reason: reason.into() };
            self.emit(Event::ReminderPaused { reminder: self.session.reminders.last, why });
        }
        Ok(())
    }

    /// False if the thread [`is_known`].
    pub async fn commit(&self, journal: &Journal, config: &Config) -> anyhow::Result<bool> {
        let (stream, cause) = (self.stream, cause(self.stream));
        if journal.read(move |reader| is_known(reader, stream)).await? {
            return Ok(false);
        }
        let mut events = self.events.clone();
        for (conversation, file) in &self.pi_files {
            let state_dir = ThreadDir::of(&config.data_dir, stream).state_dir();
            private_dir(&state_dir)?;
            let session = adopt_pi_session(file, &state_dir, &format!("imported-{conversation}"))?;
            events.push(Event::SessionAssigned { conversation: *conversation, session });
        }
        let Head { generation, last: after, .. } = journal.claim(stream).await?;
        let mut summary = self.session.summary();
        config.host.take_in(stream, &mut summary);
        journal
            .append(Append { stream, generation, after, at: self.now, cause: Some(cause), events, summary })
            .await?;
        Ok(true)
    }
}

impl fmt::Display for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Session { conversations, turns, reminders, .. } = &self.session;
        let (stream, title) = (self.stream, self.session.summary().title);
        let (conversations, turns, reminders) = (conversations.all.len(), turns.last, reminders.all.len());
        write!(
            f,
            "{stream} \"{title}\" (conversations: {conversations}, turns: {turns}, reminders: {reminders})"
        )
    }
}

/// Whether the journal has this thread, or had it and was told to forget it.
pub fn is_known(reader: &Reader, stream: StreamId) -> Result<bool, Error> {
    Ok(reader.head(stream)?.is_some_and(|head| head.last > Seq(0))
        || reader.receipt(&cause(stream))?.is_some())
}

fn cause(stream: StreamId) -> IdempotencyKey {
    IdempotencyKey::key(stream, "import")
}

/// cc-connect has either the path of the file, or Pi's id, with which the file's name ends.
fn pi_file(session: &str) -> Option<PathBuf> {
    let home = std::env::var("PI_CODING_AGENT_DIR").unwrap_or_else(|_| "~/.pi/agent".into());
    let list = |dir: PathBuf| dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let stored = list(Path::new(&expand_home(&home)).join("sessions")).flat_map(list);
    let named = stored.filter(|file| file.to_string_lossy().ends_with(&format!("_{session}.jsonl")));
    Some(PathBuf::from(session))
        .filter(|path| path.is_absolute())
        .into_iter()
        .chain(named)
        .find(|file| file.is_file())
}
