//! The Agent Client Protocol, version 1.

mod action;
mod agent;
mod claude;
mod codex;
mod handshake;
mod kind;
mod mentions;
mod opencode;
mod permission;
mod process;
mod question;
mod session;
#[cfg(test)]
mod tests;
mod transcript;
mod turn;
mod unknown;
mod wire;

use serde_json::Value;
use threadkeeper_journal::Handshake;

use self::question::{Denial, Pending};
use self::{handshake::Opening, kind::Kind, session::Session, wire::CancelRequest};
use super::rpc::{self, Incoming, Requests};
use super::{Driver, Intent, Launch, Protocol, Signal, Writes};

pub(super) const DRIVER: Driver = Driver {
    protocol: |launch, handshake| Box::new(Acp::new(launch, handshake)),
    prepare: process::prepare,
    handoff: process::handoff,
    unenforceable: |launch| Kind::run_by(&launch.command).unenforceable(launch),
    repository_settings: process::repository_settings,
};

struct Acp {
    launch: Launch,
    phase: Phase,
    requests: Requests<Pending>,
}

enum Phase {
    Opening(Box<Opening>),
    Open(Box<Session>),
}

impl Acp {
    fn new(launch: &Launch, handshake: Option<&Handshake>) -> Self {
        let phase = match handshake.and_then(|handshake| serde_json::from_str(&handshake.memo).ok()) {
            Some(agent) => Phase::Open(Box::new(Session::new(agent))),
            None => Phase::Opening(Box::default()),
        };
        Self { launch: launch.clone(), phase, requests: Requests::new(launch) }
    }
}

impl Protocol for Acp {
    fn heard(&mut self, frame: &Value, signals: &mut Vec<Signal>) {
        let Some(incoming) = Incoming::parse(frame) else { return };
        match (&mut self.phase, incoming) {
            (Phase::Opening(opening), Incoming::Response { key, response }) => {
                if let Some(agent) = opening.answered(&self.launch, key, response, signals) {
                    signals.push(Signal::Ready { handshake: agent.handshake() });
                    self.phase = Phase::Open(Box::new(Session::new(agent)));
                }
            }
            (Phase::Opening(_), Incoming::Request { id, method, .. }) => self.requests.refuse(id, method),
            (Phase::Opening(opening), Incoming::Notification { method, .. }) => opening.notified(method),
            (Phase::Open(session), Incoming::Response { key, response }) => {
                session.answered(&self.launch, key, response, signals);
                if session.end_turn_if_settled(signals) {
                    self.requests.abandon();
                }
            }
            (Phase::Open(session), Incoming::Request { id, method, params }) => {
                match Pending::read(method, params, session) {
                    Some(Ok(question)) => self.requests.ask(id, params, question, signals),
                    Some(Err(Denial { result, what })) => {
                        session.denied();
                        self.requests.deny(id, result, &what, signals);
                    }
                    None => self.requests.refuse(id, method),
                }
            }
            (Phase::Open(session), Incoming::Notification { method, params }) => match method {
                "session/update" => session.updated(params, signals),
                "_claude/sdkMessage" => signals.extend(claude::background_work(params)),
                "$/cancel_request" if let Ok(CancelRequest { request_id }) = rpc::read(params) => {
                    self.requests.withdraw(&request_id, signals);
                }
                _ => {}
            },
        }
    }

    fn wrote(&mut self, key: &str, frame: &Value, signals: &mut Vec<Signal>) {
        let answered = self.requests.wrote(key);
        let Phase::Open(session) = &mut self.phase else { return };
        match answered {
            Some(pending) if pending.is_denied_by(frame) => session.denied(),
            Some(_) => {}
            None => session.wrote(key, frame, signals),
        }
    }

    fn due(&self, intent: &Intent, out: &mut Writes<'_>) {
        match &self.phase {
            Phase::Opening(opening) => opening.due(&self.launch, out),
            Phase::Open(session) => session.due(&self.launch, intent, out),
        }
        self.requests.due(intent, out);
    }
}
