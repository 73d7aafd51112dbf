//! Files that people and agents have sent. None is ever a page: a picture is an image, and the rest is a download.

use axum::extract::Query;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use threadkeeper_journal::{Attachment, Media, Seq, StreamId};

use super::guard::ThreadVisit;
use super::page::Problem;

pub const MAX_TRANSFERS: usize = 8;

/// A file is named by the record that has it, so it is as private as its thread.
#[derive(Deserialize)]
pub struct Wanted {
    record: u64,
    index: usize,
}

pub fn link(thread: StreamId, record: Seq, index: usize, file: &Attachment) -> Markup {
    let href = format!("/threads/{thread}/file?record={record}&index={index}");
    html! {
        a.attachment href=(href) {
            @if let Media::Image { .. } = file.media { img src=(href) alt=(file.name) loading="lazy"; } @else { "📎 " bdi { (file.name) } }
        }
    }
}

pub async fn serve(
    ThreadVisit(visit, thread): ThreadVisit,
    Query(Wanted { record, index }): Query<Wanted>,
) -> Result<Response, Problem> {
    let (console, files) = (&visit.console, visit.console.inbox.files().clone());
    let _turn = console.transfers.acquire().await;
    let reading = console.inbox.read_records(thread, Seq(record.saturating_sub(1)), move |records| {
        let file =
            records.next().transpose()?.and_then(|record| record.event.attachments().nth(index).cloned());
        Ok(file.and_then(|file| Some((files.read(&file).ok()?, file.name))))
    });
    let found = reading.await.map_err(|error| console.failure(error))?;
    let (bytes, name) = found.ok_or_else(|| console.problem(StatusCode::NOT_FOUND, "web-no-file"))?;
    let (kind, disposition) = match Media::of_image(&bytes) {
        Some(Media::Image { mime }) => (mime, "inline"),
        _ => ("application/octet-stream".into(), "attachment"),
    };
    let headers = [
        (header::CONTENT_TYPE, kind),
        (
            header::CONTENT_DISPOSITION,
            format!("{disposition}; filename*=UTF-8''{}", utf8_percent_encode(&name, NON_ALPHANUMERIC)),
        ),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'unsafe-inline'; sandbox".into()),
    ];
    Ok((headers, bytes).into_response())
}
