//! `/mode`, `/approvals` and `/unlock`. The lock itself is a rule of the session's.

use threadkeeper_actors::session::Change;
use threadkeeper_journal::Approvals;

use super::{Call, Planned, change, is};
use crate::voice::{approvals_name, t};

pub(super) const APPROVALS: [Approvals; 3] = [Approvals::Ask, Approvals::Edits, Approvals::All];

pub async fn mode(call: &Call<'_>) -> Planned {
    match call.whole_argument() {
        "" => {
            let (modes, lock) =
                (&call.project.policy.modes, call.session.conversations.current().lock.as_ref());
            let reachable = modes.0.iter().filter(|mode| lock.is_none_or(|group| *group == mode.group));
            let current = t!(call.voice, "status-mode", mode = call.voice.mode(call.settings()));
            call.show(&format!("{current}\n{}", call.voice.choices(reachable.map(|mode| &mode.name))))
        }
        next if is(next, "next") => change(Change::NextMode),
        name => change(Change::Mode(name.to_owned())),
    }
}

pub async fn approvals(call: &Call<'_>) -> Planned {
    let wanted = call.whole_argument();
    match APPROVALS.into_iter().find(|approvals| is(approvals_name(*approvals), wanted)) {
        Some(Approvals::All) if let Err(refusal) = call.require_admin() => Err(refusal),
        Some(approvals) => change(Change::Approvals(approvals)),
        None if wanted.is_empty() => {
            let current =
                t!(call.voice, "status-approvals", approvals = approvals_name(call.settings().approvals));
            call.show(&format!("{current}\n{}", call.usage()))
        }
        None => Err(call.usage()),
    }
}

pub async fn unlock(call: &Call<'_>) -> Planned {
    call.require_admin()?;
    change(Change::Unlock)
}
