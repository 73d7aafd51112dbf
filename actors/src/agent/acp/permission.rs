//! `session/request_permission`.

use serde::Deserialize;
use serde_json::{Value, json};
use threadkeeper_journal::{Answer, Ask};

use super::kind::Kind;
use super::session::Session;
use super::wire::{OptionKind, PermissionOptions, PermissionReply, PermissionRequest, ToolKind};
use super::{action, claude, codex, opencode};
use crate::agent::rpc;

/// The ids of the agent's options. Those that outlast the request are never chosen.
pub struct Permission {
    once: Option<String>,
    reject: Option<String>,
    offers_always: bool,
}

#[derive(Deserialize)]
struct Proposal {
    plan: String,
}

impl Permission {
    pub fn read(params: &Value) -> Self {
        let PermissionOptions { options } = rpc::read(params).unwrap_or_default();
        let id = |kind| options.iter().find(|option| option.kind == kind).map(|it| it.option_id.clone());
        Self {
            once: id(OptionKind::AllowOnce),
            reject: id(OptionKind::RejectOnce),
            offers_always: id(OptionKind::AllowAlways).is_some(),
        }
    }

    /// What to ask a person or, if a yes could grant more than they would see, a few words for the request.
    pub fn ask(&self, params: &Value, session: &Session) -> Result<Ask, String> {
        let PermissionRequest { tool_call, meta } =
            rpc::read(params).map_err(|_| "a request for permission")?;
        let known = session.call(tool_call.id()).cloned().unwrap_or_default();
        let call = tool_call.over(known);
        let what = || call.title.clone().unwrap_or_else(|| action::name(&call).into());
        self.once.as_ref().ok_or_else(what)?;
        if call.kind == Some(ToolKind::SwitchMode)
            && let Some(Ok(Proposal { plan })) = call.raw_input.as_ref().map(rpc::read)
        {
            return Ok(Ask::Plan { plan });
        }
        let action = match session.kind() {
            Kind::Claude => claude::action(&call, self.offers_always),
            Kind::Codex => codex::action(&call, meta.is_some_and(|meta| meta.is_mcp_tool_approval)),
            Kind::Opencode => opencode::action(&call),
            Kind::Other => action::read(&call),
        };
        action.map(|action| Ask::Approval { action }).ok_or_else(what)
    }

    /// With no option that fits the answer, the request is cancelled.
    pub fn result(&self, answer: &Answer) -> Value {
        let chosen = match answer {
            Answer::AllowOnce {} | Answer::AllowAlways {} => self.once.as_ref(),
            Answer::Cancelled {} => None,
            _ => self.reject.as_ref(),
        };
        match chosen {
            Some(id) => json!({ "outcome": { "outcome": "selected", "optionId": id } }),
            None => json!({ "outcome": { "outcome": "cancelled" } }),
        }
    }

    pub fn is_granted_by(&self, reply: &Value) -> bool {
        rpc::read(reply).is_ok_and(|PermissionReply { result }| Some(result.outcome.option_id) != self.reject)
    }
}
