//! What Codex asks of a person.

use serde_json::{Map, Value, json};
use threadkeeper_journal::{Action, ActionClass, Answer, Ask, Part, PartOption};

use crate::agent::rpc::{Form, Question, list, text};
use crate::agent::wording::refusal;

pub enum Pending {
    Approval,
    Input {
        ids: Vec<String>,
        secret: bool,
    },
    /// From one of the user's MCP servers, or about one.
    Elicitation(Form),
}

impl Pending {
    /// `patch` is that of the item which the request names: the request itself does not repeat it.
    pub fn read(method: &str, params: &Value, patch: &str) -> Option<(Self, Ask)> {
        let approval = |class, name: &str, detail: &str| {
            let detail = if detail.is_empty() { text(&params["reason"]) } else { detail };
            let action = Action {
                class,
                name: name.into(),
                detail: detail.into(),
                offers_always: true,
                ..Action::default()
            };
            Some((Self::Approval, Ask::Approval { action }))
        };
        match method {
            "item/commandExecution/requestApproval" => {
                approval(ActionClass::Command, "exec_command", text(&params["command"]))
            }
            "item/fileChange/requestApproval" => approval(ActionClass::Edit, "apply_patch", patch),
            "item/tool/requestUserInput" => {
                let questions = list(&params["questions"]);
                let parts: Vec<_> = questions.iter().map(part).collect();
                let ids = questions.iter().map(|question| text(&question["id"]).into()).collect();
                Some((Self::Input { ids, secret: parts.iter().any(|part| part.secret) }, Ask::Form { parts }))
            }
            "mcpServer/elicitation/request" => {
                Form::read(params).map(|(form, ask)| (Self::Elicitation(form), ask))
            }
            _ => None,
        }
    }
}

impl Question for Pending {
    fn result(&self, answer: &Answer) -> Value {
        match (self, answer) {
            (Self::Approval, Answer::AllowOnce {}) => json!({ "decision": "accept" }),
            (Self::Approval, Answer::AllowAlways {}) => json!({ "decision": "acceptForSession" }),
            (Self::Approval, Answer::Cancelled {}) => json!({ "decision": "cancel" }),
            (Self::Approval, _) => json!({ "decision": "decline" }),
            (Self::Input { ids, .. }, _) => {
                let given = |at: usize| match answer {
                    Answer::Filled { values } if at < values.len() => json!({ "answers": values[at] }),
                    _ => json!({ "answers": [refusal(answer)] }),
                };
                let answers: Map<_, _> =
                    ids.iter().enumerate().map(|(at, id)| (id.clone(), given(at))).collect();
                json!({ "answers": answers })
            }
            (Self::Elicitation(form), _) => form.result(answer),
        }
    }

    fn is_secret(&self) -> bool {
        match self {
            Self::Approval => false,
            Self::Input { secret, .. } => *secret,
            Self::Elicitation(form) => form.is_secret(),
        }
    }
}

/// Reads a question of a request, or the plainer kind that a message carries.
pub fn part(question: &Value) -> Part {
    let option = |option: &Value| PartOption {
        label: text(option.get("label").unwrap_or(option)).into(),
        description: text(&option["description"]).into(),
    };
    Part {
        text: text(question.get("question").unwrap_or(&question["title"])).into(),
        options: list(&question["options"]).iter().map(option).collect(),
        multiple: false,
        secret: question["isSecret"] == true,
    }
}
