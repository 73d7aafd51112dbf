//! Suggestions for the argument that is being typed.

use std::sync::Arc;
use std::time::Duration;

use threadkeeper_actors::agent::Model;
use threadkeeper_actors::session::Session;
use threadkeeper_journal::Settings;

use super::model::levels;
use super::modes::APPROVALS;
use super::{Spec, is};
use crate::bridge::Bridge;
use crate::config::{DEMO, agent_name};
use crate::voice::approvals_name;

/// Discord waits three seconds. A survey that takes longer goes on, and serves the next keystroke.
const PATIENCE: Duration = Duration::from_secs(2);

/// Whole argument strings that begin as `typed` does.
pub async fn complete(bridge: &Arc<Bridge>, session: &Session, spec: &Spec, typed: &str) -> Vec<String> {
    let (done, partial) = typed.rfind(' ').map_or(("", typed), |space| typed.split_at(space + 1));
    let (config, conversation) = (bridge.config(), session.conversations.current());
    let (project, settings) = (config.project(session.project()), &conversation.settings);
    let words = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect::<Vec<_>>();
    let models_after = async |settings: &Settings, earlier: &[&str]| {
        let models = models(bridge, session.project(), settings).await;
        match earlier.last().and_then(|last| models.iter().find(|model| is(&model.id, last))) {
            Some(model) => model.levels.clone(),
            None => models.into_iter().map(|model| model.id).collect(),
        }
    };
    let earlier: Vec<_> = done.split_whitespace().collect();
    let candidates = match (spec.name, &earlier[..]) {
        ("model", earlier) => models_after(settings, earlier).await,
        ("agent", [name, rest @ ..]) if let Some(agent) = project.agents.get(&agent_name(name)) => {
            models_after(&agent.defaults, rest).await
        }
        ("agent", []) => {
            project.agents.keys().filter(|name| *name != DEMO).cloned().chain(words(&["reset"])).collect()
        }
        ("reasoning", []) => levels(&models(bridge, session.project(), settings).await, conversation),
        ("provider", []) => project
            .agents
            .get(&settings.agent)
            .iter()
            .flat_map(|agent| agent.providers.keys().cloned())
            .collect(),
        ("mode", []) => [project.policy.modes.names(), words(&["next"])].concat(),
        ("approvals", []) => words(&APPROVALS.map(approvals_name)),
        ("switch", []) => session.conversations.all.keys().rev().map(ToString::to_string).collect(),
        ("path", []) => [&project.work_dir]
            .into_iter()
            .chain(&project.allowed_roots)
            .map(|dir| dir.display().to_string())
            .collect(),
        ("quiet", []) => words(&["full", "compact", "quiet"]),
        ("config", []) => words(&["reload"]),
        _ => Vec::new(),
    };
    let partial = partial.to_lowercase();
    candidates
        .iter()
        .filter(|word| word.to_lowercase().contains(&partial))
        .map(|word| format!("{done}{word}"))
        .collect()
}

async fn models(bridge: &Arc<Bridge>, project: &str, settings: &Settings) -> Vec<Model> {
    let (bridge, project, settings) = (bridge.clone(), project.to_owned(), settings.clone());
    let survey = tokio::spawn(async move {
        bridge.catalog.models(&bridge.hub, bridge.config().project(&project), &settings).await.ok()
    });
    tokio::time::timeout(PATIENCE, survey).await.ok().and_then(Result::ok).flatten().unwrap_or_default()
}
