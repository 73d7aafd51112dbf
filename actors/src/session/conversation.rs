//! A thread's conversations and their settings.
//!
//! An entry belongs to the conversation that was current when it was admitted, and a turn keeps the
//! settings that it began with. So no change here ever has to wait, or disturbs work under way.

use std::collections::{BTreeMap, VecDeque};
use std::sync::LazyLock;

use threadkeeper_journal::*;

use super::{Change, Draft, Notice, Refusal, Ruling, SettingsChange, Turn};

/// Beyond this many, the oldest can no longer be switched to. It is above any queue's length.
const KEPT: usize = 1000;
/// Beyond this many, the oldest thing that was always allowed is asked about again.
const RULES_KEPT: usize = 100;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conversations {
    pub all: BTreeMap<ConversationId, Conversation>,
    pub current_id: ConversationId,
    /// By agent: the model and reasoning level that new conversations start with.
    pub defaults: BTreeMap<String, (String, Option<String>)>,
    /// The conversation of the latest agent process, which turns belong to.
    serving: ConversationId,
    /// Whether the latest turn is a compaction.
    compacting: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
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
}

impl Conversation {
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
    pub(super) fn evolve(&mut self, event: &Event, turn: Option<&Turn>) {
        match event {
            Event::ConversationOpened { conversation, name, settings } => {
                let opened = Conversation {
                    name: name.clone(),
                    settings: settings.clone(),
                    ..Conversation::default()
                };
                self.all.insert(*conversation, opened);
                self.current_id = *conversation;
                if self.all.len() > KEPT {
                    self.all.pop_first();
                }
            }
            Event::ConversationSwitched { conversation } => self.current_id = *conversation,
            Event::ConversationNamed { conversation, name } => {
                self.update(*conversation, |c| c.name = Some(name.clone()))
            }
            Event::SettingsChanged { conversation, settings } => self.update(*conversation, |c| {
                if (&c.settings.provider, &c.settings.model) != (&settings.provider, &settings.model) {
                    (c.usage.model, c.usage.reasoning) = (None, None);
                }
                c.settings = settings.clone();
            }),
            Event::PlanApproved { conversation, mode, approvals } => self.update(*conversation, |c| {
                c.settings.mode = mode.clone();
                c.settings.approvals = approvals.unwrap_or(c.settings.approvals);
            }),
            Event::DefaultModelChanged { agent, model, reasoning } => {
                self.defaults.insert(agent.clone(), (model.clone(), reasoning.clone()));
            }
            Event::ModeLocked { conversation, group } => {
                self.update(*conversation, |c| c.lock = Some(group.clone()))
            }
            Event::AlwaysAllowed { conversation, rule } => self.update(*conversation, |c| {
                c.allowed.push_front(rule.clone());
                c.allowed.truncate(RULES_KEPT);
            }),
            Event::ModeUnlocked { conversation } => self.update(*conversation, |c| c.lock = None),
            Event::SessionAssigned { conversation, session } => {
                self.update(*conversation, |c| c.session = Some(session.clone()))
            }
            Event::SessionLost { conversation } => self.update(*conversation, |c| {
                (c.session, c.has_history, c.is_primed) = (None, false, false);
            }),
            Event::ThreadMoved { dir: Some(dir), .. } => self.all.values_mut().for_each(|c| {
                (c.session, c.has_history, c.is_primed, c.settings.dir) = (None, false, false, dir.clone());
            }),
            Event::AgentStarted { conversation, .. } => self.serving = *conversation,
            Event::TurnStarted { .. } => {
                self.compacting = turn.is_some_and(|turn| turn.entry.work == Work::Compact {});
                self.update(self.serving, |c| (c.turns, c.has_history) = (c.turns + 1, true))
            }
            Event::TurnFinished { outcome: Outcome::Completed {}, usage, .. } => {
                let is_primed = !self.compacting;
                self.update(self.serving, |c| (c.usage, c.is_primed) = (usage.clone(), is_primed));
            }
            _ => {}
        }
    }

    fn update(&mut self, id: ConversationId, change: impl FnOnce(&mut Conversation)) {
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

    pub(super) fn change(&mut self, change: Change) -> Ruling {
        let conversation = self.session.conversations.current_id;
        let now = self.session.conversations.current().settings.clone();
        let with = |settings| Event::SettingsChanged { conversation, settings };
        let (event, changed) = match change {
            Change::NewConversation { name, settings, stop_before } => {
                // Starting afresh is just as welcome when there turns out to be nothing to stop.
                let _ = stop_before.map(|before| self.stop(before));
                self.open_conversation(name, settings);
                self.tell(&Notice::Changed(SettingsChange::NewConversation { previous: conversation }));
                return Ok(());
            }
            Change::Switch(to) if !self.session.conversations.all.contains_key(&to) => {
                return Err(Refusal::NoSuchConversation);
            }
            Change::Switch(to) => {
                (Event::ConversationSwitched { conversation: to }, SettingsChange::Switched)
            }
            Change::Name(name) => (Event::ConversationNamed { conversation, name }, SettingsChange::Named),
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
            Change::NextMode => (with(self.in_next_mode()?), SettingsChange::Mode),
            Change::Unlock => (Event::ModeUnlocked { conversation }, SettingsChange::Unlocked),
            Change::Verbosity(verbosity) => {
                (Event::VerbosityChanged { verbosity }, SettingsChange::Verbosity)
            }
        };
        self.emit(event);
        self.tell(&Notice::Changed(changed));
        if changed == SettingsChange::Approvals {
            self.apply_approvals();
        }
        Ok(())
    }
}
