//! An open Codex thread: its turns, and what it says between them.

use std::collections::BTreeMap;
use std::{iter, mem};

use serde_json::{Value, json};
use threadkeeper_journal::{Ask, Outcome, SteerFate, TurnId, Usage};

use super::handshake::{Opened, Settings};
use super::turn::{Stage, Steer, Turn};
use super::{item, question};
use crate::agent::rpc::{self, MAX_HELD, MAX_OPEN, Response, append, call_id, list, split_key, string, text};
use crate::agent::{Image, Intent, Line, Signal, Task, TurnIntent, Writes, steer_key};

pub struct Thread {
    opened: Opened,
    live: Live,
}

/// Forgotten at the end of each turn, since a new bridge would know none of it.
#[derive(Default)]
struct Live {
    /// What has changed since the handshake.
    settings: Option<Settings>,
    turn: Option<Turn>,
    /// The turn that Codex last said had started. Before that it can be neither steered nor interrupted.
    started: Option<String>,
    /// The patches that may yet need approval, by item. Sub-agents ask for theirs too.
    patches: BTreeMap<String, String>,
}

impl Thread {
    pub fn new(opened: Opened) -> Self {
        Self { opened, live: Live::default() }
    }

    pub fn patch(&self, item: &Value) -> &str {
        self.live.patches.get(call_id(item)).map_or("", String::as_str)
    }

    pub fn notified(&mut self, method: &str, params: &Value, signals: &mut Vec<Signal>) {
        let (live, item) = (&mut self.live, &params["item"]);
        if item["type"] == "fileChange" {
            live.patches.remove(call_id(&item["id"]));
            let held: usize = live.patches.values().map(String::len).sum();
            if method == "item/started" && live.patches.len() < MAX_OPEN && held < MAX_HELD {
                live.patches.insert(call_id(&item["id"]).into(), item::patch(item));
            }
        }
        // Sub-agents report on the same pipe, under threads of their own.
        if params["threadId"] != self.opened.thread {
            return;
        }
        let about = params["turnId"].as_str().or(params["turn"]["id"].as_str());
        let is_message = method == "item/completed" && item["type"] == "agentMessage";
        match (method, &mut live.turn) {
            ("thread/settings/updated", _) => {
                let now = &params["threadSettings"];
                live.settings =
                    Some(Settings { model: string(&now["model"]), effort: string(&now["effort"]) });
            }
            ("turn/started", turn) => {
                live.started = about.map(str::to_owned);
                // The response to a compaction names no turn.
                if let Some(turn @ Turn { stage: Stage::Compact, known_as: None, .. }) = turn {
                    turn.known_as = live.started.clone();
                }
            }
            _ if is_message && item["delivery"] == "async" => aside(item, signals),
            (_, Some(turn)) if about.is_some() && about == turn.known_as.as_deref() => {
                turn.notified(method, params, signals);
            }
            _ if is_message && item["phase"] != "commentary" => aside(item, signals),
            _ => {}
        }
    }

    pub fn answered(&mut self, key: &str, response: Response<'_>, signals: &mut Vec<Signal>) {
        let Some(turn) = &mut self.live.turn else { return };
        if let Some(("steer", entry)) = split_key(key) {
            turn.steer_answered(entry, response, signals);
        } else if key == clean_key(turn.id) {
            // If a command runs on, the turn never ends, and Codex is ended like any agent that does not stop.
            turn.needs_cleaning = response.is_err() && !turn.calls.is_empty();
        } else if split_key(key) == Some((turn.stage.name(), turn.id)) {
            turn.answered = true;
            match response {
                Ok(result) => turn.known_as = string(&result["turn"]["id"]).or(turn.known_as.take()),
                Err(error) => {
                    turn.refused(error);
                    if turn.stage == Stage::Settings {
                        self.live.settings = None;
                    }
                }
            }
        }
    }

    pub fn wrote(&mut self, key: &str, frame: &Value) {
        if let Some((name, id)) = split_key(key)
            && let Some(stage) = Stage::named(name)
        {
            if stage == Stage::Settings {
                // Codex reports only those updates that change something.
                let (asked, before) = (&frame["params"], self.opened.settings.clone());
                let model = string(&asked["model"]).or(before.model);
                self.live.settings =
                    Some(Settings { model, effort: string(&asked["effort"]).or(before.effort) });
            }
            let outcome = frame.is_null().then_some(Outcome::Stopped {});
            self.live.turn = Some(Turn { id, stage, outcome, ..Turn::default() });
        } else if let Some(turn) = &mut self.live.turn {
            if let Some(("steer", entry)) = split_key(key) {
                turn.steers.insert(entry, Steer::Written);
            }
            turn.interrupted |= key == interrupt_key(turn.id);
        }
    }

    pub fn end_turn_if_settled(&mut self, signals: &mut Vec<Signal>) -> bool {
        let settled = self.live.turn.take_if(|turn| turn.is_settled());
        let Some(Turn { id, outcome: Some(outcome), steers, transcript, usage, .. }) = settled else {
            return false;
        };
        for (entry, steer) in steers {
            let dropped = steer == Steer::Accepted && outcome == Outcome::Stopped {};
            let fate = if dropped { SteerFate::Rejected } else { SteerFate::Unknown };
            signals.push(Signal::SteerClosed { entry, fate });
        }
        let Settings { model, effort } =
            mem::take(&mut self.live).settings.unwrap_or_else(|| self.opened.settings.clone());
        let usage = Usage { model, reasoning: effort, ..usage };
        signals.push(Signal::TurnEnded { turn: id, outcome, answer: transcript.into_answer(), usage });
        true
    }

    pub fn due(&self, intent: &Intent, out: &mut Writes<'_>) {
        let Some(wanted) = &intent.turn else { return };
        match &self.live.turn {
            None => self.begin(wanted, wanted.model.is_some() || wanted.reasoning.is_some(), out),
            Some(turn) if turn.id != wanted.id => {}
            Some(turn) if turn.needs_cleaning => {
                let params = json!({ "threadId": self.opened.thread });
                rpc::call(out, &clean_key(turn.id), "thread/backgroundTerminals/clean", params);
            }
            Some(Turn { outcome: Some(_), .. }) => {}
            Some(Turn { stage: Stage::Settings, answered: true, .. }) => self.begin(wanted, false, out),
            Some(Turn { known_as: known @ Some(id), .. }) if *known == self.live.started => {
                self.guide(wanted, id, out);
            }
            Some(_) => {}
        }
    }

    fn begin(&self, wanted: &TurnIntent, needs_settings: bool, out: &mut Writes<'_>) {
        let stage = match wanted.task {
            _ if needs_settings => Stage::Settings,
            Task::Prompt(_) => Stage::Prompt,
            Task::Resume => Stage::Resume,
            Task::Compact => Stage::Compact,
        };
        let (key, thread) = (format!("{}:{}", stage.name(), wanted.id), &self.opened.thread);
        match &wanted.task {
            // The mark takes the request's own key, so the log can never hold both.
            _ if wanted.cancel => out.mark(key),
            _ if needs_settings => {
                let mut params = json!({ "threadId": thread });
                for (name, value) in [("model", &wanted.model), ("effort", &wanted.reasoning)] {
                    if let Some(value) = value {
                        params[name] = json!(value);
                    }
                }
                rpc::call(out, &key, "thread/settings/update", params);
            }
            Task::Prompt(prompt) => out.prompt(&key, prompt, |text, images| {
                let params = json!({ "threadId": thread, "input": input(&text, images) });
                Line::Frame(rpc::request(&key, "turn/start", params).to_string())
            }),
            Task::Resume => rpc::call(out, &key, "turn/start", json!({ "threadId": thread, "input": [] })),
            Task::Compact => rpc::call(out, &key, "thread/compact/start", json!({ "threadId": thread })),
        }
    }

    fn guide(&self, wanted: &TurnIntent, turn: &str, out: &mut Writes<'_>) {
        let thread = &self.opened.thread;
        if wanted.cancel {
            let params = json!({ "threadId": thread, "turnId": turn });
            return rpc::call(out, &interrupt_key(wanted.id), "turn/interrupt", params);
        }
        for (entry, steer) in &wanted.steers {
            let key = steer_key(*entry);
            let params = json!({
                "threadId": thread,
                "expectedTurnId": turn,
                "clientUserMessageId": key,
                "input": input(&steer.text, Vec::new()),
            });
            rpc::call(out, &key, "turn/steer", params);
        }
    }
}

/// A message that is no part of a turn's answer. It may ask something, with nothing waiting for the reply.
fn aside(message: &Value, signals: &mut Vec<Signal>) {
    let parts: Vec<_> = list(&message["questions"]).iter().map(question::part).collect();
    let mut said = String::new();
    append(&mut said, text(&message["text"]).trim());
    if !parts.is_empty() {
        signals.push(Signal::Asked { request: None, ask: Ask::Form { parts } });
    } else if !said.is_empty() {
        signals.push(Signal::Unprompted { text: said });
    }
}

fn input(text: &str, images: Vec<Image>) -> Value {
    let image =
        |Image { mime, base64 }| json!({ "type": "image", "url": format!("data:{mime};base64,{base64}") });
    iter::once(json!({ "type": "text", "text": text })).chain(images.into_iter().map(image)).collect()
}

fn interrupt_key(turn: TurnId) -> String {
    format!("interrupt:{turn}")
}

fn clean_key(turn: TurnId) -> String {
    format!("clean:{turn}")
}
