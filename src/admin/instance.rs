//! This process as its operator sees it. It answers from the moment that it holds the journal, which
//! can be long before Discord lets it in.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_journal::{Error, Journal, Timestamp, check_room};
use tokio::sync::SetOnce;

use super::status::{Backlog, Gateway, Status};
use crate::bridge::Bridge;
use crate::config::{Config, Source};
use crate::frontend::discord::Api;

/// The note that a health check rewrites.
const PULSE: &str = "pulse";

#[derive(Clone, Copy, PartialEq)]
pub enum FrontEnd {
    Discord,
    Terminal,
    /// The web console alone.
    Web,
}

pub struct Instance {
    pub front_end: FrontEnd,
    pub source: Source,
    pub data_dir: PathBuf,
    pub bridge: SetOnce<Arc<Bridge>>,
    pub(super) monitoring: OnceLock<SocketAddr>,
    api: OnceLock<Arc<Api>>,
    pub(super) journal: Journal,
    started: jiff::Timestamp,
}

impl Instance {
    pub fn new(front_end: FrontEnd, config: &Config, journal: &Journal) -> Arc<Self> {
        Arc::new(Self {
            front_end,
            source: config.source.clone(),
            data_dir: config.data_dir.clone(),
            bridge: SetOnce::new(),
            monitoring: OnceLock::new(),
            api: OnceLock::new(),
            journal: journal.clone(),
            started: jiff::Timestamp::now(),
        })
    }

    pub fn attach(&self, bridge: &Arc<Bridge>, api: Option<&Arc<Api>>) {
        let _ = self.bridge.set(bridge.clone());
        let _ = api.map(|api| self.api.set(api.clone()));
    }

    /// Commits a few bytes, by the same writer and behind the same queue as every message.
    pub async fn commit_pulse(&self) -> Result<(), Error> {
        check_room(&self.data_dir)?;
        self.journal.set_note(PULSE.into(), Timestamp::now().0).await
    }

    pub(super) fn gateway(&self) -> Gateway {
        match (self.front_end, self.api.get()) {
            (FrontEnd::Terminal | FrontEnd::Web, _) => Gateway::Unused,
            (FrontEnd::Discord, None) => Gateway::LoggingIn,
            (FrontEnd::Discord, Some(api)) if api.is_connected() => Gateway::Connected,
            (FrontEnd::Discord, Some(_)) => Gateway::Connecting,
        }
    }

    pub async fn status(&self) -> Result<Status, String> {
        let data_dir = self.data_dir.clone();
        let counting = self
            .journal
            .read(move |reader| Ok((Backlog::of(&reader.heads()?), ThreadDir::inhabited(&data_dir).len())));
        let (counted, failure) =
            (counting.await, self.journal.failure().borrow().clone().or(check_room(&self.data_dir).err()));
        let journal_error = counted.as_ref().err().or(failure.as_ref()).map(Error::to_string);
        let (backlog, live_agents) =
            counted.unwrap_or((Backlog::of(&[]), ThreadDir::inhabited(&self.data_dir).len()));
        Ok(Status {
            version: env!("CARGO_PKG_VERSION").into(),
            pid: std::process::id(),
            started: self.started,
            gateway: self.gateway(),
            live_agents,
            backlog,
            monitoring: self.monitoring.get().copied(),
            journal_error,
        })
    }
}
