//! Slash commands, clicks and modals. Each must be acknowledged within three seconds, so that happens
//! at once and outside the lanes.

use std::sync::Arc;

use reqwest::Method;
use serde_json::{Value, json};
use threadkeeper_actors::SendError;
use threadkeeper_actors::session::{Refusal, ReminderOrder, Request, Response, Session};
use threadkeeper_journal::{Body, Cause, Topic, UserId};
use tokio::task::JoinHandle;

use super::access::Rank;
use super::wire::Interaction;
use super::{Discord, rest};
use crate::commands::{self, Parsed};
use crate::markdown::{inline_code, shorten};
use crate::voice::{Control, ReminderButton, VERDICTS, t};

const COMMAND: u8 = 2;
const CLICK: u8 = 3;
const AUTOCOMPLETE: u8 = 4;
const MODAL_SUBMIT: u8 = 5;

const REPLY: u8 = 4;
const REPLY_LATER: u8 = 5;
const UPDATE_LATER: u8 = 6;
const SUGGEST: u8 = 8;
const OPEN_MODAL: u8 = 9;
const ACKNOWLEDGED_BEFORE: u64 = 40060;
const EPHEMERAL: u64 = 1 << 6;

/// A command whose private answer Discord is waiting for.
pub struct Invocation {
    pub interaction: Interaction,
    pub text: String,
    pub rank: Rank,
}

/// `has_room` says whether the channel's lane could take a command.
pub(super) fn begin(
    discord: &Arc<Discord>,
    interaction: Interaction,
    has_room: bool,
) -> JoinHandle<Option<Invocation>> {
    let discord = discord.clone();
    tokio::spawn(async move { discord.acknowledge(interaction, has_room).await })
}

impl Discord {
    async fn acknowledge(self: Arc<Self>, interaction: Interaction, has_room: bool) -> Option<Invocation> {
        if !self.is_ours(&interaction, interaction.kind == AUTOCOMPLETE).await {
            return None;
        }
        let (config, user, stream) = (self.bridge.config(), interaction.user()?.id, interaction.channel_id);
        let rank = self.rank(user, interaction.guild_id, interaction.member.as_ref()).await;
        let is_known = self.bridge.knows(stream).await;
        let may_act = rank != Rank::Stranger && (!is_known || self.is_still_allowed(&config, stream).await);
        let data = &interaction.data;
        let typed = || format!("/{} {}", string(&data["name"]), string(&data["options"][0]["value"]));
        let control = Control::parse(string(&data["custom_id"]));
        let (voice, limit) = (config.voice(), config.messages_per_minute);

        let text = match (interaction.kind, control) {
            (AUTOCOMPLETE, _) => {
                tokio::spawn(self.suggest(interaction, may_act && is_known));
                return None;
            }
            _ if !may_act => return self.refuse(&interaction, t!(voice, "not-allowed")).await,
            _ if !self.access.is_within_rate(user, interaction.id, limit) => {
                return self.refuse(&interaction, t!(voice, "too-fast", limit = limit)).await;
            }
            (COMMAND, _) | (CLICK, Some(Control::Pick(_))) if !has_room => {
                return self.refuse(&interaction, t!(voice, "channel-flooded")).await;
            }
            (COMMAND, _) if let Some(message) = data["target_id"].as_str() => format!("/why {message}"),
            (COMMAND, _) => typed(),
            (CLICK, Some(Control::Pick(command))) => format!("/{command} \"{}\"", string(&data["values"][0])),
            (CLICK | MODAL_SUBMIT, _) => {
                tokio::spawn(
                    async move { self.click(&interaction, control.filter(|_| is_known), user).await },
                );
                return None;
            }
            _ => return None,
        };
        let is_in_time = self.respond(&interaction, REPLY_LATER, json!({ "flags": EPHEMERAL })).await;
        is_in_time.then(|| Invocation { text: text.trim().to_owned(), interaction, rank })
    }

    async fn refuse(&self, interaction: &Interaction, why: String) -> Option<Invocation> {
        self.respond(interaction, REPLY, json!({ "content": why, "flags": EPHEMERAL })).await;
        None
    }

    /// False unless Discord has taken the response. It then shows the person a failure, so nothing may be done.
    async fn respond(&self, interaction: &Interaction, kind: u8, data: Value) -> bool {
        let path = format!("/interactions/{}/{}/callback", interaction.id, interaction.token);
        let error =
            match self.api.rest.send(Method::POST, &path, &json!({ "type": kind, "data": data })).await {
                Ok(_) | Err(rest::Error::Refused { code: ACKNOWLEDGED_BEFORE, .. }) => return true,
                Err(error) => error,
            };
        tracing::warn!(%error, "cannot acknowledge an interaction");
        // The response may have arrived all the same. Only then does the interaction's token work.
        let original = format!("{}/messages/@original", self.api.webhook(&interaction.token));
        matches!(error, rest::Error::Unanswered(_))
            && self.api.rest.request(Method::GET, &original, |get| get).await.is_ok()
    }

    /// Gives a command its private answer. With nothing to say, it has taken effect, and the thread shows how.
    pub(super) async fn answer(&self, invocation: &Invocation, mut reply: Vec<Body>) {
        if reply.is_empty() {
            reply.push(Body {
                text: format!("✓ {}", inline_code(&invocation.text, 200)), ..Body::default()
            });
        }
        let original = format!("{}/messages/@original", self.api.webhook(&invocation.interaction.token));
        if let Err(error) = self.api.post(Method::PATCH, &original, &reply[0], Value::Null).await {
            tracing::warn!(%error, "cannot answer a slash command");
        }
        self.whisper(&invocation.interaction, &reply[1..]).await;
    }

    async fn whisper(&self, interaction: &Interaction, bodies: &[Body]) {
        for body in bodies {
            let _ = self
                .api
                .post(
                    Method::POST,
                    &self.api.webhook(&interaction.token),
                    body,
                    json!({ "flags": EPHEMERAL }),
                )
                .await;
        }
    }

    async fn suggest(self: Arc<Self>, interaction: Interaction, may_see: bool) {
        let command = format!("/{}", string(&interaction.data["name"]));
        let mut suggestions = Vec::new();
        if let (true, Parsed::Command(spec, _)) = (may_see, commands::parse(&command))
            && let Ok(session) = self.bridge.hub.view(interaction.channel_id).await
        {
            suggestions = commands::complete(
                &self.bridge,
                &session,
                spec,
                string(&interaction.data["options"][0]["value"]),
            )
            .await;
        }
        let choices = suggestions
            .iter()
            .filter(|text| text.len() <= 100)
            .take(25)
            .map(|text| json!({ "name": text, "value": text }));
        self.respond(&interaction, SUGGEST, json!({ "choices": choices.collect::<Vec<_>>() })).await;
    }

    /// The session decides whether a click still counts, so of two that race, one does.
    async fn click(&self, interaction: &Interaction, control: Option<Control>, user: UserId) {
        let (config, stream) = (self.bridge.config(), interaction.channel_id);
        if let Some(modal) = self.modal(interaction, control).await {
            self.respond(interaction, OPEN_MODAL, modal).await;
            return;
        } else if !self.respond(interaction, UPDATE_LATER, Value::Null).await {
            return;
        }
        let acting = async {
            let stale = || SendError::Refused(Refusal::Stale);
            let control = control.ok_or_else(stale)?;
            let request = request(control, interaction, user, &*self.bridge.settled(stream).await?)
                .ok_or_else(stale)?;
            if let Some(message) = interaction.message {
                self.api.remember_click(message.id, interaction.token.clone());
            }
            self.bridge.hub.send(stream, Some(Cause::message(interaction.id)), request).await
        };
        if let Some(explanation) = acting.await.err().and_then(|error| config.voice().failure(&error)) {
            self.whisper(interaction, &config.voice().remark(&explanation)).await;
        }
    }

    /// The modal that takes a secret, if that is what this click asks for.
    async fn modal(&self, interaction: &Interaction, control: Option<Control>) -> Option<Value> {
        let Control::Ask { question, part, option: None } = control.filter(|_| interaction.kind == CLICK)?
        else {
            return None;
        };
        let session = self.bridge.hub.view(interaction.channel_id).await.ok()?;
        let part = session.questions.get(question)?.parts().get(part).filter(|part| part.secret)?;
        let title = t!(self.bridge.config().voice(), "modal-secret");
        let label =
            Some(shorten(part.text.trim(), 45)).filter(|label| !label.is_empty()).unwrap_or(title.clone());
        let input = json!({ "type": 4, "custom_id": "secret", "style": 1, "label": label });
        Some(
            json!({ "custom_id": control?.to_string(), "title": title, "components": [{ "type": 1, "components": [input] }] }),
        )
    }
}

fn request(control: Control, interaction: &Interaction, by: UserId, session: &Session) -> Option<Request> {
    let data = &interaction.data;
    Some(match control {
        Control::Pause(turn, choice) => Request::Resolve { choice, about: Topic::Pause { turn } },
        // Only the latest card lists what is held now.
        Control::Held(choice) => {
            let is_latest = session.outbox.topic_of(interaction.message?.id) == Some(Topic::Held {});
            is_latest.then_some(Request::Resolve { choice, about: Topic::Held {} })?
        }
        Control::Reminder(reminder, button) => Request::Remind(match button {
            ReminderButton::Pause => ReminderOrder::Pause { reminder, reason: String::new() },
            ReminderButton::Resume => ReminderOrder::Resume(reminder),
            ReminderButton::Remove => ReminderOrder::Remove(reminder),
        }),
        Control::Ask { question, part, option } => {
            let response = match option {
                Some(option) if session.questions.get(question)?.parts().is_empty() => {
                    Response::Verdict(VERDICTS.get(option)?.clone())
                }
                Some(option) => Response::Options { part, chosen: vec![option] },
                None if interaction.kind == MODAL_SUBMIT => Response::Text {
                    part,
                    text: data["components"][0]["components"][0]["value"].as_str()?.to_owned(),
                },
                None => Response::Options {
                    part,
                    chosen: data["values"]
                        .as_array()?
                        .iter()
                        .map(|it| string(it).parse().ok())
                        .collect::<Option<_>>()?,
                },
            };
            Request::Respond { question, response, by }
        }
        Control::Pick(_) => return None,
    })
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
