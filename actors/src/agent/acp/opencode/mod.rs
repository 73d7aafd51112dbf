//! What is particular to opencode, which a plugin of ours holds to a launch's permissions.

mod repository;

use std::path::PathBuf;
use std::{fs, io};

use serde::Deserialize;
use serde_json::{Value, json};
use threadkeeper_journal::{Action, ActionClass};

pub use self::repository::{has_plugins, settings as repository_settings};
use super::action;
use super::wire::ToolCall;
use crate::agent::rpc::{self, TOOL_TIMEOUT};
use crate::agent::{Footprint, Launch, TOOL_SERVER};

const PLUGIN: &str = include_str!("plugin.ts");
/// The plugin's notification. opencode runs on, asking nothing, if it fails to load a plugin.
pub const PLUGIN_LOADED: &str = "_threadkeeper/plugin_loaded";
pub const STEP_FINISHED: &str = "_threadkeeper/step_finished";
pub const PLUGIN_MISSING: &str = "opencode did not load the plugin that enforces approvals and modes. \
    Run it without `--pure` or OPENCODE_PURE, and keep OPENCODE_CONFIG_CONTENT, if you set it, to plain JSON";

/// What in its configuration directory allows tools, runs programs or instructs the model.
const USER_SETTINGS: [&str; 16] = [
    "AGENTS.md",
    "agent",
    "agents",
    "command",
    "commands",
    "config.json",
    "mode",
    "modes",
    "opencode.json",
    "opencode.jsonc",
    "plugin",
    "plugins",
    "skill",
    "skills",
    "tool",
    "tools",
];

/// Writes the plugin, and returns the configuration that loads it.
pub fn install(launch: &Launch, trusts_repository: bool) -> io::Result<Value> {
    let plugin = launch.assets_dir.join("opencode-plugin.ts");
    fs::write(&plugin, PLUGIN)?;
    let options = json!({ "permissions": launch.permissions, "tool_server": TOOL_SERVER, "loaded": PLUGIN_LOADED, "step": STEP_FINISHED });
    let mut config = json!({
        "plugin": [[plugin.to_string_lossy(), options]],
        // Otherwise a denial would end the turn.
        "experimental": { "continue_loop_on_deny": true },
    });
    if !trusts_repository {
        config["instructions"] =
            repository::instructions(launch).iter().map(|it| it.to_string_lossy()).collect();
    }
    if !launch.tool_server.is_empty() {
        // The session starts the server, but only an entry here can give it a timeout.
        config["mcp"][TOOL_SERVER] = json!({
            "type": "local",
            "command": launch.tool_server,
            "enabled": false,
            "timeout": TOOL_TIMEOUT.as_millis(),
        });
    }
    Ok(config)
}

pub fn footprint(launch: &Launch) -> Footprint {
    let [config, data, state, cache] = [
        ("XDG_CONFIG_HOME", ".config"),
        ("XDG_DATA_HOME", ".local/share"),
        ("XDG_STATE_HOME", ".local/state"),
        ("XDG_CACHE_HOME", ".cache"),
    ]
    .map(|(variable, default)| launch.configured_dir(variable, default).join("opencode"));
    // It writes a .gitignore into each directory of settings, and fails to start where it cannot.
    let others =
        [Some(launch.home().join(".opencode")), launch.variable("OPENCODE_CONFIG_DIR").map(Into::into)];
    let configs: Vec<_> = others.into_iter().flatten().filter(|dir| dir.is_dir()).chain([config]).collect();
    let mut settings: Vec<_> = configs.iter().flat_map(|dir| USER_SETTINGS.map(|it| dir.join(it))).collect();
    // Its installer puts the program itself here.
    settings.extend(Some(launch.home().join(".opencode/bin")).filter(|dir| dir.is_dir()));
    Footprint { settings, state_dirs: [configs, vec![data, state, cache]].concat(), ..Footprint::default() }
}

/// The input of a request for permission.
#[derive(Deserialize)]
struct Metadata {
    /// Missing only under an earlier release, which had no plugin.
    threadkeeper: Option<Request>,
    diff: Option<String>,
    #[serde(default)]
    files: Vec<PatchedFile>,
}

/// What the plugin adds to a request.
#[derive(Deserialize)]
struct Request {
    permission: String,
    mcp: Option<McpTool>,
    /// The call that needs the permission.
    call: Option<Call>,
    user_asks: bool,
}

#[derive(Deserialize)]
struct McpTool {
    server: String,
    tool: String,
}

#[derive(Deserialize)]
struct Call {
    tool: String,
    input: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PatchedFile {
    file_path: PathBuf,
    move_path: Option<PathBuf>,
}

pub fn action(request: &ToolCall) -> Option<Action> {
    let metadata = request.raw_input.as_ref()?;
    let Metadata { threadkeeper, diff, files } = rpc::read(metadata).ok()?;
    let Some(Request { permission, mcp, call, user_asks }) = threadkeeper else {
        return action::read(request);
    };
    let Some(Call { tool, input }) = call else {
        // No one call is at issue when opencode asks whether a model that repeats itself may go on.
        let detail = action::other_arguments(metadata, &["threadkeeper"]);
        return (permission == "doom_loop").then(|| Action { name: permission, detail, ..Action::default() });
    };
    let paths = request.paths().cloned().collect();
    let action = match (permission.as_str(), mcp) {
        ("bash", _) => action::command(&tool, &input)?,
        ("edit", _) => Action {
            class: ActionClass::Edit,
            name: tool,
            detail: diff?,
            offers_always: true,
            options: files.iter().filter_map(PatchedFile::moved).collect::<Vec<_>>().join("\n"),
            files: paths,
            ..Action::default()
        },
        ("skill", _) => action::skill(&input)?,
        ("read" | "glob" | "grep", _) => action::with_arguments(ActionClass::Read, &tool, &input),
        ("external_directory", _) => Action {
            detail: format!("{tool} {input:#}"),
            name: permission,
            files: paths,
            ..Action::default()
        },
        (_, Some(McpTool { server, tool })) => action::mcp(&server, &tool, &input),
        (_, None) => action::with_arguments(ActionClass::Other, &tool, &input),
    };
    Some(Action { sensitive: user_asks, ..action })
}

impl PatchedFile {
    fn moved(&self) -> Option<String> {
        Some(format!("move: {:?} to {:?}", self.file_path, self.move_path.as_ref()?))
    }
}

/// One call of the model.
#[derive(serde::Deserialize)]
pub struct Step {
    tokens: StepTokens,
    cost: f64,
}

/// No token is in two of these.
#[derive(serde::Deserialize)]
struct StepTokens {
    input: u64,
    output: u64,
    reasoning: u64,
    cache: std::collections::BTreeMap<String, u64>,
}

impl Step {
    pub fn add_to(self, usage: &mut threadkeeper_journal::Usage) {
        use crate::agent::wording::{add, cost};
        let StepTokens { input, output, reasoning, cache } = self.tokens;
        add(&mut usage.input_tokens, cache.into_values().fold(input, u64::saturating_add));
        add(&mut usage.output_tokens, output.saturating_add(reasoning));
        cost(self.cost).into_iter().for_each(|cost| add(&mut usage.cost, cost));
    }
}
