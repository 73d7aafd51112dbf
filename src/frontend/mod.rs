//! The front ends. Each knows one protocol and the inbox, and none knows another.

pub mod discord;
pub mod mcp;
pub mod terminal;
pub mod web;
