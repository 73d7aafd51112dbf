//! Codex's own protocol, as spoken by `codex app-server`.

mod config;
mod handshake;
mod item;
mod question;
#[cfg(test)]
mod tests;
mod thread;
mod turn;

use std::io;

use serde_json::Value;
use threadkeeper_journal::Handshake;

pub(super) use self::config::base_config;
use self::{handshake::Opening, question::Pending, thread::Thread};
use super::rpc::{Incoming, Requests};
use super::{Driver, Intent, Launch, Process, Protocol, Signal, Writes};

pub(super) const DRIVER: Driver = Driver {
    protocol: |launch, handshake| Box::new(Codex::new(launch, handshake)),
    prepare,
    handoff: |launch| Some(vec![launch.command.first()?.clone(), "resume".into(), launch.session.clone()?]),
    unenforceable: |_| None,
    repository_settings: |_| Vec::new(),
};

fn prepare(launch: &Launch) -> io::Result<Process> {
    let mut command = launch.command.clone();
    if !command.iter().any(|word| word == "app-server") {
        command.push("app-server".into());
    }
    Ok(Process { command, env: launch.env.clone(), ..Process::default() })
}

struct Codex {
    launch: Launch,
    phase: Phase,
    requests: Requests<Pending>,
}

enum Phase {
    Opening(Box<Opening>),
    Open(Box<Thread>),
}

impl Codex {
    fn new(launch: &Launch, handshake: Option<&Handshake>) -> Self {
        let phase = match handshake.and_then(|handshake| serde_json::from_str(&handshake.memo).ok()) {
            Some(opened) => Phase::Open(Box::new(Thread::new(opened))),
            None => Phase::Opening(Box::default()),
        };
        Self { launch: launch.clone(), phase, requests: Requests::new(launch) }
    }
}

impl Protocol for Codex {
    fn heard(&mut self, frame: &Value, signals: &mut Vec<Signal>) {
        let Some(incoming) = Incoming::parse(frame) else { return };
        match (&mut self.phase, incoming) {
            (Phase::Opening(opening), Incoming::Response { key, response }) => {
                if let Some(opened) = opening.answered(&self.launch, key, response, signals) {
                    signals.push(Signal::Ready { handshake: opened.handshake() });
                    self.phase = Phase::Open(Box::new(Thread::new(opened)));
                }
            }
            (Phase::Opening(_), Incoming::Request { id, method, .. }) => self.requests.refuse(id, method),
            (Phase::Opening(_), Incoming::Notification { .. }) => {}
            (Phase::Open(thread), Incoming::Response { key, response }) => {
                thread.answered(key, response, signals);
            }
            (Phase::Open(thread), Incoming::Request { id, method, params }) => {
                match Pending::read(method, params, thread.patch(&params["itemId"])) {
                    Some(question) => self.requests.ask(id, params, question, signals),
                    None => self.requests.refuse(id, method),
                }
            }
            (Phase::Open(_), Incoming::Notification { method: "serverRequest/resolved", params }) => {
                self.requests.withdraw(&params["requestId"], signals);
            }
            (Phase::Open(thread), Incoming::Notification { method, params }) => {
                thread.notified(method, params, signals);
            }
        }
        if let Phase::Open(thread) = &mut self.phase
            && thread.end_turn_if_settled(signals)
        {
            self.requests.abandon();
        }
    }

    fn wrote(&mut self, key: &str, frame: &Value, signals: &mut Vec<Signal>) {
        self.requests.wrote(key);
        if let Phase::Open(thread) = &mut self.phase {
            thread.wrote(key, frame);
            if thread.end_turn_if_settled(signals) {
                self.requests.abandon();
            }
        }
    }

    fn due(&self, intent: &Intent, out: &mut Writes<'_>) {
        match &self.phase {
            Phase::Opening(opening) => opening.due(&self.launch, out),
            Phase::Open(thread) => thread.due(intent, out),
        }
        self.requests.due(intent, out);
    }
}
