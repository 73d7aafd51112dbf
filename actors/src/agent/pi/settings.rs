//! Where Pi keeps its state, and the files that say what it may run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::agent::{Footprint, Launch, stored};

/// What Pi loads from its own directory, and from the `.pi` of a project that it trusts.
const RESOURCES: [&str; 8] = [
    "APPEND_SYSTEM.md",
    "SYSTEM.md",
    "extensions",
    "mcp.json",
    "prompts",
    "settings.json",
    "skills",
    "themes",
];

/// What else in its own directory holds programs, names them or instructs the model.
const USER_SETTINGS: [&str; 8] =
    ["AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "bin", "git", "models.json", "npm", "trust.json"];

const TRUST_FLAGS: [&str; 4] = ["--approve", "-a", "--no-approve", "-na"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    default_project_trust: String,
}

fn agent_dir(launch: &Launch) -> PathBuf {
    let dir = launch.configured_dir("PI_CODING_AGENT_DIR", ".pi/agent");
    dir.strip_prefix("~").map_or_else(|_| dir.clone(), |below| launch.home().join(below))
}

/// Where a thread's own sessions are kept.
pub fn directory(launch: &Launch) -> PathBuf {
    launch.state_dir.join("pi")
}

/// Where Pi keeps the sessions that were begun in a terminal.
pub fn sessions_dir(launch: &Launch) -> PathBuf {
    let name = launch.dir.to_string_lossy().trim_start_matches('/').replace(['/', '\\', ':'], "-");
    agent_dir(launch).join("sessions").join(format!("--{name}--"))
}

pub fn footprint(launch: &Launch) -> Footprint {
    let dir = agent_dir(launch);
    Footprint {
        settings: RESOURCES.iter().chain(&USER_SETTINGS).map(|name| dir.join(name)).collect(),
        state_dirs: [dir].into_iter().chain((!launch.survey).then(|| directory(launch))).collect(),
        read_only: launch.permissions.read_only,
        ..Footprint::default()
    }
}

/// Empty where the user has told Pi what to do, be it yes or no: Pi then follows that.
pub fn repository_settings(launch: &Launch) -> Vec<PathBuf> {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let (dir, home) = (real(&launch.dir), real(&launch.home()));
    let skills = dir.ancestors().filter(|dir| *dir != home).map(|dir| dir.join(".agents/skills"));
    let resources = RESOURCES.iter().map(|name| dir.join(".pi").join(name));
    let found: Vec<_> = resources.chain(skills).filter(|path| path.exists()).collect();
    if found.is_empty() || has_decided(launch, &dir) { Vec::new() } else { found }
}

fn has_decided(launch: &Launch, dir: &Path) -> bool {
    let own = agent_dir(launch);
    let saved: BTreeMap<PathBuf, Option<bool>> =
        stored::settings(&own.join("trust.json")).unwrap_or_default();
    let settings: Option<Settings> = stored::settings(&own.join("settings.json"));
    launch.command.iter().any(|argument| TRUST_FLAGS.contains(&argument.as_str()))
        || dir.ancestors().any(|dir| saved.get(dir).is_some_and(Option::is_some))
        || settings.is_some_and(|settings| matches!(&*settings.default_project_trust, "always" | "never"))
}
