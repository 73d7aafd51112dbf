//! The Agent Client Protocol, version 1.

mod action;
mod agent;
mod claude;
mod codex;
mod content;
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
mod turn;
mod unknown;
mod wire;

use serde_json::Value;

use self::question::{Denial, Pending};
use self::{agent::Agent, handshake::Opening, kind::Kind, session::Session, wire::CancelRequest};
use super::rpc::{self, Client, Incoming, Peer, Requests};
use super::{Driver, Intent, Launch, Signal, Transcript, Writes};

pub(super) const DRIVER: Driver = Driver {
    protocol: |launch, handshake| Box::new(Client::<Opening>::new(launch, handshake)),
    prepare: process::prepare,
    handoff: process::handoff,
    unenforceable: |launch| Kind::run_by(&launch.command).unenforceable(launch),
    repository_settings: process::repository_settings,
    // Its fork is unstable, and takes no place to branch off from.
    sessions: super::Sessions { can_branch: false, ..super::Sessions::SHARED },
};

impl Peer for Session {
    type Memo = Agent;
    type Question = Pending;

    fn new(agent: Agent) -> Self {
        Self::open(agent)
    }

    fn heard(
        &mut self,
        launch: &Launch,
        incoming: Incoming<'_>,
        requests: &mut Requests<Pending>,
        signals: &mut Vec<Signal>,
    ) {
        match incoming {
            Incoming::Response { key, response } => {
                self.answered(launch, key, response, signals);
                if self.end_turn_if_settled(signals) {
                    requests.abandon();
                }
            }
            Incoming::Request { id, method, params } => match Pending::read(method, params, self) {
                Some(Ok(question)) => requests.ask(id, params, question, signals),
                Some(Err(Denial { result, what })) => {
                    self.denied();
                    requests.deny(id, result, &what, signals);
                }
                None => requests.refuse(id, method),
            },
            Incoming::Notification { method, params } => match method {
                "session/update" => self.updated(launch, params, signals),
                opencode::STEP_FINISHED
                    if let (Ok(step), Some(usage)) = (rpc::read::<opencode::Step>(params), self.usage()) =>
                {
                    step.add_to(usage)
                }
                "_claude/sdkMessage" => signals.extend(claude::background_work(params)),
                "$/cancel_request" if let Ok(CancelRequest { request_id }) = rpc::read(params) => {
                    requests.withdraw(&request_id, signals);
                }
                _ => {}
            },
        }
    }

    fn wrote(
        &mut self,
        key: &str,
        frame: &Value,
        requests: &mut Requests<Pending>,
        signals: &mut Vec<Signal>,
    ) {
        match requests.wrote(key) {
            Some(pending) if pending.is_denied_by(frame) => self.denied(),
            Some(_) => {}
            None => self.requested(key, frame, signals),
        }
    }

    fn due(&self, launch: &Launch, intent: &Intent, out: &mut Writes<'_>) {
        self.pursue(launch, intent, out);
    }

    fn transcript(&mut self) -> Option<&mut Transcript> {
        Some(self.speech())
    }
}
