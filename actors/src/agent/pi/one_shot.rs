//! JSON mode: the prompt goes in on stdin, the events come out, and Pi exits.

use serde_json::Value;
use threadkeeper_journal::{Capabilities, Handshake};

use super::wire::{Header, Kind};
use super::{events, literal, session};
use crate::agent::rpc::read;
use crate::agent::tracker::{Next, TurnTracker};
use crate::agent::wording::GO_ON;
use crate::agent::{Intent, Launch, Line, Prompt, Protocol, Signal, Task, Transcript, Writes};

/// Pi prints nothing until its stdin is closed, so this mark stands in for a handshake.
const READY: &str = "ready";

pub struct OneShot {
    launch: Launch,
    ready: bool,
    running: bool,
    tracker: Option<TurnTracker>,
}

impl OneShot {
    pub fn new(launch: &Launch, ready: bool) -> Self {
        Self { launch: launch.clone(), ready, running: false, tracker: None }
    }

    fn end_turn(&mut self, signals: &mut Vec<Signal>) {
        if !self.running {
            signals.extend(TurnTracker::end(&mut self.tracker, events::tidy));
        }
    }
}

impl Protocol for OneShot {
    fn heard(&mut self, frame: &Value, signals: &mut Vec<Signal>) {
        let Ok(Header { kind, id }) = read(frame) else { return };
        match (kind, id) {
            (Kind::Session, Some(id)) => session::opened(&self.launch, &id, signals),
            (Kind::AgentSettled, _) => self.running = false,
            _ => {}
        }
        if let Some(tracker) = &mut self.tracker {
            events::follow(kind, frame, tracker, signals);
        }
        self.end_turn(signals);
    }

    fn wrote(&mut self, key: &str, _: &Value, signals: &mut Vec<Signal>) {
        if key == READY {
            self.ready = true;
            let can = Capabilities { one_shot: true, ..Capabilities::default() };
            signals.push(Signal::Ready { handshake: Handshake { can, memo: String::new() } });
        }
        self.running |= TurnTracker::wrote(&mut self.tracker, key, signals).is_some();
        self.end_turn(signals);
    }

    fn due(&self, intent: &Intent, out: &mut Writes<'_>) {
        if !self.ready {
            out.mark(READY);
        } else if let Some(turn) = &intent.turn
            && let Some((tracker, Next::Task)) = TurnTracker::due(self.tracker.as_ref(), turn, out)
        {
            let prompt = match &turn.task {
                Task::Prompt(prompt) => prompt,
                Task::Command(text) => &Prompt::from(text.as_str()),
                Task::Resume | Task::Compact => &Prompt::from(GO_ON),
            };
            // Images cannot go this way, but the text says where they are saved.
            out.prompt(tracker.task_key(), prompt, |text, _| Line::Last(literal(text)));
        }
    }

    fn transcript(&mut self) -> Option<&mut Transcript> {
        self.tracker.as_mut().map(|tracker| &mut tracker.transcript)
    }
}
