//! The Discord front end.
//!
//! ```text
//! gateway ─▶ ingress ─▶ one lane for each channel ─▶ inbox
//!               └─▶ catch-up ─▶ (says which lanes must read history first)
//! ```

mod access;
mod api;
mod backlog;
mod catch_up;
mod directory;
mod fence;
mod files;
mod gateway;
mod guilds;
mod ingress;
mod inquiry;
mod interactions;
mod lane;
mod model;
mod outbound;
mod payload;
mod reader;
mod rest;
mod slash;

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};

use secrecy::SecretString;
use serenity::all::GuildId;
use threadkeeper_actors::Task;
use threadkeeper_journal::MessageId;

use self::access::Access;
pub use self::api::{Api, log_in};
use self::api::{BAD_TOKEN, NO_CONTENT_INTENT};
use self::backlog::Backlog;
pub use self::catch_up::pass_over_history;
use self::guilds::{Server, Servers};
pub use self::inquiry::{Found, Inquiry, Reach};
#[cfg(any(test, feature = "fuzz"))]
pub use self::{model::message, reader::Reader};
use crate::bridge::Inbox;

/// Events that may wait for the ingress. Further ones stay in the socket.
const EVENTS_IN_HAND: usize = 64;
/// The note that holds the id up to which nothing ever runs.
const FIRST_START: &str = "discord:first-start";

/// What the ingress, the lanes and the catch-up share.
struct Discord {
    api: Arc<Api>,
    inbox: Inbox,
    access: Access,
    backlog: Backlog,
    servers: Servers,
    answers: directory::Answers,
    first_start: OnceLock<MessageId>,
}

impl Discord {
    async fn server(&self, id: GuildId) -> Result<Arc<Server>, rest::Error> {
        self.servers.get(&self.api.rest, id, self.api.identity.bot).await
    }

    fn first_start(&self) -> MessageId {
        self.first_start.get().copied().unwrap_or_default()
    }
}

/// Serves until it is dropped, or fails in a way that only a person can mend.
pub async fn serve(inbox: Inbox, api: Arc<Api>, token: SecretString) -> anyhow::Result<Infallible> {
    let _ = inbox.member().map(|member| api.rest.member.set(member.clone()));
    let (access, backlog, servers, answers, first_start) = Default::default();
    let discord =
        Arc::new(Discord { api: api.clone(), inbox, access, backlog, servers, answers, first_start });
    discord.inbox.provide_directory(discord.clone());
    let _ = discord.first_start.set(discord.find_first_start().await?);
    let (events, dispatches) = tokio::sync::mpsc::channel(EVENTS_IN_HAND);
    let registrar = discord.clone();
    let _registering = Task::spawn(async move { slash::register(&registrar).await });
    let _ingress = Task::spawn(ingress::run(discord, dispatches));
    gateway::run(api, token, events).await
}
