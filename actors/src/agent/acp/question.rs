//! The requests of an agent that go to a person.

use serde_json::{Value, json};
use threadkeeper_journal::{Answer, Ask};

use super::permission::Permission;
use super::session::Session;
use crate::agent::rpc::{Form, Question};

pub enum Pending {
    Permission(Permission),
    Form(Form),
}

/// A request that nobody can be asked about.
pub struct Denial {
    pub result: Value,
    pub what: String,
}

impl Pending {
    /// `None` for a method that asks nothing of a person.
    pub fn read(method: &str, params: &Value, session: &Session) -> Option<Result<(Self, Ask), Denial>> {
        Some(match method {
            "session/request_permission" => {
                let permission = Permission::read(params);
                match permission.ask(params, session) {
                    Ok(ask) => Ok((Self::Permission(permission), ask)),
                    Err(what) => Err(Denial { result: permission.result(&Answer::Unaskable {}), what }),
                }
            }
            "elicitation/create" => Form::read(params)
                .map(|(form, ask)| (Self::Form(form), ask))
                .ok_or_else(|| Denial { result: json!({ "action": "cancel" }), what: "a form".into() }),
            _ => return None,
        })
    }

    pub fn is_denied_by(&self, reply: &Value) -> bool {
        matches!(self, Self::Permission(permission) if !permission.is_granted_by(reply))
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
