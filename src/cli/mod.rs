//! The command line.

mod run;

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{Parser, Subcommand};
use threadkeeper_actors::keeper;
use tracing_subscriber::EnvFilter;

use crate::config::Source;
use crate::{crash_test, demo, tools, upkeep, views};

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
    Serve,
    /// Talk to an agent in this terminal, with no token
    Chat {
        /// [default: the project that holds the current directory, or else the first]
        #[arg(long)]
        project: Option<String>,
    },
    /// End the running bridge and all its agents
    Stop,
    #[command(flatten)]
    Tools(tools::Command),
    #[command(flatten)]
    Views(views::Command),
    /// Verify, back up, restore, move or shrink the journal
    #[command(subcommand)]
    Journal(upkeep::Command),
    /// Kill real bridges, keepers and agents at random under traffic, and count what went wrong
    CrashTest(crash_test::CrashTest),

    #[command(name = keeper::SUBCOMMAND, hide = true)]
    Keeper { orders: String },
    #[command(name = demo::SUBCOMMAND, hide = true)]
    DemoAgent { record: Option<PathBuf> },
}

impl Cli {
    pub fn run(self) -> anyhow::Result<()> {
        let config = || Source::new(self.config)?.load();
        match self.command {
            Command::Serve => {
                log_from("info");
                block_on(run::serve(config()?))
            }
            Command::Chat { project } => {
                log_from("error");
                block_on(run::chat(config()?, project))
            }
            Command::Stop => block_on(run::stop(config()?)),
            Command::Tools(command) => block_on(command.run(config)),
            Command::Views(view) => view.show(&config()?),
            Command::Journal(command) => block_on(command.run(config()?)),
            Command::CrashTest(test) => block_on(test.run()),
            Command::Keeper { orders } => Ok(keeper::run(&orders)?),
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

/// `THREADKEEPER_LOG` sets the level of our own crates. Others stay at warnings: below that,
/// serenity's spans and the websocket's frames would show the token.
fn log_from(default_level: &str) {
    let level = std::env::var("THREADKEEPER_LOG").ok().and_then(|level| level.parse::<tracing::Level>().ok());
    let level = level.map_or(default_level.to_owned(), |level| level.to_string());
    let filter = EnvFilter::new(format!("warn,serenity=error,ractor=off,threadkeeper={level}"));
    let colours = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(colours)
        .with_target(false)
        .init();
}
