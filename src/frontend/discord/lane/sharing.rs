//! Every host hears every event. This settles which of them answers.
//!
//! A host that leaves a message to another waits until the journal has it. So no host's cursor passes
//! a message that nobody has handled, and whichever host must step in is already at the right place.

use std::time::{Duration, Instant};

use serenity::all::GuildChannel;
use threadkeeper_actors::backoff;
use threadkeeper_journal::{Error, MessageId, Roster, StreamId};
use tokio::time::sleep;

use super::{Lane, joined_note};
use crate::bridge::Claim;
use crate::config::host_note;
use crate::frontend::discord::Discord;
use crate::frontend::discord::backlog::cursor_note;
use crate::frontend::discord::model::{self, Kind};

/// How long each host has to open a new thread before the next in line tries as well.
const THREAD_HEAD_START: Duration = Duration::from_secs(2);
/// The same for an interaction, which must be answered within three seconds.
const INTERACTION_HEAD_START: Duration = Duration::from_millis(700);

impl Lane {
    /// `None` once the message needs nothing more from a host that is not handling it already.
    async fn claim_on(&self, id: MessageId, me: &str) -> Result<Option<Claim>, Error> {
        let inbox = &self.discord.inbox;
        // Another host may have been asked into the thread since this lane last looked.
        if inbox.has_handled(id).await || inbox.note(&joined_note(self.id)).await? > Some(id.0) {
            return Ok(None);
        }
        let claim = inbox.claim_on(self.id).await?;
        let is_done = match &claim {
            // It has passed over the message, which may have been deleted before it could look.
            Claim::Holder(Some(host)) if host != me => {
                inbox.note(&host_note(host, &cursor_note(self.id))).await? >= Some(id.0)
            }
            Claim::Holder(_) => false,
            // Whoever opened the mention's thread will finish the job, if need be after a restart.
            Claim::Open(_) => {
                let opened = inbox.summary(StreamId(id.0)).await.and_then(|summary| summary.placement);
                opened.is_some_and(|placement| placement.host != me)
            }
        };
        Ok(Some(claim).filter(|_| !is_done))
    }

    /// Waits until this host should handle the message `id`, or no longer needs to.
    pub(super) async fn is_ours(&mut self, id: MessageId) -> bool {
        let (inbox, channel) = (self.discord.inbox.clone(), self.id);
        let Some(member) = inbox.member() else { return true };
        let (me, mut waiting_since) = (member.name(), None);
        for attempt in 0.. {
            let term = member.term();
            let is_ours = match self.claim_on(id, me).await {
                // A stand-in's cursor may have passed what it had no reason to look at.
                Ok(_) if term.is_over() => false,
                Ok(None) => return false,
                Ok(Some(Claim::Holder(host))) => host.as_deref() == Some(me),
                Ok(Some(Claim::Open(roster))) => {
                    let channels = lineage(channel, self.channel().await);
                    if roster.candidates(&channels).iter().all(|host| host.name != me) {
                        return false;
                    }
                    let waited = waiting_since.get_or_insert_with(Instant::now).elapsed();
                    place(&roster, &channels, id, me).is_some_and(|at| waited >= THREAD_HEAD_START * at)
                }
                Err(Error::Storage(_)) => false,
                // Its head is damaged, and an actor will say so.
                Err(_) => true,
            };
            if is_ours {
                break;
            }
            sleep(backoff(attempt, Duration::from_millis(20), Duration::from_secs(1))).await;
        }
        true
    }
}

impl Discord {
    /// An interaction cannot wait for a host to come back, so this looks only once.
    pub(in crate::frontend::discord) async fn is_ours(
        &self,
        channel: StreamId,
        interaction: MessageId,
        is_keystroke: bool,
    ) -> bool {
        let Some(member) = self.inbox.member() else { return true };
        let place = match self.inbox.claim_on(channel).await {
            Ok(Claim::Holder(host)) => (host.as_deref() == Some(member.name())).then_some(0),
            Ok(Claim::Open(roster)) => {
                let known = self.api.channel(channel).await.ok();
                place(&roster, &lineage(channel, known.as_ref()), interaction, member.name())
            }
            Err(_) => None,
        };
        match place.filter(|_| !member.term().is_over()) {
            None => false,
            // A suggestion changes nothing, and is not worth a commit.
            Some(place) if is_keystroke => place == 0,
            Some(place) => {
                sleep(INTERACTION_HEAD_START * place).await;
                self.inbox.is_first_to_answer(interaction).await
            }
        }
    }
}

/// The channel, and its parent if it is a thread.
fn lineage(id: StreamId, channel: Option<&GuildChannel>) -> Vec<u64> {
    match channel.map(model::kind) {
        Some(Kind::Thread { parent }) => vec![id.0, parent.0],
        _ => vec![id.0],
    }
}

/// How many hosts try before `me`.
fn place(roster: &Roster, channels: &[u64], id: MessageId, me: &str) -> Option<u32> {
    roster
        .takers(channels, StreamId(id.0))
        .iter()
        .zip(0..)
        .find(|(host, _)| host.name == me)
        .map(|(_, at)| at)
}
