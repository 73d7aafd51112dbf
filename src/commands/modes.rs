//! `/mode`, `/approvals` and `/unlock`. The lock itself is a rule of the session's.

use threadkeeper_actors::session::Change;
use threadkeeper_journal::{Approvals, Settings};

use super::choices::APPROVALS;
use super::{Call, Planned, change, is};
use crate::voice::{approvals_name, t};

pub async fn mode(call: &Call<'_>) -> Planned {
    match call.whole_argument() {
        "" => {
            let current = t!(call.voice, "status-mode", mode = call.voice.mode(call.settings()));
            let (modes, mut lines) = (call.choices(), vec![current]);
            lines.push(call.voice.choices(&modes));
            lines.extend(
                (modes.len() < call.project.policy.modes.0.len()).then(|| t!(call.voice, "mode-lock")),
            );
            call.show_menu(&lines.join("\n"), "mode", modes.into_iter().map(|mode| (mode, String::new())))
        }
        next if is(next, "next") => change(Change::NextMode),
        name => {
            // An agent that cannot start at all says so when it is needed.
            let launch = call.launch(&Settings { mode: name.to_owned(), ..call.settings().clone() }).ok();
            let launch = launch.filter(|_| call.project.policy.modes.get(name).is_some());
            match launch.and_then(|launch| launch.unenforceable()) {
                Some(restriction) => Err(call.voice.unenforceable(&restriction)),
                None => change(Change::Mode(name.to_owned())),
            }
        }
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
            call.offer(&current, call.choices())
        }
        None => Err(call.usage()),
    }
}

pub async fn unlock(call: &Call<'_>) -> Planned {
    call.require_admin()?;
    call.require_no_arguments()?;
    change(Change::Unlock)
}
