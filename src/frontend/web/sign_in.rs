//! Signing in and out. Opening a link shows only a button, so a preview of it uses nothing up.

use std::time::{Duration, Instant};

use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use serde::Deserialize;

use super::guard::Visit;
use super::page::{Page, Problem};
use super::{Console, Shared};
use crate::bridge::sign_in::{Credentials, Denial, SESSION_LIFE};
use crate::render::t;

/// After so many wrong links, no link is tried for the rest of the window.
const MAX_FAILURES: u32 = 30;
const WINDOW: Duration = Duration::from_mins(1);

/// When the window began, and how many there have been in it.
pub type Failures = Option<(Instant, u32)>;

#[derive(Deserialize)]
pub struct Link {
    #[serde(default)]
    link: String,
}

pub async fn offer(State(console): State<Shared>) -> Page {
    let renderer = console.renderer();
    let main = html! {
        p { (t!(renderer, "web-sign-in-about", days = SESSION_LIFE.as_secs() / 86_400)) }
        form #sign-in method="post" { button.primary { (t!(renderer, "web-sign-in")) } }
    };
    Page::outside(&renderer, t!(renderer, "web-sign-in"), main)
}

pub async fn accept(
    State(console): State<Shared>,
    Query(Link { link }): Query<Link>,
) -> Result<Response, Problem> {
    if console.count_failures(0) >= MAX_FAILURES {
        return Err(console.problem(StatusCode::TOO_MANY_REQUESTS, "web-too-many-attempts"));
    }
    let Credentials { cookie, write_key } = console.inbox.sign_in(&link).await.map_err(|denial| {
        console.count_failures((denial == Denial::Invalid).into());
        console.denied(denial, "web-link-invalid")
    })?;
    let cookie = [(header::SET_COOKIE, console.set_cookie(&cookie, SESSION_LIFE))];
    // A fragment goes to the page's script, and to no server.
    Ok((cookie, Redirect::to(&format!("/#key={write_key}"))).into_response())
}

pub async fn leave(Visit { console, visitor, .. }: Visit) -> Result<Response, Problem> {
    console.inbox.sign_out(&visitor).await.map_err(|error| console.failure(error))?;
    let headers =
        [(header::SET_COOKIE, console.set_cookie("", Duration::ZERO)), (header::LOCATION, "/".into())];
    Ok((StatusCode::NO_CONTENT, headers).into_response())
}

impl Console {
    fn set_cookie(&self, value: &str, life: Duration) -> String {
        let secure = if self.address.scheme() == "https" { "; Secure" } else { "" };
        format!(
            "{}={value}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{secure}",
            self.cookie_name(),
            life.as_secs()
        )
    }

    fn count_failures(&self, more: u32) -> u32 {
        let mut failures = self.failures.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        failures.take_if(|(since, _)| since.elapsed() > WINDOW);
        let (_, count) = failures.get_or_insert((Instant::now(), 0));
        *count += more;
        *count
    }
}
