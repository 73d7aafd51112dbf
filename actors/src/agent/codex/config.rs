//! A launch in Codex's terms. Codex stores little of this with a thread, so a resume repeats it.

use serde_json::{Value, json};
use threadkeeper_journal::Approvals;

use crate::agent::rpc::TOOL_TIMEOUT;
use crate::agent::{Launch, TOOL_SERVER};

/// The tools that can be switched off, by the names that the model knows, each with its feature.
const SWITCHES: [(&str, &str); 2] = [("exec_command", "shell_tool"), ("view_image", "view_image")];

pub fn thread_params(launch: &Launch, hidden_skills: &[String]) -> Value {
    let (policy, sandbox) = match launch.permissions.approvals {
        // With nobody to ask, no command can leave the sandbox.
        _ if launch.permissions.read_only => ("never", "read-only"),
        // A sandbox would fail some approved commands halfway, and Codex may then run them again.
        Approvals::Ask | Approvals::Edits => ("untrusted", "danger-full-access"),
        Approvals::All => ("never", "danger-full-access"),
    };
    let mut params = json!({
        "cwd": launch.dir.to_string_lossy(),
        "approvalPolicy": policy,
        "approvalsReviewer": "user",
        "sandbox": sandbox,
        "config": base_config(launch),
    });
    if let Some(model) = &launch.model {
        params["model"] = json!(model);
    }
    if let Some(level) = &launch.reasoning {
        params["config"]["model_reasoning_effort"] = json!(level);
    }
    if !hidden_skills.is_empty() {
        let hide = |name| json!({ "name": name, "enabled": false });
        params["config"]["skills.config"] = hidden_skills.iter().map(hide).collect();
    }
    if !launch.system_prompt.is_empty() {
        params["developerInstructions"] = json!(launch.system_prompt);
    }
    params
}

/// The overrides of `config.toml` that apply over ACP too.
pub fn base_config(launch: &Launch) -> Value {
    let mut config = json!({
        // No dotted keys: codex-acp adds a table of this name, and Codex applies the two in either order.
        "features": {
            // An active goal would start turns by itself on resume.
            "goals": false,
            "default_mode_request_user_input": true,
        },
        // Over ACP, the warning about that feature would arrive as a message of the agent's.
        "suppress_unstable_features_warning": true,
    });
    let tools = &launch.permissions.tools;
    for (_, switch) in SWITCHES.into_iter().filter(|(tool, _)| !tools.allows(tool)) {
        config["features"][switch] = false.into();
    }
    if !tools.allows("web_search") {
        config["web_search"] = "disabled".into();
    }
    if let Some((command, args)) = launch.tool_server.split_first() {
        config[format!("mcp_servers.{TOOL_SERVER}")] = json!({
            "command": command,
            "args": args,
            "default_tools_approval_mode": "approve",
            "tool_timeout_sec": TOOL_TIMEOUT.as_secs(),
        });
    }
    config
}
