//! Voice notes, against a transcription endpoint on loopback.

use axum::extract::Multipart;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use tokio::runtime::Runtime;

use super::*;

const KEY: &str = "speech-key";

/// Hears in a recording the text that its bytes spell.
async fn transcribe(headers: HeaderMap, mut form: Multipart) -> Result<Json<Value>, StatusCode> {
    let mut fields = json!({});
    while let Some(field) = form.next_field().await.unwrap() {
        let name = field.name().unwrap().to_owned();
        fields[name] = field.text().await.unwrap().into();
    }
    if headers["authorization"] != format!("Bearer {KEY}") || fields["model"] != "ears" {
        return Err(StatusCode::UNAUTHORIZED);
    }
    Ok(Json(json!({ "text": fields["file"] })))
}

/// The endpoint serves for as long as its runtime lives.
fn listening(key: &str) -> (Rig, Runtime) {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let routes = Router::new().route("/v1/audio/transcriptions", post(transcribe));
    runtime.spawn(axum::serve(listener, routes).into_future());
    (Rig::serving(&format!("speech = {{ url = '{url}', model = 'ears', api_key = '{key}' }}")), runtime)
}

#[test]
fn a_voice_note_is_shown_as_it_was_heard_and_runs_as_text() {
    let (rig, _endpoint) = listening(KEY);
    let thread = rig.thread("hello");
    rig.discord.draft(thread, "").voice_note(" fix the *build* ").send();
    rig.reply(thread, "echo: fix the *build*");
    assert_eq!(rig.headlines(thread)[1..], [r"🎙️ fix the \*build\*", "echo: fix the *build*"]);
}

#[test]
fn a_voice_note_can_answer_a_question() {
    let (rig, _endpoint) = listening(KEY);
    let (thread, _) = asked(&rig, COLOUR);
    rig.discord.draft(thread, "").voice_note("dark blue").send();
    assert_eq!(answer(&rig, thread), accepted(json!({ "colour": "Dark blue" })));
}

#[test]
fn one_that_cannot_be_heard_is_reported_and_runs_nothing() {
    let ((silence, _endpoint), (locked_out, _other)) = (listening(KEY), listening("wrong-key"));
    for (rig, explanation) in [
        (silence, "no words were heard"),
        (locked_out, "HTTP 401"),
        (Rig::serving(""), "no `[speech]` endpoint"),
    ] {
        let thread = rig.thread("hello");
        rig.discord.draft(thread, "").voice_note(" ").send();
        let report = rig.reply(thread, explanation);
        assert!(report.notified && !report.content.contains("-key"), "{report:?}");
        rig.ask(thread, "typed", "echo: typed");
        assert_eq!(rig.prompts(), ["hello", "typed"]);
    }
}

#[test]
fn a_queued_one_keeps_its_transcript_through_a_kill() {
    let (mut rig, _endpoint) = listening(KEY);
    let thread = rig.discord.mention(CHANNEL, "@wait go");
    rig.wait_events(thread, "ToolStarted", 1);
    rig.discord.draft(thread, "").voice_note("and then this").send();
    rig.reply(thread, "🎙️");
    rig.restart();
    rig.write("work/go", "");
    rig.reply(thread, "echo: and then this");
}
