//! A project's sandbox.

use std::path::PathBuf;

use threadkeeper_actors::sandbox::{Enforcer, Paths};
use threadkeeper_journal::sha256;

use super::file;
use super::values::Text;

pub struct Sandbox {
    enabled: bool,
    wanted: Option<Enforcer>,
    pub paths: Paths,
}

impl Sandbox {
    /// A project's own lists add to those at the top level, and its other keys replace them.
    pub(super) fn resolve(top: &file::Sandbox, own: &file::Sandbox, path: impl Fn(&Text) -> PathBuf) -> Self {
        let both =
            |list: fn(&file::Sandbox) -> &Vec<Text>| list(top).iter().chain(list(own)).map(&path).collect();
        Self {
            enabled: own.enabled.or(top.enabled).unwrap_or(true),
            wanted: own.enforcer.or(top.enforcer),
            paths: Paths {
                writable: both(|it| &it.writable),
                hidden: both(|it| &it.hidden),
                visible: both(|it| &it.visible),
                ..Paths::default()
            },
        }
    }

    /// Changes with any of its settings. Empty if it is off.
    pub(super) fn digest(&self) -> String {
        let Paths { writable, hidden, visible, .. } = &self.paths;
        let digest = sha256(serde_json::json!([self.wanted, writable, hidden, visible]).to_string());
        if self.enabled { digest[..16].into() } else { String::new() }
    }

    /// `None` if it is off. The error says why nothing on this machine can enforce it.
    pub fn enforcer(&self) -> Result<Option<Enforcer>, String> {
        self.enabled.then(|| Enforcer::choose(self.wanted)).transpose()
    }

    /// What is in force, for the command line.
    pub fn describe(&self) -> anyhow::Result<String> {
        match self.enforcer() {
            Ok(enforcer) => Ok(enforcer.map_or("off".into(), |enforcer| enforcer.to_string())),
            Err(problem) => anyhow::bail!(
                "nothing can confine an agent here, so none will start ({problem})\n\
                 help: install bubblewrap, or set `enabled = false` under [sandbox] to run agents with all your rights"
            ),
        }
    }
}
