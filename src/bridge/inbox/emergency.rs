//! A stop that needs no journal. The ordinary one waits for the disk, behind every earlier message.

use std::time::Duration;

use threadkeeper_actors::Call;
use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_journal::{MessageId, StreamId, check_room};
use tokio::time::timeout;

use super::Inbox;
use crate::bridge::commands::{self, Parsed};
use crate::render::t;

/// An ordinary stop is on disk long before this.
const PATIENCE: Duration = Duration::from_secs(2);

/// Longer than the pause between two tries of a commit.
const FAILURE_PATIENCE: Duration = Duration::from_secs(12);

impl Inbox {
    /// Whether `text` asks to stop an agent of ours.
    pub fn is_stop(&self, stream: StreamId, text: &str) -> bool {
        matches!(commands::parse(text), Parsed::Command(spec, _) if spec.name == "stop")
            && ThreadDir::of(&self.config().data_dir, stream).is_inhabited()
    }

    /// For a stop from somebody who may act, beside submitting it: ends the agent if the journal is failing.
    pub async fn stop_if_journal_fails(&self, stream: StreamId, id: MessageId, is_admin: bool) {
        let (config, journal) = (self.config(), &self.bridge.journal);
        let is_reserved = commands::is_reserved(&config, "stop");
        if journal.member().is_some() || (is_reserved && !is_admin) {
            return;
        }
        tokio::time::sleep(PATIENCE).await;
        let is_handled = timeout(PATIENCE, self.has_handled(id)).await == Ok(true);
        // A stop that was journaled cannot reach an agent whose keeper has no room to log it.
        if check_room(&config.data_dir).is_err()
            || (!is_handled
                && timeout(FAILURE_PATIENCE, journal.failure().wait_for(Option::is_some)).await.is_ok())
        {
            ThreadDir::of(&config.data_dir, stream).sweep().await;
            for body in &config.renderer().remark(&t!(config.renderer(), "stopped-unrecorded")) {
                let _ = self.bridge.chat.call(stream, Call::Send { nonce: &format!("s{id}"), body }).await;
            }
        }
    }
}
