//! Modes: named profiles of what an agent may do, and the lock that keeps a conversation in one group.
//!
//! The modes of a group share one system prompt. Staying within the group keeps that prompt, and so
//! the model's prefix cache, stable.

use threadkeeper_journal::{Action, ActionClass, Approvals, ConversationId, Event, Settings};

use super::{Draft, Refusal};
use crate::agent::{Permissions, Rule, Rules};

#[derive(Clone, Debug, PartialEq)]
pub struct Mode {
    pub name: String,
    /// A mode on its own is in a group of its own name.
    pub group: String,
    pub read_only: bool,
    /// What switching to it sets.
    pub approvals: Option<Approvals>,
    pub instructions: String,
    pub tools: Rules,
    pub skills: Rules,
}

impl Mode {
    /// An isolated mode with the denials that every mode starts from.
    pub fn new(name: &str) -> Self {
        let deny = |globs: &[&str]| {
            Rules(
                globs
                    .iter()
                    .map(|glob| Rule { glob: (*glob).into(), allow: false, built_in: true })
                    .collect(),
            )
        };
        Self {
            name: name.into(),
            group: name.into(),
            read_only: false,
            approvals: None,
            instructions: String::new(),
            tools: deny(&PLAN_TOOLS),
            skills: deny(&[COMPOSE_SKILLS]),
        }
    }

    pub fn permissions(&self, approvals: Approvals) -> Permissions {
        Permissions {
            approvals,
            read_only: self.read_only,
            tools: self.tools.clone(),
            skills: self.skills.clone(),
        }
    }

    pub(super) fn forbids(&self, action: &Action) -> bool {
        match action.class {
            ActionClass::Skill => !self.skills.allows(&action.name),
            ActionClass::Command | ActionClass::Edit | ActionClass::Mcp if self.read_only => true,
            ActionClass::Command
            | ActionClass::Edit
            | ActionClass::Mcp
            | ActionClass::Read
            | ActionClass::Ours
            | ActionClass::Other => !self.tools.allows(&action.name),
        }
    }
}

const PLAN_TOOLS: [&str; 4] = ["EnterPlanMode", "ExitPlanMode", "plan_enter", "plan_exit"];
const COMPOSE_SKILLS: &str = "compose:*";

/// In the order in which they are offered.
#[derive(Clone, Debug, PartialEq)]
pub struct Modes(pub Vec<Mode>);

impl Default for Modes {
    fn default() -> Self {
        let free = |name| Mode { group: Self::DEFAULT.into(), tools: Rules::default(), ..Mode::new(name) };
        let plan = "Investigate and propose a plan. Change nothing until the person has approved it.";
        let compose = "Work through the `compose:*` skills where one fits the task.";
        Self(vec![
            Mode { instructions: "Carry the task out.".into(), ..free(Self::DEFAULT) },
            Mode { read_only: true, instructions: plan.into(), ..free("plan") },
            Mode { skills: Rules::default(), instructions: compose.into(), ..Mode::new("compose") },
        ])
    }
}

impl Modes {
    pub const DEFAULT: &str = "build";

    pub fn get(&self, name: &str) -> Option<&Mode> {
        self.0.iter().find(|mode| mode.name.eq_ignore_ascii_case(name))
    }

    /// A mode that has left the config may have been strict, so what stands in for it is read-only.
    pub fn get_or_strict(&self, name: &str) -> Mode {
        self.get(name).cloned().unwrap_or_else(|| Mode { read_only: true, ..Mode::new(name) })
    }

    /// The level that a switch between two modes sets, if any. What a mode grants does not outlast it.
    fn approvals_after(&self, old: &str, new: &str) -> Option<Approvals> {
        let granted = |name| self.get(name)?.approvals;
        granted(new).or(granted(old).map(|_| Approvals::Ask))
    }

    /// The mode that an approved plan leads to from a read-only one, and the level that this sets.
    pub fn after_plan(&self, name: &str) -> Option<(Mode, Option<Approvals>)> {
        let planning = Some(self.get_or_strict(name)).filter(|mode| mode.read_only)?;
        let working = self.in_group(&planning.group).find(|mode| !mode.read_only);
        let working = self.get_or_strict(working.map_or(Self::DEFAULT, |mode| &mode.name));
        let approvals = self.approvals_after(&planning.name, &working.name);
        Some((working, approvals))
    }

    pub fn in_group<'a>(&'a self, group: &'a str) -> impl Iterator<Item = &'a Mode> + Clone {
        self.0.iter().filter(move |mode| mode.group == group)
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|mode| mode.name.clone()).collect()
    }
}

impl Draft<'_> {
    pub(super) fn lock_mode(&mut self, id: ConversationId) {
        let conversation = self.session.conversations.get(id);
        if conversation.lock.is_none() {
            let group = self.cx.policy.modes.get_or_strict(&conversation.settings.mode).group;
            self.emit(Event::ModeLocked { conversation: id, group });
        }
    }

    /// The current settings in the mode `name`, if a person may switch to it.
    pub(super) fn in_mode(&self, name: &str) -> Result<Settings, Refusal> {
        let (modes, conversation) = (&self.cx.policy.modes, self.session.conversations.current());
        let mode = modes.get(name).ok_or_else(|| Refusal::NoSuchMode { choices: modes.names() })?;
        if let Some(group) = conversation.lock.clone().filter(|group| *group != mode.group) {
            return Err(Refusal::ModeLocked { group, wanted: mode.name.clone() });
        }
        let approvals = modes.approvals_after(&conversation.settings.mode, &mode.name);
        Ok(Settings {
            mode: mode.name.clone(),
            approvals: approvals.unwrap_or(conversation.settings.approvals),
            ..conversation.settings.clone()
        })
    }

    /// Leaves a read-only mode for one that can carry the plan out. The lock guards only people.
    pub(super) fn approve_plan(&mut self) {
        let Some(turn) = self.session.turn() else { return };
        if let Some((Mode { name: mode, .. }, approvals)) =
            self.cx.policy.modes.after_plan(&turn.settings.mode)
        {
            self.emit(Event::PlanApproved { conversation: turn.entry.conversation, mode, approvals });
            self.prepare_running_turn();
        }
    }
}
