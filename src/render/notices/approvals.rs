//! What an approval's card says: all that a yes grants, with nothing cut.

use std::path::{Path, PathBuf};

use threadkeeper_actors::session::Session;
use threadkeeper_journal::{Action, ActionClass, Breadth};

use super::{Renderer, short_path, t};
use crate::config::text::printable;
use crate::render::markdown::{code_block, inline_code};

impl Renderer {
    pub(super) fn action(&self, action: &Action, session: &Session) -> String {
        let name = whole(&action.name);
        let (heading, language) = match action.class {
            ActionClass::Command => (t!(self, "approval-command"), "sh"),
            ActionClass::Edit => (t!(self, "approval-edit"), "diff"),
            ActionClass::Read => (t!(self, "approval-read"), ""),
            ActionClass::Skill => (t!(self, "approval-skill", skill = name), ""),
            ActionClass::Mcp | ActionClass::Ours | ActionClass::Other => {
                let heading = match action.name.strip_prefix("mcp__").and_then(|name| name.split_once("__")) {
                    Some((server, tool)) => {
                        t!(self, "approval-mcp", tool = whole(tool), server = whole(server))
                    }
                    None => t!(self, "approval", tool = name),
                };
                (heading, "")
            }
        };
        let own_dir = session.agent().map_or(Path::new("/"), |agent| &agent.settings.dir);
        let dir = action.dir.as_ref().map(|dir| own_dir.join(dir));
        let dir = dir.or((action.class == ActionClass::Command).then(|| own_dir.into()));
        // A control character could make a command read as another.
        let block =
            |language, text: &str| (!text.trim().is_empty()).then(|| code_block(language, &printable(text)));
        // What is short comes first: of a long diff, only the beginning is posted and the whole attached.
        let lines = [
            Some(heading),
            dir.map(|dir| t!(self, "approval-dir", dir = whole(&short_path(&dir)))),
            (!action.files.is_empty())
                .then(|| t!(self, "approval-files", files = paths(&action.files, own_dir))),
            block("", &action.options).map(|options| t!(self, "approval-options", options = options)),
            block(language, &action.detail),
        ];
        lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    pub(super) fn trust(&self, files: &[PathBuf]) -> String {
        t!(self, "trust", files = paths(files, Path::new("")))
    }
}

/// The key of the sentence that says what "always" grants, if that is offered.
pub(super) fn always_hint(action: &Action) -> Option<&'static str> {
    action.offers_always.then_some(match (action.breadth(), action.class) {
        (Breadth::Exact, ActionClass::Command) => "always-command",
        (Breadth::Exact, _) => "always-exact",
        (Breadth::Files, ActionClass::Read) => "always-read",
        (Breadth::Files, _) => "always-edit",
        (Breadth::Tool, _) => "always-tool",
    })
}

fn paths(files: &[PathBuf], dir: &Path) -> String {
    let shown = |file: &PathBuf| {
        let inside = file.strip_prefix(dir).ok().filter(|inside| !inside.as_os_str().is_empty());
        whole(&short_path(inside.unwrap_or(file)))
    };
    files.iter().map(shown).collect::<Vec<_>>().join(", ")
}

fn whole(text: &str) -> String {
    inline_code(&printable(text).replace(['\n', '\t'], "\u{fffd}"), usize::MAX)
}
