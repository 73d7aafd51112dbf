//! A JSON-RPC agent from its start: first a handshake, then a peer that takes turns.

use serde::de::DeserializeOwned;
use serde_json::Value;
use threadkeeper_journal::{ExitCause, Handshake};

use super::{Incoming, Question, Requests, Response};
use crate::agent::{Intent, Launch, Protocol, Signal, Transcript, Writes};

/// A protocol's requests from `initialize` on, one at a time.
pub trait Handshaker: Default + Send {
    type Peer: Peer;

    fn due(&self, launch: &Launch, out: &mut Writes<'_>);

    fn notified(&mut self, _: &Launch, _method: &str, _params: &Value, _: &mut Vec<Signal>) {}

    /// Returns the handshake once it is complete.
    fn answered(
        &mut self,
        launch: &Launch,
        key: &str,
        response: Response<'_>,
        signals: &mut Vec<Signal>,
    ) -> Result<Option<Handshake>, ExitCause>;
}

/// The agent after its handshake.
pub trait Peer: Send {
    /// What the handshake has learnt.
    type Memo: DeserializeOwned;
    type Question: Question + Send;

    fn new(memo: Self::Memo) -> Self;

    fn heard(
        &mut self,
        launch: &Launch,
        incoming: Incoming<'_>,
        requests: &mut Requests<Self::Question>,
        signals: &mut Vec<Signal>,
    );

    fn wrote(
        &mut self,
        key: &str,
        frame: &Value,
        requests: &mut Requests<Self::Question>,
        signals: &mut Vec<Signal>,
    );

    fn due(&self, launch: &Launch, intent: &Intent, out: &mut Writes<'_>);

    fn transcript(&mut self) -> Option<&mut Transcript>;
}

pub struct Client<H: Handshaker> {
    launch: Launch,
    phase: Phase<H>,
    requests: Requests<<H::Peer as Peer>::Question>,
}

enum Phase<H: Handshaker> {
    Opening(H),
    Open(H::Peer),
    Failed,
}

impl<H: Handshaker> Client<H> {
    pub fn new(launch: &Launch, handshake: Option<&Handshake>) -> Self {
        Self { launch: launch.clone(), phase: Self::phase_after(handshake), requests: Requests::new(launch) }
    }

    fn phase_after(handshake: Option<&Handshake>) -> Phase<H> {
        let memo = handshake.and_then(|handshake| serde_json::from_str(&handshake.memo).ok());
        memo.map_or_else(|| Phase::Opening(H::default()), |memo| Phase::Open(Peer::new(memo)))
    }
}

impl<H: Handshaker> Protocol for Client<H> {
    fn heard(&mut self, frame: &Value, signals: &mut Vec<Signal>) {
        let Some(incoming) = Incoming::parse(frame) else { return };
        match (&mut self.phase, incoming) {
            (Phase::Open(peer), incoming) => peer.heard(&self.launch, incoming, &mut self.requests, signals),
            (Phase::Opening(opening), Incoming::Response { key, response }) => {
                match opening.answered(&self.launch, key, response, signals) {
                    Ok(None) => {}
                    Ok(Some(handshake)) => {
                        self.phase = Self::phase_after(Some(&handshake));
                        signals.push(Signal::Ready { handshake });
                    }
                    Err(cause) => {
                        self.phase = Phase::Failed;
                        signals.push(Signal::CannotStart { cause });
                    }
                }
            }
            (Phase::Opening(opening), Incoming::Notification { method, params }) => {
                opening.notified(&self.launch, method, params, signals);
            }
            (Phase::Opening(_), Incoming::Request { id, method, .. }) => self.requests.refuse(id, method),
            (Phase::Failed, _) => {}
        }
    }

    fn wrote(&mut self, key: &str, frame: &Value, signals: &mut Vec<Signal>) {
        match &mut self.phase {
            Phase::Open(peer) => peer.wrote(key, frame, &mut self.requests, signals),
            Phase::Opening(_) | Phase::Failed => drop(self.requests.wrote(key)),
        }
    }

    fn due(&self, intent: &Intent, out: &mut Writes<'_>) {
        match &self.phase {
            Phase::Opening(opening) => opening.due(&self.launch, out),
            Phase::Open(peer) => peer.due(&self.launch, intent, out),
            Phase::Failed => {}
        }
        self.requests.due(intent, out);
    }

    fn transcript(&mut self) -> Option<&mut Transcript> {
        if let Phase::Open(peer) = &mut self.phase { peer.transcript() } else { None }
    }
}
