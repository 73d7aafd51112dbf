//! `/agent` and `/path`. An agent's session belongs to one program and one directory, so each opens
//! a new conversation.

use std::path::{Path, PathBuf};

use threadkeeper_actors::session::Change;
use threadkeeper_journal::Settings;

use super::{Call, Planned, change, is};
use crate::config::{DEMO, agent_name, expand_home};
use crate::render::markdown::inline_code;
use crate::render::{short_path, t};

pub async fn agent(call: &Call<'_>) -> Planned {
    let arguments = call.arguments();
    let Some((name, rest)) = arguments.split_first() else {
        return call.offer(&call.renderer.settings(call.settings()), call.choices());
    };
    let name = if is(name, "reset") {
        call.project.agent.as_deref().unwrap_or(DEMO).to_owned()
    } else {
        agent_name(name)
    };
    let mut settings = call.afresh(&name)?;
    let rest = match rest {
        [path, rest @ ..] if path.starts_with(['/', '~']) => {
            settings.dir = call.allowed_dir(path)?;
            rest
        }
        // A thread with a worktree must not find itself back in the shared checkout.
        rest if call.settings().dir.starts_with(call.workspace().worktree_root()) => {
            settings.dir = call.settings().dir.clone();
            rest
        }
        rest => rest,
    };
    if call.agent(&name)?.program().is_none() {
        let program = inline_code(&call.agent(&name)?.command[0], 200);
        return Err(t!(call.renderer, "cause-program-missing", program = program));
    }
    if !rest.is_empty() {
        (settings.model, settings.reasoning) = call.choose_model(&settings, rest).await?;
    }
    open(settings)
}

pub async fn path(call: &Call<'_>) -> Planned {
    let dir = match call.whole_argument() {
        "" => return call.show(&call.renderer.settings(call.settings())),
        reset if is(reset, "reset") => {
            call.allowed_dir(&call.agent(&call.settings().agent)?.defaults.dir.to_string_lossy())?
        }
        path => call.allowed_dir(path)?,
    };
    open(Settings { dir, ..call.afresh_here()? })
}

pub(super) fn open(settings: Settings) -> Planned {
    change(Change::NewConversation { name: None, settings, stop_before: None })
}

impl Call<'_> {
    /// `path` with its symlinks resolved, if it is a directory that this project may work in.
    fn allowed_dir(&self, path: &str) -> Result<PathBuf, String> {
        self.require_project()?;
        self.require_right_to("path")?;
        let (project, shown) = (self.project, inline_code(path, 200));
        let path = PathBuf::from(expand_home(path));
        if !path.is_absolute() {
            return Err(t!(self.renderer, "path-relative", path = shown));
        }
        let mut roots = project.roots();
        let choices = self.renderer.choices(roots.iter().map(|root| short_path(root)));
        roots.push(self.workspace().worktree_root());

        let is_inside = |path: &Path| {
            roots.iter().any(|root| root.canonicalize().is_ok_and(|root| path.starts_with(root)))
        };
        match path.canonicalize() {
            Ok(real) if !is_inside(&real) => {
                Err(t!(self.renderer, "path-outside", path = shown, choices = choices))
            }
            Ok(real) if real.is_dir() && real.to_str().is_some() => Ok(real),
            _ => Err(t!(self.renderer, "path-missing", path = shown, choices = choices)),
        }
    }
}
