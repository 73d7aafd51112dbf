//! Usage, as charts.

use axum::extract::RawQuery;
use maud::{Markup, html};

use super::guard::Visit;
use super::markdown::{Names, markdown};
use super::page::{Page, Place, Problem};
use crate::bridge::commands::overview::{name_of, quota_text, spent_text};
use crate::bridge::index::Spent;
use crate::bridge::overview::Period;
use crate::render::{Renderer, t};

pub async fn show(Visit { console, visitor, .. }: Visit, RawQuery(query): RawQuery) -> Result<Page, Problem> {
    let (renderer, period) =
        (console.renderer(), if query.as_deref() == Some("today") { Period::Today } else { Period::Month });
    let report = console
        .inbox
        .usage(visitor.person(), period, console.inbox.projects_of(&visitor).await)
        .await
        .map_err(|error| console.failure(error))?;
    let main = html! {
        nav.scopes aria-label=(t!(renderer, "web-scope")) {
            @for (href, key, it) in [("?", "usage-month", Period::Month), ("?today", "usage-today", Period::Today)] {
                a href=(href) aria-current=[(it == period).then_some("true")] { (t!(renderer, key)) }
            }
        }
        @if report.total.turns == 0 {
            p.empty { (t!(renderer, "web-no-usage")) }
        } @else {
            p.total { (spent_text(&renderer, &report.total)) }
            p.aside aria-hidden="true" { span.input { "■ " } (t!(renderer, "web-tokens-in")) " " span.output { "■ " } (t!(renderer, "web-tokens-out")) }
            @for reported in &report.quotas { (markdown(&quota_text(&renderer, reported), &Names::new())) }
            @for (dimension, rows) in &report.by {
                (chart(&renderer, dimension.into(), rows.iter().map(|spent| (html! { (name_of(&renderer, spent)) }, spent))))
            }
            (chart(&renderer, "thread", report.threads.iter().map(|(it, spent)| (html! { a href={ "/threads/" (it.thread) } { (it.title) } }, spent))))
        }
    };
    Ok(Page::new(&renderer, &t!(renderer, "web-usage"), Place::Usage, main))
}

/// A bar for each row, with its output tokens after its input. What is unknown has no bar.
fn chart<'a>(
    renderer: &Renderer,
    by: &str,
    rows: impl Iterator<Item = (Markup, &'a Spent)> + Clone,
) -> Markup {
    let most = rows.clone().filter_map(|(_, spent)| spent.tokens()).max().unwrap_or_default().max(1);
    let share = |tokens: u64| format!("{:.2}%", 100.0 * tokens as f64 / most as f64);
    html! {
        section.chart {
            h2 { (t!(renderer, &format!("by-{by}"))) }
            dl {
                @for (name, spent) in rows {
                    dt { bdi { (name) } }
                    dd {
                        @if let Some((input, all)) = spent.input_tokens.zip(spent.tokens()) {
                            svg aria-hidden="true" { rect.output width=(share(all)) {} rect.input width=(share(input)) {} }
                        }
                        small { (spent_text(renderer, spent)) }
                    }
                }
            }
        }
    }
}
