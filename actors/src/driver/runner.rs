//! A protocol following one keeper's log, apart from all I/O.

use std::collections::BTreeSet;

use threadkeeper_journal::{Ask, Exit, Files, Handshake, KeeperId, Position, TurnId};

use crate::agent::{
    Intent, Launch, Protocol, Signal, TOOL_SERVER, Transcript, Write, Writes, frame, steer_key,
};
use crate::keeper::log::Entry;
use crate::session::Report;

pub struct ProtocolRunner {
    keeper: KeeperId,
    launch: Launch,
    handshake: Option<Handshake>,
    protocol: Box<dyn Protocol>,
    /// The keys that the log shows, and those that are on their way to it.
    offered: BTreeSet<String>,
    /// The log is ahead of the journal, whose intent can still name a turn that has ended.
    ended: Option<TurnId>,
    speaks_json: bool,
    garbage: Option<String>,
    exit: Option<Exit>,
}

impl ProtocolRunner {
    /// Starts at the beginning of the log or, with a `handshake`, at a turn boundary.
    pub fn new(keeper: KeeperId, launch: Launch, handshake: Option<Handshake>) -> Self {
        Self {
            keeper,
            protocol: (launch.dialect.driver().protocol)(&launch, handshake.as_ref()),
            launch,
            speaks_json: handshake.is_some(),
            handshake,
            offered: BTreeSet::new(),
            ended: None,
            garbage: None,
            exit: None,
        }
    }

    pub fn read(&mut self, entries: Vec<(Position, Entry)>, intent: &Intent) -> Report {
        let mut report = Report { keeper: self.keeper, signals: Vec::new(), offered_steers: Vec::new() };
        for (position, entry) in entries {
            let signals = self.interpret(entry);
            let mut boundary = false;
            for signal in &signals {
                match signal {
                    Signal::Ready { handshake } => self.handshake = Some(handshake.clone()),
                    Signal::TurnEnded { turn, .. } => self.ended = Some(*turn),
                    _ => continue,
                }
                boundary = true;
            }
            if boundary {
                let steers = intent.turn.iter().flat_map(|turn| &turn.steers).map(|(entry, _)| *entry);
                report
                    .offered_steers
                    .extend(steers.filter(|entry| self.offered.contains(&steer_key(*entry))));
                // Start over just as a new bridge would here, so that there is one path and not two.
                self.protocol =
                    (self.launch.dialect.driver().protocol)(&self.launch, self.handshake.as_ref());
                self.offered.clear();
            }
            report.signals.extend(signals.into_iter().map(|signal| (position, signal)));
        }
        report
    }

    fn interpret(&mut self, entry: Entry) -> Vec<Signal> {
        let mut signals = Vec::new();
        match entry {
            Entry::Heard(line) => {
                let line = String::from_utf8_lossy(&line);
                match frame::parse(&line) {
                    Some(frame) => {
                        self.speaks_json = true;
                        self.protocol.heard(&frame, &mut signals);
                        self.insert_lead_up(&mut signals);
                    }
                    None if line.trim().is_empty() => {}
                    None => self.garbage = Some(line.chars().take(200).collect()),
                }
            }
            Entry::Wrote { key, line } => {
                self.protocol.wrote(&key, &serde_json::from_slice(&line).unwrap_or_default(), &mut signals);
                self.offered.insert(key);
            }
            Entry::Exited(exit) => {
                self.exit = Some(exit);
                signals.extend(self.protocol.transcript().map(Transcript::take_answer).and_then(said));
            }
        }
        signals
    }

    /// A question or a file is posted at once, so what the agent said before it cannot wait for the end of the turn.
    fn insert_lead_up(&mut self, signals: &mut Vec<Signal>) {
        let is_posted = |signal: &Signal| {
            matches!(signal, Signal::Asked { request: Some(_), .. } | Signal::File { .. })
                || matches!(signal, Signal::ToolStarted { title, .. } if title.contains(TOOL_SERVER) && title.contains("ask_user"))
        };
        let (Some(at), Some(transcript)) = (signals.iter().position(is_posted), self.protocol.transcript())
        else {
            return;
        };
        let text = match &signals[at] {
            // A rule may answer this one, and then nobody needs the aside.
            Signal::Asked { ask: Ask::Approval { .. }, .. } | Signal::File { .. } => transcript.take_answer(),
            Signal::Asked { ask: Ask::Plan { plan }, .. } => {
                let text = transcript.take_all();
                text.strip_suffix(plan).unwrap_or(&text).trim_end().to_owned()
            }
            _ => transcript.take_all(),
        };
        signals.splice(at..at, said(text));
    }

    /// What to ask the keeper to write. Only for when the log has been read to its end.
    pub fn due(&mut self, intent: &Intent, files: &Files) -> Vec<Write> {
        let mut out = Writes::new(&mut self.offered, files);
        if intent.turn.as_ref().is_some_and(|turn| Some(turn.id) <= self.ended) {
            self.protocol.due(&Intent { turn: None, ..intent.clone() }, &mut out);
        } else {
            self.protocol.due(intent, &mut out);
        }
        out.finish()
    }

    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    pub fn is_ready(&self) -> bool {
        self.handshake.is_some()
    }

    /// The last line of an agent that has printed nothing but what is not its protocol.
    pub fn garbage(&self) -> Option<&str> {
        self.garbage.as_deref().filter(|_| !self.speaks_json)
    }

    pub fn exit(&self) -> Option<&Exit> {
        self.exit.as_ref()
    }
}

fn said(text: String) -> Option<Signal> {
    (!text.is_empty()).then_some(Signal::Unprompted { text })
}
