//! Black-box tests: the real binary between a Discord double and a scripted agent.

mod access;
mod agent_failures;
mod catch_up;
mod chat;
mod crashes;
mod delivery;
mod gateway;
mod pauses;
mod processes;
mod storage;
#[path = "../support/mod.rs"]
mod support;
mod threads;
