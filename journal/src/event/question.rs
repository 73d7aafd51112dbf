//! What an agent asks of a person, in one form for every protocol.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Where the answer goes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Asker {
    /// To the agent's open request, by the name that its protocol module gave it.
    Agent { request: String },
    /// To a call of our `ask_user` tool.
    Tool { call: String },
    /// Nothing waits for it: the answer becomes a message to the agent.
    Nobody {},
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Ask {
    Approval {
        action: Action,
    },
    /// May the agent leave plan mode and carry this out?
    Plan {
        plan: String,
    },
    Form {
        parts: Vec<Part>,
    },
    /// May these settings in the repository take effect?
    Trust {
        files: Vec<PathBuf>,
    },
}

/// Something that an agent wants to do. A card shows all of it, so it holds all that a yes grants.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Action {
    pub class: ActionClass,
    /// The agent's name for the tool, or the name of the skill. An MCP tool is `mcp__SERVER__TOOL` on every agent.
    pub name: String,
    /// The exact command, the whole diff, or all the arguments.
    pub detail: String,
    /// Whether it is known well enough to be recognised when it comes again.
    pub offers_always: bool,
    /// Where a command runs, if the agent says. Otherwise that is the conversation's directory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dir: Option<PathBuf>,
    /// Whatever else the request holds that bears on its effect, one item to a line.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub options: String,
    /// Every file that an edit or a read touches. Empty if that is not known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<PathBuf>,
    /// `edits` does not cover it: one of its files is not the project's own, or a rule of the user's says to ask.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sensitive: bool,
}

/// How much "always" covers beside the action that was shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breadth {
    /// The same again, to the letter.
    Exact,
    /// Anything of its class with the same files.
    Files,
    /// The same tool or skill with any arguments.
    Tool,
}

impl Action {
    pub fn breadth(&self) -> Breadth {
        match self.class {
            ActionClass::Edit | ActionClass::Read if !self.files.is_empty() => Breadth::Files,
            ActionClass::Mcp | ActionClass::Skill => Breadth::Tool,
            _ => Breadth::Exact,
        }
    }

    /// A digest that is the same for just the actions within this one's [`Breadth`].
    pub fn rule(&self) -> String {
        let Self { class, name, detail, dir, options, files, .. } = self;
        let covered = match self.breadth() {
            Breadth::Exact => rmp_serde::to_vec(&(class, name, detail, dir, options, files)),
            Breadth::Files => rmp_serde::to_vec(&(class, files)),
            Breadth::Tool => rmp_serde::to_vec(&(class, name)),
        };
        crate::sha256(covered.expect("an action that was journaled can be encoded"))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionClass {
    Command,
    Edit,
    Read,
    Skill,
    /// One of Threadkeeper's own tools.
    Ours,
    /// A tool of one of the user's MCP servers.
    Mcp,
    #[default]
    Other,
}

/// One question of a form. Without options it takes free text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Part {
    pub text: String,
    pub options: Vec<PartOption>,
    pub multiple: bool,
    pub secret: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PartOption {
    pub label: String,
    pub description: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Answer {
    AllowOnce {},
    AllowAlways {},
    Deny {},
    /// A no, and what the person wants instead.
    DenyBecause {
        reason: String,
    },
    /// A rule of this mode denies it, so nobody was asked.
    Forbidden {
        mode: String,
    },
    /// For each part, the chosen labels or the typed text.
    Filled {
        values: Vec<Vec<String>>,
    },
    Expired {},
    /// A newer question took its place.
    Replaced {},
    /// The turn was stopped or ended, or the agent took the question back.
    Cancelled {},
    /// It could not be put to anyone: it was empty, say, or too many were open.
    Unaskable {},
}
