//! What opencode would load from a repository.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use crate::agent::Launch;

const CONFIG_FILES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
const CONFIG_DIR: &str = ".opencode";
const MAX_CONFIG_BYTES: u64 = 1 << 20;

/// The directories in which it looks: from the launch's own up to the repository's root, if there is one.
fn directories(launch: &Launch) -> impl Iterator<Item = &Path> {
    let root = launch.dir.ancestors().position(|dir| exists(&dir.join(".git")));
    launch.dir.ancestors().take(root.map_or(usize::MAX, |at| at + 1))
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn settings(launch: &Launch) -> Vec<PathBuf> {
    let users_own = launch.home().join(CONFIG_DIR);
    let in_dir = |dir: &Path| [CONFIG_FILES[0], CONFIG_FILES[1], CONFIG_DIR].map(|name| dir.join(name));
    directories(launch).flat_map(in_dir).filter(|path| *path != users_own && exists(path)).collect()
}

/// The files of instructions that it reads only together with the settings.
pub fn instructions(launch: &Launch) -> Vec<PathBuf> {
    let found = |name| directories(launch).map(|dir| dir.join(name)).filter(|path| exists(path)).collect();
    ["AGENTS.md", "CLAUDE.md"]
        .map(found)
        .into_iter()
        .find(|files: &Vec<_>| !files.is_empty())
        .unwrap_or_default()
}

/// opencode runs a repository's plugins even when it is told to ignore the repository's settings.
pub fn has_plugins(launch: &Launch) -> bool {
    settings(launch).iter().any(|path| {
        if !path.ends_with(CONFIG_DIR) {
            return may_name_plugins(path);
        }
        ["plugin", "plugins"].iter().any(|name| exists(&path.join(name)))
            || CONFIG_FILES.iter().map(|name| path.join(name)).any(|it| exists(&it) && may_name_plugins(&it))
    })
}

/// Errs towards yes: a link, a pipe, a huge file or an escape could each hide the key.
fn may_name_plugins(config: &Path) -> bool {
    let read = || {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(config, flags, Mode::empty()).ok()?);
        file.metadata().ok().filter(|it| it.is_file() && it.len() < MAX_CONFIG_BYTES)?;
        let mut text = String::new();
        file.take(MAX_CONFIG_BYTES).read_to_string(&mut text).ok()?;
        Some(text)
    };
    read().is_none_or(|text| text.contains("\"plugin") || text.contains("\\u"))
}
