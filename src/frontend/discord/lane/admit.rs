//! From what somebody posted or invoked to the thread that it belongs to, if they may act there.

use std::time::Duration;

use serenity::all::Message;
use threadkeeper_actors::session::Opening;
use threadkeeper_journal::{Body, Input, MessageId, Place, StreamId, Talk, Timestamp, UserId};
use tokio::time::Instant;

use super::compose::{Composed, replied_to};
use super::{Lane, joined_note};
use crate::bridge::commands::{self, Parsed};
use crate::bridge::{Elsewhere, Submission};
use crate::config::{Config, Project};
use crate::frontend::discord::access::{Rank, project_for};
use crate::frontend::discord::interactions::Invocation;
use crate::frontend::discord::model::{self, Convert, Kind};
use crate::render::t;

/// A person's flood gets one warning in this time, and not one for each message.
const WARN_EVERY: Duration = Duration::from_secs(30);
/// Before looking again at whose a thread is, when it has just changed hands.
const HANDOVER_PAUSE: Duration = Duration::from_millis(100);

/// All who are on no access list share one rate.
const STRANGERS: UserId = UserId(0);
const STRANGERS_A_MINUTE: usize = 60;

/// Where a message goes.
enum Route<'a> {
    Known,
    New { stream: StreamId, place: Place, project: &'a Project, title: Option<String> },
}

impl Lane {
    pub(super) async fn admit(&mut self, message: &Message) {
        let (inbox, id) = (self.discord.inbox.clone(), message.id.convert());
        // Most of what is said in a guild is not for us, and costs no request to Discord.
        let opens_post = id.0 == self.id.0;
        let may_be_ours =
            message.guild_id.is_none() || opens_post || self.reader(&[message]).await.addresses_bot(message);
        if !(may_be_ours || inbox.knows(self.id).await) {
            return;
        }
        let [is_handled, is_overheard] = inbox.receipts(self.id, id).await;
        while !is_handled && self.is_ours(id).await && self.admit_here(message, is_overheard).await.is_err() {
            tokio::time::sleep(HANDOVER_PAUSE).await;
        }
    }

    async fn admit_here(&mut self, message: &Message, is_overheard: bool) -> Result<(), Elsewhere> {
        let (discord, reader) = (self.discord.clone(), self.reader(&[message]).await);
        let (inbox, config, id, author) =
            (&discord.inbox, discord.inbox.config(), message.id.convert(), model::author(&message.author));
        let Some(route) = self.route(&config, id, reader.addresses_bot(message)).await else { return Ok(()) };
        let guild = if config.discord.allow_roles.is_empty() { None } else { self.guild(message).await };
        let rank =
            discord.rank(author.id, guild, message.member.as_ref().map(|member| &member.roles[..])).await;
        if rank == Rank::Stranger {
            // The receipt keeps it from running should its author be let in. Strangers get only so many writes.
            if discord.access.is_within_rate(STRANGERS, id, STRANGERS_A_MINUTE) {
                tracing::info!(user = %author.id, channel = %self.id, "ignored somebody who is on no access list");
                inbox.turn_away(id).await;
            }
            return Ok(());
        }
        let renderer = config.renderer();
        if !discord.access.is_within_rate(author.id, id, config.messages_per_minute) {
            let warning = renderer.announce(&t!(renderer, "too-fast", limit = config.messages_per_minute));
            return self.refuse(id, author.id, &route, warning).await;
        }
        if matches!(route, Route::Known) && !reader.addresses_bot(message) {
            let reading = reader.read(message);
            let has_left = inbox.view(self.id).await.is_ok_and(|session| session.audience.has_left);
            let is_prompt = matches!(commands::parse(&reading.typed), Parsed::Prompt);
            if (is_prompt && (has_left || reader.addresses_somebody_else(message))) || is_overheard {
                return inbox
                    .overhear(self.id, id, Talk { author: author.name, text: reading.as_text() })
                    .await;
            }
        }
        let joins = matches!(route, Route::New { place: Place::Thread { .. }, .. });
        let Composed { input, plain, mut remarks } = self.compose(message, joins, &config).await;
        let (stream, opening, about_opening) = self.open(route, id, &input.text).await;
        remarks.extend(about_opening);
        if input.text.is_empty()
            && input.quote.is_none()
            && input.attachments.is_empty()
            && input.talk.is_empty()
        {
            let reply = if remarks.is_empty() { renderer.remark(&t!(renderer, "greeting")) } else { remarks };
            return inbox.reply(stream, id, opening, reply).await;
        }
        // A mention that was edited in counts from then.
        let edited = message.edited_timestamp.map(|at| Timestamp(at.unix_timestamp().cast_unsigned() * 1000));
        let submission = self.submission(stream, opening, id, input, rank);
        let posted =
            submission.posted.max(edited.map(|at| discord.api.rest.to_our_time(at)).unwrap_or_default());
        inbox.submit(Submission { posted, plain, remarks, reply_to: replied_to(message), ..submission }).await
    }

    fn submission(
        &self,
        stream: StreamId,
        opening: Option<Opening>,
        id: MessageId,
        input: Input,
        rank: Rank,
    ) -> Submission {
        Submission {
            stream,
            opening,
            id,
            posted: self.discord.api.rest.to_our_time(model::time_of(id)),
            // Discord's ids rise with time.
            horizon: Box::new(move |session| session.horizon(|other| other > id)),
            input,
            plain: true,
            remarks: Vec::new(),
            reply_to: None,
            is_admin: rank == Rank::Admin,
            is_from_elsewhere: false,
        }
    }

    async fn refuse(
        &mut self,
        id: MessageId,
        author: UserId,
        route: &Route<'_>,
        warning: Vec<Body>,
    ) -> Result<(), Elsewhere> {
        let inbox = &self.discord.inbox;
        self.warned.retain(|_, at| at.elapsed() < WARN_EVERY);
        if self.warned.contains_key(&author) {
            inbox.turn_away(id).await;
            return Ok(());
        }
        self.warned.insert(author, Instant::now());
        match route {
            Route::Known => inbox.reply(self.id, id, None, warning).await,
            Route::New { .. } => {
                inbox.reply_directly(self.id, id, &warning).await;
                Ok(())
            }
        }
    }

    /// Runs a slash command as if it had been typed, and answers in private.
    pub(super) async fn invoke(&mut self, invocation: Invocation) {
        let discord = self.discord.clone();
        let (config, id) = (discord.inbox.config(), invocation.exchange.id);
        if discord.inbox.has_handled(id).await {
            return;
        }
        let reply = match self.route(&config, id, true).await {
            // The mention that opened a thread stays in the channel, and so does its context menu.
            Some(Route::New { place: Place::Mention { .. }, .. })
                if let Some(message) = commands::subject_of_why(&invocation.text) =>
            {
                config.renderer().remark(&discord.inbox.explain(self.id, message).await)
            }
            None => config.renderer().remark(&t!(config.renderer(), "refused-no-thread")),
            Some(Route::New { place: Place::Mention { .. }, .. }) => {
                let author = &invocation.exchange.author;
                let asker =
                    crate::bridge::access::Person { id: author.id, is_admin: invocation.rank == Rank::Admin };
                discord.inbox.ask_outside(self.id, id, (asker, &author.name), &invocation.text).await
            }
            Some(route) => {
                let (stream, opening, remarks) = self.open(route, id, "").await;
                let input = Input {
                    text: invocation.text.clone(),
                    author: Some(invocation.exchange.author.clone()),
                    ..Input::default()
                };
                discord
                    .inbox
                    .submit_privately(Submission {
                        remarks,
                        ..self.submission(stream, opening, id, input, invocation.rank)
                    })
                    .await
            }
        };
        discord.answer(&invocation, reply).await;
    }

    /// `None` if the message is not for us, or this channel may not be used.
    async fn route<'a>(
        &mut self,
        config: &'a Config,
        id: MessageId,
        is_addressed: bool,
    ) -> Option<Route<'a>> {
        let (here, discord) = (self.id, self.discord.clone());
        if discord.inbox.knows(here).await {
            return discord.is_still_allowed(config, here).await.then_some(Route::Known);
        }
        let channel = self.channel().await?;
        let new = |stream, place, project, title| Some(Route::New { stream, place, project, title });
        match model::kind(channel) {
            Kind::Direct => {
                new(here, Place::Direct {}, config.project_in(&[here.0]).unwrap_or(&config.projects[0]), None)
            }
            Kind::Text if is_addressed => {
                new(StreamId(id.0), Place::Mention { parent: here }, project_for(config, here, None)?, None)
            }
            Kind::Thread { parent } => {
                let project = project_for(config, here, Some(parent))?;
                // Whoever lists a forum for a project wants every post there answered.
                let opens_listed_post = id.0 == here.0 && project.channels.is_some();
                new(here, Place::Thread { parent }, project, Some(channel.name.clone()))
                    .filter(|_| is_addressed || opens_listed_post)
            }
            Kind::Text | Kind::Forum | Kind::Other => None,
        }
    }

    async fn open(
        &mut self,
        route: Route<'_>,
        id: MessageId,
        text: &str,
    ) -> (StreamId, Option<Opening>, Vec<Body>) {
        let Route::New { stream, place, project, title } = route else { return (self.id, None, Vec::new()) };
        if let Place::Thread { .. } = place {
            let _ = self.discord.inbox.set_note(&joined_note(stream), id.0).await;
            self.joined = Some(id);
        }
        let (opening, remarks) =
            self.discord.inbox.opening(stream, place, project, title.as_deref().unwrap_or(text)).await;
        (stream, Some(opening), remarks)
    }
}
