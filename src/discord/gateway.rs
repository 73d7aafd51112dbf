//! The gateway connection, within Discord's budget of sessions.
//!
//! twilight's shard keeps the heartbeat and resumes. Left alone it would also start new sessions
//! without limit, so each shard lasts for one, and the budget is looked at before the next.

use std::convert::Infallible;
use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, bail};
use futures_util::StreamExt;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use threadkeeper_actors::backoff;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout_at};
use twilight_gateway::{Config, ConfigBuilder, Intents, Message, Shard, ShardId, ShardState};

use super::outbound::Api;
use super::rest;
use super::{BAD_TOKEN, NO_CONTENT_INTENT};

const INTENTS: Intents = Intents::GUILDS
    .union(Intents::GUILD_MESSAGES)
    .union(Intents::DIRECT_MESSAGES)
    .union(Intents::MESSAGE_CONTENT);
/// Discord resets the token after 1,000 sessions in a day. The last of these are never used.
const RESERVE: u64 = 50;
/// Below this many, those that are left are spread over the time until they are renewed.
const SCARCE: u64 = 300;
/// A shard that has been without a working connection for this long is replaced.
const PATIENCE: Duration = Duration::from_secs(30);
const HELLO: u8 = 10;

/// An event's name and data, as Discord sent them.
pub type Dispatch = (String, Value);

#[derive(Deserialize)]
struct Frame<'a> {
    op: u8,
    t: Option<String>,
    #[serde(borrow)]
    d: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Gateway {
    url: String,
    session_start_limit: Option<Budget>,
}

#[derive(Deserialize)]
struct Budget {
    remaining: u64,
    reset_after: u64,
}

impl Gateway {
    /// How long to wait before a new session is prudent.
    fn pause(&self) -> Option<Duration> {
        let Budget { remaining, reset_after } =
            self.session_start_limit.as_ref().filter(|budget| budget.remaining < SCARCE)?;
        Some(Duration::from_millis(reset_after / remaining.saturating_sub(RESERVE).max(1)))
    }

    fn is_spent(&self) -> bool {
        self.session_start_limit.as_ref().is_some_and(|budget| budget.remaining <= RESERVE)
    }

    /// The shard appends `/?v=…`, which would change the path of a proxy. Behind a `#`, that is never sent.
    fn address(&self) -> anyhow::Result<String> {
        let mut url = reqwest::Url::parse(&self.url).context("Discord did not give the gateway's address")?;
        url.set_query(Some(&format!("v={}&encoding=json", twilight_gateway::API_VERSION)));
        Ok(format!("{url}#"))
    }
}

/// Keeps a connection up. Returns only with an error that reconnecting cannot cure.
pub async fn run(
    api: Arc<Api>,
    token: SecretString,
    events: mpsc::Sender<Dispatch>,
) -> anyhow::Result<Infallible> {
    // Its clones share a queue, which keeps new sessions as far apart as Discord asks.
    let config = Config::new(token.expose_secret().to_owned(), INTENTS);
    let mut failures = 0;
    loop {
        let gateway = match api.rest.get::<Gateway>("/gateway/bot").await {
            Err(rest::Error::Refused { status: 401, .. }) => bail!(BAD_TOKEN),
            gateway => gateway?,
        };
        if let Some(pause) = gateway.pause() {
            tracing::warn!(?pause, "few of today's gateway sessions are left, so connecting waits");
            sleep(pause).await;
            if gateway.is_spent() {
                continue;
            }
        }

        let started = Instant::now();
        let config = ConfigBuilder::from(config.clone()).proxy_url(gateway.address()?).build();
        let close_code = session(Shard::with_config(ShardId::ONE, config), &api, &events).await;
        api.is_connected.store(false, Ordering::Relaxed);
        match close_code {
            Some(4004) => bail!(BAD_TOKEN),
            Some(4014) => bail!(NO_CONTENT_INTENT),
            _ => tracing::warn!(close_code, "replacing the gateway connection"),
        }
        failures = if started.elapsed() > Duration::from_mins(10) { 0 } else { failures + 1 };
        sleep(backoff(failures, Duration::from_millis(500), Duration::from_mins(1))).await;
    }
}

/// Relays events until the session is beyond resuming. Returns the close code, if that was the reason.
async fn session(mut shard: Shard, api: &Api, events: &mpsc::Sender<Dispatch>) -> Option<u16> {
    let (mut deadline, mut has_identified) = (Some(Instant::now() + PATIENCE), false);
    loop {
        let message = match deadline {
            Some(deadline) => timeout_at(deadline, shard.next()).await.ok()??,
            None => shard.next().await?,
        };
        let is_up = shard.state() == ShardState::Active;
        api.is_connected.store(is_up, Ordering::Relaxed);
        deadline = (!is_up).then(|| deadline.unwrap_or_else(|| Instant::now() + PATIENCE));

        match message {
            Ok(Message::Text(text)) => match serde_json::from_str(&text) {
                // The shard would answer this with IDENTIFY.
                Ok(Frame { op: HELLO, .. }) if shard.session().is_none() => {
                    if std::mem::replace(&mut has_identified, true) {
                        return None;
                    }
                }
                // A whole guild can come to megabytes, and we use none of it.
                Ok(Frame { t: Some(name), d: Some(data), .. }) if name != "GUILD_CREATE" => {
                    events.send((name, data.get().parse().unwrap_or_default())).await.ok()?;
                }
                _ => {}
            },
            Ok(Message::Close(frame)) if shard.state() == ShardState::FatallyClosed => {
                return Some(frame?.code);
            }
            Ok(Message::Close(_)) => {}
            // The error itself can quote what somebody wrote.
            Err(error) => {
                tracing::warn!(cause = error.source().map(ToString::to_string), "the gateway failed")
            }
        }
    }
}
