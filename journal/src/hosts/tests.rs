use std::time::Duration;

use super::term::End;
use super::*;
use crate::{Placement, StreamId};

const LEASE: Duration = Duration::from_secs(15);
const GRACE: Duration = Duration::from_secs(600);
const SETTLED: Presence = Presence::Alive(LEASE);
const JUST_GONE: Presence = Presence::Gone(Duration::from_secs(599));

fn host(name: &str, presence: Presence) -> Host {
    let projects = vec![Offer { project: "shop".into(), channels: None }];
    let profile = Profile { lease: LEASE, detach_grace: GRACE, shared_storage: None, projects, spare: 1 };
    Host { name: name.into(), presence, profile }
}

fn with(mut host: Host, change: impl FnOnce(&mut Profile)) -> Host {
    change(&mut host.profile);
    host
}

fn on_a(moving_to: Option<&str>, has_agent: bool) -> Placement {
    Placement { host: "a".into(), project: "shop".into(), moving_to: moving_to.map(Into::into), has_agent }
}

#[track_caller]
fn assert_served_by(hosts: &[Host], placement: &Placement, expected: Option<(&str, Duty)>) {
    let roster = Roster(hosts.to_vec());
    for stream in (0..20).map(StreamId) {
        let found = roster.holder(stream, placement).map(|(host, duty)| (host.name.as_str(), duty));
        assert_eq!(found, expected);
    }
}

#[test]
fn a_thread_stays_on_its_host_and_another_only_stands_in() {
    let (b, placement) = (host("b", SETTLED), on_a(None, true));
    let stranger = with(host("c", SETTLED), |profile| profile.projects.clear());
    let (back, gone) = (host("a", Presence::Alive(Duration::ZERO)), host("a", Presence::Gone(GRACE)));

    assert_served_by(&[back, b.clone()], &placement, Some(("a", Duty::Home)));
    assert_served_by(&[gone.clone(), b, stranger.clone()], &placement, Some(("b", Duty::StandIn)));
    assert_served_by(&[gone.clone(), stranger], &placement, Some(("c", Duty::StandIn)));
    assert_served_by(&[gone, host("b", Presence::Alive(LEASE / 2))], &placement, None);
}

#[test]
fn a_move_waits_until_the_agent_has_certainly_ended() {
    let with_a = |presence| [host("a", presence), host("b", SETTLED)];
    let (busy, released) = (on_a(Some("b"), true), on_a(Some("b"), false));

    assert_served_by(&with_a(SETTLED), &busy, Some(("a", Duty::Home)));
    assert_served_by(&with_a(SETTLED), &released, Some(("b", Duty::Heir)));
    assert_served_by(&with_a(JUST_GONE), &released, Some(("b", Duty::StandIn)));
    assert_served_by(&with_a(Presence::Gone(GRACE)), &busy, Some(("b", Duty::Heir)));
    assert_served_by(&[host("a", SETTLED), host("b", JUST_GONE)], &released, Some(("a", Duty::Home)));
}

#[test]
fn only_a_host_on_the_same_storage_takes_over_unasked() {
    let on = |storage: &str, host| with(host, |profile| profile.shared_storage = Some(storage.into()));
    let hosts = |presence, storage| [on("nfs", host("a", presence)), on(storage, host("b", SETTLED))];
    let placement = on_a(None, true);

    assert_served_by(&hosts(JUST_GONE, "nfs"), &placement, Some(("b", Duty::StandIn)));
    assert_served_by(&hosts(Presence::Gone(GRACE), "nfs"), &placement, Some(("b", Duty::Heir)));
    assert_served_by(&hosts(Presence::Gone(GRACE), "other"), &placement, Some(("b", Duty::StandIn)));
}

#[test]
fn new_threads_spread_by_spare_capacity() {
    let spare = |name, spare| with(host(name, SETTLED), |profile| profile.spare = spare);
    let roster = Roster(vec![spare("full", 0), spare("small", 1), spare("big", 3), host("gone", JUST_GONE)]);
    let orders: Vec<_> = (0..1000).map(|stream| roster.takers(&[1], StreamId(stream))).collect();

    assert!(orders.iter().all(|order| order.len() == 3 && order[2].name == "full"));
    let big = orders.iter().filter(|order| order[0].name == "big").count();
    assert!((700..800).contains(&big), "{big}");
}

#[test]
fn a_listed_channel_waits_for_the_host_that_lists_it() {
    let lister = with(host("a", JUST_GONE), |profile| profile.projects[0].channels = Some(vec![5]));
    let roster = Roster(vec![lister, host("b", SETTLED)]);
    assert_eq!(roster.takers(&[9, 5], StreamId(1)), [&roster.0[0]; 0]);
    assert_eq!(roster.takers(&[9], StreamId(1)), [&roster.0[1]]);
}

#[tokio::test]
async fn a_term_that_is_over_stays_over_and_its_jobs_take_no_step() {
    let mut term = Term::until(End::after(GRACE));
    let first = term.clone();
    assert_eq!(first.clone().limit(async { 1 }).await, Some(1));

    term.renew(End::after(Duration::from_millis(5)));
    assert_eq!(first.clone().limit(std::future::pending::<()>()).await, None);
    term.renew(End::after(GRACE));
    assert!(!term.is_over());
    assert_eq!(first.limit(async { 1 }).await, None);
}
