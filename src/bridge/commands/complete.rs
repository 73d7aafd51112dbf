//! Suggestions for the argument that is being typed.

use std::sync::Arc;
use std::time::Duration;

use threadkeeper_actors::agent::Model;
use threadkeeper_actors::session::Session;
use threadkeeper_journal::{Settings, StreamId};

use super::choices::choices;
use super::model::levels;
use super::{Spec, is};
use crate::bridge::Bridge;
use crate::config::agent_name;
use crate::render::short_path;

/// Discord waits three seconds. A survey that takes longer goes on, and serves the next keystroke.
const PATIENCE: Duration = Duration::from_secs(2);

/// Elsewhere Discord would say "no options match" under whatever is typed.
pub fn has_suggestions(spec: &Spec) -> bool {
    ["agent", "mode", "model", "path", "provider", "reasoning", "reminders", "switch"].contains(&spec.name)
}

/// The values for `option` that hold `partial`, where the arguments before it are `done`.
pub async fn complete(
    bridge: &Arc<Bridge>,
    (thread, session): (StreamId, &Session),
    spec: &Spec,
    option: &str,
    (done, partial): (&str, &str),
) -> Vec<String> {
    let (config, conversation) = (bridge.config(), session.conversations.current());
    let (project, settings) = (config.project(session.project()), &conversation.settings);
    let known_and = |words: &[&str]| {
        let words = words.iter().map(|word| (*word).to_owned());
        choices(spec.name, project, session).into_iter().chain(words).collect::<Vec<_>>()
    };
    let models_after = async |settings: &Settings, earlier: &[&str]| {
        let models = models(bridge, thread, session.project(), settings).await;
        match earlier {
            [] => models.into_iter().map(|model| model.id).collect(),
            [wanted] => models
                .into_iter()
                .filter(|model| is(&model.id, wanted))
                .flat_map(|model| model.levels)
                .collect(),
            _ => Vec::new(),
        }
    };
    let earlier = crate::bridge::words::arguments(done);
    let candidates = match (if option == "path" { option } else { spec.name }, &earlier[..]) {
        ("model", ["default" | "session" | "switch", rest @ ..] | rest) => models_after(settings, rest).await,
        ("agent", [name, rest @ ..]) if let Some(agent) = project.agents.get(&agent_name(name)) => {
            let has_path = rest.first().is_some_and(|word| word.starts_with(['/', '~']));
            models_after(&agent.defaults, &rest[usize::from(has_path)..]).await
        }
        ("reasoning", []) => levels(&models(bridge, thread, session.project(), settings).await, conversation),
        ("path", _) => {
            let roots = [&project.work_dir].into_iter().chain(&project.allowed_roots);
            roots.map(|dir| short_path(dir)).chain((spec.name == "path").then(|| "reset".into())).collect()
        }
        ("agent" | "provider", []) => known_and(&["reset"]),
        ("mode", []) => known_and(&["next"]),

        ("reminders", _) => session.reminders.all.keys().map(ToString::to_string).collect(),

        (_, []) => known_and(&[]),
        _ => Vec::new(),
    };
    let partial = partial.to_lowercase();
    candidates.iter().filter(|word| word.to_lowercase().contains(&partial)).cloned().collect()
}

async fn models(bridge: &Arc<Bridge>, thread: StreamId, project: &str, settings: &Settings) -> Vec<Model> {
    let (bridge, project, settings) = (bridge.clone(), project.to_owned(), settings.clone());
    let survey = tokio::spawn(async move {
        bridge
            .catalog
            .models(&bridge.router, bridge.config().project(&project), (thread, &settings))
            .await
            .ok()
    });
    tokio::time::timeout(PATIENCE, survey).await.ok().and_then(Result::ok).flatten().unwrap_or_default()
}
