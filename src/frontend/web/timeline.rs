//! Every event of a thread, and what became of one message.

use std::collections::VecDeque;

use axum::extract::Query;
use maud::html;
use serde::Deserialize;
use threadkeeper_journal::{MessageId, Seq};

use super::guard::ThreadVisit;
use super::markdown::{Names, markdown, time};
use super::page::{Page, Place, Problem};
use crate::config::text::printable;
use crate::render::history::{Kind, Moment, Narrator, object, words};
use crate::render::markdown::shorten;
use crate::render::t;

const ROWS: usize = 300;

#[derive(Deserialize)]
pub struct Before {
    before: Option<usize>,
}

#[derive(Deserialize)]
pub struct About {
    message: u64,
}

pub async fn show(
    ThreadVisit(visit, thread): ThreadVisit,
    Query(Before { before }): Query<Before>,
) -> Result<Page, Problem> {
    let (console, renderer) = (&visit.console, visit.console.renderer());
    let reading = console.inbox.read_records(thread, Seq(0), move |records| {
        let (mut narrator, mut latest) = (Narrator::default(), VecDeque::new());
        for record in records.take(before.unwrap_or(usize::MAX).saturating_sub(1)) {
            latest.drain(..latest.len().saturating_sub(ROWS - 1));
            latest.push_back(narrator.tell(record?));
        }
        Ok(latest)
    });
    let moments = reading.await.map_err(|error| console.failure(error))?;
    let main = html! {
        label.aside { input #everything type="checkbox"; " " (t!(renderer, "web-all-events")) }
        @if let Some(first) = moments.front().map(|moment| moment.record.seq).filter(|first| *first > Seq(1)) {
            a.button href={ "?before=" (first) } { (t!(renderer, "web-earlier")) }
        }
        ol.timeline lang="en" {
            @for Moment { record, kind, speaker, text, .. } in &moments {
                li.(words(kind)) {
                    details {
                        summary {
                            (time(record.at, "T"))
                            span dir="auto" {
                                b { (speaker.clone().unwrap_or_else(|| if *kind == Kind::Detail { record.event.name().into() } else { words(kind) })) }
                                " " (printable(&shorten(text, 300)))
                            }
                        }
                        pre { (printable(&shorten(&format!("{:#}", object(record)), 20_000))) }
                    }
                }
            }
        }
    };
    let title = console.inbox.summary(thread).await.unwrap_or_default().title;
    Ok(Page::new(&renderer, &title, Place::Thread(thread, "/timeline"), main))
}

pub async fn why(ThreadVisit(visit, thread): ThreadVisit, Query(About { message }): Query<About>) -> Page {
    let (renderer, steps) =
        (visit.console.renderer(), visit.console.inbox.explain(thread, MessageId(message)).await);
    Page::new(
        &renderer,
        &t!(renderer, "web-why-title"),
        Place::Thread(thread, "/why"),
        markdown(&steps, &Names::new()),
    )
}
