//! Requests to Discord, within its rate limits.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, DATE, HeaderMap, HeaderValue};
use reqwest::{Client, Proxy, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde_json::Value;
pub use serenity::http::LightMethod::{self as Method, Delete, Get, Patch, Post, Put};
use serenity::http::{RatelimitingBucket, Route};
use threadkeeper_actors::backoff;
use threadkeeper_journal::{Member, Timestamp};
use tokio::time::{Instant, sleep, sleep_until};
use url::{Host, Url};

use crate::config;

/// Discord's error codes, by what they mean for us.
pub mod code {
    pub const UNKNOWN_CHANNEL: u64 = 10003;
    pub const UNKNOWN_MESSAGE: u64 = 10008;
    pub const ACKNOWLEDGED_BEFORE: u64 = 40060;
    pub const NO_ACCESS: u64 = 50001;
    pub const THREAD_EXISTS: u64 = 160_004;
    /// Of a message, with or without files: a filter, or a check of its form, refuses the text.
    pub const BAD_TEXT: [u64; 4] = [50006, 50035, 200_000, 240_000];
    /// The place takes no message for now: it is out of our sight, archived or locked.
    pub const CLOSED: [u64; 4] = [NO_ACCESS, 50007, 50083, 160_005];
    pub const NO_PERMISSION: u64 = 50013;
    /// The same request may well work later, whatever the status that came with it.
    pub const PASSING: [u64; 11] =
        [20016, 20028, 20029, 30046, 40003, 40004, 40006, 40062, 40333, 110_001, 130_000];
}

const DISCORD: &str = "https://discord.com";
const USER_AGENT: &str = concat!("DiscordBot (threadkeeper, ", env!("CARGO_PKG_VERSION"), ")");
const LONGEST_WAIT: Duration = Duration::from_hours(1);
/// A `Date` header is in whole seconds, so a smaller difference from our clock says nothing.
const LEAST_SKEW_MS: i64 = 3000;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("rate limited for {0:?}")]
    RateLimited(Duration),
    /// A timeout, a dropped connection or a 5xx: the request may have had its effect.
    #[error("{0}")]
    Unanswered(String),
    #[error("{message} (HTTP {status}, code {code})")]
    Refused { status: u16, code: u64, message: String },
}

pub struct Rest {
    pub client: Client,
    pub base: Url,
    /// `api_url` is set, and nothing may go to any other host.
    pub is_confined: bool,
    pub timeout: Duration,
    /// Set if we are one of several hosts.
    pub member: OnceLock<Arc<Member>>,
    authorization: HeaderValue,
    limits: Mutex<Limits>,
    /// How many milliseconds Discord's clock is ahead of ours.
    skew: AtomicI64,
}

struct Limits {
    /// The gap between requests that keeps us under the global limit.
    spacing: Duration,
    /// When the requests made so far would have ended, had they been evenly spaced.
    paced_until: Instant,
    /// Exhausted buckets, and until when. `None` is the global one.
    blocked: HashMap<Option<Bucket>, Instant>,
}

type Bucket = (Method, RatelimitingBucket);

impl Rest {
    pub fn new(config: &config::Discord, token: &SecretString) -> anyhow::Result<Self> {
        let base: Url = config.api_url.as_deref().unwrap_or(DISCORD).parse()?;
        let client = Client::builder()
            .user_agent(USER_AGENT)
            .timeout(config.request_timeout)
            .redirect(reqwest::redirect::Policy::none());
        let client = match config.proxy()? {
            Some(proxy) => client.proxy(Proxy::all(proxy)?),
            // The proxy that the environment names is for reaching other machines.
            None if is_on_this_machine(&base) => client.no_proxy(),
            None => client,
        };
        let mut authorization = HeaderValue::from_str(&format!("Bot {}", token.expose_secret()))?;
        authorization.set_sensitive(true);
        let spacing = Duration::from_secs(1).div_f64(config.requests_per_second as f64);
        Ok(Self {
            client: client.build()?,
            base,
            is_confined: config.api_url.is_some(),
            timeout: config.request_timeout,
            authorization,
            limits: Mutex::new(Limits { spacing, paced_until: Instant::now(), blocked: HashMap::new() }),
            skew: AtomicI64::new(0),
            member: OnceLock::new(),
        })
    }

    /// The time by Discord's clock.
    pub fn now(&self) -> Timestamp {
        Timestamp(Timestamp::now().0.saturating_add_signed(self.skew.load(Ordering::Relaxed)))
    }

    /// A time of Discord's, by our clock.
    pub fn to_our_time(&self, at: Timestamp) -> Timestamp {
        Timestamp(at.0.saturating_add_signed(-self.skew.load(Ordering::Relaxed)))
    }

    /// One try.
    pub async fn request(
        &self,
        method: Method,
        route: Route<'_>,
        body: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Value, Error> {
        let bucket = (method, route.ratelimiting_bucket());
        let term = self
            .member
            .get()
            .filter(|_| matches!(route, Route::ChannelMessages { .. }))
            .map(|member| member.term());
        // Interactions are exempt from the global limit, and must be answered within three seconds.
        if !matches!(
            route,
            Route::InteractionResponse { .. }
                | Route::WebhookOriginalInteractionResponse { .. }
                | Route::WebhookFollowupMessages { .. }
        ) {
            self.wait_for_turn(bucket).await;
        }
        let url = route.path().replacen(DISCORD, self.base.as_str().trim_end_matches('/'), 1);
        let request = self
            .client
            .request(method.reqwest_method(), url)
            .header(AUTHORIZATION, self.authorization.clone());
        // The address of an interaction holds its token, so it stays out of the error.
        let unanswered = |error: reqwest::Error| {
            Error::Unanswered(format!("{:#}", anyhow::Error::from(error.without_url())))
        };
        let mut request = body(request).build().map_err(unanswered)?;
        if let Some(term) = term {
            super::fence::fence(&mut request, move || term.is_over());
        }
        let (sent, response) = (Timestamp::now(), self.client.execute(request).await.map_err(unanswered)?);
        let (status, headers) = (response.status(), response.headers().clone());
        self.compare_clocks(&headers, sent);
        let body: Value =
            serde_json::from_slice(&response.bytes().await.map_err(unanswered)?).unwrap_or_default();
        if number(&headers, "x-ratelimit-remaining") == Some(0.0) {
            self.block(Some(bucket), seconds(number(&headers, "x-ratelimit-reset-after")));
        }
        match status {
            _ if status.is_success() => Ok(body),
            StatusCode::TOO_MANY_REQUESTS => {
                let wait = seconds(body["retry_after"].as_f64().or(number(&headers, "retry-after")));
                // One that is not Discord's own is its firewall's, and is about all that we send.
                self.block((body["global"] == false).then_some(bucket), wait);
                Err(Error::RateLimited(wait))
            }
            _ if is_final(status, &body) => Err(Error::Refused {
                status: status.as_u16(),
                code: body["code"].as_u64().unwrap_or_default(),
                message: body["message"]
                    .as_str()
                    .or(status.canonical_reason())
                    .unwrap_or_default()
                    .to_owned(),
            }),
            _ => Err(Error::Unanswered(format!("HTTP {status}"))),
        }
    }

    pub async fn send(
        &self,
        method: Method,
        route: Route<'_>,
        body: &impl Serialize,
    ) -> Result<Value, Error> {
        self.request(method, route, |request| request.json(body)).await
    }

    /// Tries until Discord gives an answer. Only for what is safe to repeat.
    pub async fn insist(
        &self,
        method: Method,
        route: Route<'_>,
        body: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Value, Error> {
        let mut failures = 0;
        loop {
            match self.request(method, route, &body).await {
                Err(Error::RateLimited(_)) => {}
                Ok(Value::Null) | Err(Error::Unanswered(_)) if failures > 0 && failures % 8 != 0 => {}
                Ok(Value::Null) => tracing::warn!(
                    path = &*route.path(),
                    "Discord's answer is no JSON, and it will be asked again"
                ),
                Err(Error::Unanswered(error)) => {
                    tracing::warn!(
                        path = &*route.path(),
                        error,
                        "Discord did not answer, and will be asked again"
                    )
                }
                answered => return answered,
            }
            sleep(backoff(failures, Duration::from_millis(250), Duration::from_secs(15))).await;
            failures += 1;
        }
    }

    pub async fn get(&self, route: Route<'_>) -> Result<Value, Error> {
        self.insist(Get, route, |request| request).await
    }

    /// Discord wrote the date at some time since the request was `sent`.
    fn compare_clocks(&self, headers: &HeaderMap, sent: Timestamp) {
        let date = headers.get(DATE).and_then(|date| jiff::fmt::rfc2822::parse(date.to_str().ok()?).ok());
        if let Some(theirs) = date.map(|date| date.timestamp().as_millisecond()) {
            let (earliest, latest) = (sent.0.cast_signed(), Timestamp::now().0.cast_signed());
            let skew = theirs - theirs.clamp(earliest.min(latest), latest);
            self.skew.store(if skew.abs() < LEAST_SKEW_MS { 0 } else { skew }, Ordering::Relaxed);
        }
    }

    /// Looks again after each wait, since a 429 may have come meanwhile.
    async fn wait_for_turn(&self, bucket: Bucket) {
        let blocked_until = || {
            let ends = [Some(bucket), None].map(|it| self.limits().blocked.get(&it).copied());
            ends.into_iter().flatten().max().filter(|until| *until > Instant::now())
        };
        loop {
            while let Some(until) = blocked_until() {
                sleep_until(until).await;
            }
            if let Some(turn) = self.take_turn() {
                sleep_until(turn).await;
            }
            if blocked_until().is_none() {
                return;
            }
        }
    }

    /// Spaces requests evenly, but lets a few through at once so that a quiet bridge never waits.
    fn take_turn(&self) -> Option<Instant> {
        const BURST: u32 = 4;
        let (mut limits, now) = (self.limits(), Instant::now());
        limits.paced_until = limits.paced_until.max(now) + limits.spacing;
        limits.paced_until.checked_sub(BURST * limits.spacing).filter(|turn| *turn > now)
    }

    fn block(&self, bucket: Option<Bucket>, wait: Duration) {
        let (mut limits, now) = (self.limits(), Instant::now());
        limits.blocked.retain(|_, until| *until > now);
        limits.blocked.insert(bucket, now + wait);
    }

    fn limits(&self) -> MutexGuard<'_, Limits> {
        self.limits.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Discord's own refusals carry a code. A page without one is a proxy's, and says nothing of our request.
fn is_final(status: StatusCode, body: &Value) -> bool {
    match status {
        StatusCode::UNAUTHORIZED | StatusCode::PAYLOAD_TOO_LARGE => true,
        StatusCode::REQUEST_TIMEOUT => false,
        _ => {
            status.is_client_error()
                && body["code"].as_u64().is_some_and(|code| !code::PASSING.contains(&code))
        }
    }
}

fn is_on_this_machine(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

fn number(headers: &HeaderMap, name: &str) -> Option<f64> {
    headers.get(name)?.to_str().ok()?.parse().ok()
}

fn seconds(count: Option<f64>) -> Duration {
    let wait =
        count.and_then(|count| Duration::try_from_secs_f64(count).ok()).unwrap_or(Duration::from_secs(1));
    wait.clamp(Duration::from_millis(10), LONGEST_WAIT)
}
