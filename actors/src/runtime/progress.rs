//! Typing, and edits to a turn's progress card. Both are best effort, and nothing waits for them.

use std::sync::Arc;
use std::time::Duration;

use threadkeeper_journal::{State, StreamId, Timestamp, Topic};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use super::{Call, Failure, RuntimeContext, ThreadView};
use crate::session::Session;

/// The indicator lasts ten seconds.
const TYPING_EVERY: Duration = Duration::from_secs(8);
/// An answer that comes sooner than this needs no indicator.
const TYPING_AFTER: Duration = Duration::from_millis(200);
const EDIT_EVERY: Duration = Duration::from_millis(1500);
/// Discord allows few edits to messages that are over an hour old.
const OLD_CARD: Duration = Duration::from_mins(55);
const EDIT_OLD_CARD_EVERY: Duration = Duration::from_mins(1);

pub(super) fn is_wanted(session: &Session) -> bool {
    let entry = session.turn().map(|turn| &turn.entry).or(session.queue.next());
    matches!(session.state(), State::Starting | State::Running) && !session.awaits_tree()
        && entry.is_some_and(|entry| !entry.is_monitor())
// Not while work waits for a usage limit to end.
&& (session.agent().is_some() || entry.is_some_and(|entry| entry.not_before.is_none()))
}

pub(super) async fn show(
    runtime: Arc<RuntimeContext>,
    stream: StreamId,
    mut view: watch::Receiver<ThreadView>,
) {
    let mut typing_at = Instant::now() + TYPING_AFTER;
    let mut shown = None;
    loop {
        let _ = timeout_at(typing_at, view.changed()).await;
        let ThreadView { session, preview } = view.borrow_and_update().clone();
        // What must arrive has the rate limit to itself.
        let may_post = session.outbox.undelivered() == 0;
        if Instant::now() >= typing_at {
            typing_at = Instant::now() + if may_post { TYPING_EVERY } else { EDIT_EVERY };
            if may_post {
                let _ = runtime.chat.call(stream, Call::Typing).await;
            }
        }
        let Some(turn) = session.turn().filter(|_| may_post) else { continue };
        let Some(message) = session.outbox.shown(Topic::Progress { turn: turn.id }) else { continue };
        let body = runtime.setup().renderer(session.project()).progress(&preview, &session);
        if shown.as_ref() != Some(&body) {
            let edited = runtime.chat.call(stream, Call::Edit { message, body: &body }).await;
            shown = Some(body);
            let is_old = Timestamp::now().since(turn.started) > OLD_CARD;
            let pause = if is_old { EDIT_OLD_CARD_EVERY } else { EDIT_EVERY };
            match edited {
                Ok(_) => sleep(pause).await,
                Err(Failure::RateLimited(wait)) => sleep(wait.max(pause)).await,
                Err(_) => sleep(EDIT_OLD_CARD_EVERY).await,
            }
        }
    }
}
