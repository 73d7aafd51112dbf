use threadkeeper_journal::StreamId;

use crate::bridge::Bridge;
use crate::config::Config;
use crate::control::Reply;

#[derive(clap::Subcommand)]
pub enum Command {
    Send,
}

impl Command {
    pub async fn run(self, _config: impl FnOnce() -> anyhow::Result<Config>) -> anyhow::Result<()> {
        unimplemented!()
    }
}

#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Request {}

pub async fn obey(_request: Request, _bridge: &Bridge) -> Reply {
    unimplemented!()
}

/// The command line of the MCP server for one thread.
pub fn server_command(_config: &Config, _stream: StreamId) -> Vec<String> {
    Vec::new()
}
