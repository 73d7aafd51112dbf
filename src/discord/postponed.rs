//! Discord before we have logged in. The actors start without it, so that they attach to their keepers
//! even while it is out of reach.

use std::sync::Arc;

use threadkeeper_actors::{Call, Chat, Failure};
use threadkeeper_journal::{Body, MessageId, StreamId};
use tokio::sync::SetOnce;

use super::Api;

#[derive(Default)]
pub struct Postponed(SetOnce<Arc<Api>>);

impl Postponed {
    pub fn fulfil(&self, api: Arc<Api>) {
        let _ = self.0.set(api);
    }
}

#[async_trait::async_trait]
impl Chat for Postponed {
    fn serves(&self, stream: StreamId) -> bool {
        !crate::terminal::is_terminal_thread(stream)
    }

    async fn call(&self, stream: StreamId, call: Call<'_>) -> Result<Option<MessageId>, Failure> {
        self.0.wait().await.call(stream, call).await
    }

    async fn find(
        &self,
        stream: StreamId,
        after: Option<MessageId>,
        body: &Body,
    ) -> Result<Option<MessageId>, Failure> {
        self.0.wait().await.find(stream, after, body).await
    }

    async fn link(&self, stream: StreamId, message: MessageId) -> Option<String> {
        self.0.get()?.link(stream, message).await
    }
}
