//! The bridge's log, on stderr.

use std::io::IsTerminal;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

impl LogFormat {
    /// `THREADKEEPER_LOG` sets the level of our own crates. Others stay at warnings: below that,
    /// they would show what goes over the wire, and with it the token.
    pub fn log_from(self, default_level: tracing::Level) {
        let level = std::env::var("THREADKEEPER_LOG").ok().and_then(|level| level.parse().ok());
        let filter = Targets::new()
            .with_default(LevelFilter::WARN)
            .with_target("ractor", LevelFilter::OFF)
            .with_target("serenity", LevelFilter::OFF)
            .with_target("threadkeeper", level.unwrap_or(default_level));
        let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
        let has_colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        let log = match self {
            Self::Text => log.with_ansi(has_colour).boxed(),
            Self::Json => log.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry().with(log).with(filter).init();
    }

    /// The error that ends a JSON log must be JSON too.
    pub fn finish(self, result: anyhow::Result<()>) -> anyhow::Result<()> {
        if let (Self::Json, Err(error)) = (self, &result) {
            tracing::error!("{error:#}");
            std::process::exit(1);
        }
        result
    }
}
