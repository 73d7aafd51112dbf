//! The bot's own messages.

use serde_json::Value;

use crate::http::Call;
use crate::mentions::{allow_all, pings};
use crate::message::{EPHEMERAL, LOADING, Message};
use crate::refusal::{Outcome, Refusal};
use crate::world::{World, id_of, list, text};
use crate::{BOT, ChannelKind, File, limits};

impl World {
    pub fn create_message(&mut self, channel: u64, call: &Call) -> Outcome {
        let (body, target) = (&call.body, self.channel(channel)?);
        if target.kind == ChannelKind::Forum {
            return Err(Refusal::NOT_TEXT.because("a forum holds only threads"));
        }
        if target.locked {
            return Err(Refusal::LOCKED);
        }
        limits::message(body, &call.files)?;
        let nonce = body.get("nonce").filter(|nonce| !nonce.is_null());
        let key = nonce.map(|nonce| nonce.as_str().map_or_else(|| nonce.to_string(), str::to_owned));
        let earlier =
            key.as_ref().filter(|_| body["enforce_nonce"] == true).and_then(|key| self.nonces.recall(key));
        let id = match earlier {
            Some(id) => id,
            None => {
                let mut message = Message::new(self.next_id(), channel, BOT);
                message.reply_to = self.reply_target(channel, &body["message_reference"])?;
                message.flags = body["flags"].as_u64().unwrap_or(0) & !EPHEMERAL;
                self.fill(&mut message, body, &call.files, allow_all())?;
                let id = message.id;
                key.into_iter().for_each(|key| self.nonces.remember(key, id));
                self.publish(message, nonce);
                id
            }
        };
        let mut json = self.message_json(self.messages.get(&id).ok_or(Refusal::UNKNOWN_MESSAGE)?);
        if let Some(nonce) = nonce {
            json["nonce"] = nonce.clone();
        }
        Ok(json)
    }

    fn reply_target(&self, channel: u64, reference: &Value) -> Outcome<Option<u64>> {
        let Some(id) = id_of(&reference["message_id"]) else { return Ok(None) };
        if self.history_withheld && self.in_guild(channel) {
            return Err(Refusal::CANNOT_REPLY);
        }
        match self.message(channel, id) {
            Ok(_) => Ok(Some(id)),
            Err(_) if reference["fail_if_not_exists"] == false => Ok(None),
            Err(_) => Err(Refusal::INVALID),
        }
    }

    pub fn edit_message(
        &mut self,
        id: u64,
        body: &Value,
        files: &[File],
        default_mentions: Value,
    ) -> Outcome {
        let mut message = self.messages.get(&id).ok_or(Refusal::UNKNOWN_MESSAGE)?.clone();
        self.active_channel(message.channel)?;
        if message.author != BOT {
            return Err(Refusal::NOT_AUTHOR.because("the message is someone else's"));
        }
        limits::message(body, files)?;
        self.fill(&mut message, body, files, default_mentions)?;
        message.flags &= !LOADING;
        self.republish(message);
        Ok(self.message_json(&self.messages[&id]))
    }

    /// Applies the fields that `body` names and leaves the others, as both a create and an edit do.
    pub fn fill(
        &mut self,
        message: &mut Message,
        body: &Value,
        files: &[File],
        default: Value,
    ) -> Outcome<()> {
        if let Some(content) = body.get("content") {
            message.content = text(content).trim().to_owned();
        }
        if let Some(rows) = body.get("components") {
            message.set_rows(list(rows));
        }
        if let Some(embeds) = body.get("embeds") {
            message.embeds = list(embeds).to_vec();
        }
        if let Some(kept) = body.get("attachments") {
            message.files.retain(|file| list(kept).iter().any(|it| id_of(&it["id"]) == Some(file.id)));
        }
        message.files.extend(files.iter().map(|file| self.store(file.clone())));
        let Message { content, rows, embeds, files, .. } = &*message;
        if content.is_empty() && rows.is_empty() && embeds.is_empty() && files.is_empty() {
            return Err(Refusal::EMPTY.because("the message is empty"));
        }
        let is_new = !self.messages.contains_key(&message.id);
        if is_new || body.get("content").is_some() {
            let allowed = body.get("allowed_mentions").filter(|it| !it.is_null()).unwrap_or(&default);
            let pinged = pings(content, allowed, self.replied_to(message));
            message.pinged.extend(pinged);
            message.pinged.sort();
            message.pinged.dedup();
        }
        Ok(())
    }

    pub fn replied_to(&self, message: &Message) -> Option<u64> {
        Some(self.messages.get(&message.reply_to?)?.author)
    }

    pub fn react(&mut self, channel: u64, id: u64, emoji: String, present: bool) -> Outcome {
        self.active_channel(channel)?;
        self.message(channel, id)?;
        let reactions = &mut self.messages.get_mut(&id).ok_or(Refusal::UNKNOWN_MESSAGE)?.reactions;
        reactions.retain(|it| *it != emoji);
        reactions.extend(present.then_some(emoji));
        Ok(Value::Null)
    }
}
