//! What people say in a thread, and not to the agent.

use serde::{Deserialize, Serialize};
use threadkeeper_journal::{Event, Talk};

use super::{Draft, Notice, Ruling};

/// How many messages of earlier talk go along with a prompt, and how much of each.
pub const MAX_TALK: usize = 30;
const MAX_CHARS: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Audience {
    /// What has been said since the last message for the agent.
    pub(super) talk: Vec<Talk>,
    /// The bot waits for a mention.
    pub has_left: bool,
}

impl Audience {
    pub(super) fn overhear(&mut self, talk: Talk) {
        self.talk.push(talk);
        self.talk.drain(..self.talk.len().saturating_sub(MAX_TALK));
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
