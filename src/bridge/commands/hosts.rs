//! Commands about the host that a thread lives on.

use threadkeeper_actors::session::{Move, Request};
use threadkeeper_journal::{Host, Timestamp};

use super::{Call, Plan, Planned};
use crate::render::markdown::inline_code;
use crate::render::t;

/// The commands that need neither the files nor the config of the thread's own host.
const FROM_ANY_HOST: &[&str] = &[
    "stop",
    "steer",
    "continue",
    "retry",
    "skip",
    "queue",
    "list",
    "name",
    "history",
    "status",
    "remind",
    "monitor",
    "reminders",
    "why",
    "leave",
    "quiet",
    "move",
    "help",
    "deny",
    "board",
    "usage",
    "search",
    "web",
];

pub async fn move_to(call: &Call<'_>) -> Planned {
    let (renderer, wanted) = (call.renderer, call.whole_argument());
    let (Some(member), Some(home)) = (call.bridge.journal.member(), &call.session.residence.host) else {
        return Err(t!(renderer, "move-one-host"));
    };
    let roster = call.bridge.journal.read(|reader| reader.roster()).await;
    let roster = roster.map_or_else(|_| member.roster(), Into::into);
    let is_fit = |host: &&Host| host.is_alive() && host.serves(call.session.project());
    let choices = || roster.0.iter().filter(is_fit).map(|host| &host.name).filter(|name| *name != home);
    if wanted.is_empty() {
        return Err(format!("{} {}", call.usage(), renderer.choices(choices())));
    }
    let to = choices().chain([home]).find(|name| name.eq_ignore_ascii_case(wanted));
    let to = to.ok_or_else(|| call.no_such("move-no-such-host", wanted, choices()))?.clone();
    let wait = roster.get(home).and_then(Host::grace_left).filter(|wait| !wait.is_zero());
    Ok(Plan::Ask(Request::Move(Move {
        keeps_context: roster.share_storage(home, &to),
        not_before: wait.map(|wait| Timestamp::now() + wait),
        to,
    })))
}

impl Call<'_> {
    fn absent_host(&self) -> Option<String> {
        let residence = &self.session.residence;
        let home = residence.host.as_ref().filter(|_| residence.is_away(self.config.host.name.as_deref()));
        home.map(|home| inline_code(home, 100))
    }

    pub(super) fn require_own_host(&self) -> Result<(), String> {
        let absent = self.absent_host().filter(|_| !FROM_ANY_HOST.contains(&self.spec.name));
        absent.map_or(Ok(()), |host| Err(t!(self.renderer, "needs-own-host", host = host)))
    }

    /// The line of `/status`, if there are several hosts.
    pub(super) fn host_status(&self) -> Option<String> {
        let (renderer, here) = (self.renderer, inline_code(self.config.host.name.as_ref()?, 100));
        let line = match self.absent_host() {
            Some(host) => t!(renderer, "status-host-gone", host = host, here = here),
            None => t!(renderer, "status-host", host = here),
        };
        let moving = self.session.residence.moving_to.as_ref();
        Some(
            moving.map_or(line.clone(), |to| {
                t!(renderer, "status-moving", line = line, to = inline_code(to, 100))
            }),
        )
    }
}
