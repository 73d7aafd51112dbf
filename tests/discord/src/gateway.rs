//! The gateway protocol on one socket.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade};
use axum::extract::{RawQuery, State};
use axum::response::Response;
use serde_json::{Value, json};

use crate::sessions::{GUILDS, Link, MESSAGE_CONTENT, Session};
use crate::world::{Shared, World, id_of, text, time_of, user_json};
use crate::{BOT, GUILD, OWNER, TOKEN};

/// As a proxy might have.
pub(crate) const PATH: &str = "/socket";
/// Frames sent between two looks at the socket, so that a burst does not starve heartbeats.
const BATCH: usize = 100;
const COMMANDS_A_MINUTE: usize = 120;

/// Carry on, perhaps with an answer, or close with a code and a reason.
type Step = ControlFlow<(u16, &'static str), Option<Value>>;

pub(crate) async fn upgrade(
    State(shared): State<Arc<Shared>>,
    RawQuery(query): RawQuery,
    upgrade: WebSocketUpgrade,
) -> Response {
    if query.as_deref() != Some("v=10&encoding=json") {
        shared
            .change(|world| world.violations.push(format!("a gateway connection with the query {query:?}")));
    }
    upgrade.on_upgrade(|socket| async move {
        let link = shared.change(|world| {
            let link = world.next_id();
            world.gateway.links.insert(link, Link::default());
            link
        });
        converse(socket, &shared, link).await;
        shared.change(|world| world.gateway.links.remove(&link));
    })
}

/// Returns when either side is done with the socket.
async fn converse(mut socket: WebSocket, shared: &Shared, link: u64) -> Option<()> {
    let mut wakeups = shared.wakeups.subscribe();
    let interval = shared.read().gateway.heartbeat.as_millis() as u64;
    send(&mut socket, json!({ "op": 10, "d": { "heartbeat_interval": interval } })).await?;
    loop {
        let frames = shared.read().take_frames(link)?;
        if frames.len() == BATCH {
            wakeups.mark_changed();
        }
        for frame in frames {
            send(&mut socket, frame).await?;
        }
        let received = tokio::select! {
            received = socket.recv() => received?.ok()?,
            _ = wakeups.changed() => continue,
        };
        match shared.change(|world| world.receive(link, received)) {
            Continue(Some(answer)) => send(&mut socket, answer).await?,
            Continue(None) => {}
            Break((code, reason)) => {
                socket.send(Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await.ok()?;
                // Closing with input unread would reset the connection and could lose the code.
                let drain = async { while let Some(Ok(_)) = socket.recv().await {} };
                return tokio::time::timeout(Duration::from_secs(1), drain).await.ok();
            }
        }
    }
}

async fn send(socket: &mut WebSocket, frame: Value) -> Option<()> {
    socket.send(Message::text(frame.to_string())).await.ok()
}

fn has_token(data: &Value) -> bool {
    text(&data["token"]).trim_start_matches("Bot ") == TOKEN
}

impl World {
    pub fn gateway_url(&self) -> String {
        format!("ws://{}{PATH}", self.address)
    }

    /// What is due on a socket, or `None` if it must be dropped.
    fn take_frames(&mut self, link: u64) -> Option<Vec<Value>> {
        let link = self.gateway.links.get_mut(&link)?;
        let Some(session) = link.session.filter(|_| !link.silent) else { return Some(Vec::new()) };
        let frames: Vec<_> =
            self.gateway.sessions.get(&session)?.frames_after(link.sent)?.take(BATCH).collect();
        link.sent += frames.len() as u64;
        Some(frames)
    }

    fn receive(&mut self, link: u64, message: Message) -> Step {
        let Some(&Link { session, silent: false, .. }) = self.gateway.links.get(&link) else {
            return Continue(None);
        };
        let frame: Value = match message {
            Message::Text(text) => serde_json::from_str(&text).unwrap_or_default(),
            Message::Close(Some(CloseFrame { code: 1000 | 1001, .. })) => {
                self.gateway.sessions.retain(|id, _| Some(*id) != session);
                return Continue(None);
            }
            _ => return Continue(None),
        };
        match (frame["op"].as_u64(), session) {
            (Some(1), _) => Continue(Some(json!({ "op": 11 }))),
            (Some(2), None) => self.identify(link, &frame["d"]),
            (Some(6), None) => self.resume(link, &frame["d"]),
            (Some(2 | 6), Some(_)) => Break((4005, "Already authenticated.")),
            (Some(3 | 4 | 8), Some(_)) => self.count_command(link),
            (Some(3 | 4 | 8), None) => Break((4003, "Not authenticated.")),
            (Some(_), _) => Break((4001, "Unknown opcode.")),
            (None, _) => Break((4002, "Error while decoding payload.")),
        }
    }

    fn count_command(&mut self, link: u64) -> Step {
        let commands = &mut self.gateway.links.entry(link).or_default().commands;
        commands.retain(|at| at.elapsed() < Duration::from_secs(60));
        commands.push_back(Instant::now());
        if commands.len() <= COMMANDS_A_MINUTE {
            return Continue(None);
        }
        self.violations.push(format!("over {COMMANDS_A_MINUTE} gateway commands a minute"));
        Break((4008, "Rate limited."))
    }

    fn identify(&mut self, link: u64, data: &Value) -> Step {
        self.gateway.identifies += 1;
        if !has_token(data) {
            return Break((4004, "Authentication failed."));
        }
        let Some(left) = self.gateway.identifies_left.checked_sub(1) else {
            self.violations.push("IDENTIFY with none remaining, which resets the token".into());
            return Break((4004, "Authentication failed."));
        };
        self.gateway.identifies_left = left;
        let Some(intents) = id_of(&data["intents"]) else { return Break((4013, "Invalid intent(s).")) };
        if intents & MESSAGE_CONTENT != 0 && !self.gateway.content_intent {
            return Break((4014, "Disallowed intent(s)."));
        }
        if data["compress"] == true {
            self.violations
                .push("IDENTIFY asks for compressed events, which the stand-in cannot send".into());
        }
        let id = self.next_id();
        let mut session = Session::new(intents);
        let ready = json!({
            "v": 10, "user": user_json(BOT), "guilds": [{ "id": GUILD.to_string(), "unavailable": true }],
            "session_id": id.to_string(), "resume_gateway_url": self.gateway_url(), "shard": [0, 1],
            "application": { "id": BOT.to_string(), "flags": self.gateway.application_flags() },
        });
        session.tell(0, "READY", ready);
        session.tell(GUILDS, "GUILD_CREATE", self.guild_json());
        self.gateway.sessions.insert(id, session);
        self.gateway.links.insert(link, Link { session: Some(id), ..Link::default() });
        self.gateway.forget_old_sessions();
        Continue(None)
    }

    fn resume(&mut self, link: u64, data: &Value) -> Step {
        if !has_token(data) {
            return Break((4004, "Authentication failed."));
        }
        let gateway = &mut self.gateway;
        if let Some((code, count)) = &mut gateway.closes_resumes {
            *count += 1;
            return Break((*code, "Closed on purpose."));
        }
        let (id, sent) = (id_of(&data["session_id"]).unwrap_or(0), data["seq"].as_u64().unwrap_or(0));
        let resumable = |session: &Session| !gateway.refuse_resumes && session.frames_after(sent).is_some();
        let Some(mut session) = gateway.sessions.remove(&id).filter(resumable) else {
            return Continue(Some(json!({ "op": 9, "d": false })));
        };
        session.tell(0, "RESUMED", json!({}));
        gateway.sessions.insert(id, session);
        gateway.links.retain(|_, other| other.session != Some(id));
        gateway.links.insert(link, Link { session: Some(id), sent, ..Link::default() });
        gateway.resumes += 1;
        Continue(None)
    }

    pub fn guild_json(&self) -> Value {
        json!({
            "id": GUILD.to_string(), "name": "Loopback", "owner_id": OWNER.to_string(),
            "channels": self.guild_channels(), "threads": self.active_threads(),
            "members": [self.member_json(BOT)], "member_count": 2, "joined_at": time_of(GUILD),
            "large": false, "unavailable": false, "preferred_locale": "en-US",
            "verification_level": 0, "default_message_notifications": 0, "explicit_content_filter": 0,
            "mfa_level": 0, "nsfw_level": 0, "system_channel_flags": 0, "premium_tier": 0,
            "premium_progress_bar_enabled": false, "roles": self.roles_json(), "emojis": [], "features": [], "stickers": [],
            "voice_states": [], "presences": [], "stage_instances": [], "guild_scheduled_events": [],
        })
    }
}
