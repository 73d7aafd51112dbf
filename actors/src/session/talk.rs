//! What people say in a thread, and not to the agent.

use serde::{Deserialize, Serialize};
use threadkeeper_journal::{Event, Talk, Work};

use super::{Draft, Notice, Queued, Ruling, Session, Standing};

/// How many messages of earlier talk go along with a prompt, and how much of each.
pub const MAX_TALK: usize = 30;
const MAX_CHARS: usize = 2000;
/// The author of what a command has printed.
pub(super) const SHELL: &str = "shell";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Audience {
    /// What has been said since the last message for the agent.
    pub(super) talk: Vec<Talk>,
    /// The bot waits for a mention.
    pub has_left: bool,
}

impl Session {
    /// What a command printed is for the prompt that runs next, even if that was sent before it ended.
    pub(super) fn overhear(&mut self, talk: Talk) {
        let is_prompt = |queued: &&mut Queued| {
            queued.standing == Standing::Waiting && queued.entry.work == Work::Prompt {}
        };
        let next = self.queue.entries.iter_mut().find(is_prompt).filter(|_| talk.author == SHELL);
        let heard = next.map_or(&mut self.audience.talk, |queued| &mut queued.entry.input.talk);
        heard.push(talk);
        heard.drain(..heard.len().saturating_sub(MAX_TALK));
    }
}

/// The latest of `talk`, within the bounds.
pub(super) fn bounded(talk: Vec<Talk>) -> Vec<Talk> {
    let cut = |Talk { author, mut text }| {
        if let Some((end, _)) = text.char_indices().nth(MAX_CHARS) {
            text.replace_range(end.., " […]");
        }
        Talk { author, text }
    };
    let surplus = talk.len().saturating_sub(MAX_TALK);
    talk.into_iter().skip(surplus).map(cut).collect()
}

impl Draft<'_> {
    pub(super) fn overhear(&mut self, talk: Talk) -> Ruling {
        bounded(vec![talk]).into_iter().for_each(|talk| self.emit(Event::TalkOverheard { talk }));
        Ok(())
    }

    pub(super) fn leave(&mut self) -> Ruling {
        self.emit(Event::ThreadLeft {});
        self.tell(&Notice::Left);
        Ok(())
    }
}
