//! `status`: what the running bridge says of itself.

use std::collections::BTreeMap;
use std::io::Write;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, anyhow};
use serde::{Deserialize, Serialize};
use threadkeeper_journal::{Head, State, StreamId};

use crate::bridge::control::{self, Request};
use crate::config::Config;

const PATIENCE: Duration = Duration::from_secs(30);
const STATES: [(State, &str); 5] = [
    (State::Running, "running"),
    (State::Asking, "asking"),
    (State::Paused, "paused"),
    (State::Starting, "starting"),
    (State::Idle, "idle"),
];

/// This is also what `status --json` prints, so it only ever gains fields.
#[derive(Serialize, Deserialize)]
pub struct Status {
    pub version: String,
    pub pid: u32,
    pub started: jiff::Timestamp,
    pub gateway: Gateway,
    pub live_agents: usize,
    #[serde(flatten)]
    pub backlog: Backlog,
    pub monitoring: Option<SocketAddr>,
    /// Why nothing can be committed, if that is so.
    #[serde(default)]
    pub journal_error: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gateway {
    LoggingIn,
    Connecting,
    Connected,
    /// The bridge serves a terminal.
    Unused,
}

#[derive(Serialize, Deserialize)]
pub struct Backlog {
    /// How many there are in each state.
    pub threads: BTreeMap<String, usize>,
    pub queued: usize,
    pub undelivered: usize,
}

impl Backlog {
    pub fn of(heads: &[(StreamId, Head)]) -> Self {
        let summaries = || heads.iter().map(|(_, head)| &head.summary);
        let count =
            |(state, name): (State, &str)| (name.into(), summaries().filter(|it| it.state == state).count());
        Self {
            threads: STATES.map(count).into(),
            queued: summaries().map(|it| it.queued).sum(),
            undelivered: summaries().map(|it| it.undelivered).sum(),
        }
    }
}

impl Gateway {
    pub fn describe(self) -> &'static str {
        match self {
            Self::LoggingIn => "waiting for Discord to answer",
            Self::Connecting => "not connected, and trying",
            Self::Connected => "connected",
            Self::Unused => "not used by `chat`",
        }
    }
}

impl Status {
    /// `None` if no bridge is running.
    pub async fn ask(config: &Config) -> anyhow::Result<Option<Self>> {
        let asking = tokio::time::timeout(PATIENCE, control::ask(&config.data_dir, &Request::Status {}));
        let reply = asking.await.map_err(|_| {
            anyhow!("the bridge is running but does not answer\nhelp: kill it and start it again; its turns will go on")
        })??;
        reply.map(|reply| Ok(serde_json::from_value(reply.map_err(|error| anyhow!(error))?)?)).transpose()
    }

    pub async fn require(config: &Config) -> anyhow::Result<Self> {
        Self::ask(config).await?.with_context(|| {
            format!(
                "no bridge is running on {}\nhelp: start one with `threadkeeper serve` or `threadkeeper service install`",
                config.data_dir.display()
            )
        })
    }
}

pub async fn show(config: &Config, as_json: bool) -> anyhow::Result<()> {
    let (status, mut out) = (Status::require(config).await?, std::io::stdout());
    if as_json {
        return Ok(writeln!(out, "{}", serde_json::json!(status))?);
    }
    let Status { version, pid, started, gateway, live_agents, backlog, monitoring, journal_error } = status;
    let seconds = (jiff::Timestamp::now().as_second() - started.as_second()).try_into().unwrap_or_default();
    let threads = STATES.map(|(_, name)| format!("{} {name}", backlog.threads.get(name).unwrap_or(&0)));
    writeln!(
        out,
        "bridge   {version}, process {pid}, up {}",
        humantime::format_duration(Duration::from_secs(seconds))
    )?;
    if let Some(error) = journal_error {
        writeln!(out, "journal  FAILING, so all work waits: {}", error.replace('\n', "\n         "))?;
    }
    writeln!(out, "gateway  {}", gateway.describe())?;
    writeln!(out, "agents   {live_agents} live")?;
    writeln!(out, "threads  {}", threads.join(", "))?;
    writeln!(out, "backlog  {} queued, {} to deliver", backlog.queued, backlog.undelivered)?;
    if let Some(address) = monitoring {
        writeln!(out, "metrics  http://{address}/metrics")?;
    }
    Ok(())
}
