//! Black-box tests: the real binary between a Discord double and a scripted agent.

mod access;
mod agent_failures;
mod catch_up;
mod chat;
mod commands;
mod crash_test;
mod crashes;
mod damage;
mod delivery;
mod full_disk;
mod gateway;
mod hearing;
mod import;
mod layers;
mod limits;
mod operations;
mod oversight;
mod pauses;
mod phone;
mod processes;
mod reach;
mod refusals;
mod reminders;
mod sandbox;
mod speaking;
mod steering;
mod storage;
#[path = "../support/mod.rs"]
mod support;
mod threads;
mod upgrade;
mod upkeep;
mod views;
mod waking;
mod web;
mod workspace;
