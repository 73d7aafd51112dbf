//! One Discord thread as the bot's requests see it, and the network on the way there.

use std::sync::Mutex;
use std::time::Duration;

use threadkeeper_actors::{Call, Chat, Failure};
use threadkeeper_journal::{Body, MessageId, StreamId, Undeliverable};

use crate::env::Env;

const NONCE_LIFE: Duration = Duration::from_mins(2);
/// No request is under way for longer. One that outlasted its nonce would be posted twice.
const LONGEST_FLIGHT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Discord {
    /// The bot's messages as they read now.
    pub posts: Vec<(MessageId, Body)>,
    pub deleted: bool,
    nonces: Vec<(String, MessageId, Duration)>,
    /// Sends that the bot has given up on, with the time by which each lands.
    late: Vec<(String, Body, Duration)>,
    /// The percentage of requests that each kind of fault strikes.
    trouble: u32,
}

impl Discord {
    pub fn new(env: &mut Env) -> Self {
        Self { trouble: env.pick(&[0, 2, 10]), ..Self::default() }
    }

    /// What Discord will never take, however often it is asked.
    pub fn refusal(body: &Body) -> Option<Undeliverable> {
        if body.text.contains("spam") {
            return Some(Undeliverable::Other { error: "blocked by AutoMod".into() });
        }
        (!body.files.is_empty()).then(|| Undeliverable::Files { error: "too large".into() })
    }

    pub fn live_cards(&self) -> impl Iterator<Item = &(MessageId, Body)> {
        self.posts.iter().filter(|(_, body)| body.rows.iter().any(|row| !row.disabled))
    }

    pub fn land_one(&mut self, env: &mut Env) -> bool {
        self.late.pop().map(|(nonce, body, _)| self.send(&nonce, &body, env)).is_some()
    }

    /// Lands whatever cannot stay under way while `span` passes.
    pub fn land_within(&mut self, span: Duration, env: &mut Env) {
        while self.late.first().is_some_and(|(.., by)| *by < env.elapsed + span) {
            self.land_one(env);
        }
    }

    fn request(&mut self, call: Call<'_>, env: &mut Env) -> Result<Option<MessageId>, Failure> {
        self.reach(env)?;
        if let Call::Send { nonce, body } = call
            && env.strikes(self.trouble, "fault: request landed late")
        {
            self.late.push((nonce.into(), body.clone(), env.elapsed + LONGEST_FLIGHT));
            return Err(Failure::Doubtful("timed out".into()));
        }
        let result = self.serve(call, env).map_err(Failure::Refused);
        if env.strikes(self.trouble, "fault: response lost") {
            return Err(Failure::Doubtful("connection reset".into()));
        }
        result
    }

    fn reach(&self, env: &mut Env) -> Result<(), Failure> {
        if env.strikes(self.trouble, "fault: rate limited") {
            Err(Failure::RateLimited(Duration::from_secs(1)))
        } else if env.strikes(self.trouble, "fault: request lost") {
            Err(Failure::Doubtful("bad gateway".into()))
        } else {
            Ok(())
        }
    }

    fn serve(&mut self, call: Call<'_>, env: &mut Env) -> Result<Option<MessageId>, Undeliverable> {
        env.trace(format_args!("discord: {call:?}"));
        match call {
            _ if self.deleted => return Err(Undeliverable::ThreadGone {}),
            Call::Send { nonce, body } => return self.send(nonce, body, env).map(Some),
            Call::Edit { message, body } => {
                self.posts.iter_mut().filter(|(id, _)| *id == message).for_each(|post| post.1 = body.clone())
            }
            Call::Remove { message } => self.posts.retain(|(id, _)| *id != message),
            Call::React { .. } if env.strikes(self.trouble, "fault: reaction refused") => {
                return Err(Undeliverable::Other { error: "missing permission".into() });
            }
            Call::React { .. }
            | Call::CreateThread { .. }
            | Call::Direct { .. }
            | Call::Rename { .. }
            | Call::Pin { .. }
            | Call::Typing => {}
        }
        Ok(None)
    }

    fn send(&mut self, nonce: &str, body: &Body, env: &mut Env) -> Result<MessageId, Undeliverable> {
        if let Some(why) = Self::refusal(body).or(self.deleted.then_some(Undeliverable::ThreadGone {})) {
            env.count("discord: posts refused");
            return Err(why);
        }
        self.nonces.retain(|(.., at)| env.elapsed < *at + NONCE_LIFE);
        if let Some((_, first, _)) = self.nonces.iter().find(|(known, ..)| known == nonce) {
            env.count("discord: repeats stopped by the nonce");
            return Ok(*first);
        }
        let id = MessageId(env.number());
        env.count("discord: posts");
        env.audit.posted(id, body);
        self.nonces.push((nonce.into(), id, env.elapsed));
        self.posts.push((id, body.clone()));
        Ok(id)
    }

    fn history(&self, after: Option<MessageId>, body: &Body, env: &mut Env) -> Option<MessageId> {
        let found = self.posts.iter().find(|(id, post)| Some(*id) > after && post == body);
        found.map(|(id, _)| *id).inspect(|_| env.count("discord: doubts settled by history"))
    }
}

/// What the real courier is given. Its futures are ready at once.
pub struct Client<'a>(pub Mutex<(&'a mut Discord, &'a mut Env)>);

#[async_trait::async_trait]
impl Chat for Client<'_> {
    fn serves(&self, _: StreamId) -> bool {
        true
    }

    async fn call(&self, _: StreamId, call: Call<'_>) -> Result<Option<MessageId>, Failure> {
        let (discord, env) = &mut *self.0.lock().unwrap();
        discord.request(call, env)
    }

    async fn find(
        &self,
        _: StreamId,
        after: Option<MessageId>,
        body: &Body,
    ) -> Result<Option<MessageId>, Failure> {
        let (discord, env) = &mut *self.0.lock().unwrap();
        discord.reach(env).map(|()| discord.history(after, body, env))
    }
}
