//! The REST routes.

use std::cmp::Reverse;
use std::ops::Bound::{Excluded, Unbounded};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::http::{Call, percent_decode};
use crate::mentions::allow_all;
use crate::permissions::{READ_HISTORY, VIEW_CHANNEL};
use crate::refusal::{Outcome, Refusal};
use crate::world::{World, id_of, list, text, user_json};
use crate::{BOT, Channel, ChannelKind, GUILD, OWNER, limits};

pub(crate) fn id(segment: &str) -> Outcome<u64> {
    segment.parse().map_err(|_| Refusal::INVALID.because(format!("{segment:?} is not a snowflake")))
}

fn no_route() -> Outcome {
    Err(Refusal::NOT_FOUND.because("the stand-in has no such route"))
}

impl World {
    /// Performs a call. `Null` stands for 204 No Content.
    pub fn route(&mut self, call: &Call) -> Outcome {
        let segments: Vec<_> = call.path.split('/').skip(1).collect();
        match (call.method.as_str(), segments.as_slice()) {
            ("GET", ["gateway"]) => Ok(json!({ "url": self.gateway_url() })),
            ("GET", ["gateway", "bot"]) => Ok(json!({
                "url": self.gateway_url(), "shards": 1,
                "session_start_limit": {
                    "total": 1000, "remaining": self.gateway.identifies_left,
                    "reset_after": 14_400_000, "max_concurrency": 1,
                },
            })),
            ("GET", ["users", "@me"]) => Ok(user_json(BOT)),
            ("GET", ["users", "@me", "guilds"]) if self.former_members.contains(&BOT) => Ok(json!([])),
            ("GET", ["users", "@me", "guilds"]) => {
                let permissions = self.granted();
                Ok(json!([{
                    "id": GUILD.to_string(), "name": "Loopback", "owner": false, "features": [],
                    "permissions": permissions.to_string(),
                }]))
            }
            ("POST", ["users", "@me", "channels"]) => {
                let user = id_of(&call.body["recipient_id"]);
                let dm = self.dm(user.ok_or_else(|| Refusal::INVALID.because("recipient_id is missing"))?);
                self.channel(dm).map(Channel::json)
            }
            ("GET", ["applications", "@me"] | ["oauth2", "applications", "@me"]) => Ok(json!({
                "id": BOT.to_string(), "name": "Threadkeeper", "description": "", "verify_key": "",
                "bot_public": false, "bot_require_code_grant": false, "bot": user_json(BOT),
                "owner": user_json(OWNER), "team": null, "flags": self.gateway.application_flags(),
            })),
            ("GET", ["applications", app, "commands"]) if id(app)? == BOT => Ok(json!(self.commands)),
            ("PUT", ["applications", app, "commands"]) if id(app)? == BOT => self.register(&call.body),
            ("GET", ["guilds", guild, rest @ ..]) => self.guild_route(id(guild)?, rest),
            (_, ["channels", channel, rest @ ..]) => self.channel_route(id(channel)?, rest, call),
            ("POST", ["interactions", interaction, token, "callback"]) => {
                self.acknowledge(id(interaction)?, token, call)
            }
            ("POST", ["webhooks", app, token]) if id(app)? == BOT => self.follow_up(token, call),
            ("GET" | "PATCH" | "DELETE", ["webhooks", app, token, "messages", which]) if id(app)? == BOT => {
                self.webhook_message(token, which, call)
            }
            _ => no_route(),
        }
    }

    fn guild_route(&self, guild: u64, rest: &[&str]) -> Outcome {
        match rest {
            _ if guild != GUILD || self.former_members.contains(&BOT) => Err(Refusal::UNKNOWN_GUILD),
            [] => Ok(self.guild_json()),
            ["channels"] => Ok(json!(self.guild_channels())),
            ["threads", "active"] => Ok(json!({ "threads": self.active_threads(), "members": [] })),
            ["members", user] if self.former_members.contains(&id(user)?) => Err(Refusal::UNKNOWN_MEMBER),
            ["members", user] => Ok(self.member_json(id(user)?)),
            _ => no_route(),
        }
    }

    fn channel_route(&mut self, channel: u64, rest: &[&str], call: &Call) -> Outcome {
        self.channel(channel)?;
        if !self.may(channel, VIEW_CHANNEL) {
            return Err(Refusal::NO_ACCESS);
        }
        let withheld = !self.may(channel, READ_HISTORY);
        match (call.method.as_str(), rest) {
            ("GET", []) => self.channel(channel).map(Channel::json),
            ("PATCH", []) => self.modify_channel(channel, &call.body),
            // A private thread has only its maker and the bot.
            ("GET", ["thread-members", user]) if [BOT, self.channel(channel)?.owner].contains(&id(user)?) => {
                Ok(json!({ "user_id": user }))
            }
            ("GET", ["thread-members", _]) => Err(Refusal::UNKNOWN_MEMBER),
            // The invite link does not ask for that.
            ("PUT", ["pins", _]) => Err(Refusal::FORBIDDEN),
            ("POST", ["typing"]) => Ok(Value::Null),
            ("GET", ["messages"]) if withheld => Ok(json!([])),
            ("GET", ["messages", _] | [.., "archived", _]) if withheld => Err(Refusal::FORBIDDEN),
            ("GET", ["messages"]) => self.history(channel, call),
            ("POST", ["messages"]) => self.create_message(channel, call),
            ("GET", ["messages", message]) => Ok(self.message_json(self.message(channel, id(message)?)?)),
            ("PATCH", ["messages", message]) => {
                let message = self.message(channel, id(message)?)?.id;
                self.edit_message(message, &call.body, &call.files, allow_all())
            }
            ("DELETE", ["messages", message]) => self.delete_message(self.message(channel, id(message)?)?.id),
            ("POST", ["messages", message, "threads"]) => {
                limits::thread(&call.body)?;
                self.thread_from(channel, id(message)?, BOT, text(&call.body["name"]).trim())
            }
            (method @ ("PUT" | "DELETE"), ["messages", message, "reactions", emoji, "@me"]) => {
                self.react(channel, id(message)?, percent_decode(emoji), method == "PUT")
            }
            ("GET", ["threads", "archived", "public"]) => {
                let before = call.parameter("before")?.unwrap_or(Timestamp::MAX);
                self.archived(channel, ChannelKind::PublicThread, call, |it| it.archived_at, before)
            }
            ("GET", ["users", "@me", "threads", "archived", "private"]) => {
                let before = call.parameter("before")?.unwrap_or(u64::MAX);
                self.archived(channel, ChannelKind::PrivateThread, call, |it| it.id, before)
            }
            _ => no_route(),
        }
    }

    fn history(&self, channel: u64, call: &Call) -> Outcome {
        let limit = call.parameter("limit")?.unwrap_or(50);
        limits::within("limit", limit, 1..=100)?;
        let history = &self.histories[&channel];
        let mut page: Vec<_> = match (call.parameter::<u64>("before")?, call.parameter::<u64>("after")?) {
            (Some(_), Some(_)) => return Err(Refusal::INVALID.because("before and after exclude each other")),
            (None, Some(after)) => history.range((Excluded(after), Unbounded)).take(limit).collect(),
            (before, None) => history.range(..before.unwrap_or(u64::MAX)).rev().take(limit).collect(),
        };
        page.sort_by_key(|&&id| Reverse(id));
        Ok(page.into_iter().map(|id| self.message_json(&self.messages[id])).collect())
    }

    /// One page of archived threads, in falling order of `key`.
    fn archived<K: Ord>(
        &self,
        parent: u64,
        kind: ChannelKind,
        call: &Call,
        key: fn(&Channel) -> K,
        before: K,
    ) -> Outcome {
        let limit = call.parameter("limit")?.unwrap_or(50);
        limits::within("limit", limit, 2..=100)?;
        let wanted = |it: &&Channel| it.parent == Some(parent) && it.kind == kind && it.archived;
        let mut threads: Vec<_> =
            self.channels.values().filter(wanted).filter(|it| key(it) < before).collect();
        threads.sort_by_key(|it| Reverse(key(it)));
        let page: Vec<_> = threads.iter().take(limit).map(|it| it.json()).collect();
        Ok(json!({ "threads": page, "members": [], "has_more": threads.len() > limit }))
    }

    fn modify_channel(&mut self, id: u64, body: &Value) -> Outcome {
        if self.channel(id)?.locked {
            return Err(Refusal::LOCKED);
        }
        if body["archived"] != false {
            self.active_channel(id)?;
        }
        if body.get("name").is_some() {
            limits::thread(body)?;
        }
        self.update_channel(id, |channel| {
            channel.name = body["name"].as_str().unwrap_or(&channel.name).trim().to_owned();
            channel.archived = body["archived"] == true;
        })
    }

    fn register(&mut self, body: &Value) -> Outcome {
        limits::commands(body)?;
        let mut commands = list(body).to_vec();
        for command in &mut commands {
            command["id"] = json!(self.next_id().to_string());
            command["version"] = command["id"].clone();
            command["application_id"] = json!(BOT.to_string());
            command["type"] = json!(command["type"].as_u64().unwrap_or(1));
            command["description"] = json!(text(&command["description"]));
        }
        self.commands = commands;
        Ok(json!(self.commands))
    }
}
