//! `/model`, `/reasoning` and `/provider`. The choices are always the installed agent's own.

use threadkeeper_actors::agent::Model;
use threadkeeper_actors::session::{Change, Conversation};
use threadkeeper_journal::Settings;

use super::{Call, Planned, change, is};
use crate::config;
use crate::render::t;

pub async fn model(call: &Call<'_>) -> Planned {
    let (settings, arguments) = (call.settings(), call.arguments());
    match &arguments[..] {
        [] => {
            let models = call.models(settings).await?;
            let choices = call.renderer.choices(models.iter().map(|model| &model.id));
            let named = models.into_iter().map(|model| [model.id.clone(), model.id, model.name]);
            call.show_menu(&format!("{}\n{choices}", call.model_in_force()), "model", named)
        }
        [scope, choice @ ..] if is(scope, "default") && !choice.is_empty() => {
            let (model, reasoning) =
                call.choose_model(&Settings { reasoning: None, ..settings.clone() }, choice).await?;
            change(Change::DefaultModel { model: model.unwrap_or_default(), reasoning })
        }
        [scope, choice @ ..] if is(scope, "session") || is(scope, "switch") => call.set_model(choice).await,
        choice => call.set_model(choice).await,
    }
}

pub async fn reasoning(call: &Call<'_>) -> Planned {
    let levels = levels(&call.models(call.settings()).await?, call.session.conversations.current());
    match call.arguments()[..] {
        [] => call.offer(&call.model_in_force(), levels),
        [level] => change(Change::Model {
            model: call.settings().model.clone(),
            reasoning: Some(call.level(&levels, level)?),
        }),
        _ => Err(call.usage()),
    }
}

pub async fn provider(call: &Call<'_>) -> Planned {
    let (settings, agent) = (call.settings(), call.agent(&call.settings().agent)?);
    match call.whole_argument() {
        "" => {
            let current = t!(
                call.renderer,
                "status-provider",
                provider = call.renderer.or_default(settings.provider.as_deref())
            );
            call.offer(&current, call.choices())
        }
        reset if is(reset, "reset") => change(Change::Provider {
            provider: agent.defaults.provider.clone(),
            model: agent.defaults.model.clone(),
        }),
        wanted => {
            let found = agent.providers.iter().find(|(name, _)| is(name, wanted));
            let (name, provider) =
                found.ok_or_else(|| call.no_such("unknown-provider", wanted, agent.providers.keys()))?;
            // A model from another provider's list may mean nothing to this one.
            let is_portable = listed(agent, settings.provider.as_deref()).is_empty();
            let is_served = |model: &String| match &provider.models[..] {
                [] => is_portable,
                models => models.contains(model),
            };
            let model = settings.model.clone().filter(is_served).or(provider.models.first().cloned());
            change(Change::Provider { provider: Some(name.clone()), model })
        }
    }
}

/// The models that the config lists for a provider. With none listed, the agent's own apply.
pub(super) fn listed<'a>(agent: &'a config::Agent, provider: Option<&str>) -> &'a [String] {
    provider.and_then(|name| agent.providers.get(name)).map_or(&[], |provider| &provider.models)
}

/// The levels of the conversation's model or, while that is unknown, those that every model takes.
pub(super) fn levels(models: &[Model], conversation: &Conversation) -> Vec<String> {
    let in_force = conversation.in_force().model;
    if let Some(model) = models.iter().find(|model| Some(&model.id) == in_force.as_ref()) {
        return model.levels.clone();
    }
    let mut reasoners = models.iter().map(|model| &model.levels).filter(|levels| !levels.is_empty());
    let mut common = reasoners.next().cloned().unwrap_or_default();
    reasoners.for_each(|levels| common.retain(|level| levels.contains(level)));
    common
}

impl Call<'_> {
    async fn models(&self, settings: &Settings) -> Result<Vec<Model>, String> {
        let models =
            self.bridge.catalog.models(&self.bridge.router, self.project, (self.stream, settings)).await;
        models.map_err(|exit| self.renderer.start_failed(&settings.agent, &exit))
    }

    async fn set_model(&self, choice: &[&str]) -> Planned {
        let (model, reasoning) = self.choose_model(self.settings(), choice).await?;
        change(Change::Model { model, reasoning })
    }

    /// Checks `MODEL [REASONING]` against the agent of `settings`. Its level stays if the model takes it.
    pub(super) async fn choose_model(
        &self,
        settings: &Settings,
        choice: &[&str],
    ) -> Result<(Option<String>, Option<String>), String> {
        let ([wanted] | [wanted, _]) = choice else { return Err(self.usage()) };
        let models = self.models(settings).await?;
        // Some agents put a provider before each id, and nobody wants to type that on a phone.
        let by_last_part: Vec<_> = models
            .iter()
            .filter(|model| model.id.rsplit('/').next().is_some_and(|last| is(last, wanted)))
            .collect();
        let unique = if let [only] = by_last_part[..] { Some(only) } else { None };
        let model = models.iter().find(|model| is(&model.id, wanted)).or(unique);
        let model = model
            .ok_or_else(|| self.no_such("unknown-model", wanted, models.iter().map(|model| &model.id)))?;
        let reasoning = match choice.get(1) {
            Some(level) => Some(self.level(&model.levels, level)?),
            None => settings.reasoning.clone().filter(|level| model.levels.contains(level)),
        };
        Ok((Some(model.id.clone()), reasoning))
    }

    fn level(&self, levels: &[String], wanted: &str) -> Result<String, String> {
        levels
            .iter()
            .find(|level| is(level, wanted))
            .cloned()
            .ok_or_else(|| self.no_such("unknown-level", wanted, levels))
    }

    pub(super) fn model_in_force(&self) -> String {
        let settings = self.session.conversations.current().in_force();
        t!(self.renderer, "status-model", model = self.renderer.model(&settings))
    }
}
