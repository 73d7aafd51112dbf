//! The bridge's log, on stderr.

use std::io::IsTerminal;

use tracing_subscriber::EnvFilter;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

impl LogFormat {
    /// `THREADKEEPER_LOG` sets the level of our own crates. Others stay at warnings: below that,
    /// serenity's spans and the websocket's frames would show the token.
    pub fn log_from(self, default_level: &str) {
        let level =
            std::env::var("THREADKEEPER_LOG").ok().and_then(|level| level.parse::<tracing::Level>().ok());
        let level = level.map_or(default_level.to_owned(), |level| level.to_string());
        let filter = EnvFilter::new(format!("warn,serenity=error,ractor=off,threadkeeper={level}"));
        let log =
            tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
        match self {
            Self::Text => log
                .with_ansi(std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none())
                .init(),
            Self::Json => log.json().flatten_event(true).init(),
        }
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
