//! Asks an installed agent which models it offers, or which sessions it has, by taking it through its handshake.

use std::sync::Arc;

use async_trait::async_trait;
use threadkeeper_journal::{Exit, ExitCause, Generation, KeeperId, Settings, StreamId, Term};
use tokio::sync::mpsc;
use uuid::Uuid;

use super::RuntimeContext;
use super::backend::{BackendActor, Message, Start};
use super::child::{Child, Parent};
use crate::agent::{Launch, Model, Signal, StoredSession};
use crate::driver::DesiredState;
use crate::keeper::ThreadDir;
use crate::session::{AgentNews, Command, Policy};

#[derive(Default)]
pub struct Survey {
    pub models: Vec<Model>,
    /// Those of its directory, the latest first.
    pub sessions: Vec<StoredSession>,
}

pub(super) async fn survey(
    runtime: Arc<RuntimeContext>,
    project: &str,
    settings: &Settings,
    (thread, lists_sessions): (StreamId, bool),
) -> Result<Survey, Exit> {
    let (setup, unique) = (runtime.setup(), Uuid::new_v4().to_string());
    let dir = ThreadDir::at(runtime.data_dir.join("surveys").join(&unique));

    let launch = setup.launch(thread, project, settings)?;
    if let Some(list) = launch.dialect.driver().sessions.list.filter(|_| lists_sessions) {
        let sessions = tokio::task::spawn_blocking(move || list(&launch)).await.unwrap_or_default();
        return Ok(Survey { sessions, ..Survey::default() });
    }
    let launch = Launch {
        unique,
        survey: true,
        lists_sessions,
        tool_server: Vec::new(),
        permissions: Default::default(),
        ..launch
    };
    let (parent, commands) = mpsc::channel(1);
    let backend = BackendActor {
        runtime,
        parent: Arc::new(parent),
        stream: StreamId(0),
        project: project.to_owned(),
        // Nobody will come back for this agent if the bridge dies.
        policy: Policy { detach_grace: setup.policy(project).stop_grace, ..setup.policy(project).clone() },
        dir: dir.clone(),
        keeper: KeeperId(1),
        generation: Generation(1),
        term: Term::default(),
    };
    let arguments = (Start::Spawn(Ok(Box::new(launch))), DesiredState::default());
    let backend = Child::spawn(backend, arguments, None, Term::default()).await;
    let backend = backend.map_err(|error| ExitCause::CannotStart { error: error.to_string() })?;
    backend.send(Message::SlotGranted);
    let survey = listen(&backend, commands).await;
    let _ = std::fs::remove_dir_all(dir.dir());
    survey
}

/// Ends the agent once it is ready. The error says why it was gone before that.
async fn listen(backend: &Child<Message>, mut commands: mpsc::Receiver<Command>) -> Result<Survey, Exit> {
    let (mut offered, mut was_ready) = (Survey::default(), false);
    while let Some(Command::Agent { news, .. }) = commands.recv().await {
        let signals = match news {
            AgentNews::Output(report) => report.signals,
            AgentNews::Gone(exit) => return if was_ready { Ok(offered) } else { Err(exit) },
            _ => continue,
        };
        for (_, signal) in signals {
            if let Signal::Offers { models } = signal {
                offered.models = models;
            } else if let Signal::Sessions { sessions } = signal {
                offered.sessions = sessions;
            } else if let Signal::Ready { .. } = signal {
                was_ready = true;
                backend
                    .send(Message::Desire(Box::new(DesiredState { end: true, ..DesiredState::default() })));
            }
        }
    }
    Err(ExitCause::KeeperLost {}.into())
}

#[async_trait]
impl Parent for mpsc::Sender<Command> {
    async fn tell(&self, command: Command) {
        let _ = self.send(command).await;
    }
}
