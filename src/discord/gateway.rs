//! The gateway connection, on serenity, within Discord's budget of sessions.
//!
//! serenity hands each event to a task of its own, which keeps them in order only on a runtime with
//! one thread. And once started it reconnects without limit. So each client gets a thread and a
//! runtime to itself, and dropping that runtime is how we stop it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::bail;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;
use serenity::all::{
    ClientBuilder, ConnectionStage, Context, Event, GatewayError, GatewayIntents, HttpBuilder,
    RawEventHandler,
};
use threadkeeper_actors::backoff;
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

use super::outbound::Api;
use super::rest;
use super::{BAD_TOKEN, NO_CONTENT_INTENT};

/// Discord resets the token after 1,000 sessions in a day. The last of these are never used.
const RESERVE: u64 = 50;
/// Below this many, those that are left are spread over the time until they are renewed.
const SCARCE: u64 = 300;
const WATCH_EVERY: Duration = Duration::from_secs(5);
/// A client that is not connected at this many looks in a row is replaced.
const PATIENCE: u32 = 5;

/// An event's name and data, as Discord sent them.
pub type Dispatch = (String, Value);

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
    events: mpsc::UnboundedSender<Dispatch>,
) -> anyhow::Result<std::convert::Infallible> {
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
        let (report, ended) = oneshot::channel();
        let session = session(api.clone(), token.clone(), gateway.url, events.clone());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::Builder::new()
            .name("gateway".into())
            .spawn(move || report.send(runtime.block_on(session)))?;
        let ended = ended.await;
        api.is_connected.store(false, Ordering::Relaxed);
        match ended {
            Ok(Err(serenity::Error::Gateway(GatewayError::InvalidAuthentication))) => bail!(BAD_TOKEN),
            Ok(Err(serenity::Error::Gateway(GatewayError::DisallowedGatewayIntents))) => {
                bail!(NO_CONTENT_INTENT)
            }
            ended => tracing::warn!(?ended, "replacing the gateway connection"),
        }
        failures = if started.elapsed() > Duration::from_mins(10) { 0 } else { failures + 1 };
        sleep(backoff(failures, Duration::from_millis(500), Duration::from_mins(1))).await;
    }
}

async fn session(
    api: Arc<Api>,
    token: SecretString,
    url: String,
    events: mpsc::UnboundedSender<Dispatch>,
) -> Result<(), serenity::Error> {
    // serenity asks for the gateway's address, and if that fails would dial Discord's own. It asks
    // the same host that we do, and we overrule whatever it concludes.
    let http =
        HttpBuilder::new(token.expose_secret()).proxy(api.rest.base.as_str()).ratelimiter_disabled(true);
    let intents = GatewayIntents::GUILDS
        | GatewayIntents::GUILD_MESSAGES
        | GatewayIntents::DIRECT_MESSAGES
        | GatewayIntents::MESSAGE_CONTENT;
    let sessions = Arc::new(AtomicU32::new(0));
    let client = ClientBuilder::new_with_http(http.build(), intents).raw_event_handler(Relay {
        api: api.clone(),
        events,
        sessions: sessions.clone(),
    });
    let mut client =
        tokio::time::timeout(PATIENCE * WATCH_EVERY, client).await.map_err(std::io::Error::from)??;
    *client.ws_url.lock().await = url;

    let shards = client.shard_manager.clone();
    let watchdog = async {
        let mut misses = 0;
        // A few sessions on its own are fine. Then it is replaced, which has the budget looked at again.
        while misses < PATIENCE && sessions.load(Ordering::Relaxed) <= PATIENCE {
            sleep(WATCH_EVERY).await;
            let is_up =
                shards.runners.lock().await.values().any(|shard| shard.stage == ConnectionStage::Connected);
            api.is_connected.store(is_up, Ordering::Relaxed);
            misses = if is_up { 0 } else { misses + 1 };
        }
    };
    tokio::select! {
        ended = client.start() => ended,
        () = watchdog => Ok(()),
    }
}

struct Relay {
    api: Arc<Api>,
    /// Its reader never waits for anything, so this stays short. The lanes behind it have the bounds.
    events: mpsc::UnboundedSender<Dispatch>,
    sessions: Arc<AtomicU32>,
}

#[async_trait::async_trait]
impl RawEventHandler for Relay {
    /// An await before the send would let a later event overtake this one.
    async fn raw_event(&self, _: Context, event: Event) {
        let dispatch = match event {
            Event::Unknown(unknown) => Some((unknown.kind, unknown.value)),
            Event::GuildCreate(_) => None,
            // serenity leaves an interaction's type out when it writes one.
            Event::InteractionCreate(event) => {
                serde_json::to_value(&event.interaction).ok().map(|mut data| {
                    data["type"] = u8::from(event.interaction.kind()).into();
                    ("INTERACTION_CREATE".to_owned(), data)
                })
            }
            typed => serde_json::to_value(typed)
                .ok()
                .and_then(|mut frame| Some((frame["t"].as_str()?.to_owned(), frame["d"].take()))),
        };
        if let Some(dispatch) = dispatch {
            self.sessions.fetch_add(u32::from(dispatch.0 == "READY"), Ordering::Relaxed);
            self.api.is_connected.store(true, Ordering::Relaxed);
            let _ = self.events.send(dispatch);
        }
    }
}
