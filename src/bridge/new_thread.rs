//! Threads that the bridge begins by itself. Each has a key, and asking again with that key yields the same thread.

use threadkeeper_actors::session::{Command, Delivery, Request};
use threadkeeper_actors::{Courier, Failure, backoff};
use threadkeeper_journal::*;

use super::Bridge;

/// For about two minutes, since a fork holds up its thread.
const TRIES: u32 = 12;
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
                Err(Failure::Doubtful(error)) if failures >= TRIES => return Err(error),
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

    /// Returns the thread, and false if `key` had opened it before.
    pub async fn open_for_script(
        &self,
        channel: StreamId,
        key: &str,
        text: String,
    ) -> Result<(StreamId, bool), String> {
        let (config, unfit) = (
            self.config(),
            format!(
                "{channel} is no text channel that leads to a project\nhelp: `threadkeeper doctor` lists those"
            ),
        );
        let is_allowed =
            config.discord.allow_channels.as_ref().is_none_or(|allowed| allowed.contains(&channel.0));
        let project =
            config.project_in(&[channel.0]).filter(|_| is_allowed && !channel.is_local()).ok_or(&unfit)?;
        let (renderer, key) = (project.renderer(), format!("script:{channel}:{key}"));
        let starter = renderer
            .remark(&crate::render::t!(
                renderer,
                "script-starter",
                text = crate::render::markdown::plain(&text, 200)
            ))
            .swap_remove(0);
        let placed = self.place_thread(channel, &key, starter).await?;
        let (thread, place) =
            placed.filter(|(_, place)| *place == Place::Mention { parent: channel }).ok_or(unfit)?;
        let (opening, remarks) = self.opening(thread, place, project, &text).await;
        let then = Box::new(Request::All(vec![Request::Say(remarks), Request::Script { text }]).into());
        match self
            .router
            .send(thread, Some(IdempotencyKey::key(thread, &key)), Command::Open { opening, then })
            .await
        {
            Ok(_) => Ok((thread, true)),
            Err(error) => renderer.failure(&error).map_or(Ok((thread, false)), Err),
        }
    }

    async fn post_starter(
        &self,
        near: StreamId,
        key: &str,
        starter: &Body,
    ) -> Result<Option<(StreamId, Place)>, Failure> {
        let Some((parent, latest)) = self.chat.channel_for(near).await? else { return Ok(None) };
        let (posted, doubt) = (format!("started:{key}"), |error: Error| Failure::Doubtful(error.to_string()));
        let name = posted.clone();
        if let Some(thread) = self.journal.read(move |reader| reader.note(&name)).await.map_err(doubt)? {
            return Ok(Some((StreamId(thread), Place::Mention { parent })));
        }
        // An earlier try can only have landed after the message that was the latest before it.
        let note = format!("starter:{key}");
        let name = note.clone();
        let earlier = self.journal.read(move |reader| reader.note(&name)).await.map_err(doubt)?;
        let after = earlier.unwrap_or(latest.0);
        self.journal.set_note(note, after).await.map_err(doubt)?;
        let (item, post) = (Outgoing::Message { body: starter.clone(), topic: None }, PostId(0));
        let queued = Timestamp(u64::from_str_radix(&sha256(key)[..16], 16).unwrap_or_default());
        let delivery = Delivery { post, queued, item, card: None, after: Some(MessageId(after)) };
        let message = Courier::new(parent, earlier.is_some()).attempt(&*self.chat, &delivery).await?;
        let thread = StreamId(message.unwrap_or_default().0);
        self.journal
            .set_note(posted, thread.0)
            .await
            .map_err(doubt)
            .map(|()| Some((thread, Place::Mention { parent })))
    }
}
