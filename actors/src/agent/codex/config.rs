//! A launch in Codex's terms. Codex stores little of this with a thread, so a resume repeats it.

use serde_json::{Map, Value, json};
use threadkeeper_journal::{Approvals, Restriction};

use super::profile::Flattened;
use super::tools;
use super::user_config::{SandboxMode, UserConfig};
use crate::agent::rpc::TOOL_TIMEOUT;
use crate::agent::{Launch, Permissions, TOOL_SERVER};
use crate::sandbox::Enforcer;

const READ_ONLY_PROFILE: &str = "threadkeeper-read-only";

/// The parameters that starting and resuming a thread share.
///
/// They name no directory: given one, Codex trusts it unasked and writes that into the user's config.
/// Without one it takes that of its process.
pub fn thread_params(
    launch: &Launch,
    user: &UserConfig,
    hidden_skills: &[String],
) -> Result<Value, Restriction> {
    let mut config = overrides(launch);
    tools::guard_mcp_servers(launch, user, &mut config)?;
    if let Some(level) = &launch.reasoning {
        config.insert("model_reasoning_effort".into(), json!(level));
    }
    if !hidden_skills.is_empty() {
        let hide = |name| json!({ "name": name, "enabled": false });
        config.insert("skills.config".into(), hidden_skills.iter().map(hide).collect());
    }
    let (field, sandbox) = sandbox(launch, user, &mut config)?;
    let mut params = json!({
        "approvalPolicy": approval_policy(launch),
        "approvalsReviewer": "user",
        field: sandbox,
        "config": config,
    });
    if let Some(model) = &launch.model {
        params["model"] = json!(model);
    }
    if !launch.system_prompt.is_empty() {
        let instructions = user.developer_instructions.iter().chain([&launch.system_prompt]);
        params["developerInstructions"] = instructions.cloned().collect::<Vec<_>>().join("\n\n").into();
    }
    Ok(params)
}

/// The parameter that selects Codex's own sandbox. There is always one, or a resume would keep the last.
fn sandbox(
    launch: &Launch,
    user: &UserConfig,
    config: &mut Map<String, Value>,
) -> Result<(&'static str, Value), Restriction> {
    let mode = match (launch.sandbox, &user.default_permissions, user.sandbox_mode) {
        // Ours stands in for it.
        (Some(Enforcer::Landlock), ..) => SandboxMode::DangerFullAccess,
        _ if launch.permissions.read_only => {
            let profile = Flattened::chosen_in(user).map_err(|_| Restriction::ReadOnly {})?;
            config.insert(format!("permissions.{READ_ONLY_PROFILE}"), profile.read_only());
            return Ok(("permissions", READ_ONLY_PROFILE.into()));
        }
        (_, Some(profile), _) => return Ok(("permissions", json!(profile))),
        (_, None, Some(mode)) => mode,
        // Ours is the boundary, and Codex's would only stop commits, caches and the network.
        (Some(Enforcer::Bubblewrap), None, None) => SandboxMode::DangerFullAccess,
        (None, None, None) => SandboxMode::WorkspaceWrite,
    };
    Ok(("sandbox", json!(mode)))
}

fn approval_policy(launch: &Launch) -> Value {
    let Permissions { approvals, read_only, tools, .. } = &launch.permissions;
    // Patches have no switch. Unless Codex's sandbox rejects them all, it has to ask about each.
    let rejects_patches = *read_only && launch.sandbox != Some(Enforcer::Landlock);
    match approvals {
        _ if !tools.allows("apply_patch") && !rejects_patches => "untrusted".into(),

        // Commands run unasked and cannot leave the sandbox. Calls to MCP tools are put to us.
        _ if *read_only => json!({ "granular": {
            "sandbox_approval": false,
            "rules": false,
            "skill_approval": false,
            "request_permissions": false,
            "mcp_elicitations": true,
        } }),
        Approvals::Ask | Approvals::Edits => "untrusted".into(),
        // Under `never`, Codex refuses what it would have asked about, such as `rm -rf`.
        Approvals::All => "on-request".into(),
    }
}

/// The overrides of `config.toml` that apply over ACP too.
///
/// Features come as one table: codex-acp adds a table of that name, and Codex would apply it and a dotted key
/// in either order.
pub fn base_config(launch: &Launch) -> Value {
    let mut config = json!({});
    for (key, value) in overrides(launch) {
        match key.strip_prefix("features.") {
            Some(feature) => config["features"][feature] = value,
            None => config[key] = value,
        }
    }
    config
}

/// By dotted keys, which leave alone what the user's own arguments set beside them.
fn overrides(launch: &Launch) -> Map<String, Value> {
    let Permissions { approvals, read_only, tools, .. } = &launch.permissions;
    let mut config = Map::new();
    let mut set = |key: &str, value: Value| config.insert(key.into(), value);
    // An active goal would start turns by itself on resume.
    set("features.goals", false.into());
    set("features.default_mode_request_user_input", true.into());
    // Over ACP, the warning about that feature would arrive as a message of the agent's.
    set("suppress_unstable_features_warning", true.into());
    // Otherwise a call to an MCP tool is put as a plain question, without its arguments.
    set("features.tool_call_mcp_elicitation", true.into());
    // A skill could add MCP servers to the user's config.
    set("features.skill_mcp_dependency_install", false.into());
    if *approvals != Approvals::All || *read_only {
        // Codex does not ask about what is typed into a terminal, so one yes to `bash` would allow anything.
        set("features.unified_exec_tty", false.into());
    }
    for key in tools::switched_off(tools) {
        set(key, false.into());
    }
    if !tools.allows("web_search") {
        set("web_search", "disabled".into());
    }
    if let Some((command, args)) = launch.tool_server.split_first() {
        let server = json!({
            "command": command,
            "args": args,
            "default_tools_approval_mode": "approve",
            "tool_timeout_sec": TOOL_TIMEOUT.as_secs(),
        });
        set(&format!("mcp_servers.{TOOL_SERVER}"), server);
    }
    config
}
