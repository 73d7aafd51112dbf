//! Where Claude Code keeps its state, and the files that say what it may do.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::agent::{Footprint, Launch, stored};

/// What in its configuration directory allows tools, runs programs or instructs the model.
const USER_SETTINGS: [&str; 10] = [
    "CLAUDE.md",
    "agents",
    "commands",
    "hooks",
    "output-styles",
    "plugins",
    "rules",
    "settings.json",
    "settings.local.json",
    "skills",
];

/// The same in a repository. A skill, a command or an agent can bring hooks and allow rules of its own.
const REPOSITORY_SETTINGS: [&str; 5] =
    ["agents", "commands", "settings.json", "settings.local.json", "skills"];

#[derive(Deserialize)]
struct GlobalConfig {
    projects: BTreeMap<PathBuf, Project>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Project {
    #[serde(default)]
    has_trust_dialog_accepted: bool,
}

#[derive(Deserialize)]
struct Settings {
    sandbox: Sandbox,
}

#[derive(Deserialize)]
struct Sandbox {
    enabled: bool,
}

fn config_dir(launch: &Launch) -> PathBuf {
    launch.configured_dir("CLAUDE_CONFIG_DIR", ".claude")
}

/// It holds the account, the trusted directories and the user's MCP servers.
fn global_config(launch: &Launch) -> PathBuf {
    launch.configured_dir("CLAUDE_CONFIG_DIR", "").join(".claude.json")
}

pub fn sessions(launch: &Launch) -> Vec<crate::agent::StoredSession> {
    let name = real(&launch.dir).to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    crate::agent::sessions::in_files(&config_dir(launch).join("projects").join(name))
}

pub fn footprint(launch: &Launch) -> Footprint {
    let (config, global) = (config_dir(launch), global_config(launch));
    Footprint {
        // Claude Code does without writing its global config, and even without having one.
        settings: USER_SETTINGS.iter().map(|name| config.join(name)).chain([global.clone()]).collect(),
        blank_settings: vec![(config.join("settings.json"), "{}\n")],
        state_dirs: vec![config],
        state_files: vec![global],
        ..Footprint::default()
    }
}

/// Without a terminal, Claude Code takes all of these up and asks nobody.
pub fn repository_settings(launch: &Launch) -> Vec<PathBuf> {
    let (dir, home) = (real(&launch.dir), real(&launch.home()));
    let above = || dir.ancestors().filter(|dir| *dir != home);
    let project = project_dirs(&dir, &home).into_iter();
    let settings = project.flat_map(|dir| REPOSITORY_SETTINGS.map(|name| dir.join(".claude").join(name)));
    // The search for MCP servers does not stop at the repository's root.
    let mut found: Vec<_> = settings.chain(above().map(|dir| dir.join(".mcp.json"))).collect();
    found.retain(|path| path.symlink_metadata().is_ok());
    if found.is_empty() || is_trusted(launch, &project_dirs(&dir, &home)) { Vec::new() } else { found }
}

/// `dir` and those above it, up to the root of its repository. What is in the home is the user's own.
fn project_dirs<'a>(dir: &'a Path, home: &Path) -> Vec<&'a Path> {
    let root = dir.ancestors().position(|dir| dir.join(".git").exists());
    dir.ancestors().take(root.map_or(usize::MAX, |root| root + 1)).take_while(|dir| *dir != home).collect()
}

fn is_trusted(launch: &Launch, dirs: &[&Path]) -> bool {
    stored::settings(&global_config(launch)).is_some_and(|GlobalConfig { projects }| {
        dirs.iter().filter_map(|dir| projects.get(*dir)).any(|project| project.has_trust_dialog_accepted)
    })
}

/// Whether the settings in force have Claude Code run its commands in a sandbox of its own.
pub fn wants_own_sandbox(launch: &Launch) -> bool {
    let project = ["settings.local.json", "settings.json"].map(|name| launch.dir.join(".claude").join(name));
    let project = project.into_iter().filter(|_| launch.trusts_repository);
    let mut files = project.chain([config_dir(launch).join("settings.json")]);
    files.find_map(|file| stored::settings(&file)).is_some_and(|Settings { sandbox }| sandbox.enabled)
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
