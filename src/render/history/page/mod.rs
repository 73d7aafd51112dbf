//! A thread as one HTML page. It has no script, and its policy allows nothing but its own style sheet.

mod overview;

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::tz::TimeZone;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};
use threadkeeper_actors::session::Session;
use threadkeeper_journal::{Error, Generation, Record, StreamId};

use self::overview::Overview;
use super::state::facts;
use super::{Kind, Moment, Narrator, object, words};
use crate::config::text::printable;
use crate::render::markdown::shorten;
use crate::render::plain::local;

const STYLE: &str = include_str!("page.css");
/// A row shows this much of its text. The event under it has the whole.
const ROW_CHARS: usize = 1200;

/// Reads the `records` twice, for the overview and then for the rows, so the page is never held in memory.
pub fn write<R: Iterator<Item = Result<Record, Error>>>(
    records: impl Fn() -> R,
    zone: &TimeZone,
    mut out: impl Write,
) -> anyhow::Result<()> {
    let (mut narrator, mut overview, mut thread) = (Narrator::default(), Overview::default(), StreamId(0));
    for record in records() {
        let moment = narrator.tell(record?);
        thread = moment.record.stream;
        overview.add(&moment);
    }
    write!(out, "{}", beginning(thread, &narrator.session, &overview, zone).0)?;
    let (mut narrator, mut generation, mut day) = (Narrator::default(), Generation(0), String::new());
    for record in records() {
        let moment = narrator.tell(record?);
        let now = (moment.record.generation, local(moment.record.at, zone, "%A, %-d %B %Y"));
        let rows = html! {
            @if now.1 != day { li.divider.day { (now.1) } }
            @if now.0 != generation && generation != Generation(0) { li.divider { "Generation " (now.0) } }
            (row(&moment, &narrator.session, zone))
        };
        writeln!(out, "{}", rows.0)?;
        (generation, day) = now;
    }
    let zone = zone.iana_name().unwrap_or("local time");
    let footer = html! { footer { "Replayed from the journal by Threadkeeper. Times are in " (zone) "." } };
    writeln!(out, "</ol></main>{}", footer.0)?;
    Ok(out.flush()?)
}

/// Up to the first row.
fn beginning(thread: StreamId, session: &Session, overview: &Overview, zone: &TimeZone) -> Markup {
    let summary = session.summary();
    let (title, state) = (printable(&summary.title), words(&summary.state));
    let hash = BASE64_STANDARD.encode(Sha256::digest(STYLE));
    let policy =
        format!("default-src 'none'; style-src 'sha256-{hash}'; base-uri 'none'; form-action 'none'");
    html! {
        (DOCTYPE) (PreEscaped(r#"<html lang="en">"#))
        meta charset="utf-8";
        meta http-equiv="Content-Security-Policy" content=(policy);
        meta name="viewport" content="width=device-width, initial-scale=1";
        title { (title) " · Threadkeeper" }
        style { (PreEscaped(STYLE)) }
        header {
            h1 { bdi { (title) } " " span.state.(state) { (state) } }
            p {
                (printable(session.project())) " · " (printable(&summary.agent)) " · thread " (thread)
                " · as of " (local(session.updated, zone, "%F %R"))
            }
        }
        (PreEscaped("<main>"))
        (overview)
        div.bar { h2 { "Timeline" } label { input #all type="checkbox"; " Show all " (session.position) " events" } }
        (PreEscaped("<ol>"))
    }
}

/// A link to the inside of a closed `details` opens it, so that is where the anchor is.
fn row(Moment { record, kind, speaker, text, .. }: &Moment, session: &Session, zone: &TimeZone) -> Markup {
    let label = match (speaker, kind) {
        (Some(speaker), _) => printable(speaker),
        (None, Kind::Detail) => record.event.name().into(),
        (None, _) => words(kind),
    };
    html! {
        li.(words(kind)) { details {
            summary {
                time { (local(record.at, zone, "%T")) }
                i {}
                span.what { b { (label) } " " span dir="auto" { (printable(&shorten(text, ROW_CHARS))) } }
                small { (record.seq) }
            }
            div.more id={ "e" (record.seq) } {
                section { h3 { "Event " (record.seq) } pre { (printable(&format!("{:#}", object(record)))) } }
                section {
                    h3 { "State after it" }
                    dl { @for (name, lines) in facts(session, zone) {
                        dt { (name) }
                        @for line in lines { dd { (printable(&line)) } }
                    } }
                }
            }
        } }
    }
}
