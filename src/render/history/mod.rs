//! A thread's history, told from its events.

mod fate;
mod narrator;
pub mod page;
pub mod state;
mod trace;

pub use self::fate::{Fate, fate, ids_in};
pub use self::narrator::{Kind, Moment, Narrator, object, words};
pub use self::trace::{Step, Wording};
