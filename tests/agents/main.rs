//! Real agents against the scripted model. `scripts/test-agents` installs them and runs this.

mod acp;
mod approvals;
mod capacity;
mod claude;
mod codex;
mod conformance;
mod console;
mod crashes;
mod oversight;
mod pi;
mod questions;
mod rig;
mod sandbox;
mod settings;
mod speech;
#[path = "../support/mod.rs"]
mod support;
mod tools;
mod trial;
mod trust;
mod undo;
