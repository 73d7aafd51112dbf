//! A thread as one HTML page. It has no script, and its policy allows nothing but its own style sheet.

mod overview;

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::tz::TimeZone;
use sha2::{Digest, Sha256};
use threadkeeper_actors::session::Session;
use threadkeeper_journal::Generation;

use self::overview::Overview;
use super::inspect::{object, type_of};
use super::narrator::{Kind, Moment, Narrator, words};
use super::replay::History;
use super::screen::{local, progress};
use super::state::facts;
use crate::markdown::shorten;
use crate::text::printable;

const STYLE: &str = include_str!("page.css");
/// A row shows this much of its text. The event under it has the whole.
const ROW_CHARS: usize = 1200;

/// Journal text, safe between tags and inside a quoted attribute.
struct Text<'a>(&'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        printable(self.0).chars().try_for_each(|c| match c {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            c => fmt::Write::write_char(f, c),
        })
    }
}

/// Reads the history twice, for the overview and then for the rows, so the page is never held in memory.
pub fn write(history: &History, zone: &TimeZone, path: &Path) -> anyhow::Result<()> {
    let bar = progress("Replaying", 2 * history.last.0);
    let (mut narrator, mut overview) = (Narrator::default(), Overview::default());
    for record in history.records().inspect(|_| bar.inc(1)) {
        overview.add(&narrator.tell(record?));
    }

    let mut out =
        BufWriter::new(File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?);
    header(&mut out, history, &narrator.session, &overview, zone)?;
    let (mut narrator, mut generation, mut day) = (Narrator::default(), Generation(0), String::new());
    for record in history.records().inspect(|_| bar.inc(1)) {
        let moment = narrator.tell(record?);
        let now = (moment.record.generation, local(moment.record.at, zone, "%A, %-d %B %Y"));
        if now.1 != day {
            writeln!(out, "<li class='divider day'>{}</li>", now.1)?;
        }
        if now.0 != generation && generation != Generation(0) {
            writeln!(out, "<li class='divider'>Generation {}</li>", now.0)?;
        }
        (generation, day) = now;
        row(&mut out, &moment, &narrator.session, zone)?;
    }
    let zone = Text(zone.iana_name().unwrap_or("local time"));
    writeln!(
        out,
        "</ol></main><footer>Replayed from the journal by Threadkeeper. Times are in {zone}.</footer>"
    )?;
    Ok(out.flush()?)
}

fn header(
    out: &mut impl Write,
    history: &History,
    session: &Session,
    overview: &Overview,
    zone: &TimeZone,
) -> io::Result<()> {
    let summary = session.summary();
    let (title, state, project) = (Text(&summary.title), words(&summary.state), Text(session.project()));
    let (agent, thread, until) =
        (Text(&summary.agent), history.thread, local(session.updated, zone, "%F %R"));
    let hash = BASE64_STANDARD.encode(Sha256::digest(STYLE));
    write!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-{hash}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · Threadkeeper</title>
<style>{STYLE}</style>
<header>
<h1><bdi>{title}</bdi> <span class="state {state}">{state}</span></h1>
<p>{project} · {agent} · thread {thread} · as of {until}</p>
</header>
<main>
{overview}
<div class="bar"><h2>Timeline</h2><label><input type="checkbox" id="all"> Show all {} events</label></div>
<ol>
"#,
        history.last
    )
}

/// A link to the inside of a closed `details` opens it, so that is where the anchor is.
fn row(out: &mut impl Write, moment: &Moment, session: &Session, zone: &TimeZone) -> io::Result<()> {
    let Moment { record, kind, speaker, text, .. } = moment;
    let (seq, class, time) = (record.seq, words(kind), local(record.at, zone, "%T"));
    let label = match (speaker, kind) {
        (Some(speaker), _) => speaker.clone(),
        (None, Kind::Detail) => type_of(&record.event),
        (None, _) => class.clone(),
    };
    write!(
        out,
        "<li class='{class}'><details><summary><time>{time}</time><i></i><span class='what'><b>{}</b> \
         <span dir='auto'>{}</span></span><small>{seq}</small></summary>\n\
         <div class='more' id='e{seq}'><section><h3>Event {seq}</h3><pre>{}</pre></section>\
         <section><h3>State after it</h3><dl>",
        Text(&label),
        Text(&shorten(text, ROW_CHARS)),
        Text(&format!("{:#}", object(record))),
    )?;
    for (name, lines) in facts(session, zone) {
        write!(out, "<dt>{name}</dt>")?;
        lines.iter().try_for_each(|line| write!(out, "<dd>{}</dd>", Text(line)))?;
    }
    writeln!(out, "</dl></section></div></details></li>")
}
