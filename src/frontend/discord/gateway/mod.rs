//! The gateway connection, within Discord's budget of sessions. Each shard lasts for one session.

mod relay;
mod shard;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use secrecy::SecretString;
use serenity::all::{Event, SessionStartLimit};
use serenity::constants::close_codes::*;
use serenity::http::Route;
use threadkeeper_actors::backoff;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};
use url::Url;

use self::relay::{Ending, PATIENCE, Relay};
use self::shard::{Forward, Shard};
use super::{Api, BAD_TOKEN, NO_CONTENT_INTENT, rest};

/// Discord resets the token after 1,000 sessions in a day. The last of these are never used.
const RESERVE: u64 = 50;
/// Below this many, those that are left are spread over the time until they are renewed.
const SCARCE: u64 = 300;
/// Discord takes one new session in this time.
const SESSIONS_APART: Duration = Duration::from_secs(5);
/// A session is given up once so many tries in a row have failed to resume it.
const RESUMES: u32 = 4;

/// Keeps a connection up. Returns only with an error that reconnecting cannot cure.
pub async fn run(
    api: Arc<Api>,
    token: SecretString,
    events: mpsc::Sender<Box<Event>>,
) -> anyhow::Result<Infallible> {
    let (events, mut failures) = (Arc::new(Forward(events.into())), 0);
    loop {
        let gateway = match api.rest.get(Route::GatewayBot).await {
            Err(rest::Error::Refused { status: 401, .. }) => bail!(BAD_TOKEN),
            gateway => gateway?,
        };
        let url = gateway["url"].as_str().context("Discord did not give the gateway's address")?;
        if let Ok(budget) = serde_json::from_value(gateway["session_start_limit"].clone())
            && let Some(pause) = prudent_pause(&budget)
        {
            tracing::warn!(?pause, "few of today's gateway sessions are left, so connecting waits");
            sleep(pause).await;
            if budget.remaining <= RESERVE {
                continue;
            }
        }
        let started = Instant::now();
        match session(url.parse()?, &api, &token, &events).await? {
            Ending::Closed(AUTHENTICATION_FAILED) => bail!(BAD_TOKEN),
            Ending::Closed(DISALLOWED_GATEWAY_INTENTS) => bail!(NO_CONTENT_INTENT),
            Ending::Closed(SHARDING_REQUIRED) => {
                bail!(
                    "the bot is in too many servers for one connection\nhelp: give Threadkeeper a bot of its own"
                )
            }
            Ending::Closed(code @ INVALID_SHARD..=INVALID_GATEWAY_INTENTS) => {
                bail!(
                    "Discord no longer takes the way that this version connects (close code {code})\nhelp: upgrade Threadkeeper"
                )
            }
            ending => tracing::warn!(?ending, "the gateway session has ended, and a new one follows"),
        }
        failures = if started.elapsed() > Duration::from_mins(10) { 0 } else { failures + 1 };
        sleep(backoff(failures, Duration::from_millis(500), Duration::from_mins(1))).await;
        sleep_until(started + SESSIONS_APART).await;
    }
}

fn prudent_pause(SessionStartLimit { remaining, reset_after, .. }: &SessionStartLimit) -> Option<Duration> {
    (*remaining < SCARCE)
        .then(|| Duration::from_millis(reset_after / remaining.saturating_sub(RESERVE).max(1)))
}

/// Begins a session, and resumes it for as long as that works. Cutting the shard's socket is what makes it resume.
async fn session(
    mut url: Url,
    api: &Api,
    token: &SecretString,
    events: &Arc<Forward>,
) -> std::io::Result<Ending> {
    let relay = Relay::open().await?;
    let _shard = Shard::start(relay.url()?, token, events.clone())?;
    // Before the session is up there is nothing to resume.
    let mut failures = RESUMES;
    loop {
        let ending = relay.carry(&mut url, api, events).await;
        failures = if api.is_connected() { 0 } else { failures + 1 };
        api.set_connected(false);
        let is_final = matches!(
            ending,
            Ending::Invalid
                | Ending::Closed(
                    AUTHENTICATION_FAILED | INVALID_SEQUENCE | SESSION_TIMEOUT..=DISALLOWED_GATEWAY_INTENTS
                )
        );
        if is_final || failures >= RESUMES {
            return Ok(ending);
        }
        sleep(backoff(failures, Duration::from_millis(250), PATIENCE)).await;
    }
}
