//! Commands that land a thread's work: `/commit`, `/merge` and `/pr`.

use threadkeeper_actors::session::Request;
use threadkeeper_journal::Job;

use super::{Call, Plan, Planned};
use crate::render::markdown::shorten;
use crate::render::t;

pub async fn commit(call: &Call<'_>) -> Planned {
    let message = Some(call.whole_argument())
        .filter(|message| !message.is_empty())
        .map_or_else(|| call.subject(), Into::into);
    order(Job::Commit {
        message,
        spans: call.session.history.spans_in(&call.settings().dir),
        agreed: Vec::new(),
    })
}

pub async fn merge(call: &Call<'_>) -> Planned {
    let into = match call.arguments()[..] {
        [] => None,
        [branch] => Some(branch.to_owned()),
        _ => return Err(call.usage()),
    };
    if !call.workspace().owns(&call.settings().dir) {
        return Err(t!(call.renderer, "merge-no-worktree"));
    }
    order(Job::PlanMerge { message: call.subject(), into })
}

pub async fn pull_request(call: &Call<'_>) -> Planned {
    let title = Some(call.whole_argument())
        .filter(|title| !title.is_empty())
        .map_or_else(|| call.subject(), Into::into);
    order(Job::Publish {
        title,
        spans: call.session.history.spans_in(&call.settings().dir),
        agreed: Vec::new(),
    })
}

fn order(job: Job) -> Planned {
    Ok(Plan::Ask(Request::Job(job)))
}

impl Call<'_> {
    /// What a commit is called if nobody says.
    fn subject(&self) -> String {
        let name = self.session.conversations.current().name.as_ref();
        shorten(
            name.or(self.session.thread.as_ref().map(|thread| &thread.title)).map_or("", String::as_str),
            72,
        )
    }
}
