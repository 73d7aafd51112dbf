//! Setting an installation up, and looking after it while it runs.

pub mod crash_test;
pub mod demo;
mod doctor;
mod hosts;
pub mod import;
mod init;
mod instance;
pub mod monitoring;
pub mod restart;
mod send;
pub mod service;
mod status;
pub mod upkeep;
pub mod views;
mod web;

pub use self::instance::{FrontEnd, Instance};
pub use self::status::Status;
use crate::config::Source;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a commented config, from a few questions or from flags
    Init(init::Init),
    /// Check the config, Discord, the agents, the disk and the service, and say how to fix what fails
    Doctor(doctor::Doctor),
    /// Run the bridge as your own systemd or launchd service
    #[command(subcommand)]
    Service(service::Command),
    /// Show the running bridge's gateway, live agents and backlog
    Status {
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Have the running bridge become the binary now at its path, while its turns go on
    Restart,
    /// Queue a prompt in a thread, from a script
    Send(send::Send),
    /// Print a link that signs you in to the web console
    Web(web::Web),
    /// List the hosts that share the journal, and the threads of each
    Hosts(hosts::Hosts),
}

impl Command {
    pub async fn run(self, source: Source) -> anyhow::Result<()> {
        match self {
            Self::Init(init) => init.run(&source),
            Self::Doctor(doctor) => doctor.run(&source).await,
            Self::Service(command) => command.run(&source),
            Self::Status { json } => status::show(&source.load()?, json).await,
            Self::Send(send) => send.run(&source.load()?).await,
            Self::Hosts(hosts) => hosts.run(&source.load()?),
            Self::Web(web) => web.run(&source.load()?).await,
            Self::Restart => restart::ask(&source.load()?).await,
        }
    }
}
