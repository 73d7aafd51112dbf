//! RPC mode. A turn lasts until Pi has settled and every message of the turn is accounted for.

use std::collections::BTreeSet;
use std::mem;

use serde_json::{Value, json};
use threadkeeper_journal::{Handshake, Outcome, SteerFate};

use super::dialogs::Dialogs;
use super::handshake::Greeting;
use super::wire::{
    self, Cleared, Command, Compacted, Disposition, Header, Kind, Levels, MessageEnd, Prompted, Response,
};
use super::{command, events, literal, set_model};
use crate::agent::rpc::{read, unreadable};
use crate::agent::tracker::{Next, Sent, TurnTracker};
use crate::agent::wording::GO_ON;
use crate::agent::*;

pub struct RpcMode {
    launch: Launch,
    /// Until the handshake is over.
    greeting: Option<Greeting>,
    /// What Pi made of the launch's model, which may be a mere part of a name.
    first_model: Option<String>,
    tracker: Option<TurnTracker>,
    /// The turn's messages that Pi has not taken up yet, oldest first.
    pending: Vec<Message>,
    /// The turn's other commands that await their response.
    awaited: BTreeSet<String>,
    running: bool,
    levels: Vec<String>,
    dialogs: Dialogs,
    /// What Pi says in a run that an extension started.
    unprompted: Transcript,
}

struct Message {
    key: String,
    sent: Sent,
    /// Pi's events carry no ids, so a queued message is known by its text.
    text: String,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Written,
    Queued,
    /// It is about to open a run.
    Accepted,
    /// The run that it opened has started.
    Opening,
}

impl Protocol for RpcMode {
    fn heard(&mut self, frame: &Value, signals: &mut Vec<Signal>) {
        let Ok(Header { kind, id }) = read(frame) else { return };
        match (kind, id) {
            (Kind::Response, Some(id)) => self.response(&id, read(frame), signals),
            (Kind::ExtensionUiRequest, Some(id)) => {
                signals.extend(self.dialogs.open(id, frame, self.greeting.is_none()));
            }
            _ => self.event(kind, frame, signals),
        }
        self.end_turn(signals);
    }

    fn wrote(&mut self, key: &str, frame: &Value, signals: &mut Vec<Signal>) {
        self.dialogs.wrote(key);
        let sent = TurnTracker::wrote(&mut self.tracker, key, signals);
        let command = read(frame).unwrap_or(Command::Other);
        if let (Some(sent), Command::Prompt { message }) = (sent, &command) {
            let text = message.clone();
            self.pending.push(Message { key: key.into(), sent, text, state: State::Written });
        } else if let Some(tracker) = &mut self.tracker
            && let Some(step) = tracker.step(key)
        {
            if matches!(command, Command::Compact | Command::ClearQueue | Command::Abort) {
                self.awaited.insert(key.into());
            } else if step == "no-such-level" {
                let error = format!("This model's reasoning levels are: {}.", self.levels.join(", "));
                tracker.replied(key, Err(&error));
            }
        }
        self.end_turn(signals);
    }

    fn due(&self, intent: &Intent, out: &mut Writes<'_>) {
        let mut stopping = false;
        if let Some(greeting) = &self.greeting {
            greeting.due(out);
        } else if let Some(turn) = &intent.turn {
            // A refusal that overtook the abort would let the model go on.
            let Some((tracker, next)) = TurnTracker::due(self.tracker.as_ref(), turn, out) else { return };
            match next {
                Next::Task => drop(self.send_task(tracker, turn, out)),
                Next::Steers(steers) => {
                    for (key, steer) in steers {
                        out.frame(&key, || prompt(&key, "steer", literal(steer.text.clone()), Vec::new()));
                    }
                }
                Next::Interrupt => {
                    // Other dialogs do not wait for the abort: one may be what holds a message up.
                    if !self.abort(tracker, out) && self.dialogs.has_approval() {
                        return;
                    }
                    stopping = true;
                }
            }
            self.sweep(tracker, out);
        }
        self.dialogs.due(&intent.answers, stopping, out);
    }

    fn transcript(&mut self) -> Option<&mut Transcript> {
        Some(
            self.tracker.as_mut().filter(|it| it.begun).map_or(&mut self.unprompted, |it| &mut it.transcript),
        )
    }
}

impl RpcMode {
    pub fn new(launch: &Launch, handshake: Option<&Handshake>) -> Self {
        Self {
            launch: launch.clone(),
            greeting: handshake.is_none().then(Greeting::default),
            first_model: handshake.and_then(|handshake| serde_json::from_str(&handshake.memo).ok()),
            tracker: None,
            pending: Vec::new(),
            awaited: BTreeSet::new(),
            running: false,
            levels: Vec::new(),
            dialogs: Dialogs::default(),
            unprompted: Transcript::default(),
        }
    }

    /// Returns `None` while a setting is still to be confirmed.
    fn send_task(&self, tracker: &TurnTracker, turn: &TurnIntent, out: &mut Writes<'_>) -> Option<()> {
        let get_state = |step, out: &mut Writes<'_>| {
            read::<wire::State>(tracker.call(step, out, |id| command(id, "get_state"))?).ok()
        };
        let mut state = get_state("state", out)?;
        let model = if turn.model.is_some() && turn.model == self.launch.model {
            &self.first_model
        } else {
            &turn.model
        };
        if let Some(model) = model.as_ref().filter(|_| *model != state.model_id()) {
            tracker.call("model", out, |id| set_model(id, model))?;
            state = get_state("state-with-model", out)?;
        }
        if let Some(level) = turn.reasoning.as_deref().filter(|level| state.thinking_level != *level) {
            // Pi accepts any level, and takes one that it does not know for "off".
            tracker.call("levels", out, |id| command(id, "get_available_thinking_levels"))?;
            if !self.levels.iter().any(|offered| offered == level) {
                out.mark(tracker.key("no-such-level"));
                return None;
            }
            tracker.call(
                "level",
                out,
                |id| json!({ "id": id, "type": "set_thinking_level", "level": level }),
            )?;
            get_state("state-with-level", out)?;
        }
        let key = tracker.task_key();
        match &turn.task {
            Task::Prompt(task) => {
                out.prompt(&key, task, |text, images| {
                    Line::Frame(prompt(&key, "followUp", literal(text), images).to_string())
                });
            }
            Task::Command(text) => out.frame(&key, || prompt(&key, "followUp", text.clone(), Vec::new())),
            Task::Resume => out.frame(&key, || prompt(&key, "followUp", GO_ON.into(), Vec::new())),
            Task::Compact => out.frame(&key, || command(&key, "compact")),
        }
        Some(())
    }

    /// An abort misses a message that is still on its way in, and strands those that are queued.
    /// Returns whether it could be offered yet.
    fn abort(&self, tracker: &TurnTracker, out: &mut Writes<'_>) -> bool {
        let all_in =
            self.pending.iter().all(|message| matches!(message.state, State::Queued | State::Opening));
        if all_in {
            for kind in ["clear_queue", "abort"] {
                let key = tracker.key(kind);
                out.frame(&key, || command(&key, kind));
            }
        }
        all_in
    }

    /// Takes back what a run left in the queue, or it would slip into the next turn.
    fn sweep(&self, tracker: &TurnTracker, out: &mut Writes<'_>) {
        if let Some(last) = self.pending.last()
            && !self.running
            && self.awaited.is_empty()
            && self.pending.iter().all(|message| message.state == State::Queued)
        {
            let key = tracker.key(&format!("sweep:{}", last.key));
            out.frame(&key, || command(&key, "clear_queue"));
        }
    }

    fn response(&mut self, key: &str, response: Result<Response, String>, signals: &mut Vec<Signal>) {
        if let Some(greeting) = &mut self.greeting {
            if let Some(handshake) = greeting.response(&self.launch, key, response, signals) {
                *self = Self::new(&self.launch, Some(&handshake));
                signals.push(Signal::Ready { handshake });
            }
        } else if let Some(at) = self.pending.iter().position(|message| message.key == key) {
            self.prompt_answered(at, response, signals);
        } else if let Err(error) =
            response.and_then(|response| self.command_answered(key, &response, signals))
            && let Some(tracker) = self.tracker.as_mut().filter(|tracker| tracker.step(key).is_some())
        {
            tracker.outcome = Some(unreadable(&error));
            // It may have answered a `clear_queue`, and no other word of these messages will come.
            for message in self.pending.extract_if(.., |message| message.state == State::Queued) {
                tracker.dropped(message.sent, SteerFate::Unknown, signals);
            }
        }
        self.awaited.remove(key);
    }

    /// Fails if the response's data cannot be read.
    fn command_answered(
        &mut self,
        key: &str,
        response: &Response,
        signals: &mut Vec<Signal>,
    ) -> Result<(), String> {
        let Some(tracker) = self.tracker.as_mut().filter(|tracker| tracker.step(key).is_some()) else {
            return Ok(());
        };
        match (response.command.as_str(), response.reply()) {
            ("get_state", Ok(data)) => {
                let state: wire::State = read(data)?;
                self.running = state.is_streaming;
                tracker.usage.model = state.model_id();
                tracker.usage.reasoning = Some(state.thinking_level);
                tracker.usage.context_size = state.model.and_then(|model| model.context_window);
            }
            ("get_available_thinking_levels", Ok(data)) => self.levels = read::<Levels>(data)?.levels,
            ("compact", Ok(data)) => {
                tracker.usage.context_used = read::<Compacted>(data)?.estimated_tokens_after;
                tracker.outcome = Some(Outcome::Completed {});
            }
            ("compact", Err(_)) if self.awaited.contains(&tracker.key("abort")) => {
                tracker.outcome = Some(Outcome::Stopped {});
            }
            ("compact", Err(error)) => tracker.outcome = Some(events::failure(error)),
            ("clear_queue", _) => {
                let Cleared { steering, follow_up } = response.data()?;
                // While a run goes on, a message that was not in the queue is about to be taken up.
                let is_cleared =
                    |message: &Message| steering.contains(&message.text) || follow_up.contains(&message.text);
                let gone = |message: &mut Message| {
                    message.state == State::Queued && (is_cleared(message) || !self.running)
                };
                for message in self.pending.extract_if(.., gone) {
                    let fate = if is_cleared(&message) { SteerFate::Rejected } else { SteerFate::Unknown };
                    tracker.dropped(message.sent, fate, signals);
                }
            }
            _ => {}
        }
        tracker.replied(key, response.reply());
        Ok(())
    }

    fn prompt_answered(&mut self, at: usize, response: Result<Response, String>, signals: &mut Vec<Signal>) {
        let Some(tracker) = &mut self.tracker else { return };
        let refusal = response.as_ref().ok().and_then(|response| response.reply().err()).map(events::failure);
        match response.and_then(|response| response.data()).map(|Prompted { disposition }| disposition) {
            Ok(Disposition::Started) => self.pending[at].state = State::Accepted,
            Ok(Disposition::Queued) => self.pending[at].state = State::Queued,
            Ok(Disposition::Handled) => {
                tracker.taken(self.pending.remove(at).sent, signals);
                tracker.outcome.get_or_insert(Outcome::Completed {});
            }
            Err(error) => match (self.pending.remove(at).sent, refusal) {
                (Sent::Task, refusal) => {
                    tracker.outcome = Some(refusal.unwrap_or_else(|| unreadable(&error)))
                }
                (steer, Some(_)) => tracker.dropped(steer, SteerFate::Rejected, signals),
                (steer, None) => tracker.dropped(steer, SteerFate::Unknown, signals),
            },
        }
    }

    fn event(&mut self, kind: Kind, event: &Value, signals: &mut Vec<Signal>) {
        let is_our_run = self.tracker.as_ref().is_some_and(|tracker| tracker.begun);
        match kind {
            Kind::AgentStart => {
                self.running = true;
                for message in self.pending.iter_mut().filter(|message| message.state == State::Accepted) {
                    message.state = State::Opening;
                }
            }
            Kind::MessageEnd if let Ok(MessageEnd { message }) = read(event) => match message {
                wire::Message::User { content } => {
                    self.running = true;
                    let text = content.text();
                    self.take_up(|message| message.state == State::Opening || message.text == text, signals);
                }
                wire::Message::Assistant(reply) if !is_our_run => {
                    events::transcribe(&reply, &mut self.unprompted);
                }
                wire::Message::Assistant(_) | wire::Message::Other => {}
            },
            Kind::AgentSettled => {
                self.running = false;
                self.take_up(|message| message.state == State::Opening, signals);
                self.flush_unprompted(signals);
            }
            _ => {}
        }
        if let Some(tracker) = self.tracker.as_mut().filter(|tracker| tracker.begun) {
            events::follow(kind, event, tracker, signals);
        }
    }

    fn take_up(&mut self, is_it: impl Fn(&Message) -> bool, signals: &mut Vec<Signal>) {
        if let (Some(tracker), Some(at)) = (&mut self.tracker, self.pending.iter().position(is_it)) {
            tracker.taken(self.pending.remove(at).sent, signals);
            self.flush_unprompted(signals);
        }
    }

    fn flush_unprompted(&mut self, signals: &mut Vec<Signal>) {
        let text = events::tidy(mem::take(&mut self.unprompted).into_answer());
        if !text.is_empty() {
            signals.push(Signal::Unprompted { text });
        }
    }

    fn end_turn(&mut self, signals: &mut Vec<Signal>) {
        let working = self.running && self.tracker.as_ref().is_some_and(|tracker| tracker.begun);
        if !working
            && self.pending.is_empty()
            && self.awaited.is_empty()
            && let Some(ended) = TurnTracker::end(&mut self.tracker, events::tidy)
        {
            self.running = false;
            self.dialogs.withdraw_all(signals);
            self.flush_unprompted(signals);
            signals.push(ended);
        }
    }
}

/// With a `streamingBehavior`, a prompt is accepted whether Pi is running or idle.
fn prompt(id: &str, behavior: &str, text: String, images: Vec<Image>) -> Value {
    let mut prompt = json!({ "id": id, "type": "prompt", "message": text, "streamingBehavior": behavior });
    if !images.is_empty() {
        let image = |image: Image| json!({ "type": "image", "data": image.base64, "mimeType": image.mime });
        prompt["images"] = images.into_iter().map(image).collect();
    }
    prompt
}
