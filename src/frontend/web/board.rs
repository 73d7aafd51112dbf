//! The board, with search and a new thread.

use std::time::{Duration, Instant};

use axum::extract::Query;
use axum::response::Response;
use maud::{Markup, html};
use serde::Deserialize;
use threadkeeper_journal::Holder;
use tokio::sync::watch;

use super::guard::Visit;
use super::live::{self, Source};
use super::markdown::time;
use super::page::{Page, Place, Problem, composer};
use crate::bridge::index::MARKS;
use crate::render::{Renderer, t};

#[derive(Deserialize)]
pub struct Words {
    #[serde(default)]
    q: String,
}

pub async fn show(visit: Visit) -> Result<Page, Problem> {
    let (inbox, renderer) = (&visit.console.inbox, visit.console.renderer());
    let projects = inbox.projects_of(&visit.visitor).await;
    let choice = html! {
        select name="project" aria-label=(t!(renderer, "web-project")) { @for name in &projects { option value=(name) { (name) } } }
    };
    let main = html! {
        (search_form(&renderer, ""))
        div data-live="/live" { (board(&visit).await?) }
        @if !projects.is_empty() {
            footer { (composer(&renderer, "/threads", ("web-new-thread", "web-start"), choice)) }
        }
    };
    Ok(Page::new(&renderer, &t!(renderer, "web-board"), Place::Board, main))
}

async fn board(Visit { console, visitor, .. }: &Visit) -> Result<Markup, Problem> {
    let threads = console.inbox.threads(visitor.person()).await.map_err(|error| console.failure(error))?;
    let renderer = console.renderer();
    Ok(html! {
        div #board {
            @if threads.iter().all(|listed| listed.activity.is_none()) { p.empty { (t!(renderer, "board-empty")) } }
            @for group in threads.chunk_by(|a, b| a.activity == b.activity) {
                @let activity: &str = group[0].activity.map_or("idle", Into::into);
                h2 { (t!(renderer, &format!("board-{activity}"))) }
                ul.threads.(activity) {
                    @for listed in group {
                        (row(&listed.thread, html! {
                            (listed.project) " · " (time(listed.since, "R"))
                            @if listed.queued > 0 { " · " (t!(renderer, "board-more-queued", count = listed.queued)) }
                        }))
                    }
                }
            }
        }
    })
}

fn row(Holder { thread, title }: &Holder, about: Markup) -> Markup {
    html! { li { a href={ "/threads/" (thread) } { b dir="auto" { (title) } small { (about) } } } }
}

struct LiveBoard {
    visit: Visit,
    commits: watch::Receiver<Instant>,
    sent: String,
}

pub async fn live(visit: Visit) -> Result<Response, Problem> {
    let console = visit.console.clone();
    live::respond(&console, LiveBoard { commits: console.inbox.commits(), visit, sent: String::new() })
}

impl Source for LiveBoard {
    const PAUSE: Duration = Duration::from_millis(700);

    async fn changed(&mut self) {
        let _ = self.commits.changed().await;
    }

    async fn update(&mut self) -> Result<String, Problem> {
        self.commits.mark_unchanged();
        let board = board(&self.visit.renewed().await?).await?.0;
        Ok(if std::mem::replace(&mut self.sent, board.clone()) == board { String::new() } else { board })
    }
}

fn search_form(renderer: &Renderer, words: &str) -> Markup {
    let label = t!(renderer, "web-search");
    html! {
        form.row action="/search" role="search" {
            input type="search" name="q" value=(words) aria-label=(label) placeholder=(t!(renderer, "web-search-about")) required;
            button { (label) }
        }
    }
}

pub async fn search(
    Visit { console, visitor, .. }: Visit,
    Query(Words { q }): Query<Words>,
) -> Result<Page, Problem> {
    let hits = console.inbox.search(visitor.person(), &q).await.map_err(|error| console.failure(error))?;
    let renderer = console.renderer();
    let main = html! {
        (search_form(&renderer, &q))
        @if hits.is_empty() { p.empty { (t!(renderer, "search-none")) } }
        ul.threads {
            @for hit in &hits {
                (row(&hit.thread, html! {
                    span.excerpt dir="auto" {
                        @for (index, piece) in hit.excerpt.split(MARKS).enumerate() {
                            @if index % 2 == 1 { mark { (piece) } } @else { (piece) }
                        }
                    }
                    (t!(renderer, &format!("hit-{}", hit.kind))) " · " (time(hit.at, "R"))
                }))
            }
        }
    };
    Ok(Page::new(&renderer, &t!(renderer, "web-search"), Place::Search, main))
}
