//! Real agents against the scripted model. `scripts/test-agents` installs them and runs this.

#[path = "../support/mod.rs"]
mod support;
mod tools;
