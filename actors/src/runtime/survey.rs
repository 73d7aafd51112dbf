//! Asks an installed agent which models it offers, by taking it through its handshake.

use std::sync::Arc;

use threadkeeper_journal::{Exit, Generation, KeeperId, Settings, StreamId};
use tokio::sync::watch;
use uuid::Uuid;

use super::World;
use super::backend::{Backend, Beginning, Listener, Want};
use crate::agent::{Launch, Model, Signal};
use crate::keeper::Home;
use crate::session::{AgentNews, Policy};

pub(super) async fn survey(
    world: Arc<World>,
    project: &str,
    settings: &Settings,
) -> Result<Vec<Model>, Exit> {
    let (setup, unique) = (world.setup(), Uuid::new_v4().to_string());
    let home = Home::at(world.data_dir.join("surveys").join(&unique));
    let launch = setup.launch(StreamId(0), project, settings).map(|launch| {
        Box::new(Launch {
            unique,
            survey: true,
            tool_server: Vec::new(),
            permissions: Default::default(),
            ..launch
        })
    });
    // Nobody will come back for this agent if the bridge dies.
    let policy = setup.policy(project);
    let policy = Policy { detach_grace: policy.stop_grace, ..policy.clone() };

    let (wants, want) = watch::channel(Want::default());
    let mut findings = Findings { wants, models: Vec::new(), exit: None };
    let (keeper, generation) = (KeeperId(1), Generation(1));
    let backend =
        Backend { world, policy, home: home.clone(), keeper, generation, want, listener: &mut findings };
    backend.run(Beginning::Spawn { launch, trust: None, seated: None }).await;
    let _ = std::fs::remove_dir_all(home.dir());
    findings.exit.map_or(Ok(findings.models), Err)
}

struct Findings {
    wants: watch::Sender<Want>,
    models: Vec<Model>,
    /// Set if the agent was gone before it was ready.
    exit: Option<Exit>,
}

impl Listener for &mut Findings {
    async fn hear(&mut self, news: AgentNews) {
        match news {
            AgentNews::Output(report) => report.signals.into_iter().for_each(|(_, signal)| match signal {
                Signal::Offers { models } => self.models = models,
                Signal::Ready { .. } => self.wants.send_modify(|want| want.end = true),
                _ => {}
            }),
            AgentNews::Gone(exit) if !self.wants.borrow().end => self.exit = Some(exit),
            _ => {}
        }
    }
}
