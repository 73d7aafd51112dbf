//! Enforces a mode's restrictions, as a hook that Claude Code calls before a tool runs.
//!
//! Its own permission rules cannot say "deny these, except those", and plan mode gives way to the
//! user's allow rules. A hook's denial overrides both.

use serde_json::{Value, json};
use threadkeeper_journal::{ActionClass, Approvals};
use wildmatch::WildMatch;

use super::action::{self, COMMAND_TOOLS};
use super::wire::HookCall;
use crate::agent::{Launch, Permissions, Rules};

/// The longest delay that a JavaScript timer takes: nearly 25 days.
pub const LONGEST_WAIT_MS: u32 = i32::MAX as u32;

/// Tools that also go by the rules for another name: the one that they are listed under, or the shell
/// that runs their commands.
const ALIASES: [(&str, &str); 2] = [("Agent", "Task"), ("Monitor", "Bash")];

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

/// The hook to register. A hooked call waits for the bridge, so only tools that may be denied or asked about
/// are matched.
pub fn hook(permissions: &Permissions) -> Option<Value> {
    let denials = permissions.tools.0.iter().filter(|rule| !rule.allow);
    let mut patterns: Vec<_> = denials.map(|rule| pattern(&rule.glob)).collect();
    let aliased = ALIASES.into_iter().filter(|(_, alias)| !permissions.tools.allows(alias));
    patterns.extend(aliased.map(|(tool, _)| tool.into()));
    if permissions.skills.0.iter().any(|rule| !rule.allow) {
        patterns.push("Skill".into());
    }
    // A `cd` lasts, and only the hook is told where the next command will run.
    if permissions.approvals != Approvals::All {
        patterns.extend(COMMAND_TOOLS.map(Into::into));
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
    after_plan: Option<Permissions>,
    /// The full names of the installed skills.
    skills: Vec<String>,
}

impl Gate {
    pub fn new(launch: &Launch) -> Self {
        let (permissions, after_plan) = (launch.permissions.clone(), launch.after_plan.clone());
        Self { permissions, after_plan, skills: Vec::new() }
    }

    pub fn learn_skills(&mut self, names: Vec<String>) {
        self.skills = names;
    }

    pub fn plan_approved(&mut self) {
        match &self.after_plan {
            Some(permissions) => self.permissions.clone_from(permissions),
            None => self.permissions.read_only = false,
        }
    }

    /// The hook's reply. An empty one leaves the call to the ordinary permission check.
    pub fn judge(&self, call: &HookCall) -> Value {
        let Some(reason) = self.objection(call) else { return json!({}) };
        json!({ "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        } })
    }

    fn objection(&self, call: &HookCall) -> Option<String> {
        let tool = call.tool_name.as_str();
        let skill = action::skill(&call.tool_input);
        if !allows_tool(&self.permissions.tools, tool) {
            Some(format!("The current mode does not allow the tool {tool}."))
        } else if tool == "Skill" && !skill.as_ref().is_ok_and(|name| self.allows_skill(name)) {
            Some(format!("The current mode does not allow the skill {}.", skill.unwrap_or_default()))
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

/// The last rule that matches either of the tool's names decides.
fn allows_tool(rules: &Rules, tool: &str) -> bool {
    let alias = ALIASES.into_iter().find(|(name, _)| *name == tool).map_or(tool, |(_, alias)| alias);
    let decisive = rules.0.iter().rfind(|rule| {
        let glob = WildMatch::new_case_insensitive(&rule.glob);
        glob.matches(tool) || glob.matches(alias)
    });
    decisive.is_none_or(|rule| rule.allow)
}

fn leaves_files_alone(call: &HookCall) -> bool {
    let tool = call.tool_name.as_str();
    match action::class(tool) {
        ActionClass::Read | ActionClass::Skill | ActionClass::Ours => true,
        ActionClass::Command | ActionClass::Mcp => false,
        ActionClass::Edit => is_plan_file(call),
        // An isolated subagent gets a new git worktree.
        ActionClass::Other => {
            HARMLESS.contains(&tool) && call.tool_input.get("isolation").is_none_or(Value::is_null)
        }
    }
}

/// A plan is drafted in `CONFIG/plans/`, and the transcript is `CONFIG/projects/PROJECT/SESSION.jsonl`.
fn is_plan_file(call: &HookCall) -> bool {
    let Ok(file) = action::file(&call.tool_input) else { return false };
    let config = call.transcript_path.ancestors().nth(3);
    config.is_some_and(|config| file.parent() == Some(&config.join("plans")))
        && file.extension().is_some_and(|extension| extension == "md")
}
