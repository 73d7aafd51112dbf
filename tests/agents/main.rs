//! Real agents against the scripted model. `scripts/test-agents` installs them and runs this.

mod capacity;
mod conformance;
mod crashes;
mod pi;
mod questions;
mod rig;
mod settings;
#[path = "../support/mod.rs"]
mod support;
mod tools;
mod trial;
