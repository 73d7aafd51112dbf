//! What reaches the bridge of what people do: gateway events, and history after each new connection.

use std::collections::VecDeque;

use threadkeeper_actors::session::Request;
use threadkeeper_journal::MessageId;

use crate::env::Env;

#[derive(Clone)]
pub struct Input {
    pub id: MessageId,
    pub request: Request,
    /// The message whose button was clicked.
    pub card: Option<MessageId>,
}

#[derive(Default)]
pub struct Ingress {
    pub connected: bool,
    pub caught_up: bool,
    /// In order. The first stays here until the journal has settled it.
    pub inbox: VecDeque<Input>,
    history: Vec<Input>,
    /// The latest message that was handled.
    cursor: MessageId,
}

impl Ingress {
    pub fn post(&mut self, input: Input, env: &mut Env) {
        self.history.push(input.clone());
        self.signal(input, env);
    }

    /// Clicks and edits are not in the history, so with no connection they are gone for good.
    pub fn signal(&mut self, input: Input, env: &mut Env) {
        if self.connected {
            self.inbox.push_back(input);
            if !self.history.is_empty() && env.strikes(8, "fault: event repeated") {
                self.inbox.push_back(env.pick(&self.history));
            }
        }
    }

    pub fn handled(&mut self) {
        let input = self.inbox.pop_front().expect("it was handled from the inbox");
        if self.history.iter().any(|posted| posted.id == input.id) {
            self.cursor = self.cursor.max(input.id);
        }
    }

    pub fn connect(&mut self, env: &mut Env) {
        let unread = self.history.partition_point(|input| input.id <= self.cursor);
        self.inbox.extend(self.history[unread.saturating_sub(env.pick(&[0, 1, 2]))..].iter().cloned());
        (self.connected, self.caught_up) = (true, false);
    }

    pub fn crash(&mut self) {
        (self.connected, self.caught_up) = (false, false);
        self.inbox.clear();
    }
}
