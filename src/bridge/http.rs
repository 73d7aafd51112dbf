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

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpStream;

    use super::*;

    #[tokio::test]
    async fn a_client_beyond_the_bound_waits_until_a_silent_one_is_dropped() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(serve(listener, Router::new(), 1, Duration::from_millis(300)));
        let silent = TcpStream::connect(address).await.unwrap().into_std().unwrap();
        let (mut next, mut response) = (TcpStream::connect(address).await.unwrap(), String::new());
        next.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
        next.read_to_string(&mut response).await.unwrap();
        assert!(response.starts_with("HTTP/1.1 404"), "{response}");
        assert_eq!(silent.peek(&mut [0]).ok(), Some(0), "it is closed");
    }
}
