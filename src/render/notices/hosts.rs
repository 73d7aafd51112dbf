//! Where a thread lives, and what comes along when that changes.

use threadkeeper_actors::session::{Move, Session};

use super::{Renderer, short_path, t, time};
use crate::render::markdown::inline_code;

impl Renderer {
    /// The words for `key`, which names the thread's host.
    pub(super) fn about_host(&self, key: &str, session: &Session) -> String {
        t!(self, key, host = home(session))
    }

    pub(super) fn move_abandoned(&self, to: &str, session: &Session) -> String {
        t!(self, "move-abandoned", host = home(session), to = inline_code(to, 100))
    }

    pub(super) fn moving(&self, wanted: &Move, session: &Session) -> String {
        let lines = [
            Some(t!(self, "moving", host = home(session), to = inline_code(&wanted.to, 100))),
            wanted.not_before.map(|at| t!(self, "moving-waits", host = home(session), time = time(at, 'R'))),
            wanted.not_before.filter(|_| !wanted.keeps_context).map(|_| t!(self, "moving-loses-context")),
        ];
        lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    pub(super) fn moved(&self, from: &str, keeps_context: bool, session: &Session) -> String {
        let path = inline_code(&short_path(&session.conversations.current().settings.dir), 300);
        let key = if keeps_context { "moved-with-context" } else { "moved-without-context" };
        t!(self, key, host = home(session), from = inline_code(from, 100), path = path)
    }
}

fn home(session: &Session) -> String {
    inline_code(session.residence.host.as_deref().unwrap_or_default(), 100)
}
