//! A conversation's settings, and changes to them.

use std::path::Path;

use threadkeeper_actors::session::{Session, SettingsChange};
use threadkeeper_journal::{Approvals, Settings, Verbosity};

use super::{EXCERPT, Voice, t};
use crate::markdown::{inline_code, plain};

impl Voice {
    pub(super) fn changed(&self, change: SettingsChange, session: &Session) -> String {
        let conversations = &session.conversations;
        let (number, conversation) = (conversations.current_id.0, conversations.current());
        let settings = &conversation.settings;
        let text = match change {
            SettingsChange::NewConversation { previous } => {
                t!(
                    self,
                    "changed-new",
                    number = number,
                    settings = self.settings(settings),
                    previous = previous.0
                )
            }
            SettingsChange::Switched => {
                t!(self, "changed-switched", number = number, settings = self.settings(settings))
            }
            SettingsChange::Model => t!(self, "changed-model", model = self.model(settings)),
            SettingsChange::Provider => {
                t!(
                    self,
                    "changed-provider",
                    provider = self.or_default(settings.provider.as_deref()),
                    model = self.model(settings)
                )
            }
            SettingsChange::Approvals => {
                t!(self, "changed-approvals", approvals = approvals_name(settings.approvals))
            }
            SettingsChange::Mode => t!(self, "changed-mode", mode = self.mode(settings)),
            SettingsChange::Named => {
                return t!(
                    self,
                    "changed-name",
                    name = plain(conversation.name.as_deref().unwrap_or_default(), 100)
                );
            }
            SettingsChange::DefaultModel => {
                let (model, reasoning) =
                    conversations.defaults.get(&settings.agent).cloned().unwrap_or_default();
                let model = self.model(&Settings { model: Some(model), reasoning, ..Settings::default() });
                return t!(
                    self,
                    "changed-default-model",
                    model = model,
                    agent = plain(&settings.agent, EXCERPT)
                );
            }
            SettingsChange::Unlocked => return t!(self, "changed-unlocked"),
            SettingsChange::Verbosity => {
                return t!(
                    self,
                    "changed-verbosity",
                    mode = verbosity_name(session.verbosity.unwrap_or(self.display.verbosity))
                );
            }
        };
        let is_busy = session.turn().is_some_and(|turn| turn.is_in_flight() && turn.stop.is_none());
        if is_busy { format!("{text}\n-# {}", t!(self, "changed-after-turn")) } else { text }
    }

    pub fn settings(&self, settings: &Settings) -> String {
        let (agent, dir) = (plain(&settings.agent, EXCERPT), inline_code(&short_path(&settings.dir), 200));
        t!(
            self,
            "settings",
            agent = agent,
            dir = dir,
            model = self.model(settings),
            mode = plain(&settings.mode, EXCERPT)
        )
    }

    pub fn model(&self, settings: &Settings) -> String {
        let reasoning = settings.reasoning.as_ref().map(|level| format!(" ({})", plain(level, EXCERPT)));
        self.or_default(settings.model.as_deref()) + &reasoning.unwrap_or_default()
    }

    pub fn or_default(&self, name: Option<&str>) -> String {
        name.map_or_else(|| t!(self, "agents-default"), |name| inline_code(name, 120))
    }

    /// The mode, with the truth about how much of it this agent is held to.
    pub fn mode(&self, settings: &Settings) -> String {
        let (mode, agent) = (self.modes.get_or_strict(&settings.mode), plain(&settings.agent, EXCERPT));
        let mut lines = vec![inline_code(&mode.name, EXCERPT)];
        let Some(enforces) = self.enforcement.get(&settings.agent) else { return lines.concat() };
        if mode.read_only && enforces.read_only {
            lines[0] += &format!(" ({})", t!(self, "mode-read-only"));
        }
        let denies = |rules: &threadkeeper_actors::agent::Rules| rules.0.iter().any(|rule| !rule.allow);
        let gaps = [
            (mode.read_only && !enforces.read_only, "mode-gap-read-only"),
            (denies(&mode.tools) && !enforces.tools, "mode-gap-tools"),
            (denies(&mode.skills) && !enforces.skills, "mode-gap-skills"),
        ];
        lines.extend(
            gaps.into_iter()
                .filter(|(is_gap, _)| *is_gap)
                .map(|(_, key)| t!(self, key, agent = agent.as_str())),
        );
        lines.join("\n")
    }
}

pub fn approvals_name(approvals: Approvals) -> &'static str {
    match approvals {
        Approvals::Ask => "ask",
        Approvals::Edits => "edits",
        Approvals::All => "all",
    }
}

fn verbosity_name(verbosity: Verbosity) -> &'static str {
    match verbosity {
        Verbosity::Full => "full",
        Verbosity::Compact => "compact",
        Verbosity::Quiet => "quiet",
    }
}

/// With `~` for the home directory.
pub fn short_path(path: &Path) -> String {
    let below_home = std::env::home_dir()
        .filter(|home| home.parent().is_some())
        .and_then(|home| path.strip_prefix(home).ok());
    below_home
        .map_or_else(|| path.to_owned(), |rest| Path::new("~").join(rest).components().collect())
        .display()
        .to_string()
}
