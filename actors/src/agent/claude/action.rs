//! A tool call as a card shows it.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value};
use threadkeeper_journal::{Action, ActionClass};

use super::wire::Permission;
use crate::agent::TOOL_SERVER;
use crate::agent::rpc::read;
use crate::agent::wording::{diff, options, whole_file};

pub const COMMAND_TOOLS: [&str; 3] = ["Bash", "PowerShell", "Monitor"];

#[derive(Deserialize)]
struct Command {
    command: String,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
struct Write {
    file_path: String,
    content: String,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
struct Edit {
    file_path: String,
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
struct OneFile {
    #[serde(alias = "notebook_path")]
    file_path: PathBuf,
}

#[derive(Deserialize)]
struct Skill<'a> {
    skill: &'a str,
}

pub fn class(tool: &str) -> ActionClass {
    match tool {
        "Edit" | "Write" | "NotebookEdit" => ActionClass::Edit,
        "Read" | "Glob" | "Grep" | "LSP" => ActionClass::Read,
        "Skill" => ActionClass::Skill,
        _ if COMMAND_TOOLS.contains(&tool) => ActionClass::Command,
        _ if tool.starts_with(&format!("mcp__{TOOL_SERVER}__")) => ActionClass::Ours,
        _ if tool.starts_with("mcp__") => ActionClass::Mcp,
        _ => ActionClass::Other,
    }
}

pub fn skill(input: &Value) -> Result<&str, String> {
    Ok(read::<Skill<'_>>(input)?.skill.trim().trim_start_matches('/'))
}

pub fn file(input: &Value) -> Result<PathBuf, String> {
    Ok(read::<OneFile>(input)?.file_path)
}

/// `dir` is where Claude Code's shell stands, if that is not where it started.
pub fn action(request: Permission, dir: Option<PathBuf>) -> Result<Action, String> {
    let mut action = Action {
        class: class(&request.tool_name),
        name: request.tool_name.clone(),
        offers_always: !request.requires_user_interaction,
        sensitive: is_sensitive(&request),
        ..Action::default()
    };
    let input = Value::Object(request.input);
    match request.tool_name.as_str() {
        // A monitor can watch a WebSocket in place of a command.
        tool if action.class == ActionClass::Command && (tool != "Monitor" || input.get("ws").is_none()) => {
            let Command { command, mut rest } = read(&input)?;
            // The model's own account of the command has no effect, and differs each time.
            rest.remove("description");
            (action.detail, action.options, action.dir) = (command, options(&rest), dir);
        }
        "Write" => {
            let Write { file_path, content, rest } = read(&input)?;
            (action.detail, action.options) = (whole_file(&file_path, &content), options(&rest));
            action.files.push(file_path.into());
        }
        "Edit" => {
            let Edit { file_path, old_string, new_string, replace_all, rest } = read(&input)?;
            let scope = if replace_all { " (every occurrence)" } else { "" };
            action.detail = diff(&format!("{file_path}{scope}"), [(&*old_string, &*new_string)]);
            action.options = options(&rest);
            action.files.push(file_path.into());
        }
        "NotebookEdit" | "Read" => {
            (action.detail, action.files) = (format!("{input:#}"), vec![file(&input)?])
        }
        "Skill" => (action.detail, action.name) = (format!("{input:#}"), skill(&input)?.into()),
        _ => action.detail = format!("{input:#}"),
    }
    Ok(action)
}

/// An ordinary edit is asked about for no reason but the mode. Any other is a rule or a hook of the user's,
/// a file outside the project, or one that Claude Code guards because programs are run from it.
fn is_sensitive(request: &Permission) -> bool {
    request.matched_ask_rule.is_some()
        || request.requires_user_interaction
        || request.decision_reason_type.as_ref().is_some_and(|reason| reason != "mode")
}
