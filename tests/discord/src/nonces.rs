//! What keeps a repeated send from posting twice, for a while.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::Discord;

pub(crate) struct Nonces {
    life: Duration,
    /// Each with the message that it made, and when.
    seen: HashMap<String, (u64, Instant)>,
    repeats: Vec<Duration>,
}

impl Default for Nonces {
    /// Discord promises "a few minutes".
    fn default() -> Self {
        Self { life: Duration::from_mins(2), seen: HashMap::new(), repeats: Vec::new() }
    }
}

impl Nonces {
    pub fn remember(&mut self, nonce: String, message: u64) {
        self.seen.insert(nonce, (message, Instant::now()));
    }

    /// The message that `nonce` has made, unless that is forgotten.
    pub fn recall(&mut self, nonce: &str) -> Option<u64> {
        let (message, at) = self.seen.get(nonce).filter(|(_, at)| at.elapsed() < self.life)?;
        self.repeats.push(at.elapsed());
        Some(*message)
    }
}

impl Discord {
    pub fn set_nonce_life(&self, life: Duration) {
        self.shared.change(|world| world.nonces.life = life);
    }

    /// Forgets every nonce now.
    pub fn expire_nonces(&self) {
        self.shared.change(|world| world.nonces.seen.clear());
    }

    /// For each send that only its nonce kept from posting: how long after the first it came.
    pub fn repeated_sends(&self) -> Vec<Duration> {
        self.shared.read().nonces.repeats.clone()
    }
}
