//! What every request must pass, and who it is from.

use axum::extract::{FromRequestParts, Path, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use threadkeeper_journal::StreamId;
use url::{Host, Url};

use super::page::Problem;
use super::{Console, Shared};
use crate::bridge::sign_in::{Denial, Visitor};

const WRITE_KEY: &str = "x-write-key";
/// On every response that has not set its own.
const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

/// A request from somebody who is signed in.
#[derive(Clone)]
pub struct Visit {
    pub console: Shared,
    pub visitor: Visitor,
    cookie: String,
}

/// The same, about a thread that they can read.
#[derive(Clone)]
pub struct ThreadVisit(pub Visit, pub StreamId);

pub async fn guard(State(console): State<Shared>, request: Request, next: Next) -> Response {
    let mut response = match console.check(request.method(), request.headers()) {
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

impl Console {
    /// A name that anybody could point at this machine is refused, and so is a change that another site asks for.
    fn check(&self, method: &Method, headers: &HeaderMap) -> Result<(), Problem> {
        let host = Url::parse(&format!("http://{}", text(headers, "host"))).ok();
        let is_ours = |url: &Url| match url.host() {
            Some(Host::Domain("localhost")) => true,
            Some(Host::Ipv4(ip)) if ip.is_loopback() => true,
            Some(Host::Ipv6(ip)) if ip.is_loopback() => true,
            named => named == self.address.host(),
        };
        let host = host
            .filter(is_ours)
            .ok_or_else(|| self.problem(StatusCode::MISDIRECTED_REQUEST, "web-wrong-host"))?;
        // Under a name that is served with TLS, a page without it is not ours.
        let is_downgrade = self.address.scheme() == "https" && host.host() == self.address.host();
        let own = [Some(&self.address), Some(&host).filter(|_| !is_downgrade)];
        let is_own = own
            .into_iter()
            .flatten()
            .any(|url| url.origin().ascii_serialization() == text(headers, "origin"));
        if is_own || matches!(*method, Method::GET | Method::HEAD) {
            Ok(())
        } else {
            Err(self.problem(StatusCode::FORBIDDEN, "web-wrong-origin"))
        }
    }

    /// Its port is in the name, since consoles on one host share their cookies.
    pub(super) fn cookie_name(&self) -> String {
        let prefix = if self.address.scheme() == "https" { "__Host-" } else { "" };
        format!("{prefix}threadkeeper-{}", self.address.port_or_known_default().unwrap_or_default())
    }

    pub(super) fn denied(&self, denial: Denial, if_invalid: &str) -> Problem {
        match denial {
            Denial::Invalid => self.problem(StatusCode::UNAUTHORIZED, if_invalid),
            Denial::NotAllowed => self.problem(StatusCode::FORBIDDEN, "web-not-allowed"),
            Denial::Undecided => self.problem(StatusCode::SERVICE_UNAVAILABLE, "web-undecided"),
        }
    }
}

impl Visit {
    async fn new(console: &Shared, cookie: &str) -> Result<Self, Problem> {
        let visitor =
            console.inbox.visitor(cookie).await.map_err(|denial| console.denied(denial, "web-signed-out"))?;
        Ok(Self { console: console.clone(), visitor, cookie: cookie.into() })
    }

    /// As things stand now, for a stream that outlasts its request.
    pub async fn renewed(&self) -> Result<Self, Problem> {
        Self::new(&self.console, &self.cookie).await
    }

    /// A thread that they may not read is one that does not exist.
    pub async fn to(self, thread: StreamId) -> Result<ThreadVisit, Problem> {
        match self.console.inbox.may_read(&self.visitor, thread).await {
            true => Ok(ThreadVisit(self, thread)),
            false => Err(self.console.problem(StatusCode::NOT_FOUND, "web-no-thread")),
        }
    }
}

impl FromRequestParts<Shared> for Visit {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, console: &Shared) -> Result<Self, Problem> {
        let name = console.cookie_name() + "=";
        let cookies = parts
            .headers
            .get_all(header::COOKIE)
            .iter()
            .flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        let cookie = cookies
            .filter_map(|cookie| str::from_utf8(cookie).ok())
            .find_map(|cookie| cookie.trim().strip_prefix(&name));
        let visit = Self::new(console, cookie.unwrap_or_default()).await?;
        if parts.method == Method::POST && !visit.visitor.has_write_key(text(&parts.headers, WRITE_KEY)) {
            return Err(console.problem(StatusCode::UNAUTHORIZED, "web-signed-out"));
        }
        Ok(visit)
    }
}

impl FromRequestParts<Shared> for ThreadVisit {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, console: &Shared) -> Result<Self, Problem> {
        let visit = Visit::from_request_parts(parts, console).await?;
        let Path(thread) = Path::from_request_parts(parts, console).await.unwrap_or(Path(0));
        visit.to(StreamId(thread)).await
    }
}
