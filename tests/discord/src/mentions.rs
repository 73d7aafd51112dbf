//! Whom a message pings.

use serde_json::{Value, json};

use crate::world::{id_of, list, user_json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ping {
    User(u64),
    Role(u64),
    /// `@everyone` or `@here`.
    Everyone,
}

/// What an ordinary message without `allowed_mentions` is held to.
pub(crate) fn allow_all() -> Value {
    json!({ "parse": ["users", "roles", "everyone"], "replied_user": true })
}

/// What an interaction's message without `allowed_mentions` is held to.
pub(crate) fn allow_users() -> Value {
    json!({ "parse": ["users"] })
}

/// Errs towards pinging: a mention counts even inside code.
pub(crate) fn pings(content: &str, allowed: &Value, replied_to: Option<u64>) -> Vec<Ping> {
    let parses = |kind: &str| list(&allowed["parse"]).iter().any(|it| it == kind);
    let allows = |kind, id| parses(kind) || list(&allowed[kind]).iter().any(|it| id_of(it) == Some(id));
    let tag = |rest: &str| {
        let (tag, _) = rest.split_once('>')?;
        match tag.strip_prefix('&') {
            Some(role) => role.parse().ok().filter(|&id| allows("roles", id)).map(Ping::Role),
            None => {
                tag.trim_start_matches('!').parse().ok().filter(|&id| allows("users", id)).map(Ping::User)
            }
        }
    };
    let mut pings: Vec<_> = content.split("<@").skip(1).filter_map(tag).collect();
    if parses("everyone") && (content.contains("@everyone") || content.contains("@here")) {
        pings.push(Ping::Everyone);
    }
    pings.extend(replied_to.filter(|_| allowed["replied_user"] == true).map(Ping::User));
    pings.sort();
    pings.dedup();
    pings
}

/// The `mentions` and `mention_roles` fields.
pub(crate) fn mentioned(pings: &[Ping]) -> (Vec<Value>, Vec<String>) {
    let (mut users, mut roles) = (Vec::new(), Vec::new());
    for ping in pings {
        match *ping {
            Ping::User(id) if id != 0 => users.push(user_json(id)),
            Ping::Role(id) if id != 0 => roles.push(id.to_string()),
            _ => {}
        }
    }
    (users, roles)
}
