//! What Claude Code asks of us: permissions, questions, plans and the verdicts of our hook.

use serde_json::{Value, json};
use threadkeeper_journal::{Action, ActionClass, Answer, Ask, Part, PartOption};

use super::gate::{self, Gate};
use crate::agent::rpc::{MAX_HELD, MAX_OPEN, list, request_id, text, weight};
use crate::agent::wording::{diff, refusal, reply_key};
use crate::agent::{Permissions, Signal, Writes};

const QUESTION_TOOL: &str = "AskUserQuestion";
const PLAN_TOOL: &str = "ExitPlanMode";

pub struct Requests {
    pub gate: Gate,
    /// Requests whose reply is not in the log yet, oldest first. Past `MAX_OPEN` they are refused,
    /// and past twice that, which takes an agent that reads no replies, dropped.
    open: Vec<(String, Open)>,
}

enum Open {
    /// This `can_use_tool` request waits for the session's answer.
    Asked(Value),
    Decided(Result<Value, &'static str>),
}

impl Requests {
    pub fn new(permissions: Permissions) -> Self {
        Self { gate: Gate::new(permissions), open: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// `said` is the model's latest text, which is the plan if it wrote no plan file.
    pub fn open(&mut self, frame: &Value, said: &str) -> Option<Signal> {
        let id = request_id(&frame["request_id"]).filter(|_| self.open.len() < 2 * MAX_OPEN)?;
        let request = &frame["request"];
        let (open, ask) = match text(&request["subtype"]) {
            "hook_callback" => (Open::Decided(Ok(self.gate.judge(&request["input"]))), None),
            "can_use_tool" if self.has_room_for(request) => {
                (Open::Asked(request.clone()), Some(ask(request, said)))
            }
            "can_use_tool" => (Open::Decided(Ok(permission(request, &Answer::Unaskable {}))), None),
            _ => (Open::Decided(Err("Threadkeeper does not support this request.")), None),
        };
        self.open.push((id.into(), open));
        Some(Signal::Asked { request: Some(id.into()), ask: ask? })
    }

    fn has_room_for(&self, request: &Value) -> bool {
        let held =
            self.open.iter().map(|(_, open)| if let Open::Asked(held) = open { weight(held) } else { 0 });
        self.open.len() < MAX_OPEN && held.sum::<usize>() + weight(request) <= MAX_HELD
    }

    pub fn withdraw(&mut self, id: &str) -> Option<Signal> {
        let (request, open) = self.open.remove(self.open.iter().position(|(open, _)| open == id)?);
        matches!(open, Open::Asked(_)).then_some(Signal::Withdrawn { request })
    }

    pub fn wrote(&mut self, key: &str, frame: &Value) {
        let Some(at) = self.open.iter().position(|(id, _)| reply_key(id) == key) else { return };
        if let (_, Open::Asked(request)) = self.open.remove(at)
            && request["tool_name"] == PLAN_TOOL
            && frame["response"]["response"]["behavior"] == "allow"
        {
            self.gate.plan_approved();
        }
    }

    pub fn due(&self, answers: &[(String, Answer)], stopping: bool, out: &mut Writes<'_>) {
        for (id, open) in &self.open {
            let answer = answers.iter().find(|(request, _)| request == id).map(|(_, answer)| answer);
            let reply = match (open, answer) {
                (Open::Decided(reply), _) => reply.clone(),
                (Open::Asked(request), _) if stopping => Ok(permission(request, &Answer::Cancelled {})),
                (Open::Asked(request), Some(answer)) => Ok(permission(request, answer)),
                (Open::Asked(_), None) => continue,
            };
            let response = match reply {
                Ok(reply) => json!({ "subtype": "success", "request_id": id, "response": reply }),
                Err(error) => json!({ "subtype": "error", "request_id": id, "error": error }),
            };
            out.frame(reply_key(id), || json!({ "type": "control_response", "response": response }));
        }
    }
}

fn ask(request: &Value, said: &str) -> Ask {
    let (tool, input) = (text(&request["tool_name"]), &request["input"]);
    match tool {
        QUESTION_TOOL => Ask::Form { parts: list(&input["questions"]).iter().map(part).collect() },
        PLAN_TOOL => Ask::Plan { plan: input["plan"].as_str().unwrap_or(said).into() },
        _ => {
            let class = gate::class(tool);
            let name = if class == ActionClass::Skill { gate::skill(input) } else { tool }.into();
            let offers_always = !rules_to_remember(request).is_empty();
            Ask::Approval {
                action: Action {
                    class,
                    name,
                    detail: detail(tool, input),
                    offers_always,
                    ..Action::default()
                },
            }
        }
    }
}

fn part(question: &Value) -> Part {
    let option = |option: &Value| PartOption {
        label: text(&option["label"]).into(),
        description: text(&option["description"]).into(),
    };
    Part {
        text: text(&question["question"]).into(),
        options: list(&question["options"]).iter().map(option).collect(),
        multiple: question["multiSelect"] == true,
        secret: false,
    }
}

fn detail(tool: &str, input: &Value) -> String {
    let field = |name| text(&input[name]);
    match tool {
        "Bash" | "PowerShell" => field("command").into(),
        "Write" => diff(field("file_path"), [("", field("content"))]),
        "Edit" => {
            let scope = if input["replace_all"] == true { " (every occurrence)" } else { "" };
            diff(&format!("{}{scope}", field("file_path")), [(field("old_string"), field("new_string"))])
        }
        _ => format!("{input:#}"),
    }
}

/// Its own suggestions for "always", kept out of the user's settings files. A change of mode allows too much.
fn rules_to_remember(request: &Value) -> Vec<Value> {
    list(&request["permission_suggestions"])
        .iter()
        .filter(|update| update["type"] == "addRules" && request["suppress_always_allow_rule"] != true)
        .map(|update| {
            let mut update = update.clone();
            update["destination"] = "session".into();
            update
        })
        .collect()
}

fn permission(request: &Value, answer: &Answer) -> Value {
    match (text(&request["tool_name"]), answer) {
        (QUESTION_TOOL, Answer::Filled { values }) => {
            let mut input = request["input"].as_object().cloned().unwrap_or_default();
            let questions = list(&request["input"]["questions"]).iter().map(|asked| text(&asked["question"]));
            input.insert(
                "answers".into(),
                questions.zip(values.iter().map(|chosen| chosen.join(", "))).collect(),
            );
            json!({ "behavior": "allow", "updatedInput": input })
        }
        (PLAN_TOOL, Answer::AllowOnce {} | Answer::AllowAlways {}) => json!({
            "behavior": "allow",
            "updatedPermissions": [{ "type": "setMode", "mode": "default", "destination": "session" }],
        }),
        (_, Answer::AllowOnce {}) => json!({ "behavior": "allow" }),
        (_, Answer::AllowAlways {}) => {
            json!({ "behavior": "allow", "updatedPermissions": rules_to_remember(request) })
        }
        (_, answer) => json!({ "behavior": "deny", "message": refusal(answer) }),
    }
}
