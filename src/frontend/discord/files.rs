//! Attachments. They are fetched on admission, since their links expire.

use std::time::Duration;

use anyhow::{Context, ensure};
use serenity::all::Attachment;
use threadkeeper_journal::{Body, Input};
use url::Url;

use super::Discord;
use crate::bridge::speech;
use crate::config::Config;
use crate::render::markdown::{inline_code, plain};
use crate::render::t;

/// Those of a message, of a forward in it, and of the message that it replies to.
const MAX_FILES: usize = 30;
const TIMEOUT: Duration = Duration::from_mins(1);
const TRIES: u32 = 3;
const HOSTS: [&str; 2] = ["cdn.discordapp.com", "media.discordapp.net"];

pub fn is_voice_note(file: &Attachment) -> bool {
    file.waveform.is_some()
}

impl Discord {
    /// Adds the files to `input`, and each voice note as its words. Never fails: what cannot be had is named to the
    /// agent and in the remarks that are returned, and the rest still runs.
    pub(super) async fn attach(
        &self,
        files: &[&Attachment],
        input: &mut Input,
        config: &Config,
    ) -> Vec<Body> {
        let (renderer, mut remarks) = (config.renderer(), Vec::new());
        let why = |error: anyhow::Error| plain(&format!("{error:#}"), 200);
        for (index, file) in files.iter().enumerate() {
            let download = async {
                ensure!(index < MAX_FILES, "only {MAX_FILES} files are taken at once");
                self.download(file, config.attachment_bytes).await
            };
            match (is_voice_note(file), &config.speech) {
                (true, None) => remarks.extend(renderer.announce(&t!(renderer, "speech-off"))),
                (true, Some(endpoint)) => remarks.extend(
                    match async { speech::transcribe(endpoint, download.await?).await }.await {
                        Ok(words) => {
                            input.text = [input.text.as_str(), &words].join("\n").trim().to_owned();
                            renderer.remark(&t!(renderer, "speech-heard", text = plain(&words, 1500)))
                        }
                        Err(error) => renderer.announce(&t!(renderer, "speech-failed", error = why(error))),
                    },
                ),
                (false, _) => match async { self.inbox.store(&file.filename, download.await?).await }.await {
                    Ok(stored) => input.attachments.push(stored),
                    Err(error) => {
                        input.missing.push(file.filename.clone());
                        let name = inline_code(&file.filename, 100);
                        remarks.extend(renderer.remark(&t!(
                            renderer,
                            "download-failed",
                            name = name,
                            error = why(error)
                        )));
                    }
                },
            }
        }
        remarks
    }

    async fn download(&self, file: &Attachment, limit: u64) -> anyhow::Result<Vec<u8>> {
        ensure!(u64::from(file.size) <= limit, "over {} MiB (limits.attachment_mib)", limit >> 20);
        let (rest, url) = (&self.api.rest, Url::parse(&file.url)?);
        let is_discords = url.scheme() == "https" && url.host_str().is_some_and(|host| HOSTS.contains(&host));
        ensure!(
            if rest.is_confined { url.origin() == rest.base.origin() } else { is_discords },
            "it is on a host that the bridge does not use"
        );
        for _ in 1..TRIES {
            if let Ok(bytes) = self.fetch(url.clone(), limit).await {
                return Ok(bytes);
            }
        }
        self.fetch(url, limit).await
    }

    async fn fetch(&self, url: Url, limit: u64) -> anyhow::Result<Vec<u8>> {
        let mut response = self
            .api
            .rest
            .client
            .get(url)
            .timeout(TIMEOUT)
            .send()
            .await
            .map_err(reqwest::Error::without_url)?;
        ensure!(response.status().is_success(), "HTTP {}", response.status());
        let mut bytes = Vec::new();
        while let Some(chunk) =
            response.chunk().await.map_err(reqwest::Error::without_url).context("the download broke off")?
        {
            bytes.extend(chunk);
            ensure!(bytes.len() as u64 <= limit, "over {} MiB (limits.attachment_mib)", limit >> 20);
        }
        Ok(bytes)
    }
}
