//! The web console: pages made on the server, kept current by server-sent events.
//!
//! ```text
//! guard (host, origin) ─▶ visitor (cookie, write key) ─▶ thread (may they read it?) ─▶ page or input ─▶ inbox
//! ```

mod board;
mod files;
mod guard;
mod highlight;
mod input;
mod live;
mod markdown;
mod page;
mod patch;
mod post;
mod review;
mod sign_in;
mod thread;
mod timeline;
mod transcript;
mod usage;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use threadkeeper_actors::Task;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use url::Url;

#[cfg(any(test, feature = "fuzz"))]
pub use self::{highlight::highlight, markdown::markdown, patch::parse as parse_patch};
use crate::bridge::{Inbox, http};
use crate::config::Config;
use crate::render::Renderer;

const MAX_CONNECTIONS: usize = 400;
/// For the head of a request.
const PATIENCE: Duration = Duration::from_secs(10);

/// A console that has its port, and no bridge yet.
pub struct Listener {
    socket: TcpListener,
    /// As people open it.
    address: Url,
}

struct Console {
    inbox: Inbox,
    address: Url,
    failures: Mutex<sign_in::Failures>,
    streams: Arc<Semaphore>,
    uploads: Semaphore,
}

type Shared = Arc<Console>;

/// `None` if the console is off.
pub async fn listen(config: &Config) -> anyhow::Result<Option<Listener>> {
    let Some(web) = &config.web else { return Ok(None) };
    let socket = TcpListener::bind(web.listen).await;
    let socket =
        socket.with_context(|| format!("cannot listen on {}, so change `web.listen`", web.listen))?;
    let local: SocketAddr = socket.local_addr()?;
    let address = web.public_url.clone().map_or_else(|| format!("http://{local}").parse(), Ok)?;
    Ok(Some(Listener { socket, address }))
}

impl Listener {
    pub fn serve(self, inbox: Inbox) -> Task {
        let Self { socket, address } = self;
        tracing::info!("The console is at {address}. To sign in, run `threadkeeper web`.");
        inbox.provide_console(address.clone());
        let (streams, uploads) =
            (Arc::new(Semaphore::new(live::MAX_STREAMS)), Semaphore::new(input::MAX_UPLOADS));
        let console = Arc::new(Console { inbox, address, failures: Mutex::default(), streams, uploads });
        Task::spawn(http::serve(socket, routes(console), MAX_CONNECTIONS, PATIENCE))
    }
}

fn routes(console: Shared) -> Router {
    let asset = |kind, text: &'static str| get(([(header::CONTENT_TYPE, kind)], text));
    let missing = async |State(console): State<Shared>| console.problem(StatusCode::NOT_FOUND, "web-no-page");
    Router::new()
        .route("/", get(board::show))
        .route("/live", get(board::live))
        .route("/search", get(board::search))
        .route("/usage", get(usage::show))
        .route("/threads", post(input::begin))
        .route("/threads/{thread}", get(thread::show))
        .route("/threads/{thread}/live", get(thread::live))
        .route("/threads/{thread}/messages", post(input::send))
        .route("/threads/{thread}/clicks", post(input::click))
        .route("/threads/{thread}/typing", post(input::typing))
        .route("/threads/{thread}/file", get(files::serve))
        .route("/threads/{thread}/review", get(review::show))
        .route("/threads/{thread}/timeline", get(timeline::show))
        .route("/threads/{thread}/why", get(timeline::why))
        .route("/sign-in", get(sign_in::offer).post(sign_in::accept))
        .route("/sign-out", post(sign_in::leave))
        .route("/app.css", asset("text/css; charset=utf-8", include_str!("app.css")))
        .route("/app.js", asset("text/javascript; charset=utf-8", include_str!("app.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("icon.svg")))
        .fallback(missing)
        // Each field has a bound of its own.
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn_with_state(console.clone(), guard::guard))
        .with_state(console)
}

impl Console {
    fn renderer(&self) -> Renderer {
        self.inbox.config().renderer()
    }
}
