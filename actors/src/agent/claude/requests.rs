//! What Claude Code asks of us: permissions, questions, plans and the verdicts of our hook.

use std::collections::VecDeque;
use std::path::PathBuf;

use serde_json::{Map, Value, json};
use threadkeeper_journal::{Answer, Ask, Part, PartOption};

use super::action::action;
use super::gate::Gate;
use super::wire::{
    Choice, ControlRequest, Elicitation, HookCall, Permission, Plan, Question, Questions, Request,
};
use crate::agent::rpc::{Form, MAX_HELD, MAX_OPEN, digest, read, title, weight};
use crate::agent::wording::{UNREADABLE, refusal, reply_key};
use crate::agent::{Launch, Signal, Writes};

pub struct Requests {
    pub gate: Gate,
    /// Requests whose reply is not in the log yet, oldest first. Past `MAX_OPEN` they are refused,
    /// and past twice that, which takes an agent that reads no replies, dropped.
    open: Vec<(String, Open)>,
    launch_dir: PathBuf,
    /// The latest calls that run in another directory, by the digest of their id. Only the hook is told of it.
    elsewhere: VecDeque<(String, PathBuf)>,
}

enum Open {
    /// It waits for the session's answer. With the [`weight`] of its frame.
    Asked(Asked, usize),
    Decided(Result<Value, &'static str>),
}

/// What the reply to a request needs besides the answer.
enum Asked {
    Tool,
    Plan,
    Questions { input: Map<String, Value>, texts: Vec<String> },
    Elicitation { form: Form, secret: bool },
}

impl Requests {
    pub fn new(launch: &Launch) -> Self {
        Self {
            gate: Gate::new(launch),
            open: Vec::new(),
            launch_dir: launch.dir.clone(),
            elsewhere: VecDeque::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// `said` is the model's latest text, which is the plan if it wrote no plan file.
    pub fn open(&mut self, id: String, frame: &Value, said: &str) -> Option<Signal> {
        if self.open.len() >= 2 * MAX_OPEN {
            return None;
        }
        let decided = |reply| (Open::Decided(reply), None);
        let denied = |reply, what: &str| (Open::Decided(reply), Some(Signal::Denied { what: title(what) }));
        let question = match read(frame).map(|ControlRequest { request }| request) {
            Ok(Request::CanUseTool(request)) => {
                let tool = request.tool_name.clone();
                self.permission(request, said).map_err(|_| denied(Ok(denial(UNREADABLE)), &tool))
            }
            Ok(Request::Elicitation(request)) => elicitation(&request).ok_or_else(|| {
                let what = format!("a question from {}", request.mcp_server_name);
                denied(Ok(json!({ "action": "cancel" })), &what)
            }),
            Ok(Request::HookCallback { input }) => Err(decided(Ok(self.hooked(input)))),
            Ok(Request::Other) => Err(decided(Err("Threadkeeper does not support this request."))),
            // An error denies a permission, and blocks a hooked call.
            Err(_) => Err(denied(Err(UNREADABLE), "a request")),
        };
        let (open, signal) = match question {
            Ok((asked, ask)) if self.has_room_for(frame) => {
                (Open::Asked(asked, weight(frame)), Some(Signal::Asked { request: Some(id.clone()), ask }))
            }
            Ok((asked, _)) => denied(Ok(asked.reply(&Answer::Unaskable {})), "one request too many"),
            Err(settled) => settled,
        };
        self.open.push((id, open));
        signal
    }

    fn hooked(&mut self, call: HookCall) -> Value {
        let verdict = self.gate.judge(&call);
        if call.cwd != self.launch_dir {
            self.elsewhere.truncate(MAX_OPEN);
            self.elsewhere.push_front((digest(&call.tool_use_id), call.cwd));
        }
        verdict
    }

    fn permission(&self, request: Permission, said: &str) -> Result<(Asked, Ask), String> {
        Ok(match request.tool_name.as_str() {
            "AskUserQuestion" => {
                let Questions { questions } = read(&request.input.clone().into())?;
                let texts = questions.iter().map(|asked| asked.question.clone()).collect();
                let parts = questions.into_iter().map(part).collect();
                (Asked::Questions { input: request.input, texts }, Ask::Form { parts })
            }
            "ExitPlanMode" => {
                let Plan { plan } = read(&request.input.into())?;
                (Asked::Plan, Ask::Plan { plan: plan.unwrap_or_else(|| said.into()) })
            }
            _ => {
                let call = digest(&request.tool_use_id);
                let dir = self.elsewhere.iter().find(|(id, _)| *id == call).map(|(_, dir)| dir.clone());
                (Asked::Tool, Ask::Approval { action: action(request, dir)? })
            }
        })
    }

    fn has_room_for(&self, frame: &Value) -> bool {
        let held = self.open.iter().map(|(_, open)| if let Open::Asked(_, held) = open { *held } else { 0 });
        self.open.len() < MAX_OPEN && held.sum::<usize>() + weight(frame) <= MAX_HELD
    }

    pub fn withdraw(&mut self, id: &str) -> Option<Signal> {
        let (request, open) = self.open.remove(self.open.iter().position(|(open, _)| open == id)?);
        matches!(open, Open::Asked(..)).then_some(Signal::Withdrawn { request })
    }

    pub fn wrote(&mut self, key: &str, frame: &Value) {
        let Some(at) = self.open.iter().position(|(id, _)| reply_key(id) == key) else { return };
        if let (id, Open::Asked(Asked::Plan, _)) = self.open.remove(at)
            && *frame == response(&id, Ok(Asked::Plan.reply(&Answer::AllowOnce {})))
        {
            self.gate.plan_approved();
        }
    }

    pub fn due(&self, answers: &[(String, Answer)], stopping: bool, out: &mut Writes<'_>) {
        for (id, open) in &self.open {
            let given = answers.iter().find(|(request, _)| request == id).map(|(_, answer)| answer);
            match (open, if stopping { Some(&Answer::Cancelled {}) } else { given }) {
                (Open::Decided(reply), _) => out.frame(reply_key(id), || response(id, reply.clone())),
                (Open::Asked(asked @ Asked::Elicitation { secret: true, .. }, _), Some(answer)) => {
                    out.secret(reply_key(id), || response(id, Ok(asked.reply(answer))));
                }
                (Open::Asked(asked, _), Some(answer)) => {
                    out.frame(reply_key(id), || response(id, Ok(asked.reply(answer))));
                }
                (Open::Asked(..), None) => {}
            }
        }
    }
}

impl Asked {
    /// Claude Code is never given a lasting rule: those that it suggests cover more than the card showed.
    fn reply(&self, answer: &Answer) -> Value {
        match (self, answer) {
            (Self::Elicitation { form, .. }, _) => form.result(answer),
            (Self::Questions { input, texts }, Answer::Filled { values }) => {
                let mut input = input.clone();
                let answers = texts.iter().zip(values.iter().map(|chosen| chosen.join(", ")));
                input.insert("answers".into(), answers.collect());
                json!({ "behavior": "allow", "updatedInput": input })
            }
            // Left to itself, it would go on in the user's `defaultMode`, which may ask about nothing.
            (Self::Plan, Answer::AllowOnce {} | Answer::AllowAlways {}) => json!({
                "behavior": "allow",
                "updatedPermissions": [{ "type": "setMode", "mode": "default", "destination": "session" }],
            }),
            (Self::Tool, Answer::AllowOnce {} | Answer::AllowAlways {}) => json!({ "behavior": "allow" }),
            _ => denial(&refusal(answer)),
        }
    }
}

fn part(asked: Question) -> Part {
    let option = |Choice { label, description }| PartOption { label, description };
    let options = asked.options.into_iter().map(option).collect();
    Part { text: asked.question, options, multiple: asked.multi_select, secret: false }
}

fn elicitation(request: &Elicitation) -> Option<(Asked, Ask)> {
    let message = format!("{}: {}", request.mcp_server_name, request.message);
    let (message, schema) = match &request.url {
        Some(url) => (format!("{message}\n{url}"), &json!({ "type": "object", "properties": {} })),
        None => (message, request.requested_schema.as_ref()?),
    };
    let (form, ask) = Form::read(&json!({ "message": message, "requestedSchema": schema }))?;
    let secret = matches!(&ask, Ask::Form { parts } if parts.iter().any(|part| part.secret));
    Some((Asked::Elicitation { form, secret }, ask))
}

fn denial(message: &str) -> Value {
    json!({ "behavior": "deny", "message": message })
}

fn response(id: &str, reply: Result<Value, &str>) -> Value {
    let response = match reply {
        Ok(reply) => json!({ "subtype": "success", "request_id": id, "response": reply }),
        Err(error) => json!({ "subtype": "error", "request_id": id, "error": error }),
    };
    json!({ "type": "control_response", "response": response })
}
