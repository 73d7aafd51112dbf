//! Registers the command table as slash commands.

use std::hash::{DefaultHasher, Hash, Hasher};

use reqwest::Method;
use serde_json::{Value, json};

use super::Discord;
use crate::commands::{Spec, TABLE, has_suggestions};
use crate::markdown::shorten;
use crate::voice::{Voice, t};

const DESCRIPTION: usize = 100;
/// The other aliases would only crowd the picker.
const ALIASES: [&str; 3] = ["current", "dir", "session"];

/// Now and after each reload, which can change their language.
pub(super) async fn register(discord: &Discord) {
    let mut reloads = discord.bridge.reloads();
    register_if_changed(discord).await;
    while reloads.changed().await.is_ok() {
        register_if_changed(discord).await;
    }
}

/// One bulk write, and only if something changed: Discord allows few of them in a day.
async fn register_if_changed(Discord { api, bridge, .. }: &Discord) {
    let config = bridge.config();
    let context_menu = json!({ "type": 3, "name": t!(config.voice(), "why-menu") });
    let commands = TABLE.iter().flat_map(|spec| {
        let names = spec.names().filter(|name| *name == spec.name || ALIASES.contains(name));
        names.map(|name| command(name, spec, config.voice()))
    });
    let commands: Value = commands.chain([context_menu]).collect();
    let mut hasher = DefaultHasher::new();
    commands.to_string().hash(&mut hasher);

    let application = api.identity.application;
    let note = format!("discord:commands:{application}");
    let name = note.clone();
    if bridge.journal.read(move |reader| reader.note(&name)).await == Ok(Some(hasher.finish())) {
        return;
    }
    match api
        .rest
        .insist::<Value>(Method::PUT, &format!("/applications/{application}/commands"), Some(&commands))
        .await
    {
        Ok(_) => drop(bridge.journal.set_note(note, hasher.finish()).await),
        Err(error) => {
            tracing::warn!(%error, "cannot register the slash commands; their text forms still work")
        }
    }
}

/// Its one option is the rest of the line, so that it is parsed exactly as the text form is.
fn command(name: &str, spec: &Spec, voice: &Voice) -> Value {
    let option = json!({
        "type": 3,
        "name": "args",
        "description": shorten(spec.usage, DESCRIPTION),
        "autocomplete": has_suggestions(spec),
    });
    json!({
        "type": 1,
        "name": name,
        "description": shorten(&t!(voice, &format!("help-{}", spec.name)), DESCRIPTION),
        "options": Vec::from_iter((!spec.usage.is_empty()).then_some(option)),
    })
}
