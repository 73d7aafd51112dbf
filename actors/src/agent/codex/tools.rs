//! Holds Codex to a mode's rules for tools: by switching a tool off, or by making Codex ask about it.

use serde_json::{Map, Value, json};
use threadkeeper_journal::Restriction;
use wildmatch::WildMatch;

use super::user_config::UserConfig;
use crate::agent::{Launch, Rules, TOOL_SERVER};

/// The tools that can be switched off, by the names that the model knows, with the keys that do it.
const SWITCHES: [(&[&str], &[&str]); 7] = [
    (&["exec_command"], &["features.shell_tool"]),
    (&["view_image"], &["features.view_image"]),
    (&["image_gen", "imagegen", "image_generation"], &["features.image_generation"]),
    (&["sleep"], &["features.sleep_tool"]),
    (&["update_plan"], &["tools.update_plan.enabled"]),
    (&["request_user_input", "request_user_input_async"], &["tools.experimental_request_user_input.enabled"]),
    (&SUB_AGENT_TOOLS, &["features.multi_agent", "features.multi_agent_v2", "agents.enabled"]),
];

const SUB_AGENT_TOOLS: [&str; 10] = [
    "spawn_agent",
    "send_input",
    "send_message",
    "followup_task",
    "wait_agent",
    "resume_agent",
    "interrupt_agent",
    "close_agent",
    "list_agents",
    "list_agent_models",
];

/// Codex has no switch for these, and never asks about them.
const FIXED: [&str; 7] = [
    "exec",
    "wait",
    "tool_search",
    "send_message_to_user_async",
    "list_mcp_resources",
    "list_mcp_resource_templates",
    "read_mcp_resource",
];

/// The MCP server behind ChatGPT's connectors.
const APPS_SERVER: &str = "codex_apps";

/// The keys that must be `false`.
pub fn switched_off(rules: &Rules) -> impl Iterator<Item = &'static str> {
    let denied = SWITCHES.iter().filter(|(tools, _)| !tools.iter().all(|tool| rules.allows(tool)));
    denied.flat_map(|(_, keys)| keys.iter().copied())
}

pub fn unenforceable(rules: &Rules) -> Option<Restriction> {
    // This one comes and goes with the shell.
    let reads_output = rules.allows("exec_command").then_some("write_stdin");
    let mut denied = FIXED.into_iter().chain(reads_output).filter(|tool| !rules.allows(tool));
    let denial_of = |tool| rules.denials().find(|glob| WildMatch::new_case_insensitive(glob).matches(tool));
    denied.find_map(denial_of).map(|glob| Restriction::Tools { glob: glob.into() })
}

/// Makes Codex ask before each call to an MCP server that has, or may have, a tool that the mode forbids.
pub fn guard_mcp_servers(
    launch: &Launch,
    user: &UserConfig,
    config: &mut Map<String, Value>,
) -> Result<(), Restriction> {
    let (rules, read_only) = (&launch.permissions.tools, launch.permissions.read_only);
    let denial_on = |server: &str| rules.denials().find(|glob| may_match(glob, &format!("mcp__{server}__")));
    let restriction_on = |server: &str| match read_only {
        true => Some(Restriction::ReadOnly {}),
        false => denial_on(server).map(|glob| Restriction::Tools { glob: glob.into() }),
    };
    let servers = user.mcp_servers.iter().flatten().filter(|(name, _)| *name != TOOL_SERVER);
    for (name, server) in servers.clone() {
        let Some(restriction) = restriction_on(name) else { continue };
        // An override's key is split at every dot.
        if name.contains('.') {
            return Err(restriction);
        }
        config.insert(format!("mcp_servers.{name}.default_tools_approval_mode"), "prompt".into());
        if let Some(tools) = &server.tools {
            let prompts = tools.keys().map(|tool| (tool, json!({ "approval_mode": "prompt" })));
            config.insert(format!("mcp_servers.{name}.tools"), prompts.collect());
        }
    }
    if let Some(ours) = config.get_mut(&format!("mcp_servers.{TOOL_SERVER}"))
        && denial_on(TOOL_SERVER).is_some()
    {
        ours["default_tools_approval_mode"] = "prompt".into();
    }

    // The servers of apps and plugins are not in the config, so they cannot be made to ask one by one.
    if restriction_on(APPS_SERVER).is_some() {
        config.insert("features.apps".into(), false.into());
    }
    let known = servers.map(|(name, _)| name.as_str()).chain([TOOL_SERVER, APPS_SERVER]);
    let is_for_known = |glob: &str| known.clone().any(|name| glob.starts_with(&format!("mcp__{name}__")));
    if read_only || rules.denials().any(|glob| may_match(glob, "mcp__") && !is_for_known(glob)) {
        config.insert("features.plugins".into(), false.into());
    }
    Ok(())
}

/// Whether `glob` may match some name that starts with `prefix`.
fn may_match(glob: &str, prefix: &str) -> bool {
    let (glob, prefix) = (glob.to_lowercase(), prefix.to_lowercase());
    match glob.split_once(['*', '?']) {
        Some((literal, _)) => literal.starts_with(&prefix) || prefix.starts_with(literal),
        None => glob.starts_with(&prefix),
    }
}
