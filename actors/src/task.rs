//! Background work that belongs to somebody.

use std::panic::AssertUnwindSafe;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::sync::SetOnce;
use tokio_util::task::AbortOnDropHandle;

static FIRST_PANIC: SetOnce<String> = SetOnce::const_new();

/// Returns once a [`Task`] has panicked, with its message. Nothing restarts a task, so the service must then end:
/// to its threads that is a crash like any other.
pub async fn first_panic() -> &'static str {
    FIRST_PANIC.wait().await
}

/// A task that is cancelled when its owner drops it. ractor skips `post_stop` after a panic, so
/// whatever an actor starts must end this way.
#[derive(Debug)]
pub struct Task(AbortOnDropHandle<()>);

impl Task {
    pub fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(AbortOnDropHandle::new(tokio::spawn(async {
            if let Err(panic) = AssertUnwindSafe(work).catch_unwind().await {
                let message =
                    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                let _ = FIRST_PANIC.set(message.unwrap_or_default().to_owned());
            }
        })))
    }

    /// Lets the task run to its own end. A panic is still seen.
    pub fn detach(self) {
        drop(self.0.detach());
    }

    pub fn after(delay: Duration, action: impl FnOnce() + Send + 'static) -> Self {
        Self::spawn(async move {
            tokio::time::sleep(delay).await;
            action();
        })
    }
}

/// The pause before try number `attempt + 1`: it doubles from `first` up to `most`.
pub fn backoff(attempt: u32, first: Duration, most: Duration) -> Duration {
    first.saturating_mul(2u32.saturating_pow(attempt)).min(most)
}

/// Spaces out the attempts of something that keeps failing.
#[derive(Default)]
pub(crate) struct Failures {
    in_a_row: u32,
    last: Option<Instant>,
}

impl Failures {
    const LONGEST_PAUSE: Duration = Duration::from_secs(10);

    /// Counts a failure, and says how long to wait.
    pub fn pause(&mut self) -> Duration {
        let is_recent =
            self.last.replace(Instant::now()).is_some_and(|last| last.elapsed() < 3 * Self::LONGEST_PAUSE);
        self.in_a_row = if is_recent { self.in_a_row + 1 } else { 0 };
        backoff(self.in_a_row, Duration::from_millis(100), Self::LONGEST_PAUSE)
    }
}
