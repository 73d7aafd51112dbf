//! Background work that belongs to somebody.

use std::time::Duration;

/// A task that is cancelled when its owner drops it. ractor skips `post_stop` after a panic, so
/// whatever an actor starts must end this way.
#[derive(Debug)]
pub struct Task(tokio::task::JoinHandle<()>);

impl Task {
    pub fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work))
    }

    pub fn after(delay: Duration, action: impl FnOnce() + Send + 'static) -> Self {
        Self::spawn(async move {
            tokio::time::sleep(delay).await;
            action();
        })
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// The pause before try number `attempt + 1`: it doubles from `first` up to `most`.
pub fn backoff(attempt: u32, first: Duration, most: Duration) -> Duration {
    first.saturating_mul(2u32.saturating_pow(attempt)).min(most)
}
