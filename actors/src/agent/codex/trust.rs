//! A repository's own settings for Codex, which take effect only in a trusted directory.

use std::path::{Path, PathBuf};

use super::user_config::{UserConfig, codex_home, read_regular_file};
use crate::agent::Launch;

/// What, in a `.codex` directory, can start programs or allow commands.
pub const SETTINGS: [&str; 4] = ["config.toml", "hooks.json", "rules", "agents"];

pub fn repository_settings(launch: &Launch) -> Vec<PathBuf> {
    awaiting_trust(launch).iter().flat_map(|dir| settings_in(dir)).collect()
}

/// The value for `--config` that trusts the launch's repository for one process, if that is called for.
pub fn config_override(launch: &Launch) -> Option<String> {
    let dirs = if launch.trusts_repository { awaiting_trust(launch) } else { Vec::new() };
    let entry =
        |dir: &PathBuf| format!("{}={{trust_level='trusted'}}", toml::Value::from(&*dir.to_string_lossy()));
    let entries: Vec<_> = dirs.iter().map(entry).collect();
    (!entries.is_empty()).then(|| format!("projects={{{}}}", entries.join(",")))
}

/// The directories, from the launch's up to the repository's root, whose settings the user has not trusted.
fn awaiting_trust(launch: &Launch) -> Vec<PathBuf> {
    let dir = launch.dir.canonicalize().unwrap_or_else(|_| launch.dir.clone());
    let root = dir.ancestors().find(|dir| dir.join(".git").exists()).unwrap_or(&dir);
    let projects = UserConfig::load(launch).ok().and_then(|config| config.projects).unwrap_or_default();
    let checkout = main_checkout(root);
    let is_trusted = |dir: &Path| {
        let mut keys = [dir, root].into_iter().chain(checkout.as_deref());
        keys.find_map(|key| projects.get(key)?.trust_level.as_deref()) == Some("trusted")
    };
    let home = codex_home(launch).canonicalize().ok();
    dir.ancestors()
        .take_while(|dir| dir.starts_with(root))
        .filter(|dir| {
            Some(dir.join(".codex")) != home && settings_in(dir).next().is_some() && !is_trusted(dir)
        })
        .map(Path::to_owned)
        .collect()
}

fn settings_in(dir: &Path) -> impl Iterator<Item = PathBuf> {
    let paths = SETTINGS.iter().map(|name| dir.join(".codex").join(name));
    paths.filter(|path| path.symlink_metadata().is_ok())
}

/// Codex trusts a worktree if it trusts the checkout that this belongs to.
fn main_checkout(worktree: &Path) -> Option<PathBuf> {
    let pointer = read_regular_file(&worktree.join(".git")).ok()?;
    let git_dir = worktree.join(pointer.strip_prefix("gitdir:")?.trim()).canonicalize().ok()?;
    let worktrees = git_dir.parent().filter(|parent| parent.ends_with("worktrees"))?;
    Some(worktrees.parent()?.parent()?.to_owned())
}
