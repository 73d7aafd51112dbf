//! The loopback socket that the shard dials, and the way from there to Discord.
//!
//! serenity knows no proxy, begins new sessions without limit, and reports few close codes. Standing between it and
//! Discord gives the gateway the same route as every request, and leaves each new session to our decision.

use std::time::Duration;

use anyhow::ensure;
use futures_util::{SinkExt, StreamExt};
use reqwest::{Client, StatusCode, Upgraded, header};
use serde::Deserialize;
use serenity::all::Opcode;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::server::{ErrorResponse, Request, Response};
use tokio_tungstenite::tungstenite::protocol::Role;
use url::Url;
use uuid::Uuid;

use super::shard::Forward;
use crate::frontend::discord::Api;

/// How long a connection may take to begin or resume its session.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// Any program on this machine can connect, and must not keep the shard waiting for long.
const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(2);

pub struct Relay {
    listener: TcpListener,
    /// Only the shard knows it.
    path: String,
}

/// Why a connection ended.
#[derive(Debug)]
pub enum Ending {
    /// The session can be resumed.
    Cut,
    Closed(u16),
    /// Discord has dropped the session, or the shard has.
    Invalid,
}

#[derive(Deserialize)]
struct Frame<'a> {
    op: Opcode,
    t: Option<&'a str>,
    #[serde(borrow)]
    d: Option<&'a serde_json::value::RawValue>,
}

impl Relay {
    pub async fn open() -> std::io::Result<Self> {
        Ok(Self {
            listener: TcpListener::bind("127.0.0.1:0").await?,
            path: format!("/{}", Uuid::new_v4().simple()),
        })
    }

    pub fn url(&self) -> std::io::Result<String> {
        Ok(format!("ws://{}{}", self.listener.local_addr()?, self.path))
    }

    /// Carries the shard's next connection to `url`, until either side is lost or in doubt. Once the session is up,
    /// `url` becomes the place to resume it.
    pub async fn carry(&self, url: &mut Url, api: &Api, events: &Forward) -> Ending {
        let deadline = Instant::now() + PATIENCE;
        let Ok(mut shard) = timeout(PATIENCE, self.accept()).await else { return Ending::Invalid };
        let mut discord = match dial(&api.rest.client, url.clone()).await {
            Ok(discord) => discord,
            Err(error) => {
                tracing::warn!("cannot reach the gateway: {error:#}");
                return Ending::Cut;
            }
        };
        loop {
            // While the ingress is behind, events stay in Discord's socket.
            let next = async { (events.await_room().await, discord.next().await).1 };
            let text = tokio::select! {
                heard = next => match heard {
                    Some(Ok(Message::Text(text))) => text,
                    Some(Ok(Message::Close(Some(frame)))) => return Ending::Closed(frame.code.into()),
                    Some(Ok(Message::Close(None)) | Err(_)) | None => return Ending::Cut,
                    Some(Ok(_)) => continue,
                },
                said = shard.next() => match said {
                    Some(Ok(Message::Text(text))) => match discord.send(uncompressed(&text)).await {
                        Ok(()) => continue,
                        Err(_) => return Ending::Cut,
                    },
                    _ => return Ending::Invalid,
                },
                () = sleep_until(deadline), if !api.is_connected() => return Ending::Cut,
                () = api.gateway_in_doubt.notified(), if api.is_connected() => return Ending::Cut,
            };
            match serde_json::from_str(&text) {
                Ok(Frame { op: Opcode::InvalidSession, d, .. }) if d.is_none_or(|it| it.get() != "true") => {
                    return Ending::Invalid;
                }
                Ok(Frame { op: Opcode::InvalidSession | Opcode::Reconnect, .. }) => return Ending::Cut,
                Ok(Frame { t: Some("READY" | "RESUMED"), d, .. }) => {
                    api.set_connected(true);
                    let nearer =
                        d.and_then(|ready| resume_url(ready.get())).filter(|_| !api.rest.is_confined);
                    nearer.into_iter().for_each(|nearer| *url = nearer);
                }
                _ => {}
            }
            if shard.send(Message::Text(text)).await.is_err() {
                return Ending::Invalid;
            }
        }
    }

    async fn accept(&self) -> WebSocketStream<TcpStream> {
        let check = |request: &Request, response: Response| {
            if request.uri().path() == self.path { Ok(response) } else { Err(ErrorResponse::new(None)) }
        };
        loop {
            let Ok((socket, _)) = self.listener.accept().await else {
                tokio::time::sleep(HANDSHAKE_PATIENCE).await;
                continue;
            };
            let _ = socket.set_nodelay(true);
            if let Ok(Ok(shard)) =
                timeout(HANDSHAKE_PATIENCE, tokio_tungstenite::accept_hdr_async(socket, check)).await
            {
                return shard;
            }
        }
    }
}

/// serenity asks for large events to be compressed, which would hide READY from us.
fn uncompressed(said: &str) -> Message {
    let mut frame: serde_json::Value = serde_json::from_str(said).unwrap_or_default();
    if let Some(compress) = frame.pointer_mut("/d/compress") {
        *compress = false.into();
    }
    Message::text(frame.to_string())
}

fn resume_url(ready: &str) -> Option<Url> {
    serde_json::from_str::<serde_json::Value>(ready).ok()?["resume_gateway_url"].as_str()?.parse().ok()
}

async fn dial(client: &Client, mut url: Url) -> anyhow::Result<WebSocketStream<Upgraded>> {
    url.set_query(Some(&format!("v={}&encoding=json", serenity::constants::GATEWAY_VERSION)));
    let _ = url.set_scheme(if url.scheme() == "ws" { "http" } else { "https" });
    let request = client
        .get(url)
        .header(header::CONNECTION, "upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, generate_key());
    let response = request.send().await?;
    ensure!(response.status() == StatusCode::SWITCHING_PROTOCOLS, "HTTP {}", response.status());
    Ok(WebSocketStream::from_raw_socket(response.upgrade().await?, Role::Client, None).await)
}
