//! Black-box tests: the real binary between a Discord double and a scripted agent.

mod access;
mod agent_failures;
mod catch_up;
mod chat;
mod commands;
mod crash_test;
mod crashes;
mod delivery;
mod gateway;
mod import;
mod layers;
mod limits;
mod operations;
mod pauses;
mod phone;
mod processes;
mod reminders;
mod sandbox;
mod steering;
mod storage;
#[path = "../support/mod.rs"]
mod support;
mod threads;
mod upgrade;
mod upkeep;
mod views;
