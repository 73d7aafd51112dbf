//! The requests of an agent that go to a person.

use serde_json::Value;
use threadkeeper_journal::{Answer, Ask};

use super::permission::Permission;
use crate::agent::rpc::{Form, Question};

pub enum Pending {
    Permission(Permission),
    Form(Form),
}

impl Pending {
    /// `call` is what we know of the tool call that the request names.
    pub fn read(method: &str, params: &Value, call: &Value) -> Option<(Self, Ask)> {
        match method {
            "session/request_permission" => {
                let (permission, ask) = Permission::read(params, call);
                Some((Self::Permission(permission), ask))
            }
            "elicitation/create" => Form::read(params).map(|(form, ask)| (Self::Form(form), ask)),
            _ => None,
        }
    }

    pub fn is_denied_by(&self, result: &Value) -> bool {
        matches!(self, Self::Permission(permission) if !permission.is_granted_by(result))
    }
}

impl Question for Pending {
    fn result(&self, answer: &Answer) -> Value {
        match self {
            Self::Permission(permission) => permission.result(answer),
            Self::Form(form) => form.result(answer),
        }
    }

    fn is_secret(&self) -> bool {
        matches!(self, Self::Form(form) if form.is_secret())
    }
}
