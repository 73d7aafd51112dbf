//! Enforces a mode's restrictions, as a hook that Claude Code calls before a tool runs.
//!
//! Its own permission rules cannot say "deny these, except those", and plan mode gives way to the
//! user's allow rules. A hook's denial overrides both.

use std::path::Path;

use serde_json::{Value, json};
use threadkeeper_journal::ActionClass;

use super::process::LONGEST_WAIT_MS;
use crate::agent::rpc::{list, text};
use crate::agent::{Permissions, TOOL_SERVER};

/// Tools that change nothing outside the conversation. A subagent's calls pass the hook one by one.
const HARMLESS: [&str; 16] = [
    "Agent",
    "AskUserQuestion",
    "EnterPlanMode",
    "ExitPlanMode",
    "ListAgents",
    "ReportFindings",
    "Task",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskStop",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
    "WebFetch",
    "WebSearch",
];

pub fn class(tool: &str) -> ActionClass {
    match tool {
        "Bash" | "PowerShell" | "Monitor" => ActionClass::Command,
        "Edit" | "Write" | "NotebookEdit" => ActionClass::Edit,
        "Read" | "Glob" | "Grep" | "LSP" => ActionClass::Read,
        "Skill" => ActionClass::Skill,
        _ if tool.starts_with(&format!("mcp__{TOOL_SERVER}__")) => ActionClass::Ours,
        _ => ActionClass::Other,
    }
}

pub fn skill(input: &Value) -> &str {
    text(&input["skill"]).trim().trim_start_matches('/')
}

/// The hook to register. A hooked call waits for the bridge, so only tools that may be denied are matched.
pub fn hook(permissions: &Permissions) -> Option<Value> {
    let denials = permissions.tools.0.iter().filter(|rule| !rule.allow);
    let mut patterns: Vec<_> = denials.map(|rule| pattern(&rule.glob)).collect();
    if permissions.skills.0.iter().any(|rule| !rule.allow) {
        patterns.push("Skill".into());
    }
    if permissions.read_only {
        patterns = vec![".*".into()];
    }
    (!patterns.is_empty()).then(|| {
        json!({
            "matcher": format!("^({})$", patterns.join("|")),
            "hookCallbackIds": ["gate"],
            "timeout": LONGEST_WAIT_MS / 1000,
            "onFailure": "block",
        })
    })
}

/// A regular expression that matches at least the names that `glob` does, in any case.
fn pattern(glob: &str) -> String {
    let piece = |c: char| match c {
        '*' => ".*".into(),
        'a'..='z' | 'A'..='Z' => format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase()),
        _ => ".".to_owned(),
    };
    glob.chars().map(piece).collect()
}

pub struct Gate {
    permissions: Permissions,
    /// The full names of the installed skills.
    skills: Vec<String>,
}

impl Gate {
    pub fn new(permissions: Permissions) -> Self {
        Self { permissions, skills: Vec::new() }
    }

    pub fn learn_skills(&mut self, names: &Value) {
        self.skills = list(names).iter().map(|name| text(name).into()).collect();
    }

    pub fn plan_approved(&mut self) {
        self.permissions.read_only = false;
    }

    /// The hook's reply. An empty one leaves the call to the ordinary permission check.
    pub fn judge(&self, call: &Value) -> Value {
        let Some(reason) = self.objection(call) else { return json!({}) };
        json!({ "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        } })
    }

    fn objection(&self, call: &Value) -> Option<String> {
        let (tool, input) = (text(&call["tool_name"]), &call["tool_input"]);
        if !self.permissions.tools.allows(tool) {
            Some(format!("The current mode does not allow the tool {tool}."))
        } else if tool == "Skill" && !self.allows_skill(skill(input)) {
            Some(format!("The current mode does not allow the skill {}.", skill(input)))
        } else if self.permissions.read_only && !leaves_files_alone(call) {
            Some(format!("The current mode is read-only, so this {tool} call is not allowed."))
        } else {
            None
        }
    }

    /// A plugin's skill also answers to its name without the plugin's.
    fn allows_skill(&self, name: &str) -> bool {
        let (rules, suffix) = (&self.permissions.skills, format!(":{name}"));
        let exact = self.skills.iter().any(|full| full == name);
        rules.allows(name)
            && (exact
                || self.skills.iter().filter(|full| full.ends_with(&suffix)).all(|full| rules.allows(full)))
    }
}

fn leaves_files_alone(call: &Value) -> bool {
    let tool = text(&call["tool_name"]);
    match class(tool) {
        ActionClass::Read | ActionClass::Skill | ActionClass::Ours => true,
        ActionClass::Command | ActionClass::Mcp => false,
        ActionClass::Edit => is_plan_file(call),
        // An isolated subagent gets a new git worktree.
        ActionClass::Other => HARMLESS.contains(&tool) && call["tool_input"]["isolation"].is_null(),
    }
}

/// A plan is drafted in `CONFIG/plans/`, and the transcript is `CONFIG/projects/PROJECT/SESSION.jsonl`.
fn is_plan_file(call: &Value) -> bool {
    let file = Path::new(text(&call["tool_input"]["file_path"]));
    let config = Path::new(text(&call["transcript_path"])).ancestors().nth(3);
    config.is_some_and(|config| file.parent() == Some(&config.join("plans")))
        && file.extension().is_some_and(|extension| extension == "md")
}
