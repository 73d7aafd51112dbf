//! What a visitor sends. The response comes once it is on disk, and sending it again changes nothing.
//!
//! 204 says that it has taken effect. Any other response has a `#reply` for the visitor alone.

use std::collections::HashMap;
use std::time::Duration;

use axum::extract::Multipart;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use maud::html;
use threadkeeper_actors::session::Horizon;
use threadkeeper_journal::*;

use super::Console;
use super::guard::{ThreadVisit, Visit};
use super::markdown::Names;
use super::page::Problem;
use super::post::Post;
use crate::bridge::access::Person;
use crate::bridge::commands::{self, Parsed};
use crate::bridge::control::MAX_INPUT_BYTES;
use crate::bridge::{Card, Click, Submission};
use crate::render::markdown::inline_code;
use crate::render::{Control, t};

const MAX_FIELDS: usize = 50;
const MAX_FILES: usize = 10;
/// At once. Each holds a file in memory, and further ones wait.
pub const MAX_UPLOADS: usize = 8;
/// For a whole body.
const PATIENCE: Duration = Duration::from_mins(5);

#[derive(Default)]
struct Form {
    fields: HashMap<String, Vec<String>>,
    files: Vec<Attachment>,
}

impl Form {
    async fn read(console: &Console, body: Multipart) -> Result<Self, Problem> {
        let reading = tokio::time::timeout(PATIENCE, Self::read_fields(console, body)).await;
        reading.unwrap_or_else(|_| Err(console.problem(StatusCode::REQUEST_TIMEOUT, "web-incomplete")))
    }

    async fn read_fields(console: &Console, mut body: Multipart) -> Result<Self, Problem> {
        let (mut form, renderer) = (Self::default(), console.renderer());
        let broken = |_| console.problem(StatusCode::BAD_REQUEST, "web-incomplete");
        let too_large = |why: String| console.refusal(StatusCode::PAYLOAD_TOO_LARGE, &why);
        for _ in 0..MAX_FIELDS {
            let Some(mut field) = body.next_field().await.map_err(broken)? else { return Ok(form) };
            // A file field with nothing chosen has an empty name.
            let file = field.file_name().filter(|name| !name.is_empty()).map(str::to_owned);
            let (limit, _turn) = match file {
                Some(_) if form.files.len() == MAX_FILES => break,
                Some(_) => (console.inbox.config().attachment_bytes, Some(console.uploads.acquire().await)),
                None => (MAX_INPUT_BYTES as u64, None),
            };
            let mut bytes = Vec::new();
            while let Some(chunk) = field.chunk().await.map_err(broken)? {
                bytes.extend(chunk);
                if bytes.len() as u64 > limit {
                    return Err(too_large(match &file {
                        Some(name) => t!(
                            renderer,
                            "web-file-too-large",
                            name = inline_code(name, 100),
                            limit = limit >> 20
                        ),
                        None => t!(renderer, "web-text-too-long", limit = limit >> 10),
                    }));
                }
            }
            match file {
                Some(name) => form
                    .files
                    .push(console.inbox.store(&name, bytes).await.map_err(|error| console.failure(error))?),
                None => form
                    .fields
                    .entry(field.name().unwrap_or_default().into())
                    .or_default()
                    .push(String::from_utf8_lossy(&bytes).replace("\r\n", "\n")),
            }
        }
        Err(too_large(t!(renderer, "web-too-many-files", limit = MAX_FILES)))
    }

    fn get(&self, name: &str) -> &str {
        self.fields.get(name).and_then(|values| values.first()).map_or("", String::as_str)
    }

    /// The same for the same form with the same words, whatever became of its files in a reload. It lies between
    /// the terminal's ids and those that Discord gives out now.
    fn id(&self, author: &Author, thread: StreamId) -> MessageId {
        let what = ["key", "control", "text", "project"].map(|name| self.get(name));
        let digest =
            sha256(serde_json::json!([author.id, thread, what, self.fields.get("value")]).to_string());
        MessageId(u64::from_str_radix(&digest[..15], 16).unwrap_or_default() | 1 << 52)
    }

    fn submission(
        &mut self,
        visit: &Visit,
        (stream, writer): (StreamId, Person),
        id: MessageId,
        text: String,
    ) -> Submission {
        let (horizon, attachments) =
            (Horizon::at(self.get("seen").parse().unwrap_or_default()), std::mem::take(&mut self.files));
        Submission {
            stream,
            opening: None,
            id,
            posted: Timestamp::now(),
            horizon: Box::new(move |_| horizon),
            plain: attachments.is_empty() && self.get("preface").is_empty(),
            input: Input {
                text,
                author: Some(visit.visitor.author().clone()),
                attachments,
                ..Input::default()
            },
            remarks: Vec::new(),
            reply_to: None,
            is_admin: writer.is_admin,
            is_from_elsewhere: true,
        }
    }

    fn text(&self, console: &Console) -> Result<String, Problem> {
        if self.get("text").trim().is_empty() && self.files.is_empty() {
            return Err(console.problem(StatusCode::BAD_REQUEST, "web-empty"));
        }
        Ok(match (self.get("command"), self.get("preface")) {
            ("", "") => self.get("text").trim().into(),
            ("", preface) => format!("{preface}\n\n{}", self.get("text").trim()),
            (command, _) => format!("{command} {}", self.get("text").trim()),
        })
    }
}

impl ThreadVisit {
    async fn writer(&self) -> Result<(StreamId, Person), Problem> {
        let Self(Visit { console, visitor, .. }, thread) = self;
        if !console.inbox.serves(*thread) {
            return Err(console.problem(StatusCode::CONFLICT, "web-not-served"));
        }
        let writer = console.inbox.writer(visitor, *thread).await;
        Ok((*thread, writer.ok_or_else(|| console.problem(StatusCode::FORBIDDEN, "web-read-only"))?))
    }
}

pub async fn send(visit: ThreadVisit, body: Multipart) -> Result<Response, Problem> {
    let (writer, ThreadVisit(visit, thread)) = (visit.writer().await?, visit);
    let mut form = Form::read(&visit.console, body).await?;
    let (id, text) = (form.id(visit.visitor.author(), thread), form.text(&visit.console)?);
    Ok(submit(&visit.console, form.submission(&visit, writer, id, text), !form.get("preface").is_empty())
        .await)
}

pub async fn typing(visit: ThreadVisit) -> Result<StatusCode, Problem> {
    visit.0.console.inbox.anticipate(visit.writer().await?.0).await;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn begin(visit: Visit, body: Multipart) -> Result<Response, Problem> {
    let Visit { console, visitor, .. } = &visit;
    let (inbox, config, mut form) =
        (&console.inbox, console.inbox.config(), Form::read(console, body).await?);
    let project = match config.projects.iter().find(|project| project.name == form.get("project")) {
        Some(project) if inbox.projects_of(visitor).await.contains(&project.name) => project,
        _ => return Err(console.problem(StatusCode::FORBIDDEN, "web-no-project")),
    };
    if config.host.is_one_of_several() {
        return Err(console.problem(StatusCode::CONFLICT, "web-several-hosts"));
    }
    let (id, text) = (form.id(visitor.author(), StreamId(0)), form.text(console)?);
    let thread = inbox.own_thread(visitor, &id.to_string()).await.map_err(|error| console.failure(error))?;
    let (opening, remarks) = inbox.opening(thread, Place::Terminal {}, project, &text).await;
    let submission = form.submission(&visit, (thread, visitor.person()), id, text);
    Ok(submit(console, Submission { opening: Some(opening), remarks, ..submission }, true).await)
}

pub async fn click(visit: ThreadVisit, body: Multipart) -> Result<Response, Problem> {
    let (writer, ThreadVisit(visit, thread)) = (visit.writer().await?, visit);
    let (console, by) = (&visit.console, visit.visitor.author().clone());
    let mut form = Form::read(console, body).await?;
    let control = Control::parse(form.get("control"))
        .ok_or_else(|| console.problem(StatusCode::BAD_REQUEST, "web-incomplete"))?;
    let (id, values) = (form.id(&by, thread), form.fields.get("value").cloned().unwrap_or_default());
    if let Some(command) = control.command(&values.concat()) {
        return Ok(submit(console, form.submission(&visit, writer, id, command), false).await);
    }
    let (card, text) = (
        form.get("post").parse().ok().map(Card::Queued),
        form.fields.remove("text").map(|text| text.concat()),
    );
    let clicked = console.inbox.click(thread, Click { id, by, control, card, values, text }).await;
    match clicked.err().and_then(|error| console.renderer().failure(&error)) {
        Some(why) if !console.inbox.has_handled(id).await => Err(console.refusal(StatusCode::CONFLICT, &why)),
        _ => Ok(StatusCode::NO_CONTENT.into_response()),
    }
}

/// Once it has taken effect, the page may go on to the thread.
async fn submit(console: &Console, submission: Submission, leads_to_thread: bool) -> Response {
    let (inbox, renderer) = (&console.inbox, console.renderer());
    let Submission { stream: thread, id, is_admin, ref input, .. } = submission;
    let is_bare_command = matches!(commands::parse(&input.text), Parsed::Command(spec, _) if !spec.takes_lines())
        && !input.text.contains('\n')
        && input.attachments.is_empty();
    let (text, inbox_for_stop) = (input.text.clone(), inbox.clone());
    if inbox.is_stop(thread, &text) {
        tokio::spawn(async move { inbox_for_stop.stop_if_journal_fails(thread, id, is_admin).await });
    }
    let reply =
        if inbox.has_handled(id).await { Vec::new() } else { inbox.submit_privately(submission).await };
    if reply.is_empty() {
        let onward = leads_to_thread.then(|| [(header::LOCATION, format!("/threads/{thread}"))]);
        return (StatusCode::NO_CONTENT, onward, ()).into_response();
    }
    let post = Post { renderer: &renderer, names: &Names::new(), thread, queued: None };
    let reply = html! {
        div #reply {
            @if is_bare_command { p.aside.verbatim { (text) } }
            @for body in &reply { (post.show(body)) }
        }
    };
    // The page keeps a draft that was refused. A bare command is repeated in its answer.
    (if is_bare_command { StatusCode::OK } else { StatusCode::CONFLICT }, Html(reply.0)).into_response()
}
