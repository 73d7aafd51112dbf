//! What is particular to codex-acp.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use threadkeeper_journal::{Action, ActionClass};

use super::action;
use super::wire::{ToolCall, ToolKind};
use crate::agent::{Signal, rpc};

/// Whether Codex has a switch for all that a glob names.
pub fn can_deny(glob: &str) -> bool {
    ["exec_command", "view_image", "web_search"].iter().any(|tool| tool.eq_ignore_ascii_case(glob))
}

#[derive(Deserialize)]
struct McpCall {
    server: String,
    tool: String,
    #[serde(default)]
    arguments: Value,
}

pub fn action(call: &ToolCall, is_mcp: bool) -> Option<Action> {
    match call.kind {
        _ if is_mcp => {
            let McpCall { server, tool, arguments } = rpc::read(call.raw_input.as_ref()?).ok()?;
            Some(action::mcp(&server, &tool, &arguments))
        }
        Some(ToolKind::Execute) => command(call),
        Some(ToolKind::Edit) => patch(call),
        _ if call.name.as_deref() == Some("request_permissions") => Some(Action {
            options: "scope: every command until the turn ends".into(),
            // It lets commands write, which a read-only mode must deny.
            ..action::described(ActionClass::Command, call)?
        }),
        _ => action::read(call),
    }
}

/// What a command wants beyond its sandbox, such as a host, is told in the call's content.
fn command(call: &ToolCall) -> Option<Action> {
    let exact = call.raw_input.as_ref().and_then(|input| action::command("exec_command", input));
    let Some(action) = exact else { return action::described(ActionClass::Command, call) };
    let options = action.options.lines().chain(call.texts()).collect::<Vec<_>>().join("\n");
    Some(Action { options, ..action })
}

/// The request names each file by its old path, and a diff by its new one. A diff that is too large is left out.
fn patch(call: &ToolCall) -> Option<Action> {
    let mut action = action::diffs(call)?;
    let sources: Vec<_> = call.paths().filter(|path| !action.files.contains(path)).collect();
    let targets: Vec<_> = action.files.iter().filter(|file| call.paths().all(|path| path != *file)).collect();
    if sources.len() != targets.len() {
        return None;
    }
    let moves = sources.iter().zip(targets).map(|(from, to)| format!("move: {from:?} to {to:?}"));
    action.options = moves.collect::<Vec<_>>().join("\n");
    action.files.extend(sources.into_iter().cloned());
    Some(Action { name: "apply_patch".into(), ..action })
}

/// The input of a call that starts, awaits or ends sub-agents. Its form depends on the model.
#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Delegation {
    States { agents_states: BTreeMap<String, SubAgent> },
    Activity { agent_thread_id: String, activity_kind: SubAgentStatus },
}

#[derive(Deserialize)]
struct SubAgent {
    status: SubAgentStatus,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum SubAgentStatus {
    #[serde(alias = "pendingInit", alias = "started", alias = "interacted")]
    Running,
    #[serde(other)]
    Over,
}

/// A sub-agent outlasts both a cancel and the closing of its parent's session.
pub fn sub_agents(call: &ToolCall) -> Vec<Signal> {
    let signal = |task: String, status| match status {
        SubAgentStatus::Running => {
            Signal::BackgroundStarted { task: rpc::title(&task), title: "sub-agent".into() }
        }
        SubAgentStatus::Over => Signal::BackgroundFinished { task: rpc::title(&task) },
    };
    match call.raw_input.as_ref().map(rpc::read) {
        Some(Ok(Delegation::States { agents_states })) => {
            agents_states.into_iter().take(rpc::MAX_OPEN).map(|(id, it)| signal(id, it.status)).collect()
        }
        Some(Ok(Delegation::Activity { agent_thread_id, activity_kind })) => {
            vec![signal(agent_thread_id, activity_kind)]
        }
        Some(Err(_)) | None => Vec::new(),
    }
}
