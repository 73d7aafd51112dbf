//! A tool call as a person is shown it. Each reading is `None` if it could not show all that the call does.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use threadkeeper_journal::{Action, ActionClass};

use super::wire::{Diff, ToolCall, ToolKind};
use crate::agent::{TOOL_SERVER, rpc};

#[derive(Deserialize)]
struct Shell {
    command: String,
    cwd: Option<PathBuf>,
    workdir: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Skill {
    #[serde(alias = "skill")]
    name: String,
}

/// By what ACP itself says of a call. That never names a server, so no call passes for one of our tools.
pub fn read(call: &ToolCall) -> Option<Action> {
    let name = name(call);
    match call.kind {
        Some(ToolKind::Execute) => {
            let exact = call.raw_input.as_ref().and_then(|input| command(name, input));
            exact.or_else(|| described(ActionClass::Command, call))
        }
        Some(ToolKind::Edit) => edit(call),
        Some(ToolKind::Delete | ToolKind::Move) => edit(call).or_else(|| described(ActionClass::Edit, call)),
        Some(ToolKind::Read | ToolKind::Search) => described(ActionClass::Read, call),
        _ if name.eq_ignore_ascii_case("skill") => skill(call.raw_input.as_ref()?),
        _ if name.starts_with("mcp__") => described(ActionClass::Mcp, call),
        _ => described(ActionClass::Other, call),
    }
}

/// The tool's name or, failing that, its kind.
pub fn name(call: &ToolCall) -> &str {
    let named = [&call.name, &call.title].into_iter().flatten().find(|name| is_identifier(name));
    match (named, call.kind) {
        (Some(name), _) => name,
        (None, Some(ToolKind::Read)) => "read",
        (None, Some(ToolKind::Edit)) => "edit",
        (None, Some(ToolKind::Delete)) => "delete",
        (None, Some(ToolKind::Move)) => "move",
        (None, Some(ToolKind::Search)) => "search",
        (None, Some(ToolKind::Execute)) => "execute",
        (None, Some(ToolKind::Fetch)) => "fetch",
        (None, Some(ToolKind::SwitchMode)) => "switch_mode",
        (None, Some(ToolKind::Other) | None) => "other",
    }
}

fn is_identifier(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

pub fn command(name: &str, input: &Value) -> Option<Action> {
    let Shell { command, cwd, workdir } = rpc::read(input).ok()?;
    let dir_field = if workdir.is_some() { "workdir" } else { "cwd" };
    Some(Action {
        class: ActionClass::Command,
        name: name.into(),
        detail: Some(command).filter(|command| !command.trim().is_empty())?,
        offers_always: true,
        dir: workdir.or(cwd),
        options: other_arguments(input, &["command", "description", dir_field]),
        ..Action::default()
    })
}

/// An edit that has a diff for each file that it names.
pub fn edit(call: &ToolCall) -> Option<Action> {
    let action = diffs(call)?;
    call.paths().all(|path| action.files.contains(path)).then_some(action)
}

/// The call's diffs, which may not be all that it does.
pub fn diffs(call: &ToolCall) -> Option<Action> {
    let mut files: Vec<_> = call.diffs().map(|diff| diff.path.clone()).collect();
    files.dedup();
    (!files.is_empty()).then(|| Action {
        class: ActionClass::Edit,
        name: name(call).into(),
        detail: call.diffs().map(changed_lines).collect::<Vec<_>>().join("\n\n"),
        offers_always: true,
        files,
        ..Action::default()
    })
}

pub fn skill(input: &Value) -> Option<Action> {
    let Skill { name } = rpc::read(input).ok()?;
    Some(with_arguments(ActionClass::Skill, name.trim().trim_start_matches('/'), input))
}

/// `server` must be the agent's own word, and not a name that the model or another server can choose.
pub fn mcp(server: &str, tool: &str, arguments: &Value) -> Action {
    let class = if server == TOOL_SERVER { ActionClass::Ours } else { ActionClass::Mcp };
    Action { offers_always: true, ..with_arguments(class, &format!("mcp__{server}__{tool}"), arguments) }
}

pub fn with_arguments(class: ActionClass, name: &str, arguments: &Value) -> Action {
    Action { class, name: name.into(), detail: format!("{arguments:#}"), ..Action::default() }
}

/// Whatever the agent says of a call, if that is more than a tool's name.
pub fn described(class: ActionClass, call: &ToolCall) -> Option<Action> {
    let title = Some(call.title()).filter(|title| !title.trim().is_empty());
    let mut lines: Vec<_> = call.texts().map(str::to_owned).chain(call.diffs().map(changed_lines)).collect();
    lines.extend(call.raw_input.iter().map(|input| format!("{input:#}")));
    let files: Vec<_> = call.paths().cloned().collect();
    let says_more = !lines.is_empty() || !files.is_empty() || title.is_some_and(|it| !is_identifier(it));
    says_more.then(|| Action {
        class,
        name: name(call).into(),
        detail: title.map(str::to_owned).into_iter().chain(lines).collect::<Vec<_>>().join("\n"),
        // Without its diff, an edit is none that `edits` may allow unseen.
        sensitive: class == ActionClass::Edit,
        files,
        ..Action::default()
    })
}

/// The arguments that are not `shown` already, one to a line.
pub fn other_arguments(input: &Value, shown: &[&str]) -> String {
    let others = input.as_object().into_iter().flatten().filter(|(name, _)| !shown.contains(&name.as_str()));
    others.map(|(name, value)| format!("{name}: {value}")).collect::<Vec<_>>().join("\n")
}

/// Agents may send whole files, so the lines that both sides begin or end with are left out.
fn changed_lines(Diff { path, old_text, new_text }: &Diff) -> String {
    let [old, new] = [old_text.as_deref().unwrap_or_default(), new_text]
        .map(|side| side.split_inclusive('\n').collect::<Vec<_>>());
    let head = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[head..], &new[head..]);
    let tail = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let mut diff = path.display().to_string();
    for (sign, lines) in [("-", old), ("+", new)] {
        for line in &lines[..lines.len() - tail] {
            diff.extend(["\n", sign, line.trim_end_matches(['\r', '\n'])]);
        }
    }
    diff
}
