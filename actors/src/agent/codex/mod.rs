//! Codex's own protocol, as spoken by `codex app-server`.

mod approval;
mod config;
mod handshake;
mod input;
mod item;
mod patches;
mod process;
mod profile;
mod question;
mod stand_in;
#[cfg(test)]
mod tests;
mod thread;
mod tools;
mod trust;
mod turn;
mod user_config;
mod wire;

use serde_json::Value;
use threadkeeper_journal::Handshake;

pub(super) use self::config::base_config;
use self::question::{Pending, Request};
use self::{handshake::Opening, thread::Thread, wire::Resolved};
use super::rpc::{self, Incoming, Requests};
use super::{Driver, Intent, Launch, Protocol, Signal, Writes};

pub(super) const DRIVER: Driver = Driver {
    protocol: |launch, handshake| Box::new(Codex::new(launch, handshake)),
    prepare: process::prepare,
    handoff: |launch| Some(vec![launch.command.first()?.clone(), "resume".into(), launch.session.clone()?]),
    unenforceable: process::unenforceable,
    repository_settings: trust::repository_settings,
};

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

    /// Nothing is remembered past the end of a turn, so the end waits for a sub-agent's open requests.
    fn end_turn_if_settled(&mut self, signals: &mut Vec<Signal>) {
        if let Phase::Open(thread) = &mut self.phase
            && !self.requests.owes(|question| question.is_from_sub_agent)
        {
            thread.end_turn_if_settled(signals);
        }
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
                match Request::read(method, params, thread) {
                    Request::Askable(question, ask) => {
                        self.requests.ask(id, params, (question, ask), signals)
                    }
                    Request::Unshowable { denial, what } => self.requests.deny(id, denial, what, signals),
                    Request::Unknown => self.requests.refuse(id, method),
                }
            }
            (Phase::Open(_), Incoming::Notification { method: "serverRequest/resolved", params }) => {
                if let Ok(Resolved { request_id }) = rpc::read(params) {
                    self.requests.withdraw(&request_id, signals);
                }
            }
            (Phase::Open(thread), Incoming::Notification { method, params }) => {
                thread.notified(method, params, signals);
            }
        }
        self.end_turn_if_settled(signals);
    }

    fn wrote(&mut self, key: &str, frame: &Value, signals: &mut Vec<Signal>) {
        self.requests.wrote(key);
        if let Phase::Open(thread) = &mut self.phase {
            thread.wrote(key, frame);
        }
        self.end_turn_if_settled(signals);
    }

    fn due(&self, intent: &Intent, out: &mut Writes<'_>) {
        match &self.phase {
            Phase::Opening(opening) => opening.due(&self.launch, out),
            Phase::Open(thread) => thread.due(intent, out),
        }
        self.requests.due(intent, out);
    }
}
