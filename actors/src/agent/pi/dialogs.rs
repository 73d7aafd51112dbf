//! The dialogs of Pi's extensions: our own approvals, and the questions of any other.

use serde_json::{Value, json};
use threadkeeper_journal::{Action, ActionClass, Answer, Ask, Part, PartOption};

use super::wire::{Call, Dialog, Edit, Shell, Write};
use crate::agent::rpc::{MAX_OPEN, read};
use crate::agent::wording::{MAX_ID, diff, options, refusal, reply_key, whole_file};
use crate::agent::{Signal, Writes, frame};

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
    pub fn open(&mut self, id: String, request: &Value, askable: bool) -> Option<Signal> {
        if id.len() > MAX_ID || self.0.len() >= 2 * MAX_OPEN {
            return None;
        }
        let denied = |what: &str| (Kind::Unaskable, Some(Signal::Denied { what: what.into() }));
        let (kind, signal) = match read(request).and_then(question).transpose()? {
            _ if !askable => (Kind::Unaskable, None),
            _ if self.0.len() >= MAX_OPEN => denied("one request too many"),
            Ok((kind, ask)) => (kind, Some(Signal::Asked { request: Some(id.clone()), ask })),
            Err(_) => denied("a request"),
        };
        self.0.push((id, kind));
        signal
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
fn question(dialog: Dialog) -> Result<Option<(Kind, Ask)>, String> {
    let (kind, title, more, labels) = match dialog {
        Dialog::Input { title, placeholder } if title == APPROVAL_TITLE => {
            let call = placeholder.as_deref().and_then(frame::parse).unwrap_or_default();
            return Ok(Some((Kind::Approval, Ask::Approval { action: action(read(&call)?)? })));
        }
        Dialog::Confirm { title, message } => (Kind::Confirm, title, message, vec![YES.into(), NO.into()]),
        Dialog::Select { title, options } => (Kind::Text, title, None, options),
        Dialog::Input { title, .. } => (Kind::Text, title, None, Vec::new()),
        Dialog::Editor { title, prefill } => (Kind::Text, title, prefill, Vec::new()),
        Dialog::Notice => return Ok(None),
    };
    let text = [title].into_iter().chain(more).collect::<Vec<_>>().join("\n");
    let options = labels.into_iter().map(|label| PartOption { label, ..PartOption::default() }).collect();
    Ok(Some((kind, Ask::Form { parts: vec![Part { text, options, ..Part::default() }] })))
}

fn action(Call { class, name, input, file }: Call) -> Result<Action, String> {
    let input = Value::Object(input);
    let (detail, options) = match class {
        ActionClass::Command => {
            let Shell { command, rest } = read(&input)?;
            (command, options(&rest))
        }
        ActionClass::Edit if name == "write" => {
            let Write { path, content, rest } = read(&input)?;
            (whole_file(&path, &content), options(&rest))
        }
        ActionClass::Edit => {
            let Edit { path, edits, rest } = read(&input)?;
            (diff(&path, edits.iter().map(|edit| (&*edit.old_text, &*edit.new_text))), options(&rest))
        }
        _ => (format!("{input:#}"), String::new()),
    };
    let files = file.into_iter().collect();
    Ok(Action { class, name, detail, options, files, offers_always: true, ..Action::default() })
}

fn reply(kind: Kind, answer: &Answer) -> (&'static str, Value) {
    match (kind, answer) {
        (Kind::Approval, Answer::AllowOnce {} | Answer::AllowAlways {}) => ("value", "once".into()),
        (Kind::Approval, answer) => ("value", refusal(answer).into()),
        (Kind::Confirm, Answer::Filled { values }) => ("confirmed", (values.concat() == [YES]).into()),
        (Kind::Text, Answer::Filled { values }) => ("value", values.concat().join(", ").into()),
        _ => ("cancelled", true.into()),
    }
}
