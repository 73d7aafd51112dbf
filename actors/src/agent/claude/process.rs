//! How Claude Code is started.

use serde_json::{Value, json};
use threadkeeper_journal::{Approvals, Restriction};

use super::gate::{self, LONGEST_WAIT_MS};
use super::{footprint, settings};
use crate::agent::{Launch, Permissions, Process, TOOL_SERVER};
use crate::sandbox::Enforcer;

const PROTOCOL_FLAGS: [&str; 6] = [
    "--print",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--permission-prompt-tool=stdio",
];

/// Allowed up front when nothing is to be asked, so that a turn goes on while the bridge is down.
/// The mode that bypasses permissions would do as well, but it is refused to root.
const WORKING_TOOLS: [&str; 6] = ["Bash", "Edit", "Write", "NotebookEdit", "WebFetch", "WebSearch"];

pub fn prepare(launch: &Launch) -> Process {
    let permissions = &launch.permissions;
    let mut command = launch.command.clone();
    command.extend(PROTOCOL_FLAGS.map(Into::into));
    command.push(match &launch.session {
        _ if launch.survey => "--no-session-persistence".into(),
        Some(session) => format!("--resume={session}"),
        None => format!("--session-id={}", launch.unique),
    });
    if let Some(point) = &launch.branch {
        command.extend([format!("--resume={}", point.session), "--fork-session".into()]);
        command.extend(point.marker.iter().map(|marker| format!("--resume-session-at={marker}")));
    }
    command.extend(launch.model.iter().map(|model| format!("--model={model}")));
    command.extend(launch.reasoning.iter().map(|level| format!("--effort={level}")));

    let mut allowed = Vec::new();
    if permissions.read_only {
        command.push("--permission-mode=plan".into());
        // Unless these are named, searching is left to the shell, which is closed here.
        allowed.extend(["Glob", "Grep"].map(String::from));
    } else {
        // Not `acceptEdits` even for `Approvals::Edits`: that mode also runs commands such as `rm` unasked.
        command.push("--permission-mode=manual".into());
        if permissions.approvals == Approvals::All {
            allowed.extend(WORKING_TOOLS.map(String::from));
        }
    }
    if let [program, args @ ..] = launch.tool_server.as_slice() {
        let server =
            json!({ "command": program, "args": args, "alwaysLoad": true, "timeout": LONGEST_WAIT_MS });
        command.push(format!("--mcp-config={}", json!({ "mcpServers": { TOOL_SERVER: server } })));
        // Plan mode asks all the same, and the session then allows it.
        allowed.push(format!("mcp__{TOOL_SERVER}"));
    }
    allowed.extend(attachments_rule(launch));
    if !allowed.is_empty() {
        command.push(format!("--allowedTools={}", allowed.join(",")));
    }

    let later = launch.after_plan.iter().flat_map(|permissions| permissions.tools.by_arguments());
    let denied: Vec<_> = permissions.tools.by_arguments().chain(later).collect();
    if !denied.is_empty() {
        command.push(format!("--disallowedTools={}", denied.join(",")));
    }
    let mut process = Process { command, footprint: footprint(launch), ..environment(launch) };
    if !launch.trusts_repository {
        leave_out_repository(launch, &mut process);
    }
    process
}

/// `--add-dir` would make the attachments a place to work in. A path that a rule cannot spell is asked about.
fn attachments_rule(launch: &Launch) -> Option<String> {
    let dir = launch.attachments_dir.to_str()?;
    let is_plain = dir.starts_with('/') && !dir.contains(['*', '?', '[', ']', '(', ')', '\\']);
    is_plain.then(|| format!("Read(/{dir}/**)"))
}

fn leave_out_repository(launch: &Launch, process: &mut Process) {
    const SOURCES: &str = "--setting-sources";
    // The last flag wins, and must not bring back a source that the user's own flag leaves out.
    let mut words = launch.command.iter().flat_map(|argument| argument.splitn(2, '='));
    let chosen = words.find(|word| *word == SOURCES).and_then(|_| words.next());
    let sources = if chosen.is_none_or(|sources| sources.contains("user")) { "user" } else { "" };
    process.command.push(format!("{SOURCES}={sources}"));
    // That drops `CLAUDE.md` as well. An added directory brings it back, and nothing else.
    process.command.push(format!("--add-dir={}", launch.dir.display()));
    process.env.insert("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD".into(), "1".into());
}

pub fn unenforceable(launch: &Launch) -> Option<Restriction> {
    if launch.sandbox == Some(Enforcer::Landlock) && settings::wants_own_sandbox(launch) {
        return Some(Restriction::OwnSandbox { setting: "sandbox.enabled".into() });
    }
    // Bare mode never calls our hook.
    let is_bare = launch.command.iter().any(|argument| argument == "--bare")
        || launch.variable("CLAUDE_CODE_SIMPLE").is_some_and(|value| !matches!(&*value, "0" | "false"));
    let Permissions { read_only, tools, skills, .. } = &launch.permissions;
    let restriction = (read_only.then_some(Restriction::ReadOnly {}))
        .or_else(|| tools.denials().next().map(|glob| Restriction::Tools { glob: glob.into() }))
        .or_else(|| skills.denials().next().map(|glob| Restriction::Skills { glob: glob.into() }));
    restriction.filter(|_| is_bare)
}

/// The launch's own command, with the variables that Claude Code needs over any protocol.
pub fn environment(launch: &Launch) -> Process {
    let mut env = launch.env.clone();
    // `ask_user` may wait for hours, and must be neither given up nor moved to the background.
    for limit in ["CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS", "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT"] {
        env.entry(limit.into()).or_insert_with(|| "0".into());
    }
    // Over ACP, each turn would cost a further model call for a suggestion that nobody sees.
    env.entry("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION".into()).or_insert_with(|| "false".into());
    // Its own scheduled jobs would fire again after a resume, as would an interrupted turn.
    env.insert("CLAUDE_CODE_DISABLE_CRON".into(), "1".into());
    let unset = vec!["CLAUDE_CODE_RESUME_INTERRUPTED_TURN", "CLAUDECODE"];
    env.retain(|name, _| !unset.contains(&name.as_str()));
    Process { command: launch.command.clone(), env, unset, ..Process::default() }
}

/// Closes two ways around both the hook and the person. As a flag, this would replace the user's `--settings`.
pub fn restrictions(launch: &Launch) -> Value {
    // In plan mode, which the model can enter by itself, a classifier would otherwise approve commands.
    let mut settings = json!({ "useAutoModeDuringPlan": false });
    // A skill's text can hold commands, which run as it is loaded.
    if launch.permissions.read_only || !launch.permissions.tools.allows("Bash") {
        settings["disableSkillShellExecution"] = true.into();
    }
    json!({ "subtype": "apply_flag_settings", "settings": settings })
}

pub fn initialize(launch: &Launch) -> Value {
    // A snapshot would keep the first launch's system prompt for good.
    let mut request = json!({ "subtype": "initialize", "systemPromptSnapshot": false });
    for (field, text) in [("appendSystemPrompt", &launch.system_prompt), ("title", &launch.title)] {
        if !text.trim().is_empty() {
            request[field] = text.trim().into();
        }
    }
    if let Some(hook) = gate::hook(&launch.permissions) {
        request["hooks"] = json!({ "PreToolUse": [hook] });
    }
    request
}

pub fn handoff(launch: &Launch) -> Option<Vec<String>> {
    Some([launch.command.clone(), vec!["--resume".into(), launch.session.clone()?]].concat())
}
