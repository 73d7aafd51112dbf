//! Codex's requests for approval, as actions that hold all that a yes grants.

use serde_json::{Map, Value};
use threadkeeper_journal::{Action, ActionClass};

use super::patches::Patch;
use super::wire::{CommandKind, CommandRequest, Connection, PermissionsRequest};
use crate::agent::TOOL_SERVER;

/// Codex's request does not say whether the model wants to leave the sandbox. And if an approved command fails
/// in there, Codex runs it again outside without asking.
const MAY_LEAVE_SANDBOX: &str = "It may run outside Codex's own sandbox.";

/// How Codex words the reason when one of the user's rules says to ask.
const BY_RULE: &str = "` requires approval";

/// `None` if the request names neither a command with its directory nor a connection.
pub fn command(request: CommandRequest, is_sandboxed: bool) -> Option<Action> {
    let connection = request.network_approval_context;
    let connection =
        connection.map(|Connection { host, protocol }| format!("Network access to {host} ({protocol})"));
    let is_whole = request.command.is_some() && request.cwd.is_some();
    let detail = request.command.filter(|_| is_whole || connection.is_some()).or(connection.clone())?;
    let name = match request.kind {
        CommandKind::Command => "exec_command",
        CommandKind::WriteStdin => "write_stdin",
    };
    Some(Action {
        class: ActionClass::Command,
        name: name.into(),
        detail,
        // What typed text does depends on the program that reads it.
        offers_always: is_whole && matches!(request.kind, CommandKind::Command),
        dir: request.cwd,
        sensitive: request.reason.as_ref().is_some_and(|reason| reason.contains(BY_RULE)),
        options: lines([
            is_sandboxed.then(|| MAY_LEAVE_SANDBOX.into()),
            connection,
            request.additional_permissions.map(more_permissions),
            request.environment_id.filter(|id| id != "local").map(|id| format!("Environment: {id}")),
            request.reason.map(reason),
        ]),
        files: Vec::new(),
    })
}

pub fn patch(patch: &Patch, grant_root: Option<String>, why: Option<String>) -> Action {
    Action {
        class: ActionClass::Edit,
        name: "apply_patch".into(),
        detail: patch.diff.clone(),
        offers_always: grant_root.is_none(),
        files: patch.files.clone(),
        sensitive: grant_root.is_some(),
        options: lines([grant_root.map(|root| format!("Later writes under {root}")), why.map(reason)]),
        dir: None,
    }
}

pub fn permissions(request: &PermissionsRequest) -> Action {
    Action {
        class: ActionClass::Other,
        name: "request_permissions".into(),
        detail: format!("{:#}", Value::from(request.permissions.clone())),
        dir: Some(request.cwd.clone()),
        options: lines([
            Some("Widens Codex's own sandbox until the turn ends.".into()),
            request.reason.clone().map(reason),
        ]),
        ..Action::default()
    }
}

pub fn mcp_call(server: &str, tool: &str, arguments: &Value) -> Action {
    Action {
        class: if server == TOOL_SERVER { ActionClass::Ours } else { ActionClass::Mcp },
        name: format!("mcp__{server}__{tool}"),
        detail: format!("{arguments:#}"),
        offers_always: true,
        ..Action::default()
    }
}

fn more_permissions(permissions: Map<String, Value>) -> String {
    format!("More permissions: {}", Value::from(permissions))
}

fn reason(reason: String) -> String {
    format!("Reason given: {reason}")
}

/// One line for each item, whatever the model put in it.
fn lines<const N: usize>(items: [Option<String>; N]) -> String {
    items.into_iter().flatten().map(|item| item.replace(['\n', '\r'], " ")).collect::<Vec<_>>().join("\n")
}
