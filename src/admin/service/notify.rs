//! What the bridge tells systemd. Outside a service, all of this does nothing.

use std::sync::Arc;

use sd_notify::NotifyState;
use threadkeeper_actors::Task;

use crate::admin::Instance;

pub fn ready() {
    tell(NotifyState::Ready);
}

pub fn reloading() {
    tell(NotifyState::Reloading);
}

/// Reports in after each commit of its own, so a bridge whose journal is stuck or failing is restarted.
/// Unless a watchdog was asked for, there is no task, and so no timer and no commit.
pub fn feed_watchdog(instance: &Arc<Instance>) -> Option<Task> {
    let (limit, instance) =
        (sd_notify::watchdog_enabled().filter(|limit| !limit.is_zero())?, instance.clone());
    Some(Task::spawn(async move {
        loop {
            if instance.commit_pulse().await.is_ok() {
                tell(NotifyState::Watchdog);
            }
            tokio::time::sleep(limit / 3).await;
        }
    }))
}

fn tell(state: NotifyState<'_>) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!(%error, "cannot reach the service manager");
    }
}
