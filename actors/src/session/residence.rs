//! Which host a thread lives on, where there are several.
//!
//! The journal decides who holds a thread. A holder that is not the thread's own host admits messages
//! and delivers replies, and leaves alone all that needs the agent: its keeper is on that other machine.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use threadkeeper_journal::*;

use super::{Draft, Move, Notice, Refusal, Ruling, Session, Turn};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Residence {
    pub host: Option<String>,
    pub moving_to: Option<String>,
    /// The thread has been told that its host is gone.
    pub(super) is_missed: bool,
}

impl Residence {
    pub(super) fn on(host: &str) -> Self {
        Self { host: Some(host.into()), ..Self::default() }
    }

    /// Whether the thread lives on another host than `here`, which is `None` for a host on its own.
    pub fn is_away(&self, here: Option<&str>) -> bool {
        self.host.as_deref().zip(here).is_some_and(|(home, here)| home != here)
    }
}

impl Session {
    pub(super) fn placement(&self) -> Option<Placement> {
        Some(Placement {
            host: self.residence.host.clone()?,
            project: self.project().to_owned(),
            moving_to: self.residence.moving_to.clone(),
            has_agent: self.agent().is_some(),
        })
    }
}

impl Draft<'_> {
    pub(super) fn is_away(&self) -> bool {
        self.session.residence.is_away(self.cx.hosting.map(|hosting| hosting.here))
    }

    /// Brings the record of the thread's host up to date, and says what a person needs to know of it.
    pub(super) fn tend_residence(&mut self) {
        let Residence { host, moving_to, is_missed } = &self.session.residence;
        match (self.cx.hosting, host, moving_to) {
            (Some(hosting), None, _) if self.session.thread.is_some() => {
                self.emit(Event::HostAssigned { host: hosting.home.to_owned() });
                self.tend_residence();
            }
            // The journal has been taken to a host on its own.
            (None, _, Some(_)) => self.emit(Event::MoveCancelled {}),
            (None, Some(_), None) if self.session.agent().is_some_and(|agent| agent.attached) => {
                self.emit(Event::HostReleased {})
            }
            (_, _, Some(_)) if !self.is_away() => self.dismiss(Dismissal::Moved),
            (_, _, None) if self.is_away() && !is_missed && self.is_kept_waiting() => {
                self.emit(Event::HostMissed {});
                self.tell(&Notice::HostMissed);
            }
            (_, _, None) if !self.is_away() && *is_missed => {
                self.emit(Event::HostReturned {});
                self.tell(&Notice::HostReturned);
            }
            _ => {}
        }
    }

    /// An idle thread does not care where its host is.
    fn is_kept_waiting(&self) -> bool {
        self.session.turn().is_some_and(Turn::is_in_flight)
            || self.session.queue.next().is_some()
            || self.session.reminder_deadlines().any(|due| due <= self.cx.now)
    }

    /// A move to where the thread is calls off any other.
    pub(super) fn request_move(&mut self, wanted: &Move) -> Ruling {
        let Residence { host, moving_to, .. } = &self.session.residence;
        if host.as_ref() != Some(&wanted.to) {
            self.emit(Event::MoveRequested { to: wanted.to.clone() });
            self.tell(&Notice::Moving(wanted));
        } else if moving_to.is_some() {
            self.emit(Event::MoveCancelled {});
            self.tell(&Notice::MoveCancelled);
        } else {
            return Err(Refusal::AlreadyThere);
        }
        Ok(())
    }

    pub(super) fn abandon_move(&mut self, to: &str) -> Ruling {
        if self.session.residence.moving_to.as_deref() != Some(to) {
            return Err(Refusal::Stale);
        }
        self.emit(Event::MoveCancelled {});
        self.tell(&Notice::MoveAbandoned { to });
        Ok(())
    }

    /// The journal lets only the thread's heir commit this, and by then any agent on the old host has ended.
    pub(super) fn adopt(&mut self, dir: Option<PathBuf>, remarks: Vec<Body>) -> Ruling {
        let hosting = self.cx.hosting.filter(|_| self.is_away()).ok_or(Refusal::Stale)?;
        let (from, keeps_context) = (self.session.residence.host.clone().unwrap_or_default(), dir.is_none());
        self.emit(Event::ThreadMoved { host: hosting.here.to_owned(), dir });
        self.tell(&Notice::Moved { from: &from, keeps_context });
        remarks.into_iter().for_each(|body| self.post(body));
        self.dismiss(Dismissal::Moved);
        if let Some(agent) = self.session.agent().cloned() {
            self.agent_gone(&agent, &ExitCause::Abandoned {}.into());
        }
        Ok(())
    }
}
