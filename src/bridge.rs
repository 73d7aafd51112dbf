//! What every front end shares: the journal, the actors, the config in force, and the one way in.

use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use threadkeeper_actors::keeper::Home;
use threadkeeper_actors::session::{Command, Message, Opening, Request, Session};
use threadkeeper_actors::{Call, Chat, Hub, Options, SendError};
use threadkeeper_journal::*;
use tokio::sync::{broadcast, mpsc, watch};

use crate::commands::{self, Catalog, Parsed, Plan};
use crate::config::{Config, DEMO, Project};
use crate::voice::t;
use crate::{git, markdown};

/// The note that a restore leaves in the journal: when it happened.
pub const RESTORED: &str = "restored";
/// How long a message waits to learn whether it came after a card that is on its way to the thread.
const CARD_PATIENCE: Duration = Duration::from_secs(5);
/// How long threads get to hear that their agents were ended.
const FAREWELL: Duration = Duration::from_secs(10);
/// More gaps than this at once count as one [`Gap::Anywhere`].
const GAPS: usize = 256;

pub struct Bridge {
    pub hub: Hub,
    pub journal: Journal,
    pub files: Files,
    pub chat: Arc<dyn Chat>,
    pub catalog: Catalog,
    config: watch::Sender<Arc<Config>>,
    gaps: broadcast::Sender<Gap>,
    restored: Option<Timestamp>,
}

/// Where people may have said, edited or deleted something that the journal has yet to hear of.
#[derive(Clone, Copy)]
pub enum Gap {
    In(StreamId),
    /// Only among the events of the front end's current session that have yet to come, or to be handled.
    Undelivered,
    Anywhere,
}

/// A message or a command from somebody who may act.
pub struct Incoming {
    pub stream: StreamId,
    /// Set if the thread has yet to be opened.
    pub opening: Option<Opening>,
    pub message: Message,
    pub reply_to: Option<MessageId>,
    pub is_admin: bool,
}

/// The thread turned out to be another host's, so the message is still unhandled.
pub struct Elsewhere;

impl Bridge {
    pub async fn start(config: Config, journal: Journal, chat: Arc<dyn Chat>) -> anyhow::Result<Arc<Self>> {
        let (data_dir, config) = (config.data_dir.clone(), Arc::new(config));
        let restored = crate::upkeep::restored(&journal, &config).await?;
        let files = Files::new(&data_dir);
        let (tools, mut tool_clients) = mpsc::channel(1);
        let hub = Hub::start(Options {
            data_dir,
            journal: journal.clone(),
            chat: chat.clone(),
            setup: config.clone(),
            tools,
            restored,
        })
        .await?;
        let bridge = Arc::new(Self {
            hub,
            journal,
            files,
            chat,
            catalog: Catalog::default(),
            config: watch::Sender::new(config),
            gaps: broadcast::Sender::new(GAPS),
            restored,
        });
        let serving = Arc::downgrade(&bridge);
        tokio::spawn(async move {
            while let Some((client, bridge)) = tool_clients.recv().await.zip(serving.upgrade()) {
                tokio::spawn(crate::tools::serve(client, bridge));
            }
        });
        Ok(bridge)
    }

    pub fn config(&self) -> Arc<Config> {
        self.config.borrow().clone()
    }

    pub fn reloads(&self) -> watch::Receiver<Arc<Config>> {
        self.config.subscribe()
    }

    /// Starts no turn there until the front end has caught up.
    pub fn report(&self, gap: Gap) {
        match gap {
            Gap::In(stream) => self.hub.fell_behind(stream),
            Gap::Undelivered | Gap::Anywhere => self.hub.close(),
        }
        // A front end that is not listening yet will begin by catching up everywhere.
        let _ = self.gaps.send(gap);
    }

    pub fn gaps(&self) -> broadcast::Receiver<Gap> {
        self.gaps.subscribe()
    }

    /// Applies the config file as it is now. If it is invalid, the old config stays in force.
    pub fn reload(&self) -> anyhow::Result<()> {
        let old = self.config();
        let new = Arc::new(old.source.load()?);
        ensure!(
            new.data_dir == old.data_dir
                && new.host.joins_like(&old.host)
                && new.discord.connects_like(&old.discord),
            "`data_dir`, `journal.url`, `host.name` and the connection to Discord can change only with a restart"
        );
        if old.projects.iter().all(|project| project.agent.is_some()) {
            new.require_agents()?;
        }
        self.hub.reconfigure(new.clone());
        self.config.send_replace(new);
        self.catalog.forget();
        Ok(())
    }

    /// Ends every agent of this front end's, even one whose thread is in no state to do that.
    pub async fn end_agents(&self) {
        self.hub.end_agents(FAREWELL).await;
        let data_dir = &self.config().data_dir;
        for stream in Home::inhabited(data_dir).into_iter().filter(|stream| self.chat.serves(*stream)) {
            Home::of(data_dir, stream).sweep().await;
        }
    }

    /// Whether `stream` is a thread of ours. Asking does not wake it.
    pub async fn knows(&self, stream: StreamId) -> bool {
        let head = self.patiently(|| self.journal.read(move |reader| reader.head(stream))).await;
        // A head that cannot be read is one of ours, and its actor will say what is wrong.
        head.map_or(true, |head| {
            head.is_some_and(|head| head.last > Seq(0) && head.summary.state != State::Deleted)
        })
    }

    pub async fn has_handled(&self, id: MessageId) -> bool {
        let receipt =
            self.patiently(|| self.journal.read(move |reader| reader.receipt(&Cause::message(id)))).await;
        matches!(receipt, Ok(Some(_)))
    }

    /// Records a refusal. False if the message was handled before.
    pub async fn turn_away(&self, id: MessageId) -> bool {
        self.patiently(|| self.journal.turn_away(Cause::message(id))).await.is_ok()
    }

    /// Tries until the journal's storage works again.
    pub async fn patiently<T, F: Future<Output = Result<T, Error>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T, Error> {
        loop {
            match attempt().await {
                Err(Error::Storage(_)) => tokio::time::sleep(Duration::from_secs(1)).await,
                result => return result,
            }
        }
    }

    /// How a new thread of `project` begins, and what its author must be told about that.
    pub async fn opening(
        &self,
        stream: StreamId,
        place: Place,
        project: &Project,
        title: &str,
    ) -> (Opening, Vec<Body>) {
        let mut settings = project.agents[project.agent.as_deref().unwrap_or(DEMO)].defaults.clone();
        let mut remarks = Vec::new();
        if project.worktree {
            // If this fails the directory is missing, so no agent starts in the shared checkout instead.
            let config = self.config();
            let (worktree, branch) = git::Worktree::named(&config.data_dir, stream, None);
            let made = async {
                worktree.create(&config.git_sandbox(project, stream)?, &settings.dir, &branch).await
            }
            .await;
            settings.dir = made.unwrap_or_else(|error| {
                remarks = project.voice.remark(&t!(
                    project.voice,
                    "worktree-failed",
                    error = crate::voice::tail_block(&error)
                ));
                worktree.path
            });
        }
        let title = title.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or(&project.name);
        (
            Opening { place, project: project.name.clone(), title: markdown::shorten(title, 80), settings },
            remarks,
        )
    }

    /// Handles a message in a thread, and posts there whatever it has to say in return.
    pub async fn receive(&self, incoming: Incoming) -> Result<(), Elsewhere> {
        let (stream, id, opening) = (incoming.stream, incoming.message.id, incoming.opening.clone());
        let reply = match self.try_handle(incoming, &self.config()).await {
            Err(SendError::Elsewhere) => return Err(Elsewhere),
            handled => handled.unwrap_or_else(|error| self.explain(&error)),
        };
        if reply.is_empty() { Ok(()) } else { self.reply(stream, id, opening, reply).await }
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
        match self.hub.send(stream, Some(Cause::message(id)), say).await {
            Ok(_) | Err(SendError::Duplicate) => {}
            Err(SendError::Elsewhere) => return Err(Elsewhere),
            Err(SendError::Refused(_)) => drop(self.turn_away(id).await),
            Err(_) => self.reply_directly(stream, id, &reply).await,
        }
        Ok(())
    }

    /// The same where there is no outbox to speak through. It is tried once, and may be lost.
    pub async fn reply_directly(&self, channel: StreamId, id: MessageId, reply: &[Body]) {
        if self.turn_away(id).await
            && let Some(body) = reply.first()
        {
            let _ = self.chat.call(channel, Call::Send { nonce: &format!("r{id}"), body }).await;
        }
    }

    /// Handles a message or a command. What it returns is for the sender, and nothing was changed for it.
    pub async fn handle(&self, incoming: Incoming) -> Vec<Body> {
        self.try_handle(incoming, &self.config()).await.unwrap_or_else(|error| self.explain(&error))
    }

    fn explain(&self, error: &SendError) -> Vec<Body> {
        let config = self.config();
        config.voice().remark(&config.voice().failure(error).unwrap_or_default())
    }

    async fn try_handle(&self, incoming: Incoming, config: &Config) -> Result<Vec<Body>, SendError> {
        let Incoming { stream, opening, message, reply_to, is_admin } = incoming;
        let cause = Some(Cause::message(message.id));
        let voice = config.voice();
        let command = match commands::parse(&message.input.text) {
            Parsed::Typo { word, nearest } => {
                return Ok(voice.remark(&t!(
                    voice,
                    "typo",
                    word = markdown::inline_code(word, 60),
                    nearest = nearest
                )));
            }
            Parsed::Prompt => {
                if opening.is_none() {
                    self.settled(stream).await?;
                }
                within(opening, Request::Message(message).into())
            }
            // It may have taken effect already, and a second `/retry` or `/continue` would repeat a turn.
            Parsed::Command(..) if Some(message.posted) < self.restored => {
                let command = markdown::inline_code(&message.input.text, 60);
                return Ok(voice.remark(&t!(voice, "command-before-restore", command = command)));
            }
            Parsed::Command(spec, args) => {
                let session = match opening {
                    Some(opening) => {
                        self.hub.send(stream, None, within(Some(opening), Command::Tick)).await?
                    }
                    None => self.hub.view(stream).await?,
                };
                let dir = &session.conversations.current().settings.dir;
                let project =
                    config.project_of(session.project(), dir).unwrap_or(config.project(session.project()));
                let call = commands::Call {
                    bridge: self,
                    config,
                    project,
                    voice: &project.voice,
                    stream,
                    session: &session,
                    message: &message,
                    reply_to,
                    is_admin,
                    spec,
                    args,
                };
                match call.plan().await {
                    Ok(Plan::Ask(request)) => request.into(),
                    Ok(Plan::Show(bodies)) => return Ok(bodies),
                    Err(problem) => return Ok(voice.remark(&problem)),
                }
            }
        };
        self.hub.send(stream, cause, command).await.map(|_| Vec::new())
    }

    /// The thread, once we know which of its cards people can see.
    pub async fn settled(&self, stream: StreamId) -> Result<Arc<Session>, SendError> {
        self.hub.view_when(stream, CARD_PATIENCE, |session| !session.outbox.has_card_in_flight()).await
    }
}

fn within(opening: Option<Opening>, command: Command) -> Command {
    match opening {
        Some(opening) => Command::Open { opening, then: Box::new(command) },
        None => command,
    }
}
