//! Who should do what, as a pure function of the hosts and a thread's head.
//!
//! Every host works this out for itself, and the store works it out again inside each transaction.
//! So a host with a stale view can waste an attempt, and nothing more.

use std::cmp::Reverse;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Placement, StreamId};

/// Every host that has joined, eldest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roster(pub Vec<Host>);

#[derive(Clone, Debug, PartialEq)]
pub struct Host {
    pub name: String,
    pub presence: Presence,
    pub profile: Profile,
}

/// For how long it has held its lease, or been without it, on the database's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Alive(Duration),
    Gone(Duration),
}

/// What a host says of itself with each renewal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub lease: Duration,
    /// How long its agents go on without it.
    pub detach_grace: Duration,
    /// Hosts that give the same name here see the same working trees and transcripts.
    pub shared_storage: Option<String>,
    pub projects: Vec<Offer>,
    /// How many more agents could be busy on it.
    pub spare: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Offer {
    pub project: String,
    /// `None` for any channel that no host lists.
    pub channels: Option<Vec<u64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    Home,
    /// Admits messages and delivers replies for a host that is gone, and runs nothing.
    StandIn,
    /// The same, but may make itself the thread's home.
    Heir,
}

impl Host {
    pub fn is_alive(&self) -> bool {
        matches!(self.presence, Presence::Alive(_))
    }

    /// An outage of the database ends every lease. The first host back gives the others time to follow.
    fn is_settled(&self) -> bool {
        matches!(self.presence, Presence::Alive(held) if held >= self.profile.lease)
    }

    /// How much longer an agent of this host's may be running, now that the host is gone.
    pub fn grace_left(&self) -> Option<Duration> {
        match self.presence {
            Presence::Alive(_) => None,
            Presence::Gone(lost) => Some(self.profile.detach_grace.saturating_sub(lost)),
        }
    }

    pub fn serves(&self, project: &str) -> bool {
        self.profile.projects.iter().any(|offer| offer.project == project)
    }

    /// A number that every host computes alike, and that differs for each pair of host and thread.
    fn lot(&self, stream: StreamId) -> u32 {
        let hash = Sha256::new().chain_update(&self.name).chain_update(stream.0.to_be_bytes()).finalize();
        u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]])
    }
}

impl Roster {
    pub fn get(&self, name: &str) -> Option<&Host> {
        self.0.iter().find(|host| host.name == name)
    }

    pub fn share_storage(&self, one: &str, other: &str) -> bool {
        let storage = |name| self.get(name)?.profile.shared_storage.as_ref();
        storage(one).is_some() && storage(one) == storage(other)
    }

    /// Whether `waiter` has waited long enough for the host `name`, which is one lease.
    pub fn has_given_up_on(&self, waiter: &str, name: &str) -> bool {
        let is_lost =
            |host: &Host| matches!(host.presence, Presence::Gone(lost) if lost >= host.profile.lease);
        self.get(waiter).is_some_and(Host::is_settled) && self.get(name).is_none_or(is_lost)
    }

    /// The one host that may hold the thread now.
    pub fn holder(&self, stream: StreamId, placement: &Placement) -> Option<(&Host, Duty)> {
        let home = self.get(&placement.host);
        let chosen = placement.moving_to.as_ref().and_then(|to| self.get(to));
        if let Some(home) = home.filter(|home| home.is_alive()) {
            let heir = chosen.filter(|heir| heir.is_alive() && !placement.has_agent);
            return Some(heir.map_or((home, Duty::Home), |heir| (heir, Duty::Heir)));
        }

        let settled = || self.0.iter().filter(|host| host.is_settled());
        let fitness = |host: &&Host| (host.serves(&placement.project), host.lot(stream));
        let may_inherit = |host: &&Host| match &placement.moving_to {
            Some(to) => host.name == *to,
            None => host.serves(&placement.project) && self.share_storage(&placement.host, &host.name),
        };
        let agents_have_ended = home.is_none_or(|home| home.grace_left() == Some(Duration::ZERO));
        match settled().filter(may_inherit).max_by_key(fitness) {
            Some(heir) if agents_have_ended => Some((heir, Duty::Heir)),
            _ => settled().max_by_key(fitness).map(|host| (host, Duty::StandIn)),
        }
    }

    /// The hosts, gone ones too, with a project for the first of `channels` that one lists, or else
    /// with a project for any channel.
    pub fn serving(&self, channels: &[u64]) -> Vec<&Host> {
        let offering = |wanted: Option<&u64>| {
            let fits = |offer: &Offer| match (&offer.channels, wanted) {
                (Some(listed), Some(channel)) => listed.contains(channel),
                (listed, wanted) => listed.is_none() && wanted.is_none(),
            };
            self.0.iter().filter(|host| host.profile.projects.iter().any(fits)).collect::<Vec<_>>()
        };
        let choices = channels.iter().map(Some).chain([None]);
        choices.map(offering).find(|hosts| !hosts.is_empty()).unwrap_or_default()
    }

    /// The hosts that may take something new in `channels`. Where none has a project, any can say so.
    pub fn candidates(&self, channels: &[u64]) -> Vec<&Host> {
        Some(self.serving(channels))
            .filter(|hosts| !hosts.is_empty())
            .unwrap_or_else(|| self.0.iter().collect())
    }

    /// The order in which hosts try for something new in `channels`. A host comes first in proportion
    /// to its spare capacity, so that a burst is spread before any host has reported it.
    pub fn takers(&self, channels: &[u64], stream: StreamId) -> Vec<&Host> {
        let mut hosts = self.candidates(channels);
        hosts.retain(|host| host.is_alive());
        hosts.sort_by_cached_key(|host| {
            let chance = (f64::from(host.lot(stream)) + 0.5) / 2f64.powi(32);
            // Positive floats order as their bits do.
            Reverse(((host.profile.spare as f64 / -chance.ln()).to_bits(), host.lot(stream)))
        });
        hosts
    }
}
