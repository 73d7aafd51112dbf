//! Registers the command table as slash commands.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::json;
use serenity::all::{CommandOptionType, CommandType, CreateCommand, CreateCommandOption};
use serenity::http::Route;

use super::Discord;
use super::rest::Put;
use crate::bridge::commands::{Kind, Spec, TABLE, has_suggestions};
use crate::render::markdown::shorten;
use crate::render::{Renderer, t};

const DESCRIPTION: usize = 100;
/// The other aliases would only crowd the picker.
const ALIASES: [&str; 3] = ["current", "dir", "session"];

/// Now and after each reload, which can change their language.
pub(super) async fn register(discord: &Discord) {
    let mut reloads = discord.inbox.reloads();
    register_if_changed(discord).await;
    while reloads.changed().await.is_ok() {
        register_if_changed(discord).await;
    }
}

/// One bulk write, and only if something changed: Discord allows few of them in a day.
async fn register_if_changed(Discord { api, inbox, .. }: &Discord) {
    let config = inbox.config();
    let context_menu = CreateCommand::new(t!(config.renderer(), "why-menu")).kind(CommandType::Message);
    let commands = TABLE.iter().flat_map(|spec| {
        let names = spec.names().filter(|name| *name == spec.name || ALIASES.contains(name));
        names.map(|name| command(name, spec, &config.renderer()))
    });
    let commands = json!(Vec::from_iter(commands.chain([context_menu])));
    let mut hasher = DefaultHasher::new();
    commands.hash(&mut hasher);

    let application = api.identity.application;
    let note = format!("discord:commands:{application}");
    if inbox.note(&note).await == Ok(Some(hasher.finish())) {
        return;
    }
    match api
        .rest
        .insist(Put, Route::Commands { application_id: application }, |request| request.json(&commands))
        .await
    {
        Ok(_) => drop(inbox.set_note(&note, hasher.finish()).await),
        Err(error) => {
            tracing::warn!(%error, "cannot register the slash commands; their text forms still work")
        }
    }
}

fn command(name: &str, spec: &Spec, renderer: &Renderer) -> CreateCommand {
    let option = |(name, kind): &(&str, Kind)| {
        let option = |kind| CreateCommandOption::new(kind, *name, t!(renderer, &format!("option-{name}")));
        match kind {
            Kind::Number | Kind::Labelled => option(CommandOptionType::Integer).min_int_value(1),
            Kind::Choice(words) => words.iter().fold(option(CommandOptionType::String), |option, word| {
                option.add_string_choice(*word, *word)
            }),
            Kind::Word => option(CommandOptionType::String).set_autocomplete(has_suggestions(spec)),
            Kind::Text => option(CommandOptionType::String).required(!spec.usage.starts_with('[')),
        }
    };
    CreateCommand::new(name)
        .kind(CommandType::ChatInput)
        .description(shorten(&t!(renderer, &format!("help-{}", spec.name)), DESCRIPTION))
        .set_options(spec.options.iter().map(option).collect())
}
