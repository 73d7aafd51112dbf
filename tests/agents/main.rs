//! Real agents against the scripted model. `scripts/test-agents` installs them and runs this.

mod rig;
#[path = "../support/mod.rs"]
mod support;
mod tools;
