//! The way into a thread for programs: the agent's tools, and `threadkeeper send` for scripts.
//!
//! ```text
//! agent ─ MCP ─▶ server ─ its thread's socket ─┐
//!                                               ├─▶ calls (in the bridge) ─▶ inbox
//! script ──────▶ send ─── the control socket ───┘
//! ```

mod calls;
mod file;
mod reminders;
mod schema;
pub mod server;

pub use self::calls::{obey, serve};
