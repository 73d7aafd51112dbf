//! `/healthz` and `/metrics`.
//!
//! Each connection gets one answer. That takes less code than putting a bound on a general server's
//! connections and on the time that a client may take.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;
use threadkeeper_actors::Task;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::timeout;

use super::Instance;
use super::status::{Gateway, Status};

const MAX_CLIENTS: usize = 16;
const MAX_REQUEST_BYTES: u64 = 16 << 10;
const CLIENT_PATIENCE: Duration = Duration::from_secs(10);
const COMMIT_PATIENCE: Duration = Duration::from_secs(5);
/// A commit vouches for the journal this long, so that no flood of requests is a flood of commits.
const COMMIT_COUNTS_FOR: Duration = Duration::from_secs(1);
const TEXT: &str = "text/plain; charset=utf-8";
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
    let server = Arc::new(Server { instance: instance.clone(), last_commit: Mutex::default() });
    let clients = Arc::new(Semaphore::new(MAX_CLIENTS));
    Ok(Some(Task::spawn(async move {
        while let Ok(permit) = clients.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((client, _)) => {
                    let serving = timeout(CLIENT_PATIENCE, server.clone().serve(client));
                    tokio::spawn(async move { drop((serving.await, permit)) });
                }
                Err(_) => tokio::time::sleep(Duration::from_secs(1)).await,
            }
        }
    })))
}

impl Server {
    async fn serve(self: Arc<Self>, mut client: TcpStream) -> std::io::Result<()> {
        let mut lines = BufReader::new((&mut client).take(MAX_REQUEST_BYTES)).lines();
        let request = lines.next_line().await?.unwrap_or_default();
        while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}

        let mut words = request.split([' ', '?']);
        let method = words.next().unwrap_or_default();
        let unavailable = |problem| ("503 Service Unavailable", TEXT, problem + "\n");
        let (status, kind, body): (_, _, String) = match (method, words.next().unwrap_or_default()) {
            ("GET" | "HEAD", "/healthz") => {
                self.health().await.map_or_else(unavailable, |()| ("200 OK", TEXT, "ok\n".into()))
            }
            ("GET" | "HEAD", "/metrics") => self
                .instance
                .status()
                .await
                .map_or_else(unavailable, |status| ("200 OK", OPEN_METRICS, metrics(&status))),
            _ => ("404 Not Found", TEXT, "try GET /healthz or GET /metrics\n".into()),
        };
        let head = format!(
            "HTTP/1.1 {status}\r\ncontent-type: {kind}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
            body.len()
        );
        client.write_all((head + if method == "HEAD" { "" } else { &body }).as_bytes()).await
    }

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
