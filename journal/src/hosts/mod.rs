//! Several hosts on one journal: who is there, and who looks after which thread.

mod member;
mod roster;
mod term;
#[cfg(test)]
mod tests;

pub use self::member::Member;
pub use self::roster::{Duty, Host, Offer, Presence, Profile, Roster};
pub use self::term::Term;
