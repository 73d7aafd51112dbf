//! The frame around every page, and the page that says what went wrong.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use threadkeeper_journal::StreamId;

use super::Console;
use super::markdown::{Names, markdown};
use crate::config::Language;
use crate::render::markdown::plain;
use crate::render::{Renderer, t};

pub struct Page(Markup);

/// It is a page, and a script takes its `#reply`.
pub struct Problem(StatusCode, Page);

/// The links at the top, and which of them is this page.
pub enum Place {
    Board,
    Usage,
    Search,
    Thread(StreamId, &'static str),
}

impl Page {
    pub fn new(renderer: &Renderer, title: &str, place: Place, main: Markup) -> Self {
        let link = |href: &str, key, is_here: bool| html! { a href=(href) aria-current=[is_here.then_some("page")] { (t!(renderer, key)) } };
        let nav = html! {
            nav {
                (link("/", "web-board", matches!(place, Place::Board)))
                @if let Place::Thread(thread, here) = place {
                    @for (path, key) in [("", "web-thread"), ("/review", "web-review"), ("/timeline", "web-timeline")] {
                        (link(&format!("/threads/{thread}{path}"), key, path == here))
                    }
                } @else {
                    (link("/usage", "web-usage", matches!(place, Place::Usage)))
                    form.end method="post" action="/sign-out" data-post { button.link { (t!(renderer, "web-sign-out")) } }
                }
            }
        };
        Self::frame(renderer, title, nav, main)
    }

    /// For somebody who need not be signed in.
    pub fn outside(renderer: &Renderer, title: String, main: Markup) -> Self {
        Self::frame(renderer, &title, html! { nav { a href="/" { "Threadkeeper" } } }, main)
    }

    fn frame(renderer: &Renderer, title: &str, nav: Markup, main: Markup) -> Self {
        let language = if renderer.language == Language::Chinese { "zh-CN" } else { "en" };
        Self(html! {
            (DOCTYPE)
            html lang=(language) {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content";
                    title { (title) " · Threadkeeper" }
                    link rel="icon" href="/icon.svg";
                    link rel="stylesheet" href="/app.css";
                    script type="module" src="/app.js" {}
                }
                body data-offline=(t!(renderer, "web-offline")) data-sending=(t!(renderer, "web-sending"))
                    data-unconfirmed=(t!(renderer, "web-unconfirmed")) data-dismiss=(t!(renderer, "web-dismiss"))
                    data-reattach=(t!(renderer, "web-reattach")) {
                    header { (nav) p #connection role="status" {} }
                    main { h1 { bdi { (title) } } (main) }
                }
            }
        })
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        Html(self.0.0).into_response()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0, self.1).into_response()
    }
}

impl Console {
    pub(super) fn problem(&self, status: StatusCode, key: &str) -> Problem {
        self.refusal(status, &t!(self.renderer(), key))
    }

    /// `why` is Markdown.
    pub(super) fn refusal(&self, status: StatusCode, why: &str) -> Problem {
        let renderer = self.renderer();
        let title =
            t!(renderer, if status == StatusCode::UNAUTHORIZED { "web-sign-in" } else { "web-problem" });
        Problem(
            status,
            Page::outside(&renderer, title, html! { div #reply { (markdown(why, &Names::new())) } }),
        )
    }

    pub(super) fn failure(&self, error: impl std::fmt::Display) -> Problem {
        let why = t!(self.renderer(), "web-failed", error = plain(&format!("{error:#}"), 600));
        self.refusal(StatusCode::INTERNAL_SERVER_ERROR, &why)
    }
}

/// Makes what a form sends take effect once. The script replaces it after each success.
pub fn key_field() -> Markup {
    html! { input type="hidden" name="key" value=(uuid::Uuid::new_v4().simple()); }
}

/// A form for a message, whose draft the script keeps. `more` goes beside its button.
pub fn composer(renderer: &Renderer, action: &str, (label, button): (&str, &str), more: Markup) -> Markup {
    let label = t!(renderer, label);
    html! {
        form.composer method="post" action=(action) data-post data-draft {
            (key_field())
            textarea name="text" rows="1" aria-label=(label) placeholder=(label) {}
            div.row {
                label.attach { input type="file" name="file" multiple; span { (t!(renderer, "web-attach")) } }
                span.chosen {}
                (more)
                button.primary { (t!(renderer, button)) }
            }
        }
    }
}
