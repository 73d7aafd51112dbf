//! Boards that keep themselves current: one message in each of a few channels.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use threadkeeper_actors::{Call, Failure};
use threadkeeper_journal::{Body, MessageId, StreamId, Undeliverable};

use super::Bridge;
use super::access::Readers;
use super::overview::board_text;

/// The notes that hold each channel's board, or 0.
const NOTES: &str = "board:";
pub const MAX_BOARDS: usize = 10;
/// The request budget: a board is edited at most this often, and only if its text has changed.
const EDIT_EVERY: Duration = Duration::from_secs(10);
/// Discord allows few edits to a message that is over an hour old, and says when.
const LONGEST_PAUSE: Duration = Duration::from_mins(10);
/// For what changes with no commit of ours: permissions, other hosts' threads and the age of a failure.
const LOOK_EVERY: Duration = Duration::from_mins(5);

impl Bridge {
    pub(super) async fn pinned_boards(&self) -> Vec<(StreamId, MessageId)> {
        let notes = self.journal.read(|reader| reader.notes(NOTES)).await.unwrap_or_default().into_iter();
        notes
            .filter(|(_, message)| *message != 0)
            .filter_map(|(channel, message)| Some((channel.parse().ok()?, MessageId(message))))
            .collect()
    }

    /// Replaces the channel's board, if it has one. False if the bot may not pin it, which a person then can.
    pub(super) async fn pin_board(&self, channel: StreamId, asked_by: MessageId) -> anyhow::Result<bool> {
        let body = self.board_for(channel).await?;
        let sent = self.chat.call(channel, Call::Send { nonce: &format!("b{asked_by}"), body: &body }).await;
        let message = sent.map_err(|failure| anyhow::anyhow!("{failure:?}"))?.unwrap_or_default();
        self.set_board(channel, message).await?;
        Ok(self.chat.call(channel, Call::Pin { message }).await.is_ok())
    }

    /// With `MessageId(0)` it has none.
    pub(super) async fn set_board(&self, channel: StreamId, message: MessageId) -> anyhow::Result<()> {
        let earlier = self
            .pinned_boards()
            .await
            .into_iter()
            .find(|(of, earlier)| *of == channel && *earlier != message);
        self.journal.set_note(format!("{NOTES}{channel}"), message.0).await?;
        self.boards_changed.notify_one();
        if let Some((_, message)) = earlier {
            let _ = self.chat.call(channel, Call::Remove { message }).await;
        }
        Ok(())
    }

    async fn board_for(&self, channel: StreamId) -> anyhow::Result<Body> {
        let (board, renderer) =
            (self.board(Readers { asker: None, channel: Some(channel) }).await?, self.config().renderer());
        let text = |most| {
            format!(
                "{}\n{}",
                board_text(&renderer, &board, most),
                crate::render::t!(renderer, "board-pinned")
            )
        };
        let fitting =
            [10, 5, 2].into_iter().map(|most| renderer.remark(&text(most))).find(|bodies| bodies.len() == 1);
        Ok(fitting.unwrap_or_else(|| renderer.remark(&text(0))).swap_remove(0))
    }
}

/// Runs beside the bridge, for as long as it does. With no board it does not even listen.
pub async fn keep_current(bridge: Arc<Bridge>) {
    let mut shown = HashMap::<MessageId, Body>::new();
    loop {
        let (mut commits, boards) = (bridge.router.commits().subscribe(), bridge.pinned_boards().await);
        shown.retain(|message, _| boards.iter().any(|(_, board)| board == message));
        let (mut pause, mut is_current) = (EDIT_EVERY, true);
        // Among several hosts, the first that is alive does this.
        let is_ours = bridge.journal.member().is_none_or(|us| {
            us.roster().0.iter().find(|host| host.is_alive()).is_none_or(|first| first.name == us.name())
        });
        for &(channel, message) in
            boards.iter().filter(|(channel, _)| is_ours && bridge.chat.serves(*channel))
        {
            bridge.directory.wait().await;
            let Some(body) =
                bridge.board_for(channel).await.ok().filter(|body| shown.get(&message) != Some(body))
            else {
                continue;
            };
            match bridge.chat.call(channel, Call::Edit { message, body: &body }).await {
                Ok(_) => drop(shown.insert(message, body)),
                Err(Failure::Refused(why))
                    if matches!(why, Undeliverable::ThreadGone {})
                        || why.error().contains("Unknown Message") =>
                {
                    drop(bridge.set_board(channel, MessageId(0)).await)
                }
                Err(Failure::Refused(_)) => {}
                Err(Failure::RateLimited(wait)) => {
                    (pause, is_current) = (wait.clamp(pause, LONGEST_PAUSE), false)
                }
                Err(Failure::Doubtful(_)) => is_current = false,
            }
        }
        if boards.is_empty() && bridge.journal.member().is_none() {
            bridge.boards_changed.notified().await;
            continue;
        }
        tokio::time::sleep(pause).await;
        if is_current && bridge.journal.member().is_none() {
            let _ = tokio::time::timeout(LOOK_EVERY, commits.changed()).await;
        }
    }
}
