//! `/healthz` and `/metrics`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;
use threadkeeper_actors::Task;
use tokio::net::TcpListener;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::Instance;
use super::status::{Gateway, Status};
use crate::bridge::http;

const MAX_CLIENTS: usize = 16;
const CLIENT_PATIENCE: Duration = Duration::from_secs(10);
const COMMIT_PATIENCE: Duration = Duration::from_secs(5);
/// A commit vouches for the journal this long, so that no flood of requests is a flood of commits.
const COMMIT_COUNTS_FOR: Duration = Duration::from_secs(1);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

struct Server {
    instance: Arc<Instance>,
    last_commit: Mutex<Option<Instant>>,
}

pub async fn start(address: Option<SocketAddr>, instance: &Arc<Instance>) -> anyhow::Result<Option<Task>> {
    let Some(address) = address else { return Ok(None) };
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}, so change `monitoring.listen`"))?;
    let _ = instance.monitoring.set(listener.local_addr()?);
    let routes = Router::new()
        .route("/healthz", get(health))
        .route("/metrics", get(figures))
        .fallback((StatusCode::NOT_FOUND, "try GET /healthz or GET /metrics\n"))
        .with_state(Arc::new(Server { instance: instance.clone(), last_commit: Mutex::default() }));
    Ok(Some(Task::spawn(http::serve(listener, routes, MAX_CLIENTS, CLIENT_PATIENCE))))
}

async fn health(State(server): State<Arc<Server>>) -> impl IntoResponse {
    server.health().await.map(|()| "ok\n").map_err(unavailable)
}

async fn figures(State(server): State<Arc<Server>>) -> impl IntoResponse {
    let status = server.instance.status().await;
    status.map(|status| ([(header::CONTENT_TYPE, OPEN_METRICS)], metrics(&status))).map_err(unavailable)
}

fn unavailable(problem: String) -> (StatusCode, String) {
    (StatusCode::SERVICE_UNAVAILABLE, problem + "\n")
}

impl Server {
    async fn health(&self) -> Result<(), String> {
        let committing = async {
            let mut last = self.last_commit.lock().await;
            if last.is_none_or(|at| at.elapsed() > COMMIT_COUNTS_FOR) {
                self.instance.commit_pulse().await.ok()?;
                *last = Some(Instant::now());
            }
            Some(())
        };
        timeout(COMMIT_PATIENCE, committing).await.ok().flatten().ok_or("journal: cannot commit")?;
        match self.instance.gateway() {
            _ if self.instance.journal.term().is_over() => Err("lease: not held".into()),
            Gateway::LoggingIn | Gateway::Connecting => Err("gateway: not connected".into()),
            _ => Ok(()),
        }
    }
}

fn metrics(status: &Status) -> String {
    let mut registry = Registry::with_prefix("threadkeeper");
    registry.register("build", "The running binary", Info::new(vec![("version", status.version.clone())]));
    let number = |count: usize| i64::try_from(count).unwrap_or(i64::MAX);
    for (name, help, value) in [
        ("start_time_seconds", "When the bridge started, in Unix time", status.started.as_second()),
        (
            "gateway_connected",
            "Whether Discord's gateway is connected",
            (status.gateway == Gateway::Connected).into(),
        ),
        ("live_agents", "Agents that are running, at work or idle", number(status.live_agents)),
        ("queued_messages", "Accepted messages that have yet to run", number(status.backlog.queued)),
        (
            "undelivered_replies",
            "Posts and edits that have yet to reach Discord",
            number(status.backlog.undelivered),
        ),
    ] {
        registry.register(name, help, ConstGauge::new(value));
    }
    let threads = Family::<Vec<(&str, String)>, Gauge>::default();
    for (state, count) in &status.backlog.threads {
        threads.get_or_create(&vec![("state", state.clone())]).set(number(*count));
    }
    registry.register("threads", "Threads, by state", threads);

    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).expect("a string takes any text");
    text
}
