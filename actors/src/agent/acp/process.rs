//! The process behind an ACP agent.

use std::path::Path;
use std::{env, io};

use serde_json::{Map, Value, json};
use threadkeeper_journal::Approvals;

use crate::agent::rpc::TOOL_TIMEOUT;
use crate::agent::{Launch, Permissions, Process, TOOL_SERVER, claude, codex};

/// A wrapper script can hide which agent this is, so each gets the variables of all. The user's own win.
pub fn prepare(launch: &Launch) -> io::Result<Process> {
    let mut process = claude::environment(launch);
    let defaults = [
        // opencode also serves HTTP on loopback, to anyone at all unless it has a password.
        ("OPENCODE_SERVER_PASSWORD", launch.unique.clone()),
        ("OPENCODE_PERMISSION", opencode_permission(&launch.permissions).to_string()),
        ("OPENCODE_CONFIG_CONTENT", opencode_config(launch).to_string()),
        ("CODEX_CONFIG", codex::base_config(launch).to_string()),
    ];
    for (name, value) in defaults {
        if env::var_os(name).is_none_or(|inherited| inherited.is_empty()) {
            process.env.entry(name.into()).or_insert(value);
        }
    }
    Ok(process)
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

fn opencode_config(launch: &Launch) -> Value {
    // Otherwise a command that a read-only mode forbids would end the turn.
    let mut config = json!({ "experimental": { "continue_loop_on_deny": true } });
    if !launch.tool_server.is_empty() {
        // The session starts the server, but only an entry here can give it a timeout.
        config["mcp"][TOOL_SERVER] = json!({
            "type": "local",
            "command": launch.tool_server,
            "enabled": false,
            "timeout": TOOL_TIMEOUT.as_millis(),
        });
    }
    config
}

/// As with our own rules, the last entry that matches decides.
fn opencode_permission(permissions: &Permissions) -> Value {
    let mut entries = Map::new();
    let mut add = |name: String, action: Value| {
        entries.shift_remove(&name);
        entries.insert(name, action);
    };
    if permissions.approvals != Approvals::All || permissions.read_only {
        add("bash".into(), "ask".into());
        add("edit".into(), "ask".into());
    }
    // To opencode, `allow` means without asking. To us it only lifts an earlier denial.
    for rule in permissions.tools.0.iter().skip_while(|rule| rule.allow) {
        add(rule.glob.to_lowercase(), if rule.allow { "ask" } else { "deny" }.into());
    }
    if permissions.tools.allows("skill") && !permissions.skills.0.is_empty() {
        let mut skills = Map::new();
        for rule in &permissions.skills.0 {
            skills.shift_remove(&rule.glob);
            skills.insert(rule.glob.clone(), json!(if rule.allow { "allow" } else { "deny" }));
        }
        add("skill".into(), skills.into());
    }
    add(format!("{TOOL_SERVER}_*"), "allow".into());
    entries.into()
}
