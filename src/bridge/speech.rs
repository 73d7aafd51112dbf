//! Voice notes into text, by an OpenAI-compatible endpoint.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use reqwest::multipart::{Form, Part};
use serde_json::Value;

use crate::config::Speech;

const TIMEOUT: Duration = Duration::from_mins(2);
const MAX_BYTES: usize = 1 << 20;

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
    let mut response = request.send().await.map_err(reqwest::Error::without_url)?;
    ensure!(response.status().is_success(), "the speech endpoint answered HTTP {}", response.status());
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend(chunk);
        ensure!(body.len() <= MAX_BYTES, "the speech endpoint's answer is over 1 MiB");
    }
    let answer: Value = serde_json::from_slice(&body).context("the speech endpoint's answer is not JSON")?;
    let text = answer["text"]
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())
        .context("no words were heard")?;
    Ok(text.to_owned())
}
