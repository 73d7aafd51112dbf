//! The process behind an ACP agent.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;
use uuid::Uuid;

use super::kind::{Kind, needs_read_only_directory};
use super::{opencode, unknown};
use crate::agent::{Footprint, Launch, Process, claude, codex};

/// A wrapper script can hide which agent this is, so each gets the variables of all.
pub fn prepare(launch: &Launch) -> io::Result<Process> {
    let kind = Kind::run_by(&launch.command);
    refuse_untrusted_programs(kind, launch)?;
    let mut process = claude::environment(launch);

    // opencode also serves HTTP on loopback, to anyone at all unless it has a password.
    let password = launch.variable("OPENCODE_SERVER_PASSWORD").unwrap_or_else(|| Uuid::new_v4().to_string());
    process.env.insert("OPENCODE_SERVER_PASSWORD".into(), password);
    // Behind a wrapper, nobody has been asked about opencode's settings in the repository.
    let trusts_repository = launch.trusts_repository && kind == Kind::Opencode;
    if !trusts_repository {
        process.env.insert("OPENCODE_DISABLE_PROJECT_CONFIG".into(), "1".into());
    }
    for (variable, ours) in [
        ("OPENCODE_CONFIG_CONTENT", opencode::install(launch, trusts_repository)?),
        ("CODEX_CONFIG", codex::base_config(launch)),
    ] {
        // A value that is not JSON is left for the agent, or for our handshake with it, to refuse.
        if let Ok(mut config) = launch.variable(variable).map_or(Ok(Value::Null), |own| own.parse()) {
            merge(&mut config, ours);
            process.env.insert(variable.into(), config.to_string());
        }
    }

    let footprint = match kind {
        Kind::Claude => claude::footprint(launch),
        Kind::Codex => (codex::DRIVER.prepare)(launch)?.footprint,
        Kind::Opencode => opencode::footprint(launch),
        Kind::Other => unknown::footprint(launch),
    };
    Ok(Process {
        footprint: Footprint { read_only: needs_read_only_directory(launch), ..footprint },
        ..process
    })
}

pub fn repository_settings(launch: &Launch) -> Vec<PathBuf> {
    match Kind::run_by(&launch.command) {
        Kind::Claude => claude::repository_settings(launch),
        Kind::Codex => (codex::DRIVER.repository_settings)(launch),
        Kind::Opencode => opencode::repository_settings(launch),
        Kind::Other => Vec::new(),
    }
}

/// Two agents cannot be kept from running what a repository names. A survey opens its session elsewhere.
fn refuse_untrusted_programs(kind: Kind, launch: &Launch) -> io::Result<()> {
    let reason = match kind {
        _ if launch.trusts_repository || launch.survey => return Ok(()),
        Kind::Codex if !repository_settings(launch).is_empty() => {
            "codex-acp always loads a repository's .codex. Trust the repository, or use the protocol `codex`"
        }
        Kind::Opencode if opencode::has_plugins(launch) => {
            "opencode always runs a repository's plugins. Trust the repository, or remove them"
        }
        Kind::Claude | Kind::Codex | Kind::Opencode | Kind::Other => return Ok(()),
    };
    Err(io::Error::other(reason))
}

/// Adds `ours` to the user's `config`.
fn merge(config: &mut Value, ours: Value) {
    match (config, ours) {
        (Value::Object(fields), Value::Object(ours)) => {
            for (name, value) in ours {
                merge(fields.entry(name).or_insert(Value::Null), value);
            }
        }
        (Value::Array(items), Value::Array(ours)) => items.extend(ours),
        (config, ours) => *config = ours,
    }
}

pub fn handoff(launch: &Launch) -> Option<Vec<String>> {
    let program = launch.command.first()?;
    let [program, flag] = match Path::new(program).file_name()?.to_str()? {
        "opencode" => [program, "--session"],
        "codex-acp" => ["codex", "resume"],
        "claude-agent-acp" | "claude-code-acp" => ["claude", "--resume"],
        _ => return None,
    };
    Some(vec![program.into(), flag.into(), launch.session.clone()?])
}
