//! The dialogs of Pi's extensions: our own approvals, and the questions of any other.

use serde_json::{Value, json};
use threadkeeper_journal::{Action, ActionClass, Answer, Ask, Part, PartOption};

use crate::agent::rpc::{MAX_OPEN, list, request_id, text};
use crate::agent::wording::{diff, refusal, reply_key};
use crate::agent::{Signal, Writes};

/// Our extension asks with an `input` dialog of this title, whose placeholder is the call as JSON.
pub const APPROVAL_TITLE: &str = "threadkeeper:approval";

const YES: &str = "Yes";
const NO: &str = "No";

/// Dialogs whose reply is not in the log yet, oldest first. Past `MAX_OPEN` they are dismissed,
/// and past twice that, which takes an agent that reads no replies, dropped.
#[derive(Default)]
pub struct Dialogs(Vec<(String, Kind)>);

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Approval,
    Confirm,
    Text,
    /// It was put to nobody.
    Unaskable,
}

impl Dialogs {
    pub fn open(&mut self, request: &Value, askable: bool) -> Option<Signal> {
        let id = request_id(&request["id"]).filter(|_| self.0.len() < 2 * MAX_OPEN)?;
        let (kind, ask) = read(request)?;
        let askable = askable && self.0.len() < MAX_OPEN;
        self.0.push((id.into(), if askable { kind } else { Kind::Unaskable }));
        askable.then(|| Signal::Asked { request: Some(id.into()), ask })
    }

    pub fn has_approval(&self) -> bool {
        self.0.iter().any(|(_, kind)| *kind == Kind::Approval)
    }

    pub fn wrote(&mut self, key: &str) {
        self.0.retain(|(id, _)| reply_key(id) != key);
    }

    /// Pi does not say when a dialog times out, but a run that has settled waits for none.
    pub fn withdraw_all(&mut self, signals: &mut Vec<Signal>) {
        let asked = self.0.drain(..).filter(|(_, kind)| *kind != Kind::Unaskable);
        signals.extend(asked.map(|(request, _)| Signal::Withdrawn { request }));
    }

    pub fn due(&self, answers: &[(String, Answer)], stopping: bool, out: &mut Writes<'_>) {
        for (id, kind) in &self.0 {
            let answer = match answers.iter().find(|(request, _)| request == id) {
                _ if stopping || *kind == Kind::Unaskable => &Answer::Cancelled {},
                Some((_, answer)) => answer,
                None => continue,
            };
            let (field, value) = reply(*kind, answer);
            out.frame(reply_key(id), || json!({ "type": "extension_ui_response", "id": id, field: value }));
        }
    }
}

/// `None` for a notice, which takes no reply.
fn read(request: &Value) -> Option<(Kind, Ask)> {
    let (kind, labels) = match text(&request["method"]) {
        "input" if request["title"] == APPROVAL_TITLE => {
            let call = serde_json::from_str(text(&request["placeholder"])).unwrap_or_default();
            return Some((Kind::Approval, Ask::Approval { action: action(&call) }));
        }
        "confirm" => (Kind::Confirm, vec![YES, NO]),
        "select" | "input" | "editor" => (Kind::Text, list(&request["options"]).iter().map(text).collect()),
        _ => return None,
    };
    let lines = ["title", "message", "prefill"].into_iter().filter_map(|field| request[field].as_str());
    let options = labels.into_iter().map(|label| PartOption { label: label.into(), ..PartOption::default() });
    let part =
        Part { text: lines.collect::<Vec<_>>().join("\n"), options: options.collect(), ..Part::default() };
    Some((kind, Ask::Form { parts: vec![part] }))
}

fn action(call: &Value) -> Action {
    let input = &call["input"];
    let class = serde_json::from_value(call["class"].clone()).unwrap_or(ActionClass::Other);
    let detail = match (class, input["content"].as_str()) {
        (ActionClass::Command, _) => text(&input["command"]).into(),
        (ActionClass::Edit, Some(content)) if call["name"] == "write" => {
            diff(text(&input["path"]), [("", content)])
        }
        (ActionClass::Edit, _) => {
            let edits =
                list(&input["edits"]).iter().map(|edit| (text(&edit["oldText"]), text(&edit["newText"])));
            diff(text(&input["path"]), edits)
        }
        _ => format!("{input:#}"),
    };
    Action { class, name: text(&call["name"]).into(), detail, offers_always: true, ..Action::default() }
}

fn reply(kind: Kind, answer: &Answer) -> (&'static str, Value) {
    match (kind, answer) {
        (Kind::Approval, Answer::AllowOnce {}) => ("value", "once".into()),
        (Kind::Approval, Answer::AllowAlways {}) => ("value", "always".into()),
        (Kind::Approval, answer) => ("value", refusal(answer).into()),
        (Kind::Confirm, Answer::Filled { values }) => ("confirmed", (values.concat() == [YES]).into()),
        (Kind::Text, Answer::Filled { values }) => ("value", values.concat().join(", ").into()),
        _ => ("cancelled", true.into()),
    }
}
