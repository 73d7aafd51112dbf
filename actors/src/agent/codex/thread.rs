//! An open Codex thread: its turns, and what it says between them.

use std::mem;

use serde::Deserialize;
use serde_json::{Value, json};
use threadkeeper_journal::{Ask, Outcome, Part, PartOption, SteerFate, TurnId, Usage};

use super::input::with_input;
use super::item::Item;
use super::opened::{Opened, Settings};
use super::patches::Patches;
use super::turn::{Stage, Steer, Turn};
use super::wire::{
    AsyncQuestion, Delivery, ItemKind, Message, Phase, RateLimitsUpdated, Scope, SettingsUpdated,
};
use crate::agent::rpc::{self, Response, split_key};
use crate::agent::transcript::is_aside;
use crate::agent::wording::short_id;
use crate::agent::{Line, Prompt, Signal, Task, Transcript, TurnIntent, Writes, steer_key};

pub struct Thread {
    opened: Opened,
    since_handshake: SinceHandshake,
}

/// Forgotten at the end of each turn, since a new bridge would know none of it.
#[derive(Default)]
struct SinceHandshake {
    /// What has changed since the handshake.
    settings: Option<Settings>,
    turn: Option<Turn>,
    /// The turn that Codex last said had started. Before that it can be neither steered nor interrupted.
    started: Option<String>,
    patches: Patches,
}

/// Our own `thread/settings/update`, as the log has it.
#[derive(Deserialize)]
struct SettingsRequest {
    params: Settings,
}

impl Thread {
    pub fn open(opened: Opened) -> Self {
        Self { opened, since_handshake: SinceHandshake::default() }
    }

    pub fn id(&self) -> &str {
        &self.opened.thread
    }

    pub fn is_sandboxed(&self) -> bool {
        self.opened.is_sandboxed
    }

    pub fn turn(&mut self) -> Option<&mut Turn> {
        self.since_handshake.turn.as_mut()
    }

    pub fn patches(&self) -> &Patches {
        &self.since_handshake.patches
    }

    pub fn notified(&mut self, method: &str, params: &Value, signals: &mut Vec<Signal>) {
        if let ("account/rateLimits/updated", Some(turn)) = (method, &mut self.since_handshake.turn) {
            return turn.limited(rpc::read(params).map(RateLimitsUpdated::quotas).unwrap_or_default());
        }
        let scope: Scope = match (rpc::read(params), &mut self.since_handshake.turn) {
            (Ok(scope), _) => scope,
            // It may be the end of our turn, and no other would come.
            (Err(error), Some(turn)) if method == "turn/completed" => {
                return turn.end(rpc::unreadable(&error));
            }
            (Err(_), _) => return,
        };
        // Sub-agents report on the same pipe, under threads of their own.
        let is_ours = scope.thread_id == self.opened.thread;
        if let Some(item) = Item::of(method, params) {
            self.since_handshake.patches.follow(&scope.thread_id, &item);
            match is_ours {
                true => self.item(&scope, &item, signals),
                false => signals.extend(background_command(&item)),
            }
        } else if is_ours {
            self.own_notification(&scope, method, params, signals);
        } else if let (
            "thread/tokenUsage/updated",
            Some(turn),
            Ok(super::wire::UsageUpdated { token_usage }),
        ) = (method, &mut self.since_handshake.turn, rpc::read(params))
        {
            turn.count(&scope.thread_id, &token_usage, true);
        } else if method == "turn/started" {
            let task = short_id(&scope.thread_id);
            signals.push(Signal::BackgroundStarted { task, title: "Sub-agent".into() });
        } else if let "turn/completed" | "thread/closed" = method {
            self.since_handshake.patches.forget(&scope.thread_id);
            signals.push(Signal::BackgroundFinished { task: short_id(&scope.thread_id) });
        }
    }

    fn own_notification(&mut self, scope: &Scope, method: &str, params: &Value, signals: &mut Vec<Signal>) {
        let state = &mut self.since_handshake;
        match (method, &mut state.turn) {
            ("thread/settings/updated", _) => {
                if let Ok(SettingsUpdated { thread_settings }) = rpc::read(params) {
                    state.settings = Some(thread_settings);
                }
            }
            ("turn/started", turn) => {
                state.started = scope.turn().map(str::to_owned);
                // The response to a compaction names no turn.
                if let Some(turn @ Turn { stage: Stage::Compact, known_as: None, .. }) = turn {
                    turn.known_as = state.started.clone();
                }
            }
            (_, Some(turn)) if turn.is(scope) => turn.notified(method, params, signals),
            ("turn/completed", Some(turn)) if scope.turn().is_none() => {
                turn.end(rpc::unreadable("it names no turn"))
            }
            _ => {}
        }
    }

    fn item(&mut self, scope: &Scope, item: &Item<'_>, signals: &mut Vec<Signal>) {
        let is_message = item.is_complete && item.kind == ItemKind::AgentMessage;
        let message = is_message.then(|| item.read::<Message>().ok()).flatten();
        match (message, self.since_handshake.turn.as_mut().filter(|turn| turn.is(scope))) {
            (Some(message @ Message { delivery: Some(Delivery::Async), .. }), _) => aside(message, signals),
            (_, Some(turn)) => turn.item(item, signals),
            (Some(Message { phase: Some(Phase::Commentary), text, .. }), None) if is_aside(&text) => {}
            (Some(message), None) => aside(message, signals),
            (None, None) => signals.extend(background_command(item)),
        }
    }

    pub fn answered(&mut self, key: &str, response: Response<'_>, signals: &mut Vec<Signal>) {
        let Some(turn) = &mut self.since_handshake.turn else { return };
        if let Some(("steer", entry)) = split_key(key) {
            turn.steer_answered(entry, response, signals);
        } else if key == clean_key(turn.id) {
            // If a command runs on, the turn never ends, and Codex is ended like any agent that does not stop.
            turn.cleaned(response.is_ok());
        } else if split_key(key) == Some((turn.stage.name(), turn.id)) {
            turn.answered = true;
            match response {
                Ok(result) => turn.accepted(result),
                Err(error) => {
                    turn.refused(error);
                    if turn.stage == Stage::Settings {
                        self.since_handshake.settings = None;
                    }
                }
            }
        }
    }

    pub fn requested(&mut self, key: &str, frame: &Value) {
        if let Some((name, id)) = split_key(key)
            && let Some(stage) = Stage::named(name)
        {
            if stage == Stage::Settings
                && let Ok(SettingsRequest { params: asked }) = rpc::read(frame)
            {
                // Codex reports only those updates that change something.
                let before = self.opened.settings.clone();
                self.since_handshake.settings = Some(Settings {
                    model: asked.model.or(before.model),
                    effort: asked.effort.or(before.effort),
                });
            }
            let outcome = frame.is_null().then_some(Outcome::Stopped {});
            self.since_handshake.turn = Some(Turn { id, stage, outcome, ..Turn::default() });
        } else if let Some(turn) = &mut self.since_handshake.turn {
            if let Some(("steer", entry)) = split_key(key) {
                turn.steers.insert(entry, Steer::Written);
            }
            turn.interrupted |= key == interrupt_key(turn.id);
        }
    }

    /// Nothing is remembered past the end of a turn, so that waits for what a sub-agent asks, or is about to.
    pub fn end_turn_if_settled(&mut self, owes_sub_agent: bool, signals: &mut Vec<Signal>) {
        let awaits_request = self.since_handshake.patches.any_outside(&self.opened.thread) || owes_sub_agent;
        let settled = self.since_handshake.turn.take_if(|turn| turn.is_settled() && !awaits_request);
        let Some(Turn {
            id,
            outcome: Some(outcome),
            steers,
            transcript,
            usage,
            commands,
            known_as: marker,
            ..
        }) = settled
        else {
            return;
        };
        signals.extend(commands.into_iter().map(|(task, title)| Signal::BackgroundStarted { task, title }));
        for (entry, steer) in steers {
            let dropped = steer == Steer::Accepted && outcome == Outcome::Stopped {};
            let fate = if dropped { SteerFate::Rejected } else { SteerFate::Unknown };
            signals.push(Signal::SteerClosed { entry, fate });
        }
        let Settings { model, effort } =
            mem::take(&mut self.since_handshake).settings.unwrap_or_else(|| self.opened.settings.clone());
        let usage = Usage { model, reasoning: effort, ..usage };
        signals.push(Signal::TurnEnded {
            turn: id,
            outcome,
            answer: transcript.into_answer(),
            usage,
            marker,
        });
    }

    pub fn pursue(&self, wanted: &TurnIntent, out: &mut Writes<'_>) {
        match &self.since_handshake.turn {
            None => self.begin(wanted, wanted.model.is_some() || wanted.reasoning.is_some(), out),
            Some(turn) if turn.id != wanted.id => {}
            Some(turn) if turn.needs_cleaning => {
                let params = json!({ "threadId": self.opened.thread });
                rpc::call(out, &clean_key(turn.id), "thread/backgroundTerminals/clean", params);
            }
            Some(Turn { outcome: Some(_), .. }) => {}
            Some(Turn { stage: Stage::Settings, answered: true, .. }) => self.begin(wanted, false, out),
            Some(Turn { known_as: known @ Some(id), .. }) if *known == self.since_handshake.started => {
                self.guide(wanted, id, out);
            }
            Some(_) => {}
        }
    }

    fn begin(&self, wanted: &TurnIntent, needs_settings: bool, out: &mut Writes<'_>) {
        let stage = match wanted.task {
            _ if needs_settings => Stage::Settings,
            Task::Prompt(_) | Task::Command(_) => Stage::Prompt,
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
            Task::Prompt(prompt) => self.start(&key, prompt, out),
            // Codex offers none, but the conversation may have been opened through its ACP adapter.
            Task::Command(text) => self.start(&key, &text.as_str().into(), out),
            Task::Resume => rpc::call(out, &key, "turn/start", json!({ "threadId": thread, "input": [] })),
            Task::Compact => rpc::call(out, &key, "thread/compact/start", json!({ "threadId": thread })),
        }
    }

    fn start(&self, key: &str, prompt: &Prompt, out: &mut Writes<'_>) {
        out.prompt(key, prompt, |text, images| {
            let params = with_input(json!({ "threadId": self.opened.thread }), key, prompt, &text, images);
            Line::Frame(rpc::request(key, "turn/start", params).to_string())
        });
    }

    fn guide(&self, wanted: &TurnIntent, turn: &str, out: &mut Writes<'_>) {
        let thread = &self.opened.thread;
        if wanted.cancel {
            let params = json!({ "threadId": thread, "turnId": turn });
            return rpc::call(out, &interrupt_key(wanted.id), "turn/interrupt", params);
        }
        for (entry, steer) in &wanted.steers {
            let key = steer_key(*entry);
            let params = json!({ "threadId": thread, "expectedTurnId": turn, "clientUserMessageId": key });
            let params = with_input(params, &key, steer, &steer.text, Vec::new());
            rpc::call(out, &key, "turn/steer", params);
        }
    }
}

/// A message that is no part of a turn's answer. It may ask something, with nothing waiting for the reply.
fn aside(message: Message, signals: &mut Vec<Signal>) {
    let part = |AsyncQuestion { title, options }| {
        let options =
            options.into_iter().flatten().map(|label| PartOption { label, ..PartOption::default() });
        Part { text: title, options: options.collect(), ..Part::default() }
    };
    let parts: Vec<_> = message.questions.into_iter().flatten().map(part).collect();
    let mut said = Transcript::default();
    said.said(None, &message.text);
    let said = said.into_answer();
    // Codex repeats its questions as the text.
    let is_only_the_questions =
        !parts.is_empty() && parts.iter().all(|part| said.contains(&part.text)) && is_aside(&said);
    if !said.is_empty() && !is_only_the_questions {
        signals.push(Signal::Unprompted { text: said });
    }
    if !parts.is_empty() {
        signals.push(Signal::Asked { request: None, ask: Ask::Form { parts } });
    }
}

/// The start or the end of a command that is no part of our turn: a sub-agent's, or an earlier turn's.
fn background_command(item: &Item<'_>) -> Option<Signal> {
    let (task, _) = item.call().filter(|_| item.kind == ItemKind::CommandExecution)?;
    Some(match item.is_complete {
        true => Signal::BackgroundFinished { task },
        false => Signal::BackgroundStarted { task, title: item.tool_title()? },
    })
}

fn interrupt_key(turn: TurnId) -> String {
    format!("interrupt:{turn}")
}

fn clean_key(turn: TurnId) -> String {
    format!("clean:{turn}")
}
