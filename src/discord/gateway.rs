//! The gateway connection, within Discord's budget of sessions.
//!
//! twilight's shard speaks the protocol. Left alone it would also reconnect without a pause, and start
//! new sessions without limit. So each shard lasts for one connection, and the next is our decision.

use std::convert::Infallible;
use std::error::Error;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Poll;
use std::time::Duration;

use anyhow::{Context, bail};
use futures_util::StreamExt;
use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use threadkeeper_actors::backoff;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};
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
/// How long a connection may take to begin or resume its session.
const PATIENCE: Duration = Duration::from_secs(30);
/// A session is given up once so many tries in a row have failed to resume it.
const RESUMES: u32 = 4;

/// An event's name and data, as Discord sent them.
pub type Dispatch = (String, Value);

#[derive(Deserialize)]
struct Frame<'a> {
    t: String,
    #[serde(borrow)]
    d: &'a RawValue,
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
        let url = Url::parse(&gateway.url).context("Discord did not give the gateway's address")?;
        let close_code = session(&config, url, &api, &events).await;
        match close_code {
            Some(4004) => bail!(BAD_TOKEN),
            Some(4014) => bail!(NO_CONTENT_INTENT),
            _ => tracing::warn!(close_code, "the gateway session has ended, and a new one follows"),
        }
        failures = if started.elapsed() > Duration::from_mins(10) { 0 } else { failures + 1 };
        sleep(backoff(failures, Duration::from_millis(500), Duration::from_mins(1))).await;
    }
}

/// Begins a session, and resumes it for as long as that works. Returns the last close code, if any.
async fn session(config: &Config, mut url: Url, api: &Api, events: &mpsc::Sender<Dispatch>) -> Option<u16> {
    let (mut next, mut failures) = (dialling(config, url.clone()), 0);
    loop {
        let mut shard = Shard::with_config(ShardId::ONE, next.build());
        let close_code = connection(&mut shard, api, events).await;
        failures = if api.is_connected.swap(false, Ordering::Relaxed) { 0 } else { failures + 1 };
        let may_resume = failures < RESUMES && !matches!(close_code, Some(4004 | 4007 | 4009..=4014));
        let Some(session) = shard.session().filter(|_| may_resume) else { return close_code };
        let nearer = shard.resume_url().filter(|_| !api.rest.is_confined).and_then(|url| url.parse().ok());
        url = nearer.unwrap_or(url);
        next = dialling(config, url.clone()).session(session.clone());
        drop(shard);
        sleep(backoff(failures, Duration::from_millis(250), PATIENCE)).await;
    }
}

fn dialling(config: &Config, mut url: Url) -> ConfigBuilder {
    url.set_query(Some(&format!("v={}&encoding=json", twilight_gateway::API_VERSION)));
    // The shard appends `/?v=…`, which would change the path of a proxy. Behind a `#`, that is never sent.
    ConfigBuilder::from(config.clone()).proxy_url(format!("{url}#"))
}

/// Relays events until the socket is lost, or in doubt.
async fn connection(shard: &mut Shard, api: &Api, events: &mpsc::Sender<Dispatch>) -> Option<u16> {
    let (deadline, mut was_open) = (Instant::now() + PATIENCE, false);
    loop {
        let is_up = shard.state() == ShardState::Active;
        api.is_connected.fetch_or(is_up, Ordering::Relaxed);
        let next = poll_fn(|cx| {
            let polled = shard.poll_next_unpin(cx);
            let is_open = !matches!(shard.state(), ShardState::Disconnected { .. });
            was_open |= is_open;
            // Of a socket that just ends, the shard says nothing and dials again.
            if polled.is_pending() && was_open && !is_open { Poll::Ready(None) } else { polled }
        });
        let message = tokio::select! {
            message = next => message?,
            () = sleep_until(deadline), if !is_up => return None,
            () = api.gateway_in_doubt.notified(), if is_up => return None,
        };
        match message {
            Ok(Message::Text(text)) => {
                // A whole guild can come to megabytes, and we use none of it.
                let frame = serde_json::from_str::<Frame<'_>>(&text).ok().filter(|it| it.t != "GUILD_CREATE");
                if let Some(Frame { t: name, d: data }) = frame {
                    events.send((name, data.get().parse().unwrap_or_default())).await.ok()?;
                }
            }
            Ok(Message::Close(frame)) => return Some(frame?.code),
            Err(error) => {
                // The error itself can quote what somebody wrote.
                tracing::warn!(cause = error.source().map(ToString::to_string), "the gateway failed");
                return None;
            }
        }
    }
}
