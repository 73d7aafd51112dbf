//! Requests from programs, which choose their own keys and want to know what came of each.

use threadkeeper_actors::SendError;
use threadkeeper_actors::session::Request;
use threadkeeper_journal::{Error, Event, IdempotencyKey, Record, Seq, StreamId};

use super::Inbox;

impl Inbox {
    /// With a `key`, which counts within the thread, the request takes effect at most once.
    pub async fn request(
        &self,
        stream: StreamId,
        key: Option<&str>,
        request: Request,
    ) -> Result<(), SendError> {
        let key = key.map(|key| IdempotencyKey::key(stream, key));
        self.bridge.router.send(stream, key, request).await.map(drop)
    }

    /// Keeps any request with this key from taking effect from now on.
    pub async fn void(&self, stream: StreamId, key: &str) {
        let _ =
            self.bridge.retrying(|| self.bridge.journal.turn_away(IdempotencyKey::key(stream, key))).await;
    }

    /// The events that were committed with the key, if it was.
    pub async fn outcome(&self, stream: StreamId, key: &str) -> Result<Option<Vec<Event>>, Error> {
        let key = IdempotencyKey::key(stream, key);
        let outcome = self.bridge.read(move |reader| match reader.receipt(&key)? {
            Some((thread, first)) if thread == stream => {
                one_commit(reader.records(stream, Seq(first.0 - 1))).map(Some)
            }
            receipt => Ok(receipt.map(|_| Vec::new())),
        });
        outcome.await
    }
}

/// The records of a commit share their time, and only its first has a cause.
fn one_commit(records: impl Iterator<Item = Result<Record, Error>>) -> Result<Vec<Event>, Error> {
    let (mut events, mut time) = (Vec::new(), None);
    for record in records {
        let Record { at, cause, event, .. } = record?;
        if time.replace(at).is_some_and(|time| time != at || cause.is_some()) {
            break;
        }
        events.push(event);
    }
    Ok(events)
}
