//! A thread's page. It is made from the latest records alone, so a long thread opens as fast as a new one.

use std::time::Duration;

use axum::extract::Query;
use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};
use serde::Deserialize;
use threadkeeper_actors::Subscription;
use threadkeeper_actors::session::Preview;
use threadkeeper_journal::*;

use super::guard::ThreadVisit;
use super::live::{self, Source};
use super::markdown::{Names, markdown};
use super::page::{Page, Place, Problem, composer};
use super::post::Post;
use super::transcript::Transcript;
use crate::bridge::commands::TABLE;
use crate::render::{Control, Renderer, t};

/// A page begins so many records back: the first of these that takes in `MESSAGES`.
const STRETCHES: [u64; 3] = [150, 600, MAX_STRETCH];
const MESSAGES: usize = 10;
/// A page that has come twice as far from its beginning is loaded anew when it reconnects.
const MAX_STRETCH: u64 = 5000;

#[derive(Deserialize)]
pub struct Until {
    until: Option<u64>,
}

/// The page has the records after `from`, up to `seen`.
#[derive(Deserialize)]
pub struct Shown {
    from: u64,
    seen: u64,
}

impl ThreadVisit {
    /// Reads on, up to `last`.
    async fn read(&self, mut transcript: Transcript, last: Seq) -> Result<Transcript, Problem> {
        let (Self(visit, thread), count) = (self, last.0.saturating_sub(transcript.position.0));
        let inbox = &visit.console.inbox;
        if count > 0 {
            let reading = inbox.read_records(*thread, transcript.position, move |records| {
                records
                    .take(count as usize)
                    .try_for_each(|record| record.map(|record| transcript.read(record)))
                    .map(|()| transcript)
            });
            transcript = reading.await.map_err(|error| visit.console.failure(error))?;
        }
        for person in transcript.strangers().into_iter().take(MESSAGES) {
            let name = inbox.name_of(person, &visit.visitor, *thread).await;
            transcript.names.insert(person, name.unwrap_or_else(|| person.to_string()));
        }
        Ok(transcript)
    }

    async fn head(&self) -> Result<Head, Problem> {
        self.0.console.inbox.head(self.1).await.map_err(|error| self.0.console.failure(error))
    }
}

pub async fn show(visit: ThreadVisit, Query(Until { until }): Query<Until>) -> Result<Page, Problem> {
    let (inbox, renderer, thread) = (&visit.0.console.inbox, visit.0.console.renderer(), visit.1);
    let Head { last, summary, .. } = visit.head().await?;
    let (until, mut first_card) = (until.filter(|until| *until < last.0), last);
    if matches!(summary.state, State::Asking | State::Paused)
        && let Ok(session) = inbox.view(thread).await
    {
        first_card = session.horizon(|_| true).posts;
    }
    let (end, mut from, mut transcript) = (until.map_or(last, Seq), Seq(0), Transcript::default());
    for stretch in STRETCHES {
        from = Seq(end.0.saturating_sub(stretch));
        transcript = visit.read(Transcript::after(from), end).await?;
        if from == Seq(0) || (transcript.messages() >= MESSAGES && from <= first_card) {
            break;
        }
    }
    let items = transcript.take_changes(&renderer, thread);
    let steer = html! { button #steer name="command" value="/steer" { (t!(renderer, "web-steer")) } };
    let main = html! {
        @if from > Seq(0) { a.button href={ "?until=" (from) } { (t!(renderer, "web-earlier")) } }
        div role="log" { ol #items { (items) } }
        @if until.is_some() {
            a.button href={ "/threads/" (thread) } { (t!(renderer, "web-latest")) }
        } @else {
            div #preview {}
            footer data-live={ "/threads/" (thread) "/live?from=" (from) } {
                div #seen data-seen=(last) hidden {}
                div.row { (state(&renderer, &summary)) div #stop {} (commands(&renderer)) }
                (composer(&renderer, &format!("/threads/{thread}/messages"), ("web-message", "web-send"), steer))
            }
        }
    };
    Ok(Page::new(&renderer, &summary.title, Place::Thread(thread, ""), main))
}

fn state(renderer: &Renderer, Summary { state, agent, queued, .. }: &Summary) -> Markup {
    let name = crate::render::history::words(state);
    html! {
        p #state .(name) role="status" {
            (agent) " · " (t!(renderer, &format!("state-{name}")))
            @if *queued > 0 { " · " (t!(renderer, "board-more-queued", count = *queued)) }
        }
    }
}

/// Picking one begins the message with it.
fn commands(renderer: &Renderer) -> Markup {
    html! {
        select #commands aria-label=(t!(renderer, "web-commands")) {
            option value="" { (t!(renderer, "web-commands")) }
            @for group in TABLE.chunk_by(|a, b| a.group == b.group) {
                optgroup label=(t!(renderer, &format!("group-{}", group[0].group))) {
                    @for spec in group { option value={ "/" (spec.name) " " } { "/" (spec.name) " " (spec.usage) } }
                }
            }
        }
    }
}

struct LiveThread {
    visit: ThreadVisit,
    subscription: Subscription,
    transcript: Transcript,
    /// What the page has of the parts that are no items.
    sent: (Markup, Markup, Option<TurnId>),
}

pub async fn live(
    visit: ThreadVisit,
    Query(Shown { from, seen }): Query<Shown>,
) -> Result<Response, Problem> {
    let (console, subscription) = (visit.0.console.clone(), visit.0.console.inbox.subscribe(visit.1));
    // It can be ahead if the journal was restored.
    if !(from.max(seen)..=from.saturating_add(2 * MAX_STRETCH)).contains(&visit.head().await?.last.0) {
        return Err(console.problem(StatusCode::GONE, "web-offline"));
    }
    let mut transcript = visit.read(Transcript::after(Seq(from)), Seq(seen)).await?;
    transcript.mark_shown();
    // No turn has the number 0, so the first event says whether there is one.
    live::respond(
        &console,
        LiveThread { visit, subscription, transcript, sent: (html! {}, html! {}, Some(TurnId(0))) },
    )
}

impl Source for LiveThread {
    const PAUSE: Duration = Duration::from_millis(60);

    async fn changed(&mut self) {
        self.subscription.changed().await;
    }

    async fn update(&mut self) -> Result<String, Problem> {
        let view = self.subscription.latest();
        let visit = self.visit.0.renewed().await?.to(self.visit.1).await?;
        let (renderer, thread, Head { last, summary, .. }) =
            (visit.0.console.renderer(), visit.1, visit.head().await?);
        self.transcript = visit.read(std::mem::take(&mut self.transcript), last).await?;
        let turn = view.session.turn().filter(|turn| turn.is_in_flight()).map(|turn| turn.id);
        let now = (state(&renderer, &summary), preview(&renderer, &view.preview), turn);
        let stop = turn.map(|turn| Button {
            id: Control::Stop(turn).to_string(),
            label: t!(renderer, "button-stop"),
            tone: Tone::Danger,
        });
        let event = html! {
            (self.transcript.take_changes(&renderer, thread))
            @if now.0.0 != self.sent.0.0 { (now.0) }
            @if now.1.0 != self.sent.1.0 { (now.1) }
            @if turn != self.sent.2 {
                div #stop { @if let Some(stop) = stop { (Post { renderer: &renderer, names: &Names::new(), thread, queued: None }.button(&stop, true)) } }
            }
            div #seen data-seen=(self.transcript.position) hidden {}
        };
        self.sent = now;
        Ok(event.0)
    }
}

fn preview(renderer: &Renderer, Preview { text, thought, delay }: &Preview) -> Markup {
    let thought = thought
        .lines()
        .rfind(|line| !line.trim().is_empty())
        .filter(|_| text.is_empty() && renderer.shows_thinking());
    html! {
        div #preview {
            @if let Some(thought) = thought { p.aside dir="auto" { "💭 " (thought) } }
            @if let Some(delay) = delay { (markdown(&renderer.delay(delay), &Names::new())) }
            @if !text.is_empty() { div.text dir="auto" { (markdown(text, &Names::new())) } }
        }
    }
}
