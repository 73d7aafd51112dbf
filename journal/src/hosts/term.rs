//! A host's own, cautious view of its lease.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::{Duration, Instant, SystemTime};

/// One unbroken stretch of holding the lease. It ends before the database says so, and once it has
/// ended it never resumes. The default is that of a host with no others, and has no end.
#[derive(Clone, Debug, Default)]
pub struct Term(Option<Arc<Mutex<End>>>);

/// The monotonic clock stands still while a machine sleeps, and the wall clock can be set back.
/// Whichever runs out first counts.
#[derive(Clone, Copy, Debug)]
pub(super) struct End(Instant, SystemTime);

impl End {
    pub fn after(span: Duration) -> Self {
        Self(Instant::now() + span, SystemTime::now() + span)
    }

    fn has_come(self) -> bool {
        Instant::now() >= self.0 || SystemTime::now() >= self.1
    }
}

impl Term {
    pub(super) fn until(end: End) -> Self {
        Self(Some(Arc::new(Mutex::new(end))))
    }

    /// Makes it last until `end`. If it is over, a new term takes its place.
    pub(super) fn renew(&mut self, end: End) {
        let extended = self.end().filter(|old| !old.has_come()).map(|mut old| *old = end);
        if extended.is_none() {
            *self = Self::until(end);
        }
    }

    fn end(&self) -> Option<MutexGuard<'_, End>> {
        self.0.as_ref().map(|end| end.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn is_over(&self) -> bool {
        self.end().is_some_and(|end| end.has_come())
    }

    /// Drops `job` when the term ends. The clock is read before each of the job's steps, so a process
    /// that was frozen past the end takes no further one.
    pub async fn limit<T>(self, job: impl Future<Output = T>) -> Option<T> {
        let ending = async {
            while let Some(at) = self.end().map(|end| end.0) {
                tokio::time::sleep_until(at.into()).await;
                tokio::task::yield_now().await;
            }
            std::future::pending::<()>().await;
        };
        let (mut job, mut ending) = (pin!(job), pin!(ending));
        poll_fn(|cx| {
            // Polled only so that we are woken when the end comes.
            let _ = ending.as_mut().poll(cx);
            if self.is_over() { Poll::Ready(None) } else { job.as_mut().poll(cx).map(Some) }
        })
        .await
    }
}
