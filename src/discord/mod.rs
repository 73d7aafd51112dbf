//! The Discord front end.
//!
//! ```text
//! gateway ─▶ ingress ─▶ one lane for each channel ─▶ bridge
//!               └─▶ catch-up ─▶ (says which lanes must read history first)
//! ```

mod access;
mod attachments;
mod backlog;
mod catch_up;
mod gateway;
mod ingress;
mod inquiry;
mod interactions;
mod lane;
mod outbound;
mod postponed;
mod rest;
mod slash;
mod wire;

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::{Context, bail};
use secrecy::SecretString;
use serde_json::Value;
use threadkeeper_actors::Task;
use threadkeeper_journal::{Files, Journal, MessageId, StreamId, Timestamp, UserId};

use self::access::Access;
use self::backlog::Backlog;
pub use self::inquiry::{Found, Inquiry, Reach};
pub use self::outbound::Api;
pub use self::postponed::Postponed;
use self::rest::Rest;
use crate::bridge::Bridge;
use crate::config::Config;

const BAD_TOKEN: &str = "Discord does not accept the bot token\n\
    help: on the Bot page at https://discord.com/developers/applications, press Reset Token and set DISCORD_TOKEN to the new one";
const NO_CONTENT_INTENT: &str = "the bot may not read messages\n\
    help: on the Bot page at https://discord.com/developers/applications, switch on Message Content Intent";

/// View Channel, Send Messages, Add Reactions, Attach Files, Read Message History, Create Public
/// Threads and Send Messages in Threads.
const PERMISSIONS: u64 = 1 << 10 | 1 << 11 | 1 << 6 | 1 << 15 | 1 << 16 | 1 << 35 | 1 << 38;
/// Events that may wait for the ingress. Further ones stay in the socket.
const EVENTS_IN_HAND: usize = 64;
/// The note that holds the id before which nothing ever runs.
const FIRST_START: &str = "discord:first-start";

pub struct Identity {
    pub application: wire::Id,
    pub bot: UserId,
    pub owner: UserId,
}

impl Identity {
    pub fn invite_link(&self) -> String {
        let application = self.application;
        format!(
            "https://discord.com/oauth2/authorize?client_id={application}&scope=bot+applications.commands&permissions={PERMISSIONS}"
        )
    }
}

/// Learns whose bot this is, waiting for as long as Discord is out of reach.
pub async fn log_in(config: &Config, token: &SecretString) -> anyhow::Result<Arc<Api>> {
    let rest = Rest::new(&config.discord, token)?;
    let (bot, application) = match tokio::try_join!(
        rest.get::<wire::User>("/users/@me"),
        rest.get::<Value>("/oauth2/applications/@me")
    ) {
        Err(rest::Error::Refused { status: 401, .. }) => bail!(BAD_TOKEN),
        answers => answers?,
    };
    // The gateway would say so too, but each try there uses up one of the day's sessions, and a service keeps trying.
    require_content_intent(&application)?;
    let id = |value: &Value| value.as_str()?.parse().ok();
    let owner = id(&application["team"]["owner_user_id"]).or(id(&application["owner"]["id"]));
    let identity = Identity {
        application: id(&application["id"]).map(StreamId).context("Discord did not name the application")?,
        owner: owner.map(UserId).context("Discord did not name the application's owner")?,
        bot: bot.id,
    };
    Ok(Arc::new(Api::new(rest, identity, Files::new(&config.data_dir), config.voice().language)))
}

fn require_content_intent(application: &Value) -> anyhow::Result<()> {
    /// Of a verified bot, and of any other.
    const FLAGS: u64 = 1 << 18 | 1 << 19;
    anyhow::ensure!(application["flags"].as_u64().is_none_or(|flags| flags & FLAGS != 0), NO_CONTENT_INTENT);
    Ok(())
}

/// Another bridge has answered for this bot `until` then. If we first started before that, we would
/// catch up on what it handled, so our first start moves to now. Returns whether it did.
pub async fn pass_over_history(journal: &Journal, until: jiff::Timestamp) -> anyhow::Result<bool> {
    let (first_start, now) = (journal.read(|reader| reader.note(FIRST_START)).await?, Timestamp::now());
    let until = Timestamp(until.as_millisecond().try_into().unwrap_or_default());
    let overlaps = first_start.is_some_and(|id| wire::time_of(MessageId(id)) < until);
    if overlaps {
        journal.set_note(FIRST_START.into(), wire::id_at(now).0).await?;
    }
    Ok(overlaps)
}

/// What the ingress, the lanes and the catch-up share.
struct Discord {
    api: Arc<Api>,
    bridge: Arc<Bridge>,
    access: Access,
    backlog: Backlog,
    first_start: MessageId,
}

/// Serves until it is dropped, or fails in a way that only a person can mend.
pub async fn serve(bridge: Arc<Bridge>, api: Arc<Api>, token: SecretString) -> anyhow::Result<Infallible> {
    let first_start = match bridge.journal.read(|reader| reader.note(FIRST_START)).await? {
        Some(id) => MessageId(id),
        None => {
            let now = wire::id_at(Timestamp::now());
            bridge.journal.set_note(FIRST_START.into(), now.0).await?;
            now
        }
    };
    let discord = Arc::new(Discord {
        api: api.clone(),
        bridge,
        access: Access::default(),
        backlog: Backlog::default(),
        first_start,
    });
    let (events, dispatches) = tokio::sync::mpsc::channel(EVENTS_IN_HAND);
    let registrar = discord.clone();
    let _registering = Task::spawn(async move { slash::register(&registrar).await });
    let _ingress = Task::spawn(ingress::run(discord, dispatches));
    gateway::run(api, token, events).await
}
