//! An open session: its turns, and what the agent says between them.

use std::mem;

use serde_json::{Value, json};
use threadkeeper_journal::{Outcome, SteerFate, TurnId, Usage};

use super::agent::{Agent, Settings};
use super::kind::Kind;
use super::turn::{Stage, Turn};
use super::wire::{Configured, Notification, Status, ToolCall, Update, UpdateKind};
use super::{codex, content, mentions};
use crate::agent::rpc::{self, Response, describe, digest, split_key};
use crate::agent::wording::{commands, looks_like_a_command};
use crate::agent::{Image, Intent, Launch, Line, Signal, Task, Transcript, TurnIntent, Writes, steer_key};

const FLUSH: &str = "flush";
/// ACP cannot ask the model again without saying something.
const RESUME: &str = "Continue where you left off. Do not repeat what is already done.";

pub struct Session {
    agent: Agent,
    /// Goes back to the handshake's after each turn, since a new bridge would know no more.
    settings: Settings,
    turn: Option<Turn>,
    unprompted: Transcript,
    /// Changes with each piece of it, in a way that a new bridge would repeat.
    unprompted_digest: Option<String>,
    flushes: u64,
}

impl Session {
    pub fn open(agent: Agent) -> Self {
        Self {
            settings: agent.settings.clone(),
            agent,
            turn: None,
            unprompted: Transcript::default(),
            unprompted_digest: None,
            flushes: 0,
        }
    }

    /// What it is saying, in a turn or out of one.
    pub fn speech(&mut self) -> &mut Transcript {
        self.turn.as_mut().map_or(&mut self.unprompted, |turn| &mut turn.transcript)
    }

    pub fn usage(&mut self) -> Option<&mut Usage> {
        self.turn.as_mut().map(|turn| &mut turn.usage)
    }

    pub fn kind(&self) -> Kind {
        self.agent.kind
    }

    pub fn call(&self, id: &str) -> Option<&ToolCall> {
        self.turn.as_ref()?.calls.get(id).map(|call| &call.fields)
    }

    pub fn denied(&mut self) {
        if let Some(turn) = &mut self.turn {
            turn.denied = true;
        }
    }

    pub fn updated(&mut self, launch: &Launch, params: &Value, signals: &mut Vec<Signal>) {
        let update = match rpc::read::<Notification>(params) {
            Ok(Notification { session_id, update }) if session_id == self.agent.session => update,
            Ok(_) => return,
            Err(error) => return self.missed_update(params, error),
        };
        if let (Kind::Codex, Update::ToolCall(call) | Update::ToolCallChanged(call)) =
            (self.agent.kind, &update)
        {
            signals.extend(codex::sub_agents(call));
            if matches!(call.status, Some(Status::Completed | Status::Failed))
                && self.call(call.id()).is_none()
            {
                signals.push(Signal::BackgroundFinished { task: call.id().into() });
            }
        }
        match (&mut self.turn, update) {
            (_, Update::Configured(configured)) => self.settings.update(&configured),
            (_, Update::Commands { available_commands }) => {
                signals.push(commands(available_commands, launch))
            }
            (Some(turn), update) if turn.is_running() => turn.updated(update, signals),
            (_, Update::AgentMessageChunk(chunk)) => {
                match content::take(None, chunk.content, &mut self.unprompted) {
                    Some(Signal::Text { delta }) => {
                        self.unprompted_digest =
                            Some(digest(&(self.unprompted_digest.take().unwrap_or_default() + &delta)));
                    }
                    file => signals.extend(file),
                }
            }
            _ => {}
        }
    }

    fn missed_update(&mut self, params: &Value, error: String) {
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.is_running()) else { return };
        match rpc::read(params) {
            Ok(Notification { update: UpdateKind::AgentMessageChunk, .. }) => turn.garbled = Some(error),
            Ok(_) | Err(_) => turn.forget_calls(),
        }
    }

    pub fn answered(
        &mut self,
        launch: &Launch,
        key: &str,
        response: Response<'_>,
        signals: &mut Vec<Signal>,
    ) {
        let Some(turn) = &mut self.turn else { return };
        if let Some(("steer", entry)) = split_key(key) {
            return turn.steer_answered(entry, response, signals);
        }
        if key == turn.cleanup_key() && response.is_ok() {
            turn.cleanup.pop_front();
        }
        if split_key(key) != Some((turn.stage.name(), turn.id)) {
            return;
        }
        turn.answered = true;
        match (turn.stage, response) {
            (Stage::Prompt | Stage::Compact, _) => {
                turn.prompt_answered(self.agent.kind, response);
                if turn.cancelled && !turn.calls.is_empty() {
                    turn.cleanup = self.agent.cleanup(launch, &self.settings);
                } else if self.agent.kind == Kind::Codex {
                    signals.extend(turn.commands_left_running());
                }
            }
            (Stage::Model | Stage::Reasoning, Ok(result)) => match Configured::read(result) {
                Ok(configured) => self.settings.update(&configured),
                Err(error) => turn.outcome = Some(rpc::unreadable(&error)),
            },
            (stage, Err(error)) => {
                let error = format!("cannot set the {}: {}", stage.name(), describe(error));
                turn.outcome = Some(Outcome::Failed { error });
            }
        }
    }

    pub fn end_turn_if_settled(&mut self, signals: &mut Vec<Signal>) -> bool {
        let settled = self.turn.take_if(|turn| turn.is_settled());
        let Some(Turn { id, outcome: Some(outcome), steers, transcript, usage, .. }) = settled else {
            return false;
        };
        self.flush(signals);
        let fate = if outcome == (Outcome::Completed {}) { SteerFate::Consumed } else { SteerFate::Unknown };
        signals.extend(steers.into_keys().map(|entry| Signal::SteerClosed { entry, fate }));
        let Settings { model, reasoning } = mem::replace(&mut self.settings, self.agent.settings.clone());
        let [model, reasoning] = [model, reasoning].map(|setting| setting.map(|setting| setting.value));
        let usage = Usage { model, reasoning, ..usage };
        let mut answer = transcript.into_answer();
        // Claude Code says an error as a message before it reports it.
        if let Some(error) = outcome.error()
            && error.ends_with(&answer)
        {
            answer.clear();
        }
        signals.push(Signal::TurnEnded { turn: id, outcome, answer, usage, marker: None });
        true
    }

    pub fn requested(&mut self, key: &str, frame: &Value, signals: &mut Vec<Signal>) {
        if key.starts_with(FLUSH) {
            self.flushes += 1;
            self.flush(signals);
        } else if let Some((name, id)) = split_key(key)
            && let Some(stage) = Stage::named(name)
        {
            self.flush(signals);
            let outcome = frame.is_null().then_some(Outcome::Stopped {});
            self.turn = Some(Turn { id, stage, outcome, ..Turn::default() });
            self.end_turn_if_settled(signals);
        } else if let Some(turn) = self.turn.as_mut().filter(|turn| turn.stage >= Stage::Prompt) {
            if let Some(("steer", entry)) = split_key(key) {
                turn.steers.insert(entry, false);
            }
            turn.cancelled |= key == cancel_key(turn.id);
        }
    }

    fn flush(&mut self, signals: &mut Vec<Signal>) {
        self.unprompted_digest = None;
        let text = self.unprompted.take_answer();
        if !text.is_empty() {
            signals.push(Signal::Unprompted { text });
        }
    }

    pub fn pursue(&self, launch: &Launch, intent: &Intent, out: &mut Writes<'_>) {
        if let Some(digest) = self.unprompted_digest.as_ref().filter(|_| intent.quiet) {
            // A new bridge counts from zero again, so the count alone would not make a new key.
            out.mark(format!("{FLUSH}:{}:{digest}", self.flushes));
        }
        let Some(wanted) = &intent.turn else { return };
        match &self.turn {
            None => self.begin(launch, wanted, None, out),
            Some(turn) if turn.id != wanted.id => {}
            Some(turn) if let Some((method, params)) = turn.cleanup.front() => {
                rpc::call(out, &turn.cleanup_key(), method, params.clone());
            }
            Some(turn) if turn.is_running() => self.guide(wanted, out),
            Some(turn) if turn.answered && turn.outcome.is_none() => {
                self.begin(launch, wanted, Some(turn.stage), out);
            }
            Some(_) => {}
        }
    }

    /// Offers the request that follows the stage `done`.
    fn begin(&self, launch: &Launch, wanted: &TurnIntent, done: Option<Stage>, out: &mut Writes<'_>) {
        // An agent without the option is asked all the same, so that its refusal is what the thread sees.
        let model_id = self.settings.model.as_ref().map_or("model", |setting| &setting.id);
        let (stage, option) = match (&wanted.model, &wanted.reasoning, &self.settings.reasoning) {
            (Some(model), ..) if done.is_none() => (Stage::Model, Some((model_id, model))),
            (_, Some(level), Some(setting)) if done < Some(Stage::Reasoning) => {
                (Stage::Reasoning, Some((setting.id.as_str(), level)))
            }
            _ if wanted.task == Task::Compact => (Stage::Compact, None),
            _ => (Stage::Prompt, None),
        };
        let key = format!("{}:{}", stage.name(), wanted.id);
        if wanted.cancel {
            // The mark takes the request's own key, so the log can never hold both.
            return out.mark(key);
        }
        if let Some((id, value)) = option {
            return rpc::call(out, &key, "session/set_config_option", self.agent.set_option(id, value));
        }
        let frame = |blocks: Vec<Value>| {
            rpc::request(&key, "session/prompt", json!({ "sessionId": self.agent.session, "prompt": blocks }))
        };
        match &wanted.task {
            Task::Compact => out.frame(&key, || frame(vec![text_block("/compact")])),
            Task::Command(text) => out.frame(&key, || frame(vec![text_block(text)])),
            Task::Resume => out.frame(&key, || frame(vec![text_block(RESUME)])),
            Task::Prompt(prompt) => out.prompt(&key, prompt, |text, images| {
                let instructions = if wanted.first { &launch.system_prompt } else { "" };
                let text = mentions::only_typed(self.agent.kind, &text, &prompt.typed);
                Line::Frame(frame(self.blocks(instructions, &text, images)).to_string())
            }),
        }
    }

    fn blocks(&self, instructions: &str, text: &str, images: Vec<Image>) -> Vec<Value> {
        let mut blocks = Vec::new();
        if !self.agent.instructed && !instructions.is_empty() {
            blocks.push(text_block(&format!("<instructions>\n{instructions}\n</instructions>\n\n")));
        }
        blocks.push(user_block(text));
        if self.agent.takes_images {
            let block = |Image { mime, base64 }| json!({ "type": "image", "mimeType": mime, "data": base64 });
            blocks.extend(images.into_iter().map(block));
        }
        blocks
    }

    fn guide(&self, wanted: &TurnIntent, out: &mut Writes<'_>) {
        let session = &self.agent.session;
        if wanted.cancel {
            return out.frame(
                cancel_key(wanted.id),
                || json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": { "sessionId": session } }),
            );
        }
        for (entry, steer) in &wanted.steers {
            // Left to itself, an idle agent would start a turn that no response ever closes.
            let meta = json!({ "steering": { "idleBehavior": "promptRequired" } });
            let text = mentions::only_typed(self.agent.kind, &steer.text, &steer.typed);
            let params = json!({ "sessionId": session, "prompt": [user_block(&text)], "_meta": meta });
            rpc::call(out, &steer_key(*entry), "_session/steering", params);
        }
    }
}

fn cancel_key(turn: TurnId) -> String {
    format!("cancel:{turn}")
}

fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn user_block(text: &str) -> Value {
    if looks_like_a_command(text) { text_block(&format!("Message: {text}")) } else { text_block(text) }
}
