//! The command line.

mod chat;
mod control;
mod logging;
mod manual;
mod run;

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use threadkeeper_actors::{keeper, sandbox};
use threadkeeper_journal::StreamId;
use tracing::Level;

use self::logging::LogFormat;
use crate::admin::{self, crash_test, demo, import, upkeep, views};
use crate::bridge::{TOOL_SERVER_SUBCOMMAND, load_config};
use crate::config::{DEMO_SUBCOMMAND, Source};
use crate::frontend::mcp;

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
    /// Serve Discord and the web console
    Serve {
        /// Only read the config, and show what would be served
        #[arg(long)]
        check: bool,
        #[arg(long, value_name = "FORMAT", env = "THREADKEEPER_LOG_FORMAT", default_value = "text")]
        log_format: LogFormat,
    },
    /// Talk to an agent in this terminal, with no token
    Chat(chat::Chat),
    /// End the running bridge and all its agents
    Stop,
    #[command(flatten)]
    Admin(admin::Command),
    #[command(flatten)]
    Views(views::Command),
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

    #[command(name = TOOL_SERVER_SUBCOMMAND, hide = true)]
    ToolServer { data_dir: PathBuf, thread: StreamId },
    #[command(name = DEMO_SUBCOMMAND, hide = true)]
    DemoAgent { record: Option<PathBuf> },
}

pub fn run() -> anyhow::Result<()> {
    // There is a keeper for every agent, and each would hold on to the pages that clap has touched.
    match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [command, args] if command == keeper::SUBCOMMAND => Ok(keeper::run(&args.to_string_lossy())?),
        [command, policy, program @ ..] if command == sandbox::SUBCOMMAND => {
            Err(sandbox::enter(&policy.to_string_lossy(), program).into())
        }
        _ => Cli::parse().run(),
    }
}

impl Cli {
    fn run(self) -> anyhow::Result<()> {
        let config = || load_config(&Source::new(self.config.clone())?);
        match self.command {
            Command::Serve { check: true, .. } => run::check(&config()?),
            Command::Serve { log_format, .. } => {
                log_format.log_from(Level::INFO);
                log_format.finish(config().and_then(|config| block_on(run::serve(config))))
            }
            Command::Chat(chat) => {
                LogFormat::Text.log_from(Level::ERROR);
                block_on(chat.run(config()?))
            }
            Command::Stop => block_on(run::stop(config()?)),
            Command::Admin(command) => block_on(command.run(Source::new(self.config)?)),
            Command::ToolServer { data_dir, thread } => block_on(mcp::server::run(data_dir, thread)),
            Command::Views(view) => view.show(&config()?),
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
