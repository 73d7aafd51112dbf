//! The command line.

mod logging;
mod manual;
mod run;

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use threadkeeper_actors::{keeper, sandbox};
use tracing::Level;

use self::logging::LogFormat;
use crate::config::Source;
use crate::{crash_test, demo, import, operations, tools, upkeep, views};

/// Run coding agents from Discord threads, with nothing lost or repeated across crashes.
#[derive(Parser)]
#[command(name = "threadkeeper", version)]
pub struct Cli {
    /// The config file [default: ~/.config/threadkeeper/config.toml, if it exists]
    #[arg(long, global = true, value_name = "FILE", env = "THREADKEEPER_CONFIG")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve Discord
    Serve {
        /// Only read the config, and show what would be served
        #[arg(long)]
        check: bool,
        #[arg(long, value_name = "FORMAT", env = "THREADKEEPER_LOG_FORMAT", default_value = "text")]
        log_format: LogFormat,
    },
    /// Talk to an agent in this terminal, with no token
    Chat {
        /// [default: the project that holds the current directory, or else the first]
        #[arg(long)]
        project: Option<String>,
    },
    /// End the running bridge and all its agents
    Stop,
    #[command(flatten)]
    Operations(operations::Command),
    #[command(flatten)]
    Tools(tools::Command),
    #[command(flatten)]
    Views(views::Command),
    /// List the hosts that share the journal, and the threads of each
    Hosts(crate::hosts::Hosts),
    /// Verify, back up, restore, move or shrink the journal
    #[command(subcommand)]
    Journal(upkeep::Command),
    /// Move here from another bridge
    #[command(subcommand)]
    Import(import::Command),
    /// Kill real bridges, keepers and agents at random under traffic, and count what went wrong
    CrashTest(crash_test::CrashTest),
    #[command(flatten)]
    Manual(manual::Command),

    #[command(name = demo::SUBCOMMAND, hide = true)]
    DemoAgent { record: Option<PathBuf> },
}

pub fn run() -> anyhow::Result<()> {
    // There is a keeper for every agent, and each would hold on to the pages that clap has touched.
    match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [command, orders] if command == keeper::SUBCOMMAND => Ok(keeper::run(&orders.to_string_lossy())?),
        [command, policy, program @ ..] if command == sandbox::SUBCOMMAND => {
            Err(sandbox::enter(&policy.to_string_lossy(), program).into())
        }
        _ => Cli::parse().run(),
    }
}

impl Cli {
    fn run(self) -> anyhow::Result<()> {
        let config = || Source::new(self.config.clone())?.load();
        match self.command {
            Command::Serve { check: true, .. } => run::check(&config()?),
            Command::Serve { log_format, .. } => {
                log_format.log_from(Level::INFO);
                log_format.finish(config().and_then(|config| block_on(run::serve(config))))
            }
            Command::Chat { project } => {
                LogFormat::Text.log_from(Level::ERROR);
                block_on(run::chat(config()?, project))
            }
            Command::Stop => block_on(run::stop(config()?)),
            Command::Operations(command) => block_on(command.run(Source::new(self.config)?)),
            Command::Tools(command) => block_on(command.run(config)),
            Command::Views(view) => view.show(&config()?),
            Command::Hosts(hosts) => hosts.run(&config()?),
            Command::Journal(command) => block_on(command.run(config()?)),
            Command::Import(command) => block_on(command.run()),
            Command::CrashTest(test) => block_on(test.run()),
            Command::Manual(command) => command.print(),
            Command::DemoAgent { record } => block_on(demo::run(record)),
        }
    }
}

/// One thread is plenty for a bridge that only waits, and it keeps events in the order they came.
fn block_on(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
