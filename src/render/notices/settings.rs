//! A conversation's settings, and changes to them.

use std::path::Path;

use threadkeeper_actors::session::{Session, SettingsChange};
use threadkeeper_journal::{Approvals, Restriction, Settings, Verbosity};

use super::{EXCERPT, Renderer, t};
use crate::render::markdown::{inline_code, plain};

impl Renderer {
    pub(super) fn changed(&self, change: SettingsChange, session: &Session) -> String {
        let conversations = &session.conversations;
        let (number, conversation) = (conversations.current_id.0, conversations.current());
        let settings = &conversation.settings;
        let named = conversation.name.as_ref().map(|name| t!(self, "changed-name", name = plain(name, 100)));
        let text = match change {
            SettingsChange::NewConversation { previous } => {
                let settings = self.settings(settings);
                let opened =
                    t!(self, "changed-new", number = number, settings = settings, previous = previous.0);
                // Whoever wrote a task after `/new` must see that it was taken for a name.
                [opened].into_iter().chain(named).collect::<Vec<_>>().join("\n")
            }
            SettingsChange::Inherited { previous } => {
                let opened = t!(
                    self,
                    "changed-inherited",
                    number = number,
                    settings = self.settings(settings),
                    previous = previous.0
                );
                [opened].into_iter().chain(named).collect::<Vec<_>>().join("\n")
            }
            SettingsChange::Switched => {
                t!(self, "changed-switched", number = number, settings = self.settings(settings))
            }
            SettingsChange::Model => t!(self, "changed-model", model = self.model(&conversation.in_force())),
            SettingsChange::Provider => {
                t!(
                    self,
                    "changed-provider",
                    provider = self.or_default(settings.provider.as_deref()),
                    model = self.model(settings)
                )
            }
            SettingsChange::Approvals => {
                return t!(self, "changed-approvals", approvals = approvals_name(settings.approvals));
            }
            SettingsChange::Mode => t!(self, "changed-mode", mode = self.mode(settings)),
            SettingsChange::Named => return named.unwrap_or_default(),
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
        let facts = [
            Some(plain(&settings.agent, EXCERPT)),
            settings.model.as_ref().or(settings.reasoning.as_ref()).map(|_| self.model(settings)),
            Some(t!(self, "in-mode", mode = plain(&settings.mode, EXCERPT))),
            Some(inline_code(&short_path(&settings.dir), 200)),
        ];
        facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    pub fn model(&self, settings: &Settings) -> String {
        let reasoning = settings.reasoning.as_ref().map(|level| format!(" ({})", plain(level, EXCERPT)));
        self.or_default(settings.model.as_deref()) + &reasoning.unwrap_or_default()
    }

    pub fn or_default(&self, name: Option<&str>) -> String {
        name.map_or_else(|| t!(self, "agents-default"), |name| inline_code(name, 120))
    }

    pub fn mode(&self, settings: &Settings) -> String {
        let mode = self.display.modes.get_or_strict(&settings.mode);
        let note = mode.read_only.then(|| format!(" ({})", t!(self, "mode-read-only")));
        inline_code(&mode.name, EXCERPT) + &note.unwrap_or_default()
    }

    /// Why an agent cannot run under `restriction`, and what would let it.
    pub fn unenforceable(&self, restriction: &Restriction) -> String {
        let quoted = |text: &str| inline_code(text, 200);
        match restriction {
            Restriction::ReadOnly {} => t!(self, "unenforceable-read-only"),
            Restriction::Tools { glob } => t!(self, "unenforceable-tools", glob = quoted(glob)),
            Restriction::Skills { glob } => t!(self, "unenforceable-skills", glob = quoted(glob)),
            Restriction::OwnSandbox { setting } => {
                t!(self, "unenforceable-own-sandbox", setting = quoted(setting))
            }
        }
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
