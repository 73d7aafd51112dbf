//! Being one of several hosts: keeping the lease, and looking after the threads of those that are gone.
//!
//! Who holds a thread is the journal's decision, and what its holder may do is the session core's.
//! This only makes sure that somebody asks.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_actors::session::Command;
use threadkeeper_journal::{Duty, Error, Head, Journal, Member, Offer, Profile, StreamId, Term};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{sleep, timeout};

use crate::bridge::{Bridge, Gap};
use crate::config::Config;

/// So many renewals are due within one lease, which lets a few of them fail.
const RENEWALS: u32 = 5;
/// After a failure the next try comes no later than this.
const RETRY: Duration = Duration::from_secs(1);

/// Takes this host's lease, if there are hosts.
pub async fn join(journal: &Journal, config: &Config) -> Result<(), Error> {
    let Some(member) = journal.member() else { return Ok(()) };
    loop {
        match member.renew(profile(config, config.live_agents).await).await {
            Err(error @ Error::Storage(_)) => tracing::error!("cannot take the lease yet: {error}"),
            renewal => break renewal?,
        }
        sleep(RETRY).await;
    }
    tracing::info!(host = member.name(), hosts = member.roster().0.len(), "joined");
    Ok(())
}

/// Does a host's duties, if there are hosts. It returns only if this process can never write again.
pub async fn attend(bridge: &Arc<Bridge>) -> Error {
    let Some(member) = bridge.journal.member() else { return bridge.journal.superseded().await };
    tokio::select! {
        error = keep_lease(bridge, member) => error,
        never = tend_placed_threads(bridge, member) => match never {},
    }
}

/// Lets the others stand in at once. If the database is out of reach, the lease just runs out.
pub async fn leave(bridge: &Bridge) {
    if let Some(member) = bridge.journal.member() {
        let _ = timeout(2 * RETRY, member.leave()).await;
    }
}

async fn profile(config: &Config, spare: usize) -> Profile {
    // A keeper goes by the grace that it was started with, whatever the config has said since.
    let data_dir = config.data_dir.clone();
    let granted = spawn_blocking(move || ThreadDir::longest_grace(&data_dir)).await.unwrap_or_default();
    let offer = |project: &crate::config::Project| Offer {
        project: project.name.clone(),
        channels: project.channels.clone(),
    };
    Profile {
        lease: config.host.lease,
        detach_grace: config.projects[0].policy.detach_grace.max(granted),
        shared_storage: config.host.shared_storage.clone(),
        projects: config.projects.iter().map(offer).collect(),
        spare,
    }
}

/// Whatever acts on a lease is limited to its term, and stops by itself. What is left to do here is to
/// start no turn after an outage before a `/stop` or an edit that was made during it.
async fn keep_lease(bridge: &Bridge, member: &Member) -> Error {
    let mut was_cut_off = false;
    loop {
        let (config, term) = (bridge.config(), member.term());
        let interval = config.host.lease / RENEWALS;
        let renewal = member.renew(profile(&config, bridge.router.spare_slots()).await).await;
        match &renewal {
            Ok(()) if was_cut_off || term.is_over() => {
                tracing::info!("renewed the lease again");
                bridge.report(Gap::Undelivered);
                bridge.router.nudge_all().await;
            }
            Err(error @ (Error::Replaced | Error::NewerSchema(_))) => return error.clone(),
            Err(error) if !was_cut_off => {
                tracing::error!("cannot renew the lease: {error}");
                bridge.router.close();
            }
            _ => {}
        }
        was_cut_off = renewal.is_err();
        sleep(if was_cut_off { interval.min(RETRY) } else { interval }).await;
    }
}

async fn tend_placed_threads(bridge: &Arc<Bridge>, member: &Arc<Member>) -> Infallible {
    let mut swept_in: Option<Term> = None;
    loop {
        if swept_in.as_ref().is_none_or(Term::is_over) {
            swept_in = Some(member.term());
            end_strays(bridge, member).await;
        }
        bridge.router.wake_due();
        let mut tending = JoinSet::new();
        for (stream, head) in member.threads_to_tend().await.unwrap_or_default() {
            tending.spawn(tend(bridge.clone(), member.clone(), stream, head));
        }
        tending.join_all().await;
        sleep(bridge.config().host.lease / RENEWALS).await;
    }
}

/// Gives a thread an actor here if it is ours to look after, and a home here if we are its heir.
async fn tend(bridge: Arc<Bridge>, member: Arc<Member>, stream: StreamId, head: Head) -> Option<()> {
    let (roster, config) = (member.roster(), bridge.config());
    let placement = head.summary.placement.filter(|_| bridge.chat.serves(stream))?;
    let (_, duty) = roster.holder(stream, &placement).filter(|(host, _)| host.name == member.name())?;
    let command = match duty {
        Duty::Home | Duty::StandIn => match placement.moving_to {
            Some(to) if roster.has_given_up_on(member.name(), &to) => Command::AbandonMove { to },
            _ => Command::Tick,
        },
        Duty::Heir if roster.share_storage(&placement.host, member.name()) => {
            Command::Adopt { dir: None, remarks: Vec::new() }
        }
        Duty::Heir => {
            let place = bridge.router.view(stream).await.ok()?.thread.as_ref()?.place;
            let (afresh, remarks) =
                bridge.opening(stream, place, config.project(&placement.project), "").await;
            Command::Adopt { dir: Some(afresh.settings.dir), remarks }
        }
    };
    // An edit or a deletion was left to the old host, which may never have heard of it.
    if duty == Duty::Heir && head.summary.queued > 0 {
        bridge.report(Gap::In(stream));
    }
    bridge.router.send(stream, None, command).await.ok().map(drop)
}

/// Clears up after the threads that moved away while this host was without its lease.
async fn end_strays(bridge: &Bridge, member: &Member) {
    let data_dir = &bridge.config().data_dir;
    for stream in ThreadDir::inhabited(data_dir) {
        let head = bridge.retrying(|| bridge.journal.read(move |reader| reader.head(stream))).await;
        let placement = head.ok().flatten().and_then(|head| head.summary.placement);
        if placement.is_some_and(|placement| placement.host != member.name()) {
            let home = ThreadDir::of(data_dir, stream);
            home.sweep().await;
            home.clear();
        }
    }
}
