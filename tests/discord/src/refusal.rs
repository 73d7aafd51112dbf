//! Discord's error responses.

use serde_json::{Value, json};

pub(crate) type Outcome<T = Value> = Result<T, Refusal>;

#[derive(Debug)]
pub(crate) struct Refusal {
    pub status: u16,
    pub code: u32,
    pub message: &'static str,
    /// The rule that was broken, if a correct client could have avoided this refusal.
    pub violation: Option<String>,
}

impl Refusal {
    pub const UNAUTHORIZED: Self = Self::new(401, 0, "401: Unauthorized");
    pub const NOT_FOUND: Self = Self::new(404, 0, "404: Not Found");
    pub const UNKNOWN_CHANNEL: Self = Self::new(404, 10003, "Unknown Channel");
    pub const UNKNOWN_GUILD: Self = Self::new(404, 10004, "Unknown Guild");
    pub const UNKNOWN_MEMBER: Self = Self::new(404, 10007, "Unknown Member");
    pub const UNKNOWN_MESSAGE: Self = Self::new(404, 10008, "Unknown Message");
    pub const UNKNOWN_WEBHOOK: Self = Self::new(404, 10015, "Unknown Webhook");
    pub const UNKNOWN_INTERACTION: Self = Self::new(404, 10062, "Unknown interaction");
    pub const TOO_LARGE: Self = Self::new(413, 40005, "Request entity too large");
    pub const ACKNOWLEDGED: Self = Self::new(400, 40060, "Interaction has already been acknowledged.");
    pub const NO_ACCESS: Self = Self::new(403, 50001, "Missing Access");
    pub const NOT_AUTHOR: Self = Self::new(403, 50005, "Cannot edit a message authored by another user");
    pub const EMPTY: Self = Self::new(400, 50006, "Cannot send an empty message");
    pub const NOT_TEXT: Self = Self::new(400, 50008, "Cannot send messages in a non-text channel");
    pub const FORBIDDEN: Self = Self::new(403, 50013, "Missing Permissions");
    pub const WRONG_CHANNEL: Self = Self::new(400, 50024, "Cannot execute action on this channel type");
    pub const STALE_TOKEN: Self = Self::new(401, 50027, "Invalid Webhook Token");
    pub const INVALID: Self = Self::new(400, 50035, "Invalid Form Body");
    pub const ARCHIVED: Self = Self::new(400, 50083, "Thread is archived");
    pub const CANNOT_REPLY: Self =
        Self::new(400, 160002, "Cannot reply without permission to read message history");
    pub const HAS_THREAD: Self = Self::new(400, 160004, "A thread has already been created for this message");
    pub const LOCKED: Self = Self::new(403, 160005, "Thread is locked");

    pub const fn new(status: u16, code: u32, message: &'static str) -> Self {
        Self { status, code, message, violation: None }
    }

    pub fn because(self, rule: impl Into<String>) -> Self {
        Self { violation: Some(rule.into()), ..self }
    }

    pub fn json(&self) -> Value {
        let mut body = json!({ "code": self.code, "message": self.message });
        if let Some(rule) = &self.violation {
            body["errors"] = json!({ "_errors": [{ "code": "INVALID", "message": rule }] });
        }
        body
    }
}
