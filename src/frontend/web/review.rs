//! What a thread or a turn has changed, file by file. Comments on its lines gather in a draft, and go as one prompt.

use axum::extract::Query;
use maud::{Markup, html};
use serde::Deserialize;
use threadkeeper_journal::TurnId;

use super::guard::ThreadVisit;
use super::highlight::highlight;
use super::markdown::{Names, markdown};
use super::page::{Page, Place, Problem, composer};
use super::patch::{self, File, Line};
use crate::bridge::workspace::Diff;
use crate::config::text::printable;
use crate::render::{Renderer, t};

/// A page has this many lines. It always has whole files, and a link leads to the rest.
const LINES: usize = 4000;
/// Of one file.
const MAX_LINES: usize = 20_000;

#[derive(Deserialize)]
pub struct Wanted {
    turn: Option<u64>,
    /// How many files earlier pages have.
    #[serde(default)]
    skip: usize,
}

pub async fn show(
    ThreadVisit(visit, thread): ThreadVisit,
    Query(Wanted { turn, skip }): Query<Wanted>,
) -> Result<Page, Problem> {
    let (inbox, renderer) = (&visit.console.inbox, visit.console.renderer());
    let session = inbox.view(thread).await.unwrap_or_default();
    let said = |text: &str| html! { div.empty { (markdown(text, &Names::new())) } };
    let scope = turn.map(|turn| format!("turn={turn}&")).unwrap_or_default();
    let changes = match inbox.changes(thread, turn.map(TurnId)).await {
        Err(problem) => said(&problem),
        Ok(Diff { summary, patch, too_large }) => {
            let text = String::from_utf8_lossy(patch.as_deref().unwrap_or_default());
            html! {
                @if let Some(too_large) = renderer.too_large(&too_large) { (said(&too_large)) }
                @if summary.is_empty() {
                    (said(&turn.map_or_else(|| t!(renderer, "diff-empty"), |turn| t!(renderer, "diff-empty-turn", turn = turn))))
                } @else if patch.is_none() || inbox.config().holds_secret(&text) {
                    pre { (summary) }
                    (said(&t!(renderer, if patch.is_none() { "diff-too-large" } else { "diff-holds-token" })))
                } @else {
                    (files(&renderer, &patch::parse(&text), skip, &scope))
                }
            }
        }
    };
    let turns =
        session.history.steps().rev().filter(|step| !step.spans.is_empty()).map(|step| Some(step.last.0));
    let more = html! {
                input type="hidden" name="preface" value="Comments from a review of your changes:";
    };
    let main = html! {
        nav.scopes aria-label=(t!(renderer, "web-scope")) {
            @for scope in [None].into_iter().chain(turns) {
                a href={ "?" (scope.map(|turn| format!("turn={turn}")).unwrap_or_default()) } aria-current=[(scope == turn).then_some("true")] {
                    (scope.map_or_else(|| t!(renderer, "web-whole-thread"), |turn| t!(renderer, "web-turn", turn = turn)))
                }
            }
        }
        (changes)
        dialog #comment aria-label=(t!(renderer, "web-comment")) {
            form method="dialog" {
                pre {}
                textarea rows="4" aria-label=(t!(renderer, "web-comment")) placeholder=(t!(renderer, "web-comment")) {}
                div.row { button value="" { (t!(renderer, "web-cancel")) } button.primary value="add" { (t!(renderer, "web-add")) } }
            }
        }
        footer { (composer(&renderer, &format!("/threads/{thread}/messages"), ("web-comments", "web-send-comments"), more)) }
    };
    let title = inbox.summary(thread).await.unwrap_or_default().title;
    Ok(Page::new(&renderer, &title, Place::Thread(thread, "/review"), main))
}

fn files(renderer: &Renderer, files: &[File], skip: usize, scope: &str) -> Markup {
    let shown = files
        .iter()
        .skip(skip)
        .scan(0, |lines, file| (*lines < LINES).then(|| *lines += file.lines.len().max(1)))
        .count();
    let rest = files.len().saturating_sub(skip.saturating_add(shown));
    html! {
        p.aside { (t!(renderer, "web-review-hint", count = files.len())) }
        @for it in files.iter().skip(skip).take(shown) { (file(renderer, it)) }
        @if rest > 0 { a.button href={ "?" (scope) "skip=" (skip + shown) } { (t!(renderer, "web-more-files", count = rest)) } }
    }
}

fn file(renderer: &Renderer, File { name, lines }: &File) -> Markup {
    let (language, label) =
        (name.rsplit('.').next().unwrap_or_default(), t!(renderer, "web-comment-on-line"));
    let added = lines.iter().filter(|line| matches!(line, Line::Added(..))).count();
    let removed = lines.iter().filter(|line| matches!(line, Line::Removed(..))).count();
    let row = |class, sign, number: &u64, text| {
        html! {
            div.line.(class) {
                button type="button" tabindex="-1" aria-label={ (label) " " (sign) (number) } { (number) }
                i { (sign) }
                code { (highlight(&printable(text), language)) }
            }
        }
    };
    html! {
        details.file open data-name=(name) {
            summary { bdi { (printable(name)) } " " span.plus { "+" (added) } " " span.minus { "−" (removed) } }
            @for line in lines.iter().take(MAX_LINES) {
                @match line {
                    Line::Note(text) => div.note { (printable(text)) },
                    Line::Kept(number, text) => (row("kept", "", number, text)),
                    Line::Added(number, text) => (row("added", "+", number, text)),
                    Line::Removed(number, text) => (row("removed", "−", number, text)),
                }
            }
            @if lines.len() > MAX_LINES { div.note { (t!(renderer, "web-more-lines", count = lines.len() - MAX_LINES)) } }
        }
    }
}
