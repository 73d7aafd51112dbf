//! Threads that the bridge begins by itself. Each has a key, and asking again with that key yields the same thread.

use threadkeeper_actors::session::Delivery;
use threadkeeper_actors::{Courier, Failure, backoff};
use threadkeeper_journal::*;

use super::Bridge;

/// The notes that hold the id of each thread that is in no chat service.
pub const LOCAL_THREADS: &str = "terminal:";

/// The thread that `key` has among those notes, or else the one that it would get.
pub fn local_thread(key: &str, threads: &[(String, u64)]) -> StreamId {
    StreamId(threads.iter().find(|(known, _)| known == key).map_or(threads.len() as u64 + 1, |(_, id)| *id))
}

impl Bridge {
    pub async fn claim_local_thread(&self, key: &str) -> Result<StreamId, Error> {
        let _alone = self.numbering.lock().await;
        let thread = local_thread(key, &self.read(|reader| reader.notes(LOCAL_THREADS)).await?);
        self.retrying(|| self.journal.set_note(format!("{LOCAL_THREADS}{key}"), thread.0))
            .await
            .map(|()| thread)
    }

    /// Posts `starter` for a thread beside `near` to grow from. `None` if there can be no thread there.
    pub async fn place_thread(
        &self,
        near: StreamId,
        key: &str,
        starter: Body,
    ) -> Result<Option<(StreamId, Place)>, String> {
        if near.is_local() {
            return Ok(Some((
                self.claim_local_thread(key).await.map_err(|error| error.to_string())?,
                Place::Terminal {},
            )));
        }
        let mut failures = 0;
        loop {
            let pause = match self.post_starter(near, key, &starter).await {
                Ok(placed) => return Ok(placed),
                Err(Failure::Refused(why)) => return Err(why.error().to_owned()),
                Err(Failure::RateLimited(pause)) => pause,
                Err(Failure::Doubtful(_)) => backoff(
                    failures,
                    std::time::Duration::from_millis(250),
                    std::time::Duration::from_secs(15),
                ),
            };
            failures += 1;
            tokio::time::sleep(pause).await;
        }
    }

    async fn post_starter(
        &self,
        near: StreamId,
        key: &str,
        starter: &Body,
    ) -> Result<Option<(StreamId, Place)>, Failure> {
        let Some((parent, latest)) = self.chat.channel_for(near).await? else { return Ok(None) };
        // An earlier try can only have landed after the message that was the latest before it.
        let (note, doubt) = (format!("starter:{key}"), |error: Error| Failure::Doubtful(error.to_string()));
        let name = note.clone();
        let earlier = self.journal.read(move |reader| reader.note(&name)).await.map_err(doubt)?;
        let after = earlier.unwrap_or(latest.0);
        self.journal.set_note(note, after).await.map_err(doubt)?;
        let (item, post) = (Outgoing::Message { body: starter.clone(), topic: None }, PostId(0));
        let queued = Timestamp(u64::from_str_radix(&sha256(key)[..16], 16).unwrap_or_default());
        let delivery = Delivery { post, queued, item, card: None, after: Some(MessageId(after)) };
        let message = Courier::new(parent, earlier.is_some()).attempt(&*self.chat, &delivery).await?;
        Ok(message.map(|message| (StreamId(message.0), Place::Mention { parent })))
    }
}
