//! The bot's responses to interactions.

use std::time::Duration;

use serde_json::Value;

use crate::http::Call;
use crate::interactions::{Ack, Exchange, Kind};
use crate::mentions::allow_users;
use crate::message::LOADING;
use crate::refusal::{Outcome, Refusal};
use crate::world::World;
use crate::{BOT, File, Message, limits, rest};

const ACK_DEADLINE: Duration = Duration::from_secs(3);
const TOKEN_LIFE: Duration = Duration::from_secs(15 * 60);
const TOKEN_PREFIX: &str = "interaction-";

pub(crate) fn token(interaction: u64) -> String {
    format!("{TOKEN_PREFIX}{interaction}")
}

impl World {
    pub fn acknowledge(&mut self, id: u64, given: &str, call: &Call) -> Outcome {
        let exchange = self.exchanges.get(&id).filter(|it| given == token(id) && !it.is_expired);
        let exchange = exchange.ok_or(Refusal::UNKNOWN_INTERACTION)?;
        if exchange.ack.is_some() {
            return Err(Refusal::ACKNOWLEDGED.because("the interaction was acknowledged twice"));
        }
        if exchange.started.elapsed() > ACK_DEADLINE {
            return Err(Refusal::UNKNOWN_INTERACTION.because("the acknowledgement took over 3 seconds"));
        }
        let (kind, data) = (call.body["type"].as_u64().unwrap_or(0), &call.body["data"]);
        let original = match (kind, exchange.kind, exchange.source) {
            (8, Kind::Autocomplete, _) => limits::choices(data).map(|()| None)?,
            (9, Kind::Command | Kind::Component, _) => limits::modal(data).map(|()| None)?,
            (4 | 5, Kind::Command | Kind::Component | Kind::ModalSubmit, _) => {
                Some(self.respond(id, data, &call.files, kind == 5)?)
            }
            (6, _, Some(source)) => Some(source),
            (7, _, Some(source)) => self.edit_through(id, source, data, &call.files).map(|_| Some(source))?,
            _ => return Err(Refusal::INVALID.because(format!("callback type {kind} does not fit"))),
        };
        let exchange = self.exchange(id);
        exchange.original = original;
        exchange.ack = Some(Ack { kind, data: data.clone() });
        Ok(Value::Null)
    }

    pub fn follow_up(&mut self, token: &str, call: &Call) -> Outcome {
        let id = self.redeem(token)?;
        // The first follow-up after a deferral fills in the placeholder, and keeps its visibility.
        let original = self.exchanges[&id].original.and_then(|original| self.messages.get(&original));
        if let Some(placeholder) = original.filter(|it| it.flags & LOADING != 0) {
            return self.edit_through(id, placeholder.id, &call.body, &call.files);
        }
        let message = self.respond(id, &call.body, &call.files, false)?;
        Ok(self.message_json(&self.messages[&message]))
    }

    pub fn webhook_message(&mut self, token: &str, which: &str, call: &Call) -> Outcome {
        let id = self.redeem(token)?;
        let Exchange { original, touched, .. } = &self.exchanges[&id];
        let message = match which {
            "@original" => *original,
            other => Some(rest::id(other)?).filter(|message| touched.contains(message)),
        };
        let message = message.and_then(|it| self.messages.get(&it)).ok_or(Refusal::UNKNOWN_MESSAGE)?;
        match call.method.as_str() {
            "PATCH" => self.edit_through(id, message.id, &call.body, &call.files),
            "DELETE" => self.delete_message(message.id),
            _ => Ok(self.message_json(message)),
        }
    }

    /// The interaction behind a token, which serves only after an acknowledgement.
    fn redeem(&self, token: &str) -> Outcome<u64> {
        let id = token.strip_prefix(TOKEN_PREFIX).and_then(|id| id.parse().ok()).unwrap_or(0);
        match self.exchanges.get(&id) {
            Some(exchange) if exchange.started.elapsed() > TOKEN_LIFE => Err(Refusal::STALE_TOKEN),
            Some(Exchange { ack: Some(_), .. }) => Ok(id),
            _ => Err(Refusal::UNKNOWN_WEBHOOK),
        }
    }

    fn exchange(&mut self, id: u64) -> &mut Exchange {
        self.exchanges.get_mut(&id).expect("interactions are never forgotten")
    }

    fn respond(&mut self, interaction: u64, body: &Value, files: &[File], deferred: bool) -> Outcome<u64> {
        let channel = self.channel(self.exchanges[&interaction].channel)?.id;
        let id = self.next_id();
        let mut message = Message::new(id, channel, BOT);
        message.flags = body["flags"].as_u64().unwrap_or(0);
        message.extra.insert("webhook_id".into(), BOT.to_string().into());
        if deferred {
            message.flags |= LOADING;
        } else {
            limits::message(body, files)?;
            self.fill(&mut message, body, files, allow_users())?;
        }
        self.publish(message, None);
        self.exchange(interaction).touched.push(id);
        Ok(id)
    }

    fn edit_through(&mut self, interaction: u64, message: u64, body: &Value, files: &[File]) -> Outcome {
        let json = self.edit_message(message, body, files, allow_users())?;
        let touched = &mut self.exchange(interaction).touched;
        if !touched.contains(&message) {
            touched.push(message);
        }
        Ok(json)
    }
}
