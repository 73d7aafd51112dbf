//! `/model`, `/reasoning` and `/provider`. The choices are always the installed agent's own.

use threadkeeper_actors::agent::Model;
use threadkeeper_actors::session::{Change, Conversation};
use threadkeeper_journal::Settings;

use super::{Call, Plan, Planned, change, is};
use crate::voice::{self, Control, t};

pub async fn model(call: &Call<'_>) -> Planned {
    let (settings, arguments) = (call.settings(), call.arguments());
    match &arguments[..] {
        [] => {
            let models = call.models(settings).await?;
            call.pick("model", models.into_iter().map(|model| (model.id, model.name)).collect())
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
        [] => call.pick("reasoning", levels.into_iter().map(|level| (level.clone(), level)).collect()),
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
                call.voice,
                "status-provider",
                provider = call.voice.or_default(settings.provider.as_deref())
            );
            call.show(&format!("{current}\n{}", call.voice.choices(agent.providers.keys())))
        }
        reset if is(reset, "reset") => change(Change::Provider {
            provider: agent.defaults.provider.clone(),
            model: agent.defaults.model.clone(),
        }),
        wanted => {
            let found = agent.providers.iter().find(|(name, _)| is(name, wanted));
            let (name, provider) =
                found.ok_or_else(|| call.no_such("unknown-provider", wanted, agent.providers.keys()))?;
            let kept = settings
                .model
                .clone()
                .filter(|model| provider.models.is_empty() || provider.models.contains(model));
            change(Change::Provider {
                provider: Some(name.clone()),
                model: kept.or(provider.models.first().cloned()),
            })
        }
    }
}

/// The levels of the conversation's model or, while that is unknown, those that every model takes.
pub(super) fn levels(models: &[Model], conversation: &Conversation) -> Vec<String> {
    let in_force = conversation.settings.model.as_ref().or(conversation.usage.model.as_ref());
    if let Some(model) = models.iter().find(|model| Some(&model.id) == in_force) {
        return model.levels.clone();
    }
    let mut reasoners = models.iter().map(|model| &model.levels).filter(|levels| !levels.is_empty());
    let mut common = reasoners.next().cloned().unwrap_or_default();
    reasoners.for_each(|levels| common.retain(|level| levels.contains(level)));
    common
}

impl Call<'_> {
    async fn models(&self, settings: &Settings) -> Result<Vec<Model>, String> {
        let models = self.bridge.catalog.models(&self.bridge.hub, self.project, settings).await;
        models.map_err(|exit| self.voice.start_failed(&settings.agent, &exit))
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

    /// Shows what is in force, and a menu of values with their names that runs `command`.
    fn pick(&self, command: &'static str, choices: Vec<(String, String)>) -> Planned {
        let current = t!(self.voice, "status-model", model = self.voice.model(self.settings()));
        let mut bodies = self
            .voice
            .remark(&format!("{current}\n{}", self.voice.choices(choices.iter().map(|(value, _)| value))));
        if let Some(last) = bodies.last_mut().filter(|_| !choices.is_empty()) {
            let options = choices.into_iter().map(|(value, name)| [value.clone(), value, name]);
            last.rows.push(voice::menu(Control::Pick(command), &format!("/{command}"), false, options));
        }
        Ok(Plan::Show(bodies))
    }
}
