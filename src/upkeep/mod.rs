use std::sync::Arc;

use crate::bridge::Bridge;
use crate::config::Config;

#[derive(clap::Subcommand)]
pub enum Command {
    Verify,
}

impl Command {
    pub async fn run(self, _config: Config) -> anyhow::Result<()> {
        unimplemented!()
    }
}

/// Runs beside the bridge, for as long as it does.
pub async fn enforce_retention(bridge: Arc<Bridge>) {
    let _ = bridge.config().retention;
}
