//! Voice notes into text, by an OpenAI-compatible endpoint.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use reqwest::multipart::{Form, Part};
use serde_json::Value;

use crate::config::Speech;

const TIMEOUT: Duration = Duration::from_mins(2);
const MAX_CHARS: usize = 20_000;

pub async fn transcribe(endpoint: &Speech, ogg: Vec<u8>) -> anyhow::Result<String> {
    let model = endpoint.model.as_ref().map_or("whisper-1", |model| &model.0);
    let form = Form::new()
        .text("model", model.to_owned())
        .part("file", Part::bytes(ogg).file_name("voice.ogg").mime_str("audio/ogg")?);
    let base = endpoint.url.0.trim_end_matches('/').trim_end_matches("/audio/transcriptions");
    let mut request =
        reqwest::Client::new().post(format!("{base}/audio/transcriptions")).timeout(TIMEOUT).multipart(form);
    if let Some(key) = &endpoint.api_key {
        request = request.bearer_auth(key.expand().map_err(|problem| anyhow!(problem))?);
    }
    let response = request.send().await.map_err(reqwest::Error::without_url)?;
    ensure!(response.status().is_success(), "the speech endpoint answered HTTP {}", response.status());
    let answer: Value = response.json().await.map_err(reqwest::Error::without_url)?;
    let text = answer["text"]
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())
        .context("no words were heard")?;
    Ok(text.chars().take(MAX_CHARS).collect())
}
