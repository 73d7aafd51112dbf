//! Serves HTTP within bounds, which `axum::serve` has none of.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

const MAX_HEAD_BYTES: usize = 16 << 10;

/// A client that takes longer than `patience` to begin a request is dropped, or a few could take up all the room.
pub async fn serve(listener: TcpListener, routes: Router, max_clients: usize, patience: Duration) {
    let clients = Arc::new(Semaphore::new(max_clients));
    while let Ok(permit) = clients.clone().acquire_owned().await {
        let Ok((client, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_secs(1)).await;
            continue;
        };
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(patience)
            .max_buf_size(MAX_HEAD_BYTES)
            .keep_alive(false);
        let serving = http.serve_connection(TokioIo::new(client), TowerToHyperService::new(routes.clone()));
        tokio::spawn(async move { drop((serving.await, permit)) });
    }
}
