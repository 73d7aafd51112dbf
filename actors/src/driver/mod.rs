//! The glue between the pure core and the world, itself without I/O.
//!
//! The actors give these the journal, the keeper's socket and the clock. The simulation gives them models of
//! the same, and so runs the very code that production does.

mod follower;
mod runner;
mod session;
pub mod snapshot;

pub use self::follower::{DesiredState, Follower};
pub use self::runner::ProtocolRunner;
pub use self::session::{Duties, Pending, SessionDriver, Write};
