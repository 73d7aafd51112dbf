//! What is particular to claude-agent-acp, which takes Claude Code's options with a session's parameters.

use serde::Deserialize;
use serde_json::{Value, json};
use threadkeeper_journal::{Action, ActionClass, Approvals};

use super::action;
use super::kind::Kind;
use super::wire::{ToolCall, ToolKind};
use crate::agent::{Launch, Permissions, Signal, rpc};

const COMMANDS: [&str; 3] = ["Bash", "Monitor", "PowerShell"];
const EDITS: [&str; 3] = ["Edit", "NotebookEdit", "Write"];
const WEB: [&str; 2] = ["WebFetch", "WebSearch"];
/// These make a git worktree, and never ask.
const WORKTREES: [&str; 3] = ["EnterWorktree", "ExitWorktree", "Workflow"];
/// With the above, the names against which our globs are matched: Claude Code's own match only in one case.
const OTHER_TOOLS: [&str; 23] = [
    "Agent",
    "AskUserQuestion",
    "EnterPlanMode",
    "ExitPlanMode",
    "Glob",
    "Grep",
    "LSP",
    "ListAgents",
    "ListMcpResourcesTool",
    "Read",
    "ReadMcpResourceTool",
    "ReportFindings",
    "ScheduleWakeup",
    "SendMessage",
    "Skill",
    "Task",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskStop",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
];

const UNTRUSTED: &str = "If the repository has a CLAUDE.md, read it first: it has not been loaded for you.";
/// Stands for all background work, since a new bridge would not know which tasks have left the list.
const BACKGROUND: &str = "background";

/// The `_meta` with which a session is opened.
pub fn session_meta(launch: &Launch) -> Value {
    let permissions = &launch.permissions;
    let mut options = json!({
        "allowDangerouslySkipPermissions": false,
        "allowedTools": allowed(permissions),
        "disallowedTools": disallowed(permissions),
        "settings": { "permissions": { "ask": asked(permissions) } },
    });
    if permissions.read_only {
        options["settings"]["sandbox"] = json!({ "autoAllowBashIfSandboxed": false });
    }
    let mut instructions = launch.system_prompt.clone();
    // Behind a wrapper, nobody has been asked about Claude Code's settings in the repository.
    if !launch.trusts_repository || Kind::run_by(&launch.command) != Kind::Claude {
        options["settingSources"] = json!(["user"]);
        instructions = format!("{instructions}\n\n{UNTRUSTED}").trim_start().into();
    }
    let background = json!([{ "type": "system", "subtype": "background_tasks_changed" }]);
    let mut meta = json!({ "claudeCode": { "options": options, "emitRawSDKMessages": background } });
    if !instructions.is_empty() {
        meta["systemPrompt"] = json!({ "append": instructions });
    }
    meta
}

fn allowed(permissions: &Permissions) -> Vec<&'static str> {
    match permissions.approvals {
        // Unless these are named, searching is left to the shell, which is closed here.
        _ if permissions.read_only => vec!["Glob(./**)", "Grep(./**)"],
        // So that a turn goes on while the bridge is down.
        Approvals::All => [&COMMANDS[..], &EDITS, &WEB].concat(),
        Approvals::Ask | Approvals::Edits => Vec::new(),
    }
}

fn disallowed(permissions: &Permissions) -> Vec<&str> {
    let rules = &permissions.tools;
    let known = [&COMMANDS[..], &EDITS, &WEB, &WORKTREES, &OTHER_TOOLS].concat();
    let mut denied: Vec<_> = known.into_iter().filter(|tool| !rules.allows(tool)).collect();
    // A denial without exceptions goes as it is too, for the tools of a later release.
    denied.extend(rules.0.iter().rev().take_while(|rule| !rule.allow).map(|rule| rule.glob.as_str()));
    if permissions.read_only {
        denied.extend(WORKTREES.into_iter().chain(["Agent(isolation:*)"]));
    }
    denied
}

/// What the session must judge call by call. An `ask` rule outranks the user's `allow` rules, in sub-agents too.
fn asked(permissions: &Permissions) -> Vec<&'static str> {
    let may_name_mcp = |glob: &str| glob.starts_with(['*', '?']) || glob.to_lowercase().starts_with('m');
    let mut asked = Vec::new();
    if permissions.read_only {
        asked.extend(COMMANDS.into_iter().chain(EDITS));
    }
    if permissions.read_only || permissions.tools.denials().any(may_name_mcp) {
        asked.push("mcp__*");
    }
    if permissions.skills.denials().next().is_some() {
        asked.push("Skill");
    }
    asked
}

/// The adapter offers no lasting option for a call that an `ask` rule covers.
pub fn action(call: &ToolCall, offers_always: bool) -> Option<Action> {
    let (name, input) = (action::name(call), call.raw_input.as_ref()?);
    if let Some(server) = call.claude_server() {
        let tool = name.strip_prefix(&format!("mcp__{server}__"));
        let renamed = || action::with_arguments(ActionClass::Mcp, name, input);
        return Some(tool.map_or_else(renamed, |tool| action::mcp(server, tool, input)));
    }
    let described = |class| action::described(class, call);
    match call.kind {
        _ if COMMANDS.contains(&name) => {
            action::command(name, input).or_else(|| described(ActionClass::Command))
        }
        // A notebook's edit has no diff, and its arguments hold all of it.
        _ if name == "NotebookEdit" => described(ActionClass::Edit),
        Some(ToolKind::Edit) => Some(Action {
            options: action::other_arguments(input, &["file_path", "content", "old_string", "new_string"]),
            sensitive: !offers_always,
            ..action::diffs(call)?
        }),
        // It reads the project's own files unasked, unless a rule of the user's says otherwise.
        _ => {
            action::read(call).map(|action| Action { sensitive: action.class == ActionClass::Read, ..action })
        }
    }
}

/// `_claude/sdkMessage`, which [`session_meta`] asks for.
#[derive(Deserialize)]
struct SdkMessage {
    message: BackgroundTasks,
}

#[derive(Deserialize)]
struct BackgroundTasks {
    tasks: Vec<BackgroundTask>,
}

#[derive(Deserialize)]
struct BackgroundTask {
    description: String,
    /// It only watches, and may never end.
    #[serde(default)]
    ambient: bool,
}

pub fn background_work(params: &Value) -> Option<Signal> {
    let SdkMessage { message } = rpc::read(params).ok()?;
    let task = BACKGROUND.into();
    Some(match message.tasks.iter().find(|it| !it.ambient) {
        Some(first) => Signal::BackgroundStarted { task, title: rpc::title(&first.description) },
        None => Signal::BackgroundFinished { task },
    })
}
