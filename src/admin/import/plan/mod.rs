//! From the bytes of cc-connect's files to what they mean here. Nothing in this module touches the world.

mod access;
mod agents;
mod config;
mod jobs;
mod keys;
mod sessions;

use std::collections::BTreeMap;

use serde_json::Value;

pub use self::jobs::{Job, When};
pub use self::keys::set;
use self::keys::{Keys, Notes};
pub use self::sessions::Conversation;
use crate::config::text::{decode, toml_slip};

/// The JSON files of cc-connect's data directory, by their paths within it.
pub type Files = BTreeMap<String, Vec<u8>>;

pub struct Options<'a> {
    /// Each project of cc-connect's is a bot of its own, so one is taken: by default the first on Discord.
    pub project: Option<&'a str>,
    /// Makes a path of the config's absolute, with its variables expanded.
    pub resolve: &'a dyn Fn(&str) -> String,
}

pub struct Plan {
    pub project: String,
    pub config: toml::Table,
    /// By the id of a thread or a channel. Only Discord can tell which it is.
    pub places: BTreeMap<u64, Place>,
    /// When cc-connect last handled anything.
    pub last_activity: Option<jiff::Timestamp>,
    /// What does not carry over as it was, and why. These name keys, and never a secret value.
    pub left_out: Vec<String>,
}

#[derive(Default)]
pub struct Place {
    pub conversations: Vec<Conversation>,
    pub jobs: Vec<Job>,
}

/// Where the config says that the state is.
pub fn data_dir(config: &[u8]) -> Result<String, String> {
    let dir = Keys::new(tables(config)?, &Notes::default()).text("data_dir");
    Ok(dir.unwrap_or_else(|| "~/.cc-connect".into()))
}

pub fn plan(config: &[u8], files: &Files, options: &Options<'_>) -> Result<Plan, String> {
    let notes = Notes::default();
    let (config, project) = config::convert(Keys::new(tables(config)?, &notes), files, options)?;
    for (name, _) in files.iter().filter(|(_, bytes)| bytes.trim_ascii().is_empty()) {
        notes.add(format!("{name}: it is empty"));
    }
    let mut places = BTreeMap::new();
    let last_activity = sessions::read(files, &project, &mut places, &notes)?;
    jobs::read(files, &project.name, &mut places, &notes)?;
    Ok(Plan { project: project.name, config, places, last_activity, left_out: notes.into_list() })
}

fn tables(config: &[u8]) -> Result<toml::Table, String> {
    let text = decode(config).ok_or("the config is not text; save it as UTF-8")?;
    text.parse().map_err(|error: toml::de::Error| {
        let (line, advice) = toml_slip(&text, &error);
        format!("the config is not TOML at line {line}: {}{advice}", error.message())
    })
}

/// `Null` if there is no such file, or it is empty.
fn json(files: &Files, name: &str) -> Result<Value, String> {
    let damaged = |why: String| {
        format!("{name} is damaged: {why}\nhelp: repair it, or move it away to import the rest")
    };
    match files
        .get(name)
        .map(|bytes| decode(bytes).ok_or_else(|| damaged("it is not UTF-8".into())))
        .transpose()?
    {
        Some(text) if !text.trim().is_empty() => {
            serde_json::from_str(&text).map_err(|error| damaged(error.to_string()))
        }
        _ => Ok(Value::Null),
    }
}

/// A string that is not blank.
fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
}

/// Go writes an empty map as `null`.
fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The thread or channel in a key such as `discord:THREAD` or `discord:CHANNEL:USER`.
fn place_of(key: &str) -> Option<u64> {
    key.rsplit_once("discord:")?.1.split(':').next()?.trim().parse().ok().filter(|id| *id > 0)
}
