//! What happened: Threadkeeper's events, their stored format, and the store that keeps them.
//!
//! Every thread is one append-only stream. A [`Journal`] acknowledges an append only after it is
//! synced, and refuses one whose generation, sequence number or cause shows that it is stale.
//! This crate knows nothing of actors, agents or Discord. Its API serves the `threadkeeper` binary
//! and is not stable; the stored format is.

mod error;
mod event;
mod files;
mod head;
mod hosts;
mod ids;
mod journal;
mod location;
mod reader;
mod record;
mod store;

pub use error::{Error, WAYS_BACK};
pub use event::*;
pub use files::{Files, private_dir, sha256};
pub use head::{Append, Head, Placement, State, Summary};
pub use hosts::*;
pub use ids::*;
pub use journal::Journal;
pub use location::{Existing, Location};
pub use reader::Reader;
pub use record::{Damage, IdempotencyKey, Record};
pub use store::Stored;
#[cfg(feature = "fuzz")]
pub use store::embedded::carve::fuzz as fuzz_carve;
pub use store::embedded::{Loss, Salvage, check_room};

/// The note that says when the journal last went back to an earlier state. A message from before then that it
/// does not know may have run all the same.
pub const RESTORED: &str = "restored";
