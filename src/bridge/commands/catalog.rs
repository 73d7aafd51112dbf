//! The models that each agent says it offers. Asking means starting the agent, so answers are kept a while.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use threadkeeper_actors::SessionRouter;
use threadkeeper_actors::agent::{Model, StoredSession};
use threadkeeper_journal::{Exit, Settings, StreamId};

use crate::config::Project;

const FRESH: Duration = Duration::from_mins(30);

/// By project, agent and provider, so it is as bounded as the config.
type Surveys = HashMap<(String, String, Option<String>), (Instant, Arc<[Model]>)>;

#[derive(Default)]
pub struct Catalog {
    surveys: Mutex<Surveys>,
    /// Surveys take no slot among the live agents, so they run one at a time.
    surveying: tokio::sync::Mutex<()>,
}

impl Catalog {
    pub async fn models(
        &self,
        router: &SessionRouter,
        project: &Project,
        (thread, settings): (StreamId, &Settings),
    ) -> Result<Vec<Model>, Exit> {
        let offered = self.offered(router, project, (thread, settings)).await?;
        // A provider's own list comes first: the agent may never have heard of its models.
        let agent = project.agents.get(&settings.agent);
        let listed = agent.map_or(&[][..], |agent| super::model::listed(agent, settings.provider.as_deref()));
        let describe = |id: &String| {
            let levels = offered
                .iter()
                .find(|model| model.id == *id)
                .or(offered.first())
                .map(|model| model.levels.clone());
            Model { id: id.clone(), name: id.clone(), levels: levels.unwrap_or_default() }
        };
        Ok(if listed.is_empty() { offered.to_vec() } else { listed.iter().map(describe).collect() })
    }

    async fn offered(
        &self,
        router: &SessionRouter,
        project: &Project,
        (thread, settings): (StreamId, &Settings),
    ) -> Result<Arc<[Model]>, Exit> {
        let key = (project.name.clone(), settings.agent.clone(), settings.provider.clone());
        let known = || {
            self.surveys().get(&key).filter(|(at, _)| at.elapsed() < FRESH).map(|(_, models)| models.clone())
        };
        if let Some(models) = known() {
            return Ok(models);
        }
        let _turn = self.surveying.lock().await;
        if let Some(models) = known() {
            return Ok(models);
        }
        let models: Arc<[Model]> = router.survey(&project.name, settings, thread, false).await?.models.into();
        self.surveys().insert(key, (Instant::now(), models.clone()));
        Ok(models)
    }

    /// Those of the thread's directory. They change all the time, so they are not kept.
    pub async fn sessions(
        &self,
        router: &SessionRouter,
        project: &Project,
        settings: &Settings,
        thread: StreamId,
    ) -> Result<Vec<StoredSession>, Exit> {
        let _turn = self.surveying.lock().await;
        Ok(router.survey(&project.name, settings, thread, true).await?.sessions)
    }

    pub fn forget(&self) {
        self.surveys().clear();
    }

    fn surveys(&self) -> MutexGuard<'_, Surveys> {
        self.surveys.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
