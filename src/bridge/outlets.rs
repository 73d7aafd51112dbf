//! Where each thread's posts go.

use std::sync::Arc;

use threadkeeper_actors::{Call, Chat, Failure};
use threadkeeper_journal::{Body, MessageId, StreamId, Undeliverable};
use tokio::sync::SetOnce;

/// The threads of no chat service that a bridge runs. Their front ends read the journal, so a post is delivered
/// as soon as it is there.
#[derive(Clone, Copy)]
pub enum LocalThreads {
    All,
    Only(StreamId),
    /// Among several hosts, they would be nobody's.
    None,
}

pub struct Outlets {
    /// Set once we have logged in. The actors start before that, so that they attach to their keepers even while
    /// the service is out of reach.
    pub chat_service: Option<Arc<SetOnce<Arc<dyn Chat>>>>,
    pub local: LocalThreads,
}

impl Outlets {
    async fn service_of(&self, stream: StreamId) -> Option<&Arc<dyn Chat>> {
        Some(self.chat_service.as_ref().filter(|_| !stream.is_local())?.wait().await)
    }
}

#[async_trait::async_trait]
impl Chat for Outlets {
    fn serves(&self, stream: StreamId) -> bool {
        match self.local {
            _ if !stream.is_local() => self.chat_service.is_some(),
            LocalThreads::All => true,
            LocalThreads::Only(only) => stream == only,
            LocalThreads::None => false,
        }
    }

    fn can_fall_behind(&self, stream: StreamId) -> bool {
        !stream.is_local()
    }

    async fn call(&self, stream: StreamId, call: Call<'_>) -> Result<Option<MessageId>, Failure> {
        match (self.service_of(stream).await, call) {
            (Some(service), _) => service.call(stream, call).await,
            (None, Call::Send { .. }) => Ok(Some(MessageId(0))),
            (None, Call::React { .. }) => {
                Err(Failure::Refused(Undeliverable::Other { error: "no reactions here".into() }))
            }
            (None, _) => Ok(None),
        }
    }

    async fn find(
        &self,
        stream: StreamId,
        after: Option<MessageId>,
        body: &Body,
    ) -> Result<Option<MessageId>, Failure> {
        match self.service_of(stream).await {
            Some(service) => service.find(stream, after, body).await,
            None => Ok(None),
        }
    }

    async fn channel_for(&self, near: StreamId) -> Result<Option<(StreamId, MessageId)>, Failure> {
        match self.service_of(near).await {
            Some(service) => service.channel_for(near).await,
            None => Ok(None),
        }
    }

    async fn link(&self, stream: StreamId, message: MessageId) -> Option<String> {
        self.chat_service.as_ref().filter(|_| !stream.is_local())?.get()?.link(stream, message).await
    }
}
