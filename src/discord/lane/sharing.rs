//! Every host hears every event. This settles which of them answers.
//!
//! A host that leaves a message to another waits until the journal has it. So no host's cursor passes
//! a message that nobody has handled, and whichever host must step in is already at the right place.

use std::time::{Duration, Instant};

use threadkeeper_actors::backoff;
use threadkeeper_journal::{Cause, Error, MessageId, Reader, Roster, StreamId};
use tokio::time::sleep;

use super::{Lane, joined_note};
use crate::config::host_note;
use crate::discord::Discord;
use crate::discord::backlog::cursor_note;
use crate::discord::wire::{Channel, Interaction, Kind};

/// How long each host has to open a new thread before the next in line tries as well.
const THREAD_HEAD_START: Duration = Duration::from_secs(2);
/// The same for an interaction, which must be answered within three seconds.
const INTERACTION_HEAD_START: Duration = Duration::from_millis(700);

/// Whose a message or an interaction is, as things stand.
enum Turn {
    /// It is in a thread, and this host looks after that thread, if any does.
    Steward(Option<String>),
    /// It is outside any thread, and so for the first taker.
    Open(Roster),
}

impl Turn {
    fn in_channel(reader: &Reader, channel: StreamId) -> Result<Self, Error> {
        let roster = reader.roster()?;
        let Some(placement) = reader.head(channel)?.and_then(|head| head.summary.placement) else {
            return Ok(Self::Open(roster));
        };
        Ok(Self::Steward(roster.steward(channel, &placement).map(|(host, _)| host.name.clone())))
    }

    /// `None` once the message needs nothing more from a host that is not handling it already.
    fn of_message(
        reader: &Reader,
        channel: StreamId,
        id: MessageId,
        me: &str,
    ) -> Result<Option<Self>, Error> {
        // Another host may have been asked into the thread since this lane last looked.
        if reader.receipt(&Cause::message(id))?.is_some() || reader.note(&joined_note(channel))? > Some(id.0)
        {
            return Ok(None);
        }
        let turn = Self::in_channel(reader, channel)?;
        let is_done = match &turn {
            // It has passed over the message, which may have been deleted before it could look.
            Self::Steward(Some(host)) if host != me => {
                reader.note(&host_note(host, &cursor_note(channel)))? >= Some(id.0)
            }
            Self::Steward(_) => false,
            // Whoever opened the mention's thread will finish the job, if need be after a restart.
            Self::Open(_) => {
                let opened = reader.head(StreamId(id.0))?.and_then(|head| head.summary.placement);
                opened.is_some_and(|placement| placement.host != me)
            }
        };
        Ok(Some(turn).filter(|_| !is_done))
    }
}

impl Lane {
    /// Waits until this host should handle the message `id`, or no longer needs to.
    pub(super) async fn is_ours(&mut self, id: MessageId) -> bool {
        let (bridge, channel) = (self.discord.bridge.clone(), self.id);
        let Some(member) = bridge.journal.member() else { return true };
        let (me, mut waiting_since) = (member.name(), None);
        for attempt in 0.. {
            let look = || {
                let me = me.to_owned();
                bridge.journal.read(move |reader| Turn::of_message(reader, channel, id, &me))
            };
            let term = member.term();
            let is_ours = match bridge.patiently(look).await {
                // A stand-in's cursor may have passed what it had no reason to look at.
                Ok(_) if term.is_over() => false,
                Ok(None) => return false,
                Ok(Some(Turn::Steward(host))) => host.as_deref() == Some(me),
                Ok(Some(Turn::Open(roster))) => {
                    let channels = lineage(channel, self.channel().await);
                    if roster.candidates(&channels).iter().all(|host| host.name != me) {
                        return false;
                    }
                    let waited = waiting_since.get_or_insert_with(Instant::now).elapsed();
                    place(&roster, &channels, id, me).is_some_and(|at| waited >= THREAD_HEAD_START * at)
                }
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
    pub(in crate::discord) async fn is_ours(&self, interaction: &Interaction, is_keystroke: bool) -> bool {
        let (journal, channel) = (&self.bridge.journal, interaction.channel_id);
        let Some(member) = journal.member() else { return true };
        let place = match journal.read(move |reader| Turn::in_channel(reader, channel)).await {
            Ok(Turn::Steward(host)) => (host.as_deref() == Some(member.name())).then_some(0),
            Ok(Turn::Open(roster)) => {
                let known = self.api.rest.get(&format!("/channels/{channel}")).await.ok();
                place(&roster, &lineage(channel, known.as_ref()), interaction.id, member.name())
            }
            Err(_) => None,
        };
        match place.filter(|_| !member.term().is_over()) {
            None => false,
            // A suggestion changes nothing, and is not worth a commit.
            Some(place) if is_keystroke => place == 0,
            Some(place) => {
                sleep(INTERACTION_HEAD_START * place).await;
                journal.turn_away(Cause::answering(interaction.id)).await.is_ok()
            }
        }
    }
}

/// The channel, and its parent if it is a thread.
fn lineage(id: StreamId, channel: Option<&Channel>) -> Vec<u64> {
    match channel.map(Channel::kind) {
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
