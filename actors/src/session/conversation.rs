//! A thread's conversations and their settings.
//!
//! An entry belongs to the conversation that was current when it was admitted, and a turn keeps the
//! settings that it began with. So no change here ever has to wait, or disturbs work under way.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use threadkeeper_journal::*;

use super::{Change, Draft, Notice, Refusal, Ruling, SettingsChange};

/// Beyond this many, the oldest can no longer be switched to. It is above any queue's length.
const KEPT: usize = 1000;
/// Beyond this many, the oldest thing that was always allowed is asked about again.
const RULES_KEPT: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversations {
    pub all: BTreeMap<ConversationId, Conversation>,
    pub current_id: ConversationId,
    /// By agent: the model and reasoning level that new conversations start with.
    pub defaults: BTreeMap<String, (String, Option<String>)>,
    /// The conversation of the latest agent process, which is the one that asks questions.
    pub(super) serving: ConversationId,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub name: Option<String>,
    pub settings: Settings,
    /// The agent's own id for it.
    pub session: Option<String>,
    /// The group of modes that it may switch within.
    pub lock: Option<String>,
    pub turns: u64,
    pub usage: Usage,
    /// The [rule](Action::rule) of each action that was always allowed.
    pub(super) allowed: VecDeque<String>,
    /// Some turn may have reached the agent's session, so losing that session is worth telling.
    pub(super) has_history: bool,
    /// Some turn has certainly reached it, and no compaction has since cut what that turn said.
    pub(super) is_primed: bool,
    /// Until it has a session: the place in another from which that is to branch off.
    pub branch: Option<Point>,
    /// Where it stands, if the agent could come back there.
    pub(super) point: Option<Point>,
    /// The agent does not have the turns so far, so the next prompt tells of them.
    pub(super) needs_recap: bool,
    /// The recap of the conversation that it was forked from.
    pub(super) inherited: Arc<str>,
}

impl Conversation {
    pub(super) fn change_settings(&mut self, settings: Settings) {
        if (&self.settings.provider, &self.settings.model) != (&settings.provider, &settings.model) {
            (self.usage.model, self.usage.reasoning) = (None, None);
        }
        self.settings = settings;
    }

    pub(super) fn always_allow(&mut self, rule: String) {
        self.allowed.push_front(rule);
        self.allowed.truncate(RULES_KEPT);
    }

    pub(super) fn lose_session(&mut self) {
        (self.session, self.has_history, self.is_primed, self.point) = (None, false, false, None);
        self.needs_recap |= self.branch.take().is_some();
    }

    /// Its settings, with what the agent last reported wherever they leave the choice to the agent.
    pub fn in_force(&self) -> Settings {
        let (settings, usage) = (self.settings.clone(), self.usage.clone());
        Settings {
            model: settings.model.or(usage.model),
            reasoning: settings.reasoning.or(usage.reasoning),
            ..settings
        }
    }
}

impl Conversations {
    pub(super) fn open(&mut self, id: ConversationId, name: Option<String>, settings: Settings) {
        self.all.insert(id, Conversation { name, settings, ..Conversation::default() });
        self.current_id = id;
        if self.all.len() > KEPT {
            self.all.pop_first();
        }
    }

    /// Has every conversation start afresh in `dir`.
    pub(super) fn restart_in(&mut self, dir: &Path) {
        for conversation in self.all.values_mut() {
            conversation.lose_session();
            conversation.settings.dir = dir.into();
        }
    }

    pub(super) fn update(&mut self, id: ConversationId, change: impl FnOnce(&mut Conversation)) {
        self.all.get_mut(&id).map(change);
    }

    /// A thread that was never opened has only a blank conversation.
    pub fn get(&self, id: ConversationId) -> &Conversation {
        static BLANK: LazyLock<Conversation> = LazyLock::new(Conversation::default);
        self.all.get(&id).unwrap_or(&BLANK)
    }

    pub fn current(&self) -> &Conversation {
        self.get(self.current_id)
    }
}

impl Draft<'_> {
    pub(super) fn open_conversation(&mut self, name: Option<String>, settings: Settings) {
        let last = self.session.conversations.all.keys().next_back().copied().unwrap_or_default();
        self.emit(Event::ConversationOpened { conversation: last.next(), name, settings });
    }

    pub(super) fn note_switch_from(&mut self, from: String) {
        let conversations = &self.session.conversations;
        let (conversation, to) = (conversations.current_id, conversations.current().settings.agent.clone());
        if from != to {
            self.emit(Event::AgentSwitched { conversation, from, to });
        }
    }

    fn rename_thread(&mut self, title: &str) {
        self.emit(Event::ThreadRenamed { title: title.into() });
        if let Some(Place::Mention { .. } | Place::Thread { .. }) =
            self.session.thread.as_ref().map(|thread| thread.place)
        {
            self.enqueue(Outgoing::Rename { title: title.into() });
        }
    }

    pub(super) fn change(&mut self, change: Change) -> Ruling {
        let conversation = self.session.conversations.current_id;
        let now = self.session.conversations.current().settings.clone();
        let with = |settings| Event::SettingsChanged { conversation, settings };
        let agent = now.agent.clone();
        let (event, changed) = match change {
            Change::NewConversation { name, settings, stop_before } => {
                // Starting afresh is just as welcome when there turns out to be nothing to stop.
                let _ = stop_before.map(|before| self.stop(before));
                self.open_conversation(name, settings);
                self.note_switch_from(agent);
                self.tell(&Notice::Changed(SettingsChange::NewConversation { previous: conversation }));
                self.pause_reminders_left_behind();
                return Ok(());
            }
            Change::Worktree(settings) => return self.enter_worktree(settings),
            Change::Adopt { name, settings, heritage } => {
                self.inherit(Some(name), settings, heritage);
                return Ok(());
            }
            Change::Switch(to) if !self.session.conversations.all.contains_key(&to) => {
                return Err(Refusal::NoSuchConversation);
            }
            Change::Switch(to) => {
                (Event::ConversationSwitched { conversation: to }, SettingsChange::Switched)
            }
            Change::Name(name) => {
                self.rename_thread(&name);
                (Event::ConversationNamed { conversation, name }, SettingsChange::Named)
            }
            Change::Model { model, reasoning } => {
                (with(Settings { model, reasoning, ..now }), SettingsChange::Model)
            }
            Change::DefaultModel { model, reasoning } => (
                Event::DefaultModelChanged { agent: now.agent, model, reasoning },
                SettingsChange::DefaultModel,
            ),
            Change::Provider { provider, model } => {
                let reasoning = now.reasoning.clone().filter(|_| model == now.model);
                (with(Settings { provider, model, reasoning, ..now }), SettingsChange::Provider)
            }
            Change::Approvals(approvals) => (with(Settings { approvals, ..now }), SettingsChange::Approvals),
            Change::Mode(name) => (with(self.in_mode(&name)?), SettingsChange::Mode),
            Change::Unlock => (Event::ModeUnlocked { conversation }, SettingsChange::Unlocked),
            Change::Verbosity(verbosity) => {
                (Event::VerbosityChanged { verbosity }, SettingsChange::Verbosity)
            }
        };
        self.emit(event);
        self.note_switch_from(agent);
        self.tell(&Notice::Changed(changed));
        if changed == SettingsChange::Approvals {
            self.apply_approvals();
        }
        Ok(())
    }
}
