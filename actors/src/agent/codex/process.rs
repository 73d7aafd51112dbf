//! The process behind Codex, and what our sandbox must know of it.

use std::io;

use threadkeeper_journal::Restriction;

use super::stand_in::StandIn;
use super::user_config::{UserConfig, codex_home};
use super::{tools, trust};
use crate::agent::{Footprint, Launch, Process};
use crate::sandbox::Enforcer;

/// What in Codex's home is the user's to change, beside [`trust::SETTINGS`]. `packages` holds its program.
const HOME_SETTINGS: [&str; 4] = [".env", "AGENTS.md", "AGENTS.override.md", "packages"];

pub fn prepare(launch: &Launch) -> io::Result<Process> {
    let mut command = launch.command.clone();
    if !command.iter().any(|word| word == "app-server") {
        command.push("app-server".into());
    }
    if let Some(trust) = trust::config_override(launch) {
        command.extend(["--config".into(), trust]);
    }
    Ok(Process { command, env: launch.env.clone(), footprint: footprint(launch)?, ..Process::default() })
}

pub fn unenforceable(launch: &Launch) -> Option<Restriction> {
    // A config that cannot be read fails the start, with a better message than this could give.
    tools::unenforceable(&launch.permissions.tools).or_else(|| stand_in(launch).ok()?.err())
}

fn footprint(launch: &Launch) -> io::Result<Footprint> {
    let home = codex_home(launch);
    // What ours cannot stand in for, the handshake refuses.
    let StandIn { read_only, denied } = stand_in(launch)?.unwrap_or_default();
    // The directory of rules is made beforehand, since only what exists can be kept from changing.
    let mut state_dirs = vec![home.clone(), home.join("rules")];
    state_dirs.extend(launch.variable("CODEX_SQLITE_HOME").map(Into::into));
    Ok(Footprint {
        state_dirs,
        state_files: Vec::new(),
        settings: trust::SETTINGS.iter().chain(&HOME_SETTINGS).map(|name| home.join(name)).collect(),
        blank_settings: vec![(home.join("config.toml"), ""), (home.join("hooks.json"), "{}\n")],
        denied: denied.into_iter().collect(),
        read_only: read_only || launch.permissions.read_only,
    })
}

fn stand_in(launch: &Launch) -> io::Result<Result<StandIn, Restriction>> {
    Ok(match launch.sandbox {
        Some(Enforcer::Landlock) => StandIn::new(&UserConfig::load(launch)?, launch),
        Some(Enforcer::Bubblewrap) | None => Ok(StandIn::default()),
    })
}
