//! Drives a protocol by hand, standing in for the keeper's log.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;
use threadkeeper_journal::{Files, TurnId};

use super::*;

pub struct Wire {
    launch: Launch,
    protocol: Box<dyn Protocol>,
    offered: BTreeSet<String>,
    signals: Vec<Signal>,
    handshake: Option<Handshake>,
    pub files: Files,
    pub intent: Intent,
}

impl Wire {
    pub fn new(launch: Launch) -> Self {
        Self {
            protocol: (launch.dialect.driver().protocol)(&launch, None),
            launch,
            offered: BTreeSet::new(),
            signals: Vec::new(),
            handshake: None,
            files: Files::new(Path::new("/nowhere")),
            intent: Intent::default(),
        }
    }

    /// Logs all that is due, and returns what the agent would read.
    pub fn sent(&mut self) -> Vec<Value> {
        let mut sent = Vec::new();
        loop {
            let mut out = Writes::new(&mut self.offered, &self.files);
            self.protocol.due(&self.intent, &mut out);
            let writes = out.finish();
            if writes.is_empty() {
                return sent;
            }
            for Write { key, line } in writes {
                let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap();
                let (read, logged) = match line {
                    Line::Frame(text) => (Some(parse(&text)), parse(&text)),
                    Line::Secret(text) => (Some(parse(&text)), Value::Null),
                    Line::Last(text) => (Some(text.into()), Value::Null),
                    Line::Mark => (None, Value::Null),
                };
                sent.extend(read);
                self.protocol.wrote(&key, &logged, &mut self.signals);
            }
        }
    }

    /// The agent prints `frame`. Returns the signals since the last call.
    pub fn hear(&mut self, frame: Value) -> Vec<Signal> {
        self.protocol.heard(&frame, &mut self.signals);
        self.signals()
    }

    pub fn signals(&mut self) -> Vec<Signal> {
        for signal in &self.signals {
            if let Signal::Ready { handshake } = signal {
                self.handshake = Some(handshake.clone());
            }
        }
        std::mem::take(&mut self.signals)
    }

    /// Starts over from the handshake, as a new bridge does at a turn boundary.
    pub fn reattach(&mut self) {
        self.protocol = (self.launch.dialect.driver().protocol)(&self.launch, self.handshake.as_ref());
        self.offered.clear();
    }

    /// Makes a prompt the current turn.
    pub fn prompt(&mut self, turn: u64, text: &str) -> &mut TurnIntent {
        self.intent.turn.insert(TurnIntent {
            id: TurnId(turn),
            task: Task::Prompt(text.into()),
            first: turn == 1,
            model: None,
            reasoning: None,
            steers: Vec::new(),
            cancel: false,
        })
    }
}

/// An id far longer than any that is kept.
pub fn absurd_id() -> String {
    "é".repeat(1 << 16)
}

#[track_caller]
pub fn assert_starts_a_tool_under_a_cut_id(signals: &[Signal]) {
    let [Signal::ToolStarted { call, .. }] = signals else { panic!("{} signals", signals.len()) };
    assert_eq!(call.len(), 4096);
}
