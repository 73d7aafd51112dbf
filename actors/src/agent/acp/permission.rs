//! `session/request_permission`.

use serde_json::{Value, json};
use threadkeeper_journal::{Action, ActionClass, Answer, Ask};

use crate::agent::TOOL_SERVER;
use crate::agent::rpc::{list, string, text};

/// The ids of the agent's options.
pub struct Permission {
    once: Option<String>,
    always: Option<String>,
    reject: Option<String>,
}

impl Permission {
    pub fn read(params: &Value, known: &Value) -> (Self, Ask) {
        let option = |kind| {
            let option = list(&params["options"]).iter().find(|option| option["kind"] == kind)?;
            string(&option["optionId"])
        };
        let permission = Self {
            once: option("allow_once"),
            always: option("allow_always"),
            reject: option("reject_once"),
        };

        let field = |name| params["toolCall"].get(name).filter(|it| !it.is_null()).unwrap_or(&known[name]);
        let (kind, title, input) = (text(field("kind")), text(field("title")), field("rawInput"));
        if let ("switch_mode", Some(plan)) = (kind, string(&input["plan"])) {
            return (permission, Ask::Plan { plan });
        }
        let tool = [text(field("name")), title].into_iter().find(|name| is_identifier(name)).unwrap_or(kind);
        let (class, name) = match kind {
            // Codex calls these `execute`, like its commands.
            _ if params["_meta"]["is_mcp_tool_approval"] == true => {
                let ours = known["rawInput"]["server"] == TOOL_SERVER;
                (if ours { ActionClass::Ours } else { ActionClass::Other }, text(&input["tool"]))
            }
            "execute" => (ActionClass::Command, tool),
            "edit" | "delete" | "move" => (ActionClass::Edit, tool),
            "read" | "search" => (ActionClass::Read, tool),
            _ if tool.eq_ignore_ascii_case("skill") => {
                (ActionClass::Skill, input["name"].as_str().or(input["skill"].as_str()).unwrap_or(tool))
            }
            _ if is_ours(tool) => (ActionClass::Ours, tool),
            _ => (ActionClass::Other, tool),
        };
        let detail = detail(class, title, input, field("content"));
        let action = Action {
            class,
            name: name.into(),
            detail,
            offers_always: permission.always.is_some(),
            ..Action::default()
        };
        (permission, Ask::Approval { action })
    }

    /// An answer never picks an option that outlasts it: with none that fits, the request is cancelled.
    pub fn result(&self, answer: &Answer) -> Value {
        let chosen = match answer {
            Answer::AllowOnce {} => self.once.as_ref(),
            Answer::AllowAlways {} => self.always.as_ref().or(self.once.as_ref()),
            Answer::Cancelled {} => None,
            _ => self.reject.as_ref(),
        };
        match chosen {
            Some(id) => json!({ "outcome": { "outcome": "selected", "optionId": id } }),
            None => json!({ "outcome": { "outcome": "cancelled" } }),
        }
    }

    pub fn is_granted_by(&self, result: &Value) -> bool {
        let chosen = string(&result["outcome"]["optionId"]);
        chosen.is_some() && chosen != self.reject
    }
}

fn is_identifier(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

fn is_ours(tool: &str) -> bool {
    tool.strip_prefix("mcp__").and_then(|name| name.split_once("__")).is_some_and(|(at, _)| at == TOOL_SERVER)
}

fn detail(class: ActionClass, title: &str, input: &Value, content: &Value) -> String {
    let diffs: Vec<_> = list(content).iter().filter(|part| part["type"] == "diff").map(diff).collect();
    match (class, &input["command"], &input["diff"]) {
        (ActionClass::Command, Value::String(command), _) => command.clone(),
        (ActionClass::Edit, _, Value::String(diff)) => diff.clone(),
        (ActionClass::Edit, ..) if !diffs.is_empty() => diffs.join("\n\n"),
        _ if input.as_object().is_some_and(|input| !input.is_empty()) => format!("{title}\n{input:#}"),
        _ => title.into(),
    }
}

/// Agents may send whole files, so the lines that both begin or end with are left out.
fn diff(change: &Value) -> String {
    let [old, new] = ["oldText", "newText"].map(|side| text(&change[side]).lines().collect::<Vec<_>>());
    let head = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[head..], &new[head..]);
    let tail = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let mut diff = text(&change["path"]).to_owned();
    for (sign, lines) in [("-", old), ("+", new)] {
        for line in &lines[..lines.len() - tail] {
            diff.extend(["\n", sign, line]);
        }
    }
    diff
}
