//! A stop that needs no journal. The ordinary one waits for the disk, behind every earlier message.

use std::time::Duration;

use threadkeeper_actors::Call;
use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_journal::{MessageId, StreamId};

use super::Inbox;
use crate::bridge::commands::{self, Parsed};
use crate::render::t;

/// The stop's own commit may be the first to fail, and one that fails for less than this has been tried again.
const PATIENCE: Duration = Duration::from_secs(2);

impl Inbox {
    /// Whether `text` asks to stop an agent of ours.
    pub fn is_stop(&self, stream: StreamId, text: &str) -> bool {
        matches!(commands::parse(text), Parsed::Command(spec, _) if spec.name == "stop")
            && ThreadDir::of(&self.config().data_dir, stream).is_inhabited()
    }

    /// For a stop from somebody who may act, beside submitting it: ends the agent if the journal is failing.
    pub async fn stop_if_journal_fails(&self, stream: StreamId, id: MessageId, is_admin: bool) {
        tokio::time::sleep(PATIENCE).await;
        let (config, journal) = (self.config(), &self.bridge.journal);
        let is_reserved = config
            .discord
            .admin_commands
            .iter()
            .any(|name| commands::find(name).is_some_and(|it| it.name == "stop"));
        let is_failing = journal.member().is_none() && journal.failure().borrow().is_some();
        if is_failing && (is_admin || !is_reserved) {
            ThreadDir::of(&config.data_dir, stream).sweep().await;
            for body in &config.renderer().remark(&t!(config.renderer(), "stopped-unrecorded")) {
                let _ = self.bridge.chat.call(stream, Call::Send { nonce: &format!("s{id}"), body }).await;
            }
        }
    }
}
