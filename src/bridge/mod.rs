//! The running service: the journal, the actors and the config in force. Front ends reach it through an [`Inbox`].

pub mod access;
pub mod commands;
pub mod control;
pub mod forget;
mod fork;
pub mod hosts;
pub mod http;
mod inbox;
pub mod index;
mod jobs;
mod launch;
mod leftovers;
pub mod new_thread;
mod outlets;
pub mod overview;
pub mod pinned;
pub mod references;
pub mod restore;
pub mod sign_in;
pub mod speech;
pub mod when;
pub mod words;
pub mod workspace;

use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_actors::session::{Opening, Session};
use threadkeeper_actors::{Chat, Options, SendError, SessionRouter, ToolClient};
use threadkeeper_journal::*;
use tokio::sync::{broadcast, mpsc, watch};

use self::commands::Catalog;
pub use self::inbox::{Card, Claim, Click, Elsewhere, Inbox, Submission};
pub use self::jobs::Jobs;
pub use self::launch::TOOL_SERVER_SUBCOMMAND;
pub use self::outlets::{LocalThreads, Outlets};
use crate::config::{Config, DEMO, Project, Source};
use crate::render::{markdown, t, tail_block};

/// How long a message waits to learn whether it came after a card that is on its way to the thread.
const CARD_PATIENCE: Duration = Duration::from_secs(5);
/// How long threads get to hear that their agents were ended.
const FAREWELL: Duration = Duration::from_secs(10);
/// More gaps than this at once count as one [`Gap::Anywhere`].
const GAPS: usize = 256;

pub struct Bridge {
    router: SessionRouter,
    journal: Journal,
    files: Files,
    chat: Arc<dyn Chat>,
    catalog: Catalog,
    config: watch::Sender<Arc<Config>>,
    gaps: broadcast::Sender<Gap>,
    restored: Option<Timestamp>,
    /// Held while a thread gets a number of ours.
    numbering: tokio::sync::Mutex<()>,
    /// Set once the chat service has let us in.
    directory: tokio::sync::SetOnce<Arc<dyn access::Directory>>,
    /// When the index last looked at every thread. Held while it is in use.
    last_scan: Arc<tokio::sync::Mutex<Option<std::time::Instant>>>,
    boards_changed: tokio::sync::Notify,
    /// The web console's address, once it listens.
    console: std::sync::OnceLock<url::Url>,
}

/// Where people may have said, edited or deleted something that the journal has yet to hear of.
#[derive(Clone, Copy)]
pub enum Gap {
    In(StreamId),
    /// Only among the events of the front end's current session that have yet to come, or to be handled.
    Undelivered,
    Anywhere,
}

/// The config, if all that it names exists.
pub fn load_config(source: &Source) -> anyhow::Result<Config> {
    let config = source.load()?;
    if let Some(name) = config.discord.admin_commands.iter().find(|name| commands::find(name).is_none()) {
        let file = source.file();
        anyhow::bail!(
            "{}: discord.admin_commands names `{name}`, which is no command\nhelp: `/help` lists them",
            file.display()
        );
    }
    Ok(config)
}

impl Bridge {
    /// Each connection of an agent to our tools goes to `tools`.
    pub async fn start(
        config: Config,
        journal: Journal,
        outlets: Outlets,
        tools: mpsc::Sender<ToolClient>,
    ) -> anyhow::Result<Arc<Self>> {
        let (data_dir, config, chat) = (config.data_dir.clone(), Arc::new(config), Arc::new(outlets));
        let (restored, files) = (restore::restored(&journal, &config).await?, Files::new(&data_dir));
        let jobs = Arc::new(Jobs::default());
        let options = Options {
            worker: jobs.clone(),
            data_dir,
            journal: journal.clone(),
            chat: chat.clone(),
            setup: config.clone(),
            tools,
            restored,
        };
        let bridge = Arc::new(Self {
            numbering: Default::default(),
            directory: Default::default(),
            last_scan: Default::default(),
            boards_changed: Default::default(),
            console: Default::default(),
            router: SessionRouter::start(options).await?,
            journal,
            files,
            chat,
            catalog: Catalog::default(),
            config: watch::Sender::new(config),
            gaps: broadcast::Sender::new(GAPS),
            restored,
        });
        let _ = jobs.0.set(Arc::downgrade(&bridge));
        Ok(bridge)
    }

    pub fn config(&self) -> Arc<Config> {
        self.config.borrow().clone()
    }

    /// Starts no turn there until the front end has caught up.
    fn report(&self, gap: Gap) {
        match gap {
            Gap::In(stream) => self.router.fell_behind(stream),
            Gap::Undelivered | Gap::Anywhere => self.router.close(),
        }
        // A front end that is not listening yet will begin by catching up everywhere.
        let _ = self.gaps.send(gap);
    }

    /// Applies the config file as it is now. If it is invalid, the old config stays in force.
    pub fn reload(&self) -> anyhow::Result<()> {
        let old = self.config();
        let new = Arc::new(load_config(&old.source)?);
        ensure!(
            new.data_dir == old.data_dir
                && new.host.joins_like(&old.host)
                && new.discord.connects_like(&old.discord)
                && new.web == old.web,
            "`data_dir`, `journal.url`, `host.name`, `[web]` and the connection to Discord can change only with a restart"
        );
        if old.projects.iter().all(|project| project.agent.is_some()) {
            new.require_agents()?;
        }
        self.router.reconfigure(new.clone());
        self.config.send_replace(new);
        self.catalog.forget();
        Ok(())
    }

    /// Ends every agent that is ours to run, even one whose thread is in no state to do that.
    pub async fn end_agents(&self) {
        self.router.end_agents(FAREWELL).await;
        let data_dir = &self.config().data_dir;
        for stream in ThreadDir::inhabited(data_dir).into_iter().filter(|stream| self.chat.serves(*stream)) {
            ThreadDir::of(data_dir, stream).sweep().await;
        }
    }

    /// Whether `stream` is a thread of ours. Asking does not wake it.
    async fn knows(&self, stream: StreamId) -> bool {
        if self.router.has_agent(stream) {
            return true;
        }
        let head = self.retrying(|| self.journal.read(move |reader| reader.head(stream))).await;
        // A head that cannot be read is one of ours, and its actor will say what is wrong.
        head.map_or(true, |head| {
            head.is_some_and(|head| head.last > Seq(0) && head.summary.state != State::Deleted)
        })
    }

    /// Tries until the journal's storage works again.
    async fn retrying<T, F: Future<Output = Result<T, Error>>>(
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
    async fn opening(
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
            let workspace = workspace::Workspace { config: &config, project, thread: stream };
            let made =
                workspace.create_worktree((workspace, &settings.dir), None, workspace::Start::Base).await;
            settings.dir = made.unwrap_or_else(|error| {
                remarks = project.renderer().remark(&t!(
                    project.renderer(),
                    "worktree-failed",
                    error = tail_block(&error)
                ));
                workspace.worktree_for(None).0
            });
        }
        let title = Some(commands::split_task(title).1).filter(|task| !task.is_empty()).unwrap_or(title);
        let title = title.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or(&project.name);
        (
            Opening { place, project: project.name.clone(), title: markdown::shorten(title, 80), settings },
            remarks,
        )
    }

    /// The thread, once we know which of its cards people can see.
    async fn settled(&self, stream: StreamId) -> Result<Arc<Session>, SendError> {
        self.router.view_when(stream, CARD_PATIENCE, |session| !session.outbox.has_card_in_flight()).await
    }

    /// Reads the journal, waiting for as long as its storage fails.
    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Reader) -> Result<T, Error> + Clone + Send + 'static,
    ) -> Result<T, Error> {
        self.retrying(move || self.journal.read(read.clone())).await
    }
}
