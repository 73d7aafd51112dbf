//! The HTTP server, and the handle through which a test steers and watches it.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use axum::extract::{DefaultBodyLimit, State};
use axum::routing::{MethodRouter, post};
use axum::{Json, Router};
use serde_json::json;
use tokio::sync::oneshot;

use crate::request::Request;
use crate::script::Scripts;
use crate::step::Step;
use crate::wire::{self, Api};

/// Room for a conversation with a few large images.
const MAX_BODY_BYTES: usize = 64 << 20;

/// Generous, because an agent can take a quarter of a minute to start on a busy machine.
const WAIT_LIMIT: Duration = Duration::from_secs(90);

/// A model server on a loopback port. It stops when dropped.
pub struct Model {
    address: SocketAddr,
    shared: Arc<Shared>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

#[derive(Default)]
struct Shared {
    stage: Mutex<Stage>,
    request_arrived: Condvar,
}

#[derive(Default)]
struct Stage {
    scripts: Scripts,
    requests: Vec<Request>,
}

impl Model {
    /// Starts serving on a thread of its own, so the caller needs no async runtime.
    pub fn start() -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a loopback port is free");
        let address = listener.local_addr().expect("a bound socket has an address");
        let shared = Arc::<Shared>::default();
        let router = router(Arc::clone(&shared));
        let (stop, stopped) = oneshot::channel();
        let thread = thread::spawn(|| serve(listener, router, stopped).expect("the model server runs"));
        Self { address, shared, running: Some((stop, thread)) }
    }

    /// The server's origin, such as `http://127.0.0.1:4000`. The APIs are under `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Adds steps to the script for `cue`.
    ///
    /// A request plays the next step of the script whose cue is in the newest user text that holds any
    /// cue, so a message without one carries on the earlier script. Each step plays once. With no script,
    /// or no steps left, the reply is "ok". Agents add text in the user's name, such as the date and the
    /// working directory, so a cue should be a distinctive phrase.
    pub fn script(&self, cue: impl Into<String>, steps: impl IntoIterator<Item = Step>) {
        self.shared.stage().scripts.extend(cue.into(), steps);
    }

    /// Every request so far, oldest first, side requests included.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.stage().requests.clone()
    }

    /// Returns the first request, past or future, that is part of a turn and satisfies `matches`.
    ///
    /// # Panics
    ///
    /// If there is none within 90 seconds. The message names `what` and lists the requests that did come.
    #[track_caller]
    pub fn wait_for(&self, what: &str, matches: impl Fn(&Request) -> bool) -> Request {
        let deadline = Instant::now() + WAIT_LIMIT;
        let mut stage = self.shared.stage();
        loop {
            if let Some(request) = stage.requests.iter().find(|request| !request.is_side && matches(request))
            {
                return request.clone();
            }
            let Some(left) = deadline.checked_duration_since(Instant::now()) else {
                let seen: Vec<_> = stage.requests.iter().map(outline).collect();
                panic!("the model waited {WAIT_LIMIT:?} for {what}, and saw only {seen:#?}");
            };
            (stage, _) =
                self.shared.request_arrived.wait_timeout(stage, left).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // If the thread panicked, it has already said why.
            let _ = thread.join();
        }
    }
}

impl Shared {
    /// A test that fails while it holds the lock leaves nothing half done, so poison is ignored.
    fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn outline(request: &Request) -> String {
    let kind = if request.is_side { "side request" } else { "request" };
    let newest = request.prompts().pop().unwrap_or_default();
    format!("{kind} to {} with cue {:?}: {newest:.200}", request.model, request.cue)
}

/// Dropping the runtime closes every connection. A graceful shutdown would wait on hanging steps for ever.
fn serve(listener: TcpListener, router: Router, stopped: oneshot::Receiver<()>) -> std::io::Result<()> {
    listener.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let server = axum::serve(tokio::net::TcpListener::from_std(listener)?, router);
        tokio::select! {
            result = server => result,
            _ = stopped => Ok(()),
        }
    })
}

fn router(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/v1/messages", endpoint(Api::Messages))
        .route(
            "/v1/messages/count_tokens",
            post(async || Json(json!({ "input_tokens": wire::INPUT_TOKENS }))),
        )
        .route("/v1/responses", endpoint(Api::Responses))
        .route("/v1/chat/completions", endpoint(Api::Chat))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(shared)
}

fn endpoint(api: Api) -> MethodRouter<Arc<Shared>> {
    post(move |State(shared): State<Arc<Shared>>, body: String| async move {
        // An agent sends back the half of a pair that it was given.
        let body =
            serde_json::from_str(&body).or_else(|_| serde_json::from_str(&body.replace(r"\ud83d", "?")));
        let mut request = Request::new(body.expect("an agent sends JSON"));
        let mut stage = shared.stage();
        let reply = stage.scripts.answer(&mut request);
        let response = api.respond(&request, &reply);
        stage.requests.push(request);
        shared.request_arrived.notify_all();
        response
    })
}
