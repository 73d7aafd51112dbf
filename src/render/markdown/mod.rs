//! Markdown for Discord: fits an agent's answer to messages and phones, and keeps other people's text inert.
//!
//! Everything here is a pure function of strings. What an agent writes keeps its mentions, so whoever sends
//! it must also restrict `allowed_mentions`.

mod breaks;
mod escape;
mod fences;
mod length;
mod links;
mod split;
mod tables;

pub use escape::{code_block, inline_code, plain};
pub use length::shorten;
pub use links::name_local_links;
pub use split::split;
pub use tables::narrow_tables;
