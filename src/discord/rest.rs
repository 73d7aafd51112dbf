//! Requests to Discord, within its rate limits.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use threadkeeper_actors::backoff;
use tokio::time::{Instant, sleep, sleep_until};

use crate::config;

const DISCORD: &str = "https://discord.com";
const USER_AGENT: &str = concat!("DiscordBot (threadkeeper, ", env!("CARGO_PKG_VERSION"), ")");
const LONGEST_WAIT: Duration = Duration::from_hours(1);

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
    authorization: HeaderValue,
    limits: Mutex<Limits>,
}

struct Limits {
    /// The gap between requests that keeps us under the global limit.
    spacing: Duration,
    /// When the requests made so far would have ended, had they been evenly spaced.
    paced_until: Instant,
    /// Exhausted buckets, by [`bucket`]. The empty name is the global one.
    blocked: HashMap<String, Instant>,
}

impl Rest {
    pub fn new(config: &config::Discord, token: &SecretString) -> anyhow::Result<Self> {
        let client = Client::builder()
            .user_agent(USER_AGENT)
            .timeout(config.request_timeout)
            .redirect(reqwest::redirect::Policy::none());
        let mut authorization = HeaderValue::from_str(&format!("Bot {}", token.expose_secret()))?;
        authorization.set_sensitive(true);
        let spacing = Duration::from_secs(1).div_f64(config.requests_per_second as f64);
        Ok(Self {
            client: if config.api_url.is_some() { client.no_proxy() } else { client }.build()?,
            base: config.api_url.as_deref().unwrap_or(DISCORD).parse()?,
            is_confined: config.api_url.is_some(),
            timeout: config.request_timeout,
            authorization,
            limits: Mutex::new(Limits { spacing, paced_until: Instant::now(), blocked: HashMap::new() }),
        })
    }

    /// One try. `path` is made of ids and tokens that Discord gave us, never of anybody's text.
    pub async fn request(
        &self,
        method: Method,
        path: &str,
        body: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Value, Error> {
        let bucket = bucket(&method, path);
        self.wait_for_turn(&bucket, path).await;
        let url = format!("{}/api/v10{path}", self.base.as_str().trim_end_matches('/'));
        let request =
            body(self.client.request(method, url).header(AUTHORIZATION, self.authorization.clone()));
        // The address of an interaction holds its token, so it stays out of the error.
        let unanswered = |error: reqwest::Error| {
            Error::Unanswered(format!("{:#}", anyhow::Error::from(error.without_url())))
        };
        let response = request.send().await.map_err(unanswered)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body: Value =
            serde_json::from_slice(&response.bytes().await.map_err(unanswered)?).unwrap_or_default();

        if number(&headers, "x-ratelimit-remaining") == Some(0.0) {
            self.block(bucket.clone(), seconds(number(&headers, "x-ratelimit-reset-after")));
        }
        match status {
            _ if status.is_success() => Ok(body),
            StatusCode::TOO_MANY_REQUESTS => {
                let wait = seconds(body["retry_after"].as_f64().or(number(&headers, "retry-after")));
                self.block(if body["global"] == true { String::new() } else { bucket }, wait);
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

    pub async fn send(&self, method: Method, path: &str, body: &Value) -> Result<Value, Error> {
        self.request(method, path, |request| request.json(body)).await
    }

    /// Tries until Discord gives an answer. Only for what is safe to repeat.
    pub async fn insist<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<T, Error> {
        let mut failures = 0;
        loop {
            let attach = |request: RequestBuilder| body.into_iter().fold(request, RequestBuilder::json);
            let parse =
                |answer| serde_json::from_value(answer).map_err(|error| Error::Unanswered(error.to_string()));
            match self.request(method.clone(), path, attach).await.and_then(parse) {
                Err(Error::RateLimited(_)) => {}
                Err(Error::Unanswered(error)) => {
                    tracing::warn!(path, error, "Discord did not answer, and will be asked again");
                    sleep(backoff(failures, Duration::from_millis(250), Duration::from_secs(15))).await;
                    failures += 1;
                }
                answered => return answered,
            }
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        self.insist(Method::GET, path, None).await
    }

    async fn wait_for_turn(&self, bucket: &str, path: &str) {
        // Interactions are exempt from the global limit, and must be answered within three seconds.
        if path.starts_with("/interactions/") || path.starts_with("/webhooks/") {
            return;
        }
        let blocked_until =
            || [bucket, ""].into_iter().filter_map(|name| self.limits().blocked.get(name).copied()).max();
        while let Some(until) = blocked_until().filter(|until| *until > Instant::now()) {
            sleep_until(until).await;
        }
        if let Some(turn) = self.take_turn() {
            sleep_until(turn).await;
        }
    }

    /// Spaces requests evenly, but lets a few through at once so that a quiet bridge never waits.
    fn take_turn(&self) -> Option<Instant> {
        const BURST: u32 = 4;
        let (mut limits, now) = (self.limits(), Instant::now());
        limits.paced_until = limits.paced_until.max(now) + limits.spacing;
        limits.paced_until.checked_sub(BURST * limits.spacing).filter(|turn| *turn > now)
    }

    fn block(&self, bucket: String, wait: Duration) {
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
        _ => status.is_client_error() && body["code"].is_u64(),
    }
}

/// Discord limits each route apart for each channel or guild, whatever other ids are in the path.
fn bucket(method: &Method, path: &str) -> String {
    let segments = path.split('?').next().unwrap_or_default().split('/').enumerate();
    let route =
        segments.filter(|(place, segment)| *place < 3 || !segment.starts_with(|c: char| c.is_ascii_digit()));
    route.fold(method.to_string(), |bucket, (_, segment)| bucket + "/" + segment)
}

fn number(headers: &HeaderMap, name: &str) -> Option<f64> {
    headers.get(name)?.to_str().ok()?.parse().ok()
}

fn seconds(count: Option<f64>) -> Duration {
    let wait =
        count.and_then(|count| Duration::try_from_secs_f64(count).ok()).unwrap_or(Duration::from_secs(1));
    wait.clamp(Duration::from_millis(10), LONGEST_WAIT)
}
