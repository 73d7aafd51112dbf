//! What happens next: the pure session core, the actors around it, the keeper, and the agent protocols.
//!
//! This crate knows nothing of Discord's wire format, the command line or the config file's syntax:
//! the binary supplies those as a [`Chat`] and a [`Setup`]. Its API serves that binary and is not stable.

pub mod agent;
pub mod confinement;
pub mod driver;
#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
pub mod keeper;
pub mod platform;
mod runtime;
pub mod sandbox;
pub mod session;
pub mod socket;
mod task;

pub use runtime::*;
pub use task::{Task, backoff, first_panic};
