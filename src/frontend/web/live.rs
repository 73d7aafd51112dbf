//! Keeping an open page current. Each event is a run of elements, which replace those that have their ids.
//!
//! Nothing is queued for a page: the next event is made only once the last has been taken. So a stalled browser
//! holds one connection, and nothing else.

use std::convert::Infallible;
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use tokio::time::{sleep, timeout};

use super::Shared;
use super::page::Problem;

pub const MAX_STREAMS: usize = 300;
/// This often an event is sent even if this host has committed nothing. The page then knows that it is connected,
/// and learns of what other hosts did.
const PULSE: Duration = Duration::from_secs(15);
/// Each open page adds this to every page's pause, so all together take a fixed share of the bridge's time.
const PAUSE_FOR_EACH: Duration = Duration::from_millis(10);

pub trait Source: Send + 'static {
    /// The least time from a change to its event, in which further changes join it.
    const PAUSE: Duration;

    fn changed(&mut self) -> impl Future<Output = ()> + Send;
    /// What is new since the last call. After an error the stream ends, and the page finds out why by itself.
    fn update(&mut self) -> impl Future<Output = Result<String, Problem>> + Send;
}

pub fn respond<S: Source>(console: &Shared, source: S) -> Result<Response, Problem> {
    let permit = console.streams.clone().try_acquire_owned();
    let permit =
        permit.map_err(|_| console.problem(StatusCode::SERVICE_UNAVAILABLE, "web-too-many-pages"))?;
    let events = stream::unfold((source, permit, true), |(mut source, permit, is_first)| async move {
        if !is_first && timeout(PULSE, source.changed()).await.is_ok() {
            let open = MAX_STREAMS - permit.semaphore().available_permits();
            // Were all to wake at once, a turn could have to wait for every one.
            sleep(S::PAUSE + (PAUSE_FOR_EACH * open as u32).mul_f32(0.5 + fastrand::f32())).await;
        }
        // A blank event would not be dispatched, and a carriage return would end a line of it.
        let event =
            Event::default().data(format!("<!---->{}", source.update().await.ok()?.replace('\r', "")));
        Some((Ok::<_, Infallible>(event), (source, permit, false)))
    });
    Ok(([("x-accel-buffering", "no")], Sse::new(events)).into_response())
}
