//! Files that people and agents have sent. None is ever a page: a picture is an image, and the rest is a download.

use axum::extract::Query;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use maud::{Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use threadkeeper_journal::{Attachment, Media, Seq, StreamId};
use tokio::io::AsyncReadExt;

use super::guard::ThreadVisit;
use super::page::Problem;

const CHUNK: u64 = 64 << 10;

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

    let reading = console.inbox.read_records(thread, Seq(record.saturating_sub(1)), move |records| {
        let file =
            records.next().transpose()?.and_then(|record| record.event.attachments().nth(index).cloned());
        Ok(file.and_then(|file| Some((std::fs::File::open(files.path(&file)).ok()?, file.name))))
    });
    let found = reading.await.map_err(|error| console.failure(error))?;
    let (file, name) = found.ok_or_else(|| console.problem(StatusCode::NOT_FOUND, "web-no-file"))?;
    let mut chunks = stream::try_unfold(tokio::fs::File::from_std(file), async |mut file| {
        let mut chunk = Vec::new();
        (&mut file)
            .take(CHUNK)
            .read_to_end(&mut chunk)
            .await
            .map(|length| (length > 0).then_some((chunk, file)))
    })
    .fuse()
    .boxed();
    let first = chunks.next().await.transpose().map_err(|error| console.failure(error))?.unwrap_or_default();
    let (kind, disposition) = match Media::of_image(&first) {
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
    Ok((headers, axum::body::Body::from_stream(stream::iter([Ok(first)]).chain(chunks))).into_response())
}
