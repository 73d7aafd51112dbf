//! Holds a request back once its host's lease has run out.
//!
//! A request is written by the connection's own task. If the process was frozen in between, that task wakes with
//! the request in hand, whatever became of its sender. Another host may have posted the same long since.

use std::pin::Pin;
use std::task::{Context, Poll};

use http_body::{Body, Frame, SizeHint};

/// Makes the body of `request` fail if it `is_over` by the time it is written. Discord acts on no half of a request.
pub fn fence(request: &mut reqwest::Request, is_over: impl Fn() -> bool + Send + Sync + Unpin + 'static) {
    *request.body_mut() = request.body_mut().take().map(|body| reqwest::Body::wrap(Fenced { body, is_over }));
}

struct Fenced<F> {
    body: reqwest::Body,
    is_over: F,
}

impl<F: Fn() -> bool + Unpin> Body for Fenced<F> {
    type Data = <reqwest::Body as Body>::Data;
    type Error = Box<dyn std::error::Error + Send + Sync>;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Self::Data>, Self::Error>>> {
        if (self.is_over)() {
            return Poll::Ready(Some(Err("this host's lease has run out".into())));
        }
        Pin::new(&mut self.body).poll_frame(cx).map_err(Into::into)
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn a_request_that_was_made_in_time_is_not_written_too_late() {
        for is_over in [false, true] {
            let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
            let client =
                reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(1)).build().unwrap();
            let mut request = client
                .post(format!("http://{}", server.local_addr().unwrap()))
                .body("the reply")
                .build()
                .unwrap();
            fence(&mut request, move || is_over);
            assert!(client.execute(request).await.is_err());
            drop(client);
            let reading = tokio::task::spawn_blocking(move || {
                let mut received = String::new();
                let _ = server.accept().unwrap().0.read_to_string(&mut received);
                received
            });
            assert_eq!(reading.await.unwrap().ends_with("the reply"), !is_over);
        }
    }
}
