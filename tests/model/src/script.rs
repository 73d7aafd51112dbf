//! Decides which step answers a request.

use std::collections::{BTreeMap, VecDeque};
use std::mem;

use crate::reply::{Ending, Input, Reply};
use crate::request::Request;
use crate::step::{Action, Step};
use crate::tools;

#[derive(Default)]
pub(crate) struct Scripts(BTreeMap<String, Script>);

#[derive(Default)]
struct Script {
    steps: VecDeque<Step>,
    /// The prompts of the request that an HTTP error failed, and its status: a retry has the same prompts.
    failed: Option<(Vec<String>, u16)>,
    /// Whether the next step's tool has been searched for. A second search would find no more.
    searched: bool,
}

impl Scripts {
    pub fn extend(&mut self, cue: String, steps: impl IntoIterator<Item = Step>) {
        self.0.entry(cue).or_default().steps.extend(steps);
    }

    /// Plays the step that `request` calls for, and notes the cue in it.
    pub fn answer(&mut self, request: &mut Request) -> Reply {
        if request.is_side {
            return Reply::ok();
        }
        request.cue = request.user_texts().into_iter().rev().find_map(|text| self.last_cue_in(text));
        let script = request.cue.as_ref().and_then(|cue| self.0.get_mut(cue));
        script.and_then(|script| script.play(request)).unwrap_or_else(Reply::ok)
    }

    /// An agent may merge several messages into one text, so the cue that ends last is the newest.
    /// Of two that end together the longer wins, since the other is only a part of it.
    fn last_cue_in(&self, text: &str) -> Option<String> {
        let found = self.0.keys().filter_map(|cue| Some((text.rfind(cue)? + cue.len(), cue.len(), cue)));
        found.max().map(|(_, _, cue)| cue.clone())
    }
}

impl Script {
    fn play(&mut self, request: &Request) -> Option<Reply> {
        if let Some((_, status)) = self.failed.as_ref().filter(|(prompts, _)| *prompts == request.prompts()) {
            return Some(Reply::silent(Ending::HttpError(*status)));
        }
        self.failed = None;

        let offered = tools::offered(&request.body);
        if !mem::take(&mut self.searched)
            && let Action::Tool { name, .. } = &self.steps.front()?.action
            && let Some(search) = tools::search(&offered, name)
        {
            self.searched = true;
            return Some(Reply::silent(Ending::Call(search)));
        }

        let Step { reasoning, text, action } = self.steps.pop_front()?;
        let ending = match action {
            Action::Finish => Ending::Finish,
            Action::Shell(command) => Ending::Call(tools::shell(&offered, &command)),
            Action::Tool { name, arguments } => {
                Ending::Call(tools::call(&offered, &name, Input::Json(arguments)))
            }
            Action::FreeFormTool { name, input } => {
                Ending::Call(tools::call(&offered, &name, Input::FreeForm(input)))
            }
            Action::HttpError { status, fails_retries } => {
                self.failed = fails_retries.then(|| (request.prompts(), status));
                Ending::HttpError(status)
            }
            Action::Refusal(refusal) => Ending::Refusal(refusal),
            Action::OutOfTokens => Ending::OutOfTokens,
            Action::AtCapacity => Ending::AtCapacity,
            Action::Hang => Ending::Hang,
        };
        Some(Reply { reasoning, text, ending })
    }
}
