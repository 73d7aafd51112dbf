//! From what somebody posted or invoked to the thread that it belongs to, if they may act there.

use std::time::{Duration, Instant};

use threadkeeper_actors::session::{Message, Opening};
use threadkeeper_journal::{Body, Input, MessageId, Place, StreamId};

use super::{Lane, joined_note};
use crate::bridge::{Elsewhere, Incoming};
use crate::commands::{self, Parsed};
use crate::config::{Config, Project};
use crate::discord::access::{Rank, project_for};
use crate::discord::interactions::Invocation;
use crate::discord::wire::{self, Kind};
use crate::voice::t;

/// A flood gets one warning in this time, and not one for each message.
const WARN_EVERY: Duration = Duration::from_secs(30);
/// Before looking again at whose a thread is, when it has just changed hands.
const HANDOVER_PAUSE: Duration = Duration::from_millis(100);

/// Where a message goes.
enum Route<'a> {
    Known,
    New { stream: StreamId, place: Place, project: &'a Project, title: Option<String> },
}

impl Lane {
    pub(super) async fn admit(&mut self, message: &wire::Message) {
        let discord = self.discord.clone();
        let (bridge, bot) = (&discord.bridge, discord.api.identity.bot);
        // Most of what is said in a guild is not for us, and costs no request to Discord.
        let opens_post = message.id.0 == self.id.0;
        let may_be_ours = message.guild_id.is_none() || opens_post || message.mentions(bot);
        if !(may_be_ours || bridge.knows(self.id).await) || bridge.has_handled(message.id).await {
            return;
        }
        while self.is_ours(message.id).await && self.admit_here(message).await.is_err() {
            tokio::time::sleep(HANDOVER_PAUSE).await;
        }
    }

    async fn admit_here(&mut self, message: &wire::Message) -> Result<(), Elsewhere> {
        let discord = self.discord.clone();
        let (bridge, config) = (&discord.bridge, discord.bridge.config());
        let is_addressed = message.mentions(discord.api.identity.bot);
        let Some(route) = self.route(&config, message.id, is_addressed).await else { return Ok(()) };

        let guild = match message.guild_id {
            Some(guild) => Some(guild),
            None if config.discord.allow_roles.is_empty() => None,
            None => self.channel().await.and_then(|channel| channel.guild_id),
        };
        let rank = discord.rank(message.author.id, guild, message.member.as_ref()).await;
        if rank == Rank::Stranger {
            tracing::info!(user = %message.author.id, channel = %self.id, "ignored somebody who is on no access list");
            bridge.turn_away(message.id).await;
            return Ok(());
        }
        if !discord.access.is_within_rate(message.author.id, message.id, config.messages_per_minute) {
            let warning =
                config.voice().announce(&t!(config.voice(), "too-fast", limit = config.messages_per_minute));
            return self.refuse(message.id, &route, warning).await;
        }

        let mut accepted = discord.read_message(message, &config).await;
        let (stream, opening, remarks) = self.open(route, message.id, &accepted.input.text).await;
        accepted.remarks.extend(remarks);
        let Input { text, quote, attachments, .. } = &accepted.input;
        if text.is_empty() && quote.is_none() && attachments.is_empty() {
            let greeting = config.voice().remark(&t!(config.voice(), "greeting"));
            let reply = if accepted.remarks.is_empty() { greeting } else { accepted.remarks };
            return bridge.reply(stream, message.id, opening, reply).await;
        }
        let reply_to = message.message_reference.and_then(|reference| reference.message_id);
        bridge
            .receive(Incoming { stream, opening, message: accepted, reply_to, is_admin: rank == Rank::Admin })
            .await
    }

    async fn refuse(
        &mut self,
        id: MessageId,
        route: &Route<'_>,
        warning: Vec<Body>,
    ) -> Result<(), Elsewhere> {
        let bridge = &self.discord.bridge;
        if self.warned.is_some_and(|at| at.elapsed() < WARN_EVERY) {
            bridge.turn_away(id).await;
            return Ok(());
        }
        self.warned = Some(Instant::now());
        match route {
            Route::Known => bridge.reply(self.id, id, None, warning).await,
            Route::New { .. } => {
                bridge.reply_directly(self.id, id, &warning).await;
                Ok(())
            }
        }
    }

    /// Runs a slash command as if it had been typed, and answers in private.
    pub(super) async fn invoke(&mut self, invocation: Invocation) {
        let discord = self.discord.clone();
        let (config, id) = (discord.bridge.config(), invocation.interaction.id);
        if discord.bridge.has_handled(id).await {
            return;
        }
        let reply = match self.route(&config, id, true).await {
            // The mention that opened a thread stays in the channel, and so does its context menu.
            Some(Route::New { place: Place::Mention { .. }, .. })
                if let Some(message) = commands::why::subject(&invocation.text) =>
            {
                let voice = config.voice();
                voice.remark(&commands::why::explain(&discord.bridge, voice, self.id, message).await)
            }
            None | Some(Route::New { place: Place::Mention { .. }, .. }) => {
                config.voice().remark(&match commands::parse(&invocation.text) {
                    Parsed::Command(spec, _) if spec.name == "help" => commands::help_text(config.voice()),
                    _ => t!(config.voice(), "refused-no-thread"),
                })
            }
            Some(route) => {
                let (stream, opening, remarks) = self.open(route, id, "").await;
                let author = invocation.interaction.user().map(wire::User::author);
                let input = Input { text: invocation.text.clone(), author, ..Input::default() };
                let message = Message { id, posted: wire::time_of(id), input, plain: true, remarks };
                discord
                    .bridge
                    .handle(Incoming {
                        stream,
                        opening,
                        message,
                        reply_to: None,
                        is_admin: invocation.rank == Rank::Admin,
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
        if discord.bridge.knows(here).await {
            return discord.is_still_allowed(config, here).await.then_some(Route::Known);
        }
        let channel = self.channel().await?;
        let new = |stream, place, project, title| Some(Route::New { stream, place, project, title });
        match channel.kind() {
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
                new(here, Place::Thread { parent }, project, channel.name.clone())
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
            let bridge = &self.discord.bridge;
            let _ = bridge.patiently(|| bridge.journal.set_note(joined_note(stream), id.0)).await;
            self.joined = Some(id);
        }
        let (opening, remarks) =
            self.discord.bridge.opening(stream, place, project, title.as_deref().unwrap_or(text)).await;
        (stream, Some(opening), remarks)
    }
}
