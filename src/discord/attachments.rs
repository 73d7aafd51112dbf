//! What a message holds besides its text. Files are fetched on admission, since their links expire.

use std::time::Duration;

use anyhow::{Context, ensure};
use reqwest::Url;
use threadkeeper_actors::session::Message;
use threadkeeper_journal::{Attachment, Input, Media};

use super::{Discord, wire};
use crate::config::Config;
use crate::markdown::{inline_code, plain};
use crate::voice::t;
use crate::{speech, text};

const MAX_FILES: usize = 10;
const TIMEOUT: Duration = Duration::from_mins(1);
const HOSTS: [&str; 2] = ["cdn.discordapp.com", "media.discordapp.net"];

impl Discord {
    /// Never fails: what cannot be had becomes a remark, and the rest still runs.
    pub(super) async fn read_message(&self, message: &wire::Message, config: &Config) -> Message {
        let (voice, mut remarks) = (config.voice(), Vec::new());
        let quoted = message.referenced_message.iter().chain(message.forwarded()).map(words_of);
        let quote = Some(quoted.collect::<Vec<_>>().join("\n\n")).filter(|quote| !quote.trim().is_empty());
        let text = message.text_without(self.api.identity.bot);
        let mut input = Input { text, author: Some(message.author.author()), quote, attachments: Vec::new() };

        for file in message.attachments().take(MAX_FILES) {
            let why = |error: anyhow::Error| plain(&format!("{error:#}"), 200);
            match (message.is_voice_note(), &config.speech) {
                (true, None) => remarks.extend(voice.announce(&t!(voice, "speech-off"))),
                (true, Some(endpoint)) => {
                    let hearing = async {
                        speech::transcribe(endpoint, self.download(message, file, config).await?).await
                    };
                    remarks.extend(match hearing.await {
                        Ok(words) => {
                            input.text = [input.text.as_str(), &words].join("\n").trim().to_owned();
                            voice.remark(&t!(voice, "speech-heard", text = plain(&words, 1500)))
                        }
                        Err(error) => voice.announce(&t!(voice, "speech-failed", error = why(error))),
                    });
                }
                (false, _) => match self.store(message, file, config).await {
                    Ok(stored) => input.attachments.push(stored),
                    Err(error) => {
                        let name = inline_code(&file.filename, 100);
                        let failure = t!(voice, "download-failed", name = name, error = why(error));
                        remarks.extend(voice.remark(&failure));
                    }
                },
            }
        }
        let stickers = message.content.sticker_items.as_deref().unwrap_or_default();
        input.text.extend(stickers.iter().map(|sticker| format!("\n[Sticker: {}]", sticker.name)));

        let plain = (message.is_voice_note() || message.attachments().next().is_none())
            && message.forwarded().next().is_none()
            && stickers.is_empty();
        Message { id: message.id, posted: wire::time_of(message.id), input, plain, remarks }
    }

    async fn store(
        &self,
        message: &wire::Message,
        file: &wire::Attachment,
        config: &Config,
    ) -> anyhow::Result<Attachment> {
        let bytes = self.download(message, file, config).await?;
        let (files, name) = (self.bridge.files.clone(), file.filename.clone());
        // The content decides: a long paste arrives with no type, and a name can claim anything.
        let storing = move || match (image_type(&bytes), text::decode(&bytes)) {
            (Some(mime), _) => files.put(&name, Media::Image { mime: mime.into() }, &bytes),
            (None, Some(text)) => files.put(&name, Media::Text {}, text.as_bytes()),
            (None, None) => files.put(&name, Media::Other {}, &bytes),
        };
        Ok(tokio::task::spawn_blocking(storing).await??)
    }

    async fn download(
        &self,
        message: &wire::Message,
        file: &wire::Attachment,
        config: &Config,
    ) -> anyhow::Result<Vec<u8>> {
        let limit = config.attachment_bytes;
        ensure!(file.size <= limit, "over {} MiB (limits.attachment_mib)", limit >> 20);
        let first = match self.fetch(&file.url, limit).await {
            Ok(bytes) => return Ok(bytes),
            Err(error) => error,
        };
        // The link may have expired, and the message comes with a fresh one.
        let fresh = self
            .api
            .rest
            .get::<wire::Message>(&format!("/channels/{}/messages/{}", message.channel_id, message.id))
            .await;
        let url =
            fresh.ok().and_then(|fresh| Some(fresh.attachments().find(|it| it.id == file.id)?.url.clone()));
        self.fetch(&url.ok_or(first)?, limit).await
    }

    async fn fetch(&self, url: &str, limit: u64) -> anyhow::Result<Vec<u8>> {
        let (rest, url) = (&self.api.rest, Url::parse(url)?);
        let is_discords = url.scheme() == "https" && url.host_str().is_some_and(|host| HOSTS.contains(&host));
        ensure!(
            if rest.is_confined { url.origin() == rest.base.origin() } else { is_discords },
            "it is on a host that the bridge does not use"
        );
        let mut response =
            rest.client.get(url).timeout(TIMEOUT).send().await.map_err(reqwest::Error::without_url)?;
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

/// A message's text with that of its embeds, which is all that an alert from another bot has.
fn words_of(content: &wire::Content) -> String {
    let embedded = content.embeds.iter().flat_map(|embed| {
        let fields = embed["fields"].as_array().into_iter().flatten();
        let fields = fields.flat_map(|field| [&field["name"], &field["value"]]);
        [&embed["title"], &embed["url"], &embed["description"]].into_iter().chain(fields)
    });
    let lines = [content.text.as_str()].into_iter().chain(embedded.filter_map(|text| text.as_str()));
    lines.collect::<Vec<_>>().join("\n").trim().to_owned()
}

/// The formats that models take.
fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
