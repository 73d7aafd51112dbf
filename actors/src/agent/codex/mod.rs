//! Codex's own protocol, as spoken by `codex app-server`.

mod approval;
mod config;
mod handshake;
mod input;
mod item;
mod opened;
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

pub(super) use self::config::base_config;
use self::question::{Pending, Request};
use self::{handshake::Opening, opened::Opened, thread::Thread, wire::Resolved};
use super::rpc::{self, Client, Incoming, Peer, Requests};
use super::{Driver, Intent, Launch, Signal, Transcript, Writes};

pub(super) const DRIVER: Driver = Driver {
    protocol: |launch, handshake| Box::new(Client::<Opening>::new(launch, handshake)),
    prepare: process::prepare,
    handoff: |launch| Some(vec![launch.command.first()?.clone(), "resume".into(), launch.session.clone()?]),
    unenforceable: process::unenforceable,
    repository_settings: trust::repository_settings,
    sessions: super::Sessions::SHARED,
};

impl Peer for Thread {
    type Memo = Opened;
    type Question = Pending;

    fn new(opened: Opened) -> Self {
        Self::open(opened)
    }

    fn heard(
        &mut self,
        _: &Launch,
        incoming: Incoming<'_>,
        requests: &mut Requests<Pending>,
        signals: &mut Vec<Signal>,
    ) {
        match incoming {
            Incoming::Response { key, response } => self.answered(key, response, signals),
            Incoming::Request { id, method, params } => match Request::read(method, params, self) {
                Request::Askable(question, ask) => requests.ask(id, params, (question, ask), signals),
                Request::Unshowable { denial, what } => requests.deny(id, denial, what, signals),
                Request::Unknown => requests.refuse(id, method),
            },
            Incoming::Notification { method: "serverRequest/resolved", params } => {
                if let Ok(Resolved { request_id }) = rpc::read(params) {
                    requests.withdraw(&request_id, signals);
                }
            }
            Incoming::Notification { method, params } => self.notified(method, params, signals),
        }
        self.end_turn_if_settled(requests.owes(|it| it.is_from_sub_agent), signals);
    }

    fn wrote(
        &mut self,
        key: &str,
        frame: &Value,
        requests: &mut Requests<Pending>,
        signals: &mut Vec<Signal>,
    ) {
        requests.wrote(key);
        self.requested(key, frame);
        self.end_turn_if_settled(requests.owes(|it| it.is_from_sub_agent), signals);
    }

    fn due(&self, _: &Launch, intent: &Intent, out: &mut Writes<'_>) {
        if let Some(wanted) = &intent.turn {
            self.pursue(wanted, out);
        }
    }

    fn transcript(&mut self) -> Option<&mut Transcript> {
        self.turn().map(|turn| &mut turn.transcript)
    }
}
