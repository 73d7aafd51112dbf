//! What a command's argument can be. Its menu, its suggestions and its refusal all list the same.

use threadkeeper_actors::session::{Conversation, Session};
use threadkeeper_journal::Approvals;

use super::{Call, Plan, Planned};
use crate::config::Project;
use crate::render::{self, Control, approvals_name};

pub(super) const APPROVALS: [Approvals; 3] = [Approvals::Ask, Approvals::Edits, Approvals::All];

/// The choices that are known without asking the agent.
pub(super) fn choices(command: &str, project: &Project, session: &Session) -> Vec<String> {
    let Conversation { settings, lock, .. } = session.conversations.current();
    match command {
        "agent" => {
            let installed = project.agents.iter().filter(|(_, agent)| agent.program().is_some());
            installed.map(|(name, _)| name.clone()).collect()
        }
        "provider" => {
            let agent = project.agents.get(&settings.agent);
            agent.iter().flat_map(|agent| agent.providers.keys().cloned()).collect()
        }
        "mode" => {
            let modes = project.policy.modes.0.iter();
            let reachable = modes.filter(|mode| lock.as_ref().is_none_or(|group| *group == mode.group));
            reachable.map(|mode| mode.name.clone()).collect()
        }
        "approvals" => APPROVALS.map(|approvals| approvals_name(approvals).to_owned()).into(),
        "switch" => session.conversations.all.keys().rev().map(ToString::to_string).collect(),
        _ => Vec::new(),
    }
}

impl Call<'_> {
    pub(super) fn choices(&self) -> Vec<String> {
        choices(self.spec.name, self.project, self.session)
    }

    /// Shows what is in force, and the choices both as text and as a menu that runs this command.
    pub(super) fn offer(&self, current: &str, choices: Vec<String>) -> Planned {
        let text = format!("{current}\n{}", self.renderer.choices(&choices));
        self.show_menu(
            &text,
            self.spec.name,
            choices.into_iter().map(|value| [value.clone(), value, String::new()]),
        )
    }

    /// Shows `text` above a menu of arguments to `command`, each given as its value, its label and its description.
    pub(super) fn show_menu(
        &self,
        text: &str,
        command: &'static str,
        options: impl Iterator<Item = [String; 3]>,
    ) -> Planned {
        let mut bodies = self.renderer.remark(text);
        if let Some(last) = bodies.last_mut() {
            last.rows.extend(render::menu(Control::Pick(command), &format!("/{command}"), false, options));
        }
        Ok(Plan::Show(bodies))
    }
}
