//! `/mode`, `/approvals` and `/unlock`. The lock itself is a rule of the session's.

use threadkeeper_actors::session::Change;
use threadkeeper_journal::{Approvals, Restriction, Settings};

use super::choices::APPROVALS;
use super::{Call, Planned, change, is};
use crate::render::{approvals_name, t};

pub async fn mode(call: &Call<'_>) -> Planned {
    match call.whole_argument() {
        "" => {
            let current = t!(call.renderer, "status-mode", mode = call.renderer.mode(call.settings()));
            let (modes, mut lines) = (call.choices(), vec![current]);
            lines.push(call.renderer.choices(&modes));
            lines.extend(
                (modes.len() < call.project.policy.modes.0.len()).then(|| t!(call.renderer, "mode-lock")),
            );
            call.show_menu(
                &lines.join("\n"),
                "mode",
                modes.into_iter().map(|mode| [mode.clone(), mode, String::new()]),
            )
        }
        next if is(next, "next") => {
            let (modes, current) = (call.choices(), &call.settings().mode);
            let from = modes.iter().position(|mode| mode == current).map_or(0, |at| at + 1);
            let mut others =
                modes.iter().cycle().skip(from).take(modes.len()).filter(|mode| *mode != current);
            let next = others.find(|mode| call.unenforceable_in(mode).is_none());
            change(Change::Mode(next.ok_or_else(|| t!(call.renderer, "refused-no-other-mode"))?.clone()))
        }
        name => match call.unenforceable_in(name) {
            Some(restriction) => Err(call.renderer.unenforceable(&restriction)),
            None => change(Change::Mode(name.to_owned())),
        },
    }
}

impl Call<'_> {
    /// An agent that cannot start at all says so when it is needed.
    fn unenforceable_in(&self, mode: &str) -> Option<Restriction> {
        self.project.policy.modes.get(mode)?;
        self.launch(&Settings { mode: mode.to_owned(), ..self.settings().clone() }).ok()?.unenforceable()
    }
}

pub async fn approvals(call: &Call<'_>) -> Planned {
    let wanted = call.whole_argument();
    match APPROVALS.into_iter().find(|approvals| is(approvals_name(*approvals), wanted)) {
        Some(Approvals::All) if let Err(refusal) = call.require_admin() => Err(refusal),
        Some(approvals) => change(Change::Approvals(approvals)),
        None if wanted.is_empty() => {
            let current =
                t!(call.renderer, "status-approvals", approvals = approvals_name(call.settings().approvals));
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
