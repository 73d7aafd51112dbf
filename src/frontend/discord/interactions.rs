//! Slash commands, clicks and modals. Each must be acknowledged within three seconds, so that happens
//! at once and outside the lanes. What it asks for then happens in its lane, in order with what is typed.

use std::sync::Arc;

use serenity::all::{
    ActionRowComponent, CommandInteraction, ComponentInteractionDataKind, CreateActionRow,
    CreateAutocompleteResponse, CreateInputText, CreateInteractionResponse as Response,
    CreateInteractionResponseFollowup, CreateInteractionResponseMessage, CreateModal, EditMessage, GuildId,
    InputTextStyle, Interaction, InteractionId, RoleId,
};
use serenity::http::Route;
use threadkeeper_actors::SendError;
use threadkeeper_actors::session::Refusal;
use threadkeeper_journal::{Author, Body, MessageId, StreamId};
use tokio::task::JoinHandle;

use super::Discord;
use super::access::Rank;
use super::model::{self, Convert};
use super::payload::filled;
use super::rest::{Error, Get, Patch, Post, code};
use crate::bridge::{Card, Click, commands};
use crate::render::markdown::{inline_code, shorten};
use crate::render::{Control, t};

/// What all kinds of interaction have.
pub struct Exchange {
    pub id: MessageId,
    pub channel: StreamId,
    pub author: Author,
    token: String,
    guild: Option<GuildId>,
    roles: Option<Vec<RoleId>>,
}

/// What somebody did.
enum Action {
    Command(String),
    /// In `option`, after the arguments that are `done`.
    Keystroke {
        command: String,
        option: String,
        done: String,
        typed: String,
    },
    /// `None` for a control that is not ours.
    Click(Option<Click>),
}

/// What is left for the lane to do.
pub enum Acknowledged {
    Command(Invocation),
    /// `None` for a control that is not ours.
    Click(Exchange, Option<Click>),
}

/// A command whose private answer Discord is waiting for.
pub struct Invocation {
    pub exchange: Exchange,
    pub text: String,
    pub rank: Rank,
}

pub fn channel_of(interaction: &Interaction) -> Option<StreamId> {
    read(interaction).map(|(exchange, _)| exchange.channel)
}

fn read(interaction: &Interaction) -> Option<(Exchange, Action)> {
    macro_rules! exchange {
        ($it:expr) => {
            Exchange {
                id: MessageId($it.id.get()),
                channel: $it.channel_id.convert(),
                author: model::author(&$it.user),
                token: $it.token.clone(),
                guild: $it.guild_id,
                roles: $it.member.as_ref().map(|member| member.roles.clone()),
            }
        };
    }
    let click = |exchange: Exchange, custom_id: &str, card, values: Vec<String>, text| {
        let control = Control::parse(custom_id);
        let action = match control.and_then(|control| control.command(&values.concat())) {
            Some(command) => Action::Command(command),
            None => Action::Click(control.map(|control| Click {
                id: exchange.id,
                by: exchange.author.clone(),
                control,
                card,
                values,
                text,
            })),
        };
        (exchange, action)
    };
    Some(match interaction {
        Interaction::Command(it) => (exchange!(it), Action::Command(typed(it))),
        Interaction::Autocomplete(it) => {
            let (focus, command) = (it.data.autocomplete()?, it.data.name.clone());
            let spec = commands::find(&command)?;
            let earlier: Vec<_> =
                spec.options.iter().map(|(name, _)| *name).take_while(|name| *name != focus.name).collect();
            let done = spec.arguments(values(it).filter(|(name, _)| earlier.contains(name)).collect());
            (
                exchange!(it),
                Action::Keystroke { command, option: focus.name.into(), done, typed: focus.value.into() },
            )
        }
        Interaction::Component(it) => {
            let values = if let ComponentInteractionDataKind::StringSelect { values } = &it.data.kind {
                values.clone()
            } else {
                Vec::new()
            };
            click(
                exchange!(it),
                &it.data.custom_id,
                Some(Card::Delivered(it.message.id.convert())),
                values,
                None,
            )
        }
        Interaction::Modal(it) => {
            let ActionRowComponent::InputText(input) = it.data.components.first()?.components.first()? else {
                return None;
            };
            let card = it.message.as_ref().map(|message| Card::Delivered(message.id.convert()));
            click(
                exchange!(it),
                &it.data.custom_id,
                card,
                Vec::new(),
                Some(input.value.clone().unwrap_or_default()),
            )
        }
        _ => return None,
    })
}

/// The command as it would have been typed, so that it is parsed exactly as that is.
fn typed(command: &CommandInteraction) -> String {
    match (command.data.target_id, commands::find(&command.data.name)) {
        (Some(message), _) => format!("/why {message}"),
        (None, spec) => format!(
            "/{} {}",
            command.data.name,
            spec.map(|spec| spec.arguments(values(command).collect())).unwrap_or_default()
        ),
    }
}

fn values(command: &CommandInteraction) -> impl Iterator<Item = (&str, String)> {
    let text = |value: &serenity::all::CommandDataOptionValue| {
        value.as_str().map(str::to_owned).or(value.as_i64().map(|number| number.to_string()))
    };
    command.data.options.iter().filter_map(move |option| Some((option.name.as_str(), text(&option.value)?)))
}

/// `has_room` says whether the channel's lane could take it.
pub(super) fn begin(
    discord: &Arc<Discord>,
    interaction: Interaction,
    has_room: bool,
) -> JoinHandle<Option<Acknowledged>> {
    let discord = discord.clone();
    tokio::spawn(async move {
        let (exchange, action) = read(&interaction)?;
        discord.acknowledge(exchange, action, has_room).await
    })
}

impl Discord {
    async fn acknowledge(
        self: Arc<Self>,
        exchange: Exchange,
        action: Action,
        has_room: bool,
    ) -> Option<Acknowledged> {
        if !self.is_ours(exchange.channel, exchange.id, matches!(action, Action::Keystroke { .. })).await {
            return None;
        }
        let (config, user, stream) = (self.inbox.config(), exchange.author.id, exchange.channel);
        let rank = self.rank(user, exchange.guild, exchange.roles.as_deref()).await;
        let is_known = self.inbox.knows(stream).await;
        let may_act = rank != Rank::Stranger && (!is_known || self.is_still_allowed(&config, stream).await);
        let (renderer, limit) = (config.renderer(), config.messages_per_minute);
        let refusal = match action {
            Action::Keystroke { command, option, done, typed } => {
                tokio::spawn(async move {
                    self.suggest(&exchange, &command, &option, (&done, &typed), may_act && is_known).await
                });
                return None;
            }
            _ if !may_act => t!(renderer, "not-allowed"),
            _ if !self.access.is_within_rate(user, exchange.id, limit) => {
                t!(renderer, "too-fast", limit = limit)
            }
            _ if !has_room => t!(renderer, "channel-flooded"),
            Action::Command(text) => {
                if self.inbox.is_stop(exchange.channel, &text) {
                    let (inbox, channel, id) = (self.inbox.clone(), exchange.channel, exchange.id);
                    tokio::spawn(async move {
                        inbox.stop_if_journal_fails(channel, id, rank == Rank::Admin).await
                    });
                }
                let is_in_time = self.respond(&exchange, Response::Defer(private())).await;
                let invocation = Invocation { text: text.trim().to_owned(), exchange, rank };
                return is_in_time.then_some(Acknowledged::Command(invocation));
            }
            Action::Click(click) => {
                let click = click.filter(|_| is_known);
                if let Some(modal) = self.modal(stream, click.as_ref()).await {
                    self.respond(&exchange, Response::Modal(modal)).await;
                    return None;
                }
                let is_in_time = self.respond(&exchange, Response::Acknowledge).await;
                return is_in_time.then_some(Acknowledged::Click(exchange, click));
            }
        };
        self.respond(&exchange, Response::Message(private().content(refusal))).await;
        None
    }

    /// False unless Discord has taken the response. It then shows the person a failure, so nothing may be done.
    async fn respond(&self, Exchange { id, token, .. }: &Exchange, response: Response) -> bool {
        let route = Route::InteractionResponse { interaction_id: InteractionId::new(id.0), token };
        let error = match self.api.rest.send(Post, route, &response).await {
            Ok(_) | Err(Error::Refused { code: code::ACKNOWLEDGED_BEFORE, .. }) => return true,
            Err(error) => error,
        };
        tracing::warn!(%error, "cannot acknowledge an interaction");
        // The response may have arrived all the same. Only then does the interaction's token work.
        matches!(error, Error::Unanswered(_))
            && self.api.rest.request(Get, self.api.original(token), |get| get).await.is_ok()
    }

    /// Gives a command its private answer. With nothing to say, it has taken effect, and the thread shows how.
    pub(super) async fn answer(&self, Invocation { exchange, text, .. }: &Invocation, mut reply: Vec<Body>) {
        if reply.is_empty() {
            reply.push(Body { text: format!("✓ {}", inline_code(text, 200)), ..Body::default() });
        }
        let (first, original) = (&reply[0], self.api.original(&exchange.token));
        let answered = self.api.post(Patch, original, filled!(EditMessage::new(), first), &first.files).await;
        if let Err(error) = answered.and(self.tell_privately(exchange, &reply[1..]).await) {
            tracing::warn!(%error, "cannot answer a slash command");
            let renderer = self.inbox.config().renderer();
            let notice = t!(renderer, "private-answer-refused", error = inline_code(&error.to_string(), 200));
            let _ = self.tell_privately(exchange, &renderer.remark(&notice)).await;
        }
    }

    async fn tell_privately(&self, Exchange { token, .. }: &Exchange, bodies: &[Body]) -> Result<(), Error> {
        let route = Route::WebhookFollowupMessages { application_id: self.api.identity.application, token };
        for body in bodies {
            let message = filled!(CreateInteractionResponseFollowup::new().ephemeral(true), body);
            self.api.post(Post, route, message, &body.files).await?;
        }
        Ok(())
    }

    async fn suggest(
        &self,
        exchange: &Exchange,
        command: &str,
        option: &str,
        typed: (&str, &str),
        may_see: bool,
    ) {
        let suggestions = if may_see {
            self.inbox.suggest(exchange.channel, command, option, typed).await
        } else {
            Vec::new()
        };
        let fitting = suggestions.iter().filter(|text| text.len() <= 100).take(25);
        let choices = fitting
            .fold(CreateAutocompleteResponse::new(), |choices, text| choices.add_string_choice(text, text));
        self.respond(exchange, Response::Autocomplete(choices)).await;
    }

    pub(super) async fn click(&self, exchange: &Exchange, click: Option<Click>) {
        let clicked = match click {
            Some(click) => {
                if let Some(Card::Delivered(card)) = click.card {
                    self.api.remember_click(card, exchange.token.clone());
                }
                self.inbox.click(exchange.channel, click).await
            }
            None => Err(SendError::Refused(Refusal::Stale)),
        };
        let renderer = self.inbox.config().renderer();
        if let Some(explanation) = clicked.err().and_then(|error| renderer.failure(&error)) {
            let _ = self.tell_privately(exchange, &renderer.remark(&explanation)).await;
        }
    }

    /// The modal that takes a secret or a reason, if that is what this click asks for.
    async fn modal(&self, channel: StreamId, click: Option<&Click>) -> Option<CreateModal> {
        let control @ Control::Ask { question, part, option: None } =
            click.filter(|it| it.text.is_none())?.control
        else {
            return None;
        };
        let session = self.inbox.view(channel).await.ok()?;
        let (question, renderer) = (session.questions.get(question)?, self.inbox.config().renderer());
        let (title, label, style) = match question.parts().get(part) {
            None => (t!(renderer, "modal-reason"), String::new(), InputTextStyle::Paragraph),
            Some(part) if part.secret => {
                (t!(renderer, "modal-secret"), shorten(part.text.trim(), 45), InputTextStyle::Short)
            }
            Some(_) => return None,
        };
        let input = CreateActionRow::InputText(CreateInputText::new(
            style,
            if label.is_empty() { &title } else { &label },
            "text",
        ));
        Some(CreateModal::new(control.to_string(), title).components(vec![input]))
    }
}

fn private() -> CreateInteractionResponseMessage {
    CreateInteractionResponseMessage::new().ephemeral(true)
}
