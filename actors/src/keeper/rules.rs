//! What a keeper agrees to, apart from all I/O.

use std::collections::BTreeMap;

use threadkeeper_journal::{Generation, Position};

#[derive(Debug, Default)]
pub struct Rules {
    generation: Generation,
    /// Where in the log each key was written. Trimming forgets the ones that nobody can offer again.
    written: BTreeMap<String, Position>,
}

impl Rules {
    pub fn admits(&mut self, generation: Generation) -> bool {
        self.generation = self.generation.max(generation);
        generation == self.generation
    }

    /// True the first time that `key` is offered.
    pub fn claims(&mut self, key: &str, at: Position) -> bool {
        !self.written.contains_key(key) && self.written.insert(key.to_owned(), at).is_none()
    }

    pub fn trim(&mut self, position: Position) {
        self.written.retain(|_, at| *at >= position);
    }
}
