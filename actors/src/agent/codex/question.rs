//! What Codex asks of a person.

use serde_json::{Map, Value, json};
use threadkeeper_journal::{Answer, Ask, Part, PartOption};

use super::approval;
use super::thread::Thread;
use super::wire::*;
use crate::agent::rpc::{self, Form, Question};
use crate::agent::wording::refusal;

pub struct Pending {
    reply: Reply,
    /// Codex takes back a thread's requests when its turn ends. A sub-agent's turn can outlast ours.
    pub is_from_sub_agent: bool,
}

/// The shape of the reply that a request takes.
enum Reply {
    Decision,
    /// What a yes grants.
    Permissions(Map<String, Value>),
    Input {
        ids: Vec<String>,
        secret: bool,
    },
    /// About a call to an MCP tool.
    Consent,
    /// From one of the user's MCP servers.
    Form(Form),
}

pub enum Request {
    Askable(Pending, Ask),
    /// It cannot be read, or not shown whole.
    Unshowable {
        denial: Value,
        what: &'static str,
    },
    Unknown,
}

impl Request {
    pub fn read(method: &str, params: &Value, thread: &Thread) -> Self {
        let (read, unread, what) = match method {
            "item/commandExecution/requestApproval" => {
                (command(params, thread), Reply::Decision, "a command")
            }
            "item/fileChange/requestApproval" => (patch(params, thread), Reply::Decision, "a patch"),
            "item/permissions/requestApproval" => {
                (permissions(params), Reply::Permissions(Map::new()), "a request for more permissions")
            }
            "item/tool/requestUserInput" => {
                (input(params), Reply::Input { ids: Vec::new(), secret: false }, "a question")
            }
            "mcpServer/elicitation/request" => (elicitation(params), Reply::Consent, "an MCP request"),
            _ => return Self::Unknown,
        };
        match (read, rpc::read::<Scope>(params)) {
            (Some((reply, ask)), Ok(scope)) => {
                Self::Askable(Pending { reply, is_from_sub_agent: scope.thread_id != thread.id() }, ask)
            }
            _ => Self::Unshowable { denial: unread.result(&Answer::Deny {}), what },
        }
    }
}

fn command(params: &Value, thread: &Thread) -> Option<(Reply, Ask)> {
    let action = approval::command(rpc::read(params).ok()?, thread.is_sandboxed())?;
    Some((Reply::Decision, Ask::Approval { action }))
}

fn patch(params: &Value, thread: &Thread) -> Option<(Reply, Ask)> {
    let PatchRequest { thread_id, item_id, reason, grant_root } = rpc::read(params).ok()?;
    let action = approval::patch(thread.patches().get(thread_id, item_id)?, grant_root, reason);
    Some((Reply::Decision, Ask::Approval { action }))
}

fn permissions(params: &Value) -> Option<(Reply, Ask)> {
    let request = rpc::read(params).ok()?;
    let action = approval::permissions(&request);
    Some((Reply::Permissions(request.permissions), Ask::Approval { action }))
}

fn input(params: &Value) -> Option<(Reply, Ask)> {
    let InputRequest { questions } = rpc::read(params).ok()?;
    let secret = questions.iter().any(|question| question.is_secret);
    let id_and_part = |InputQuestion { id, question, is_secret, options }| {
        let option = |InputOption { label, description }| PartOption { label, description };
        let options = options.into_iter().flatten().map(option).collect();
        (id, Part { text: question, options, multiple: false, secret: is_secret })
    };
    let (ids, parts) = questions.into_iter().map(id_and_part).unzip();
    Some((Reply::Input { ids, secret }, Ask::Form { parts }))
}

fn elicitation(params: &Value) -> Option<(Reply, Ask)> {
    let Elicitation { server_name, meta } = rpc::read(params).ok()?;
    match meta {
        Some(ElicitationMeta { codex_approval_kind: Some(kind), tool_name, tool_params }) => {
            // A yes to another kind, such as installing a plugin, grants what the request does not spell out.
            let tool = tool_name.filter(|_| kind == "mcp_tool_call")?;
            let action = approval::mcp_call(&server_name, &tool, &tool_params?);
            Some((Reply::Consent, Ask::Approval { action }))
        }
        _ => Form::read(params).map(|(form, ask)| (Reply::Form(form), ask)),
    }
}

impl Reply {
    /// Codex is never given a lasting rule: the session remembers what is always allowed.
    fn result(&self, answer: &Answer) -> Value {
        let is_allowed = matches!(answer, Answer::AllowOnce {} | Answer::AllowAlways {});
        let verdict = match answer {
            _ if is_allowed => "accept",
            Answer::Cancelled {} => "cancel",
            _ => "decline",
        };
        match self {
            Self::Decision => json!({ "decision": verdict }),
            Self::Permissions(asked) if is_allowed => json!({ "permissions": asked, "scope": "turn" }),
            Self::Permissions(_) => json!({ "permissions": {}, "scope": "turn" }),
            Self::Input { ids, .. } => {
                let given = |at: usize| match answer {
                    Answer::Filled { values } if at < values.len() => json!({ "answers": values[at] }),
                    _ => json!({ "answers": [refusal(answer)] }),
                };
                let answers: Map<_, _> =
                    ids.iter().enumerate().map(|(at, id)| (id.clone(), given(at))).collect();
                json!({ "answers": answers })
            }
            Self::Consent if is_allowed => json!({ "action": verdict, "content": {} }),
            Self::Consent => json!({ "action": verdict }),
            Self::Form(form) => form.result(answer),
        }
    }
}

impl Question for Pending {
    fn result(&self, answer: &Answer) -> Value {
        self.reply.result(answer)
    }

    fn is_secret(&self) -> bool {
        match &self.reply {
            Reply::Decision | Reply::Permissions(_) | Reply::Consent => false,
            Reply::Input { secret, .. } => *secret,
            Reply::Form(form) => form.is_secret(),
        }
    }
}
