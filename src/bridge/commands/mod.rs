//! Commands. Each is validated whole, and comes to either one request of the session or something
//! to show. So bad input changes nothing, and a change is one commit.

mod agent;
mod catalog;
mod choices;
mod complete;
mod conversations;
mod help;
mod hosts;
mod landing;
mod model;
mod modes;
pub mod overview;
pub mod parse;
mod reminders;
mod review;
mod sandbox;
mod sessions;
mod status;
mod table;
mod turn;
pub mod why;
mod worktrees;

use threadkeeper_actors::Setup;
use threadkeeper_actors::agent::Launch;
use threadkeeper_actors::session::{Change, Message, Request, Session};
use threadkeeper_journal::{Body, MessageId, Settings, StreamId};

pub use self::catalog::Catalog;
pub use self::complete::{complete, has_suggestions};
pub use self::overview::Query;
pub use self::parse::{Parsed, parse, split_task, subject_of_why};
pub use self::review::changes;
pub use self::table::{Kind, Spec, TABLE, find};
use crate::bridge::Bridge;
use crate::bridge::words::{self, is};
use crate::bridge::workspace::Workspace;
use crate::config::{self, Config, Project};
use crate::render::markdown::inline_code;
use crate::render::{Renderer, t};

/// One use of a command, and all that it may look at.
pub struct Call<'a> {
    pub bridge: &'a Bridge,
    pub config: &'a Config,
    pub project: &'a Project,
    pub renderer: &'a Renderer,
    pub stream: StreamId,
    pub session: &'a Session,
    pub message: &'a Message,
    pub reply_to: Option<MessageId>,
    pub is_admin: bool,
    /// Who will see what it shows.
    pub readers: crate::bridge::access::Readers,
    pub spec: &'static Spec,
    pub args: &'a str,
}

#[expect(clippy::large_enum_variant, reason = "it is taken apart at once")]
pub enum Plan {
    Ask(Request),
    Show(Vec<Body>),
}

/// The error says what is wrong, in the reader's language.
type Planned = Result<Plan, String>;

impl Call<'_> {
    pub async fn plan(&self) -> Planned {
        self.require_own_host()?;
        self.require_right_to(self.spec.name)?;
        // They would be lost without a word. But nothing may hold up a stop, and a steer has its own refusal.
        if !self.message.input.attachments.is_empty() && !matches!(self.spec.name, "stop" | "steer") {
            return Err(t!(self.renderer, "command-with-files"));
        }
        (self.spec.run)(self).await
    }

    fn workspace(&self) -> Workspace<'_> {
        Workspace { config: self.config, project: self.project, thread: self.stream }
    }

    fn arguments(&self) -> Vec<&str> {
        words::arguments(self.args)
    }

    /// All the arguments as one, for a name or a path that needs no quotes.
    fn whole_argument(&self) -> &str {
        match words::first_argument(self.args) {
            (only, "") => only,
            _ => self.args,
        }
    }

    /// Words after a command that takes none would be lost, and their author would never know.
    fn require_no_arguments(&self) -> Result<(), String> {
        if self.args.is_empty() { Ok(()) } else { Err(self.usage()) }
    }

    /// What the thread's next message would run with.
    fn settings(&self) -> &Settings {
        &self.session.conversations.current().settings
    }

    fn agent(&self, name: &str) -> Result<&config::Agent, String> {
        self.require_project()?;
        let installed = || choices::choices("agent", self.project, self.session);
        self.project.agents.get(name).ok_or_else(|| self.no_such("unknown-agent", name, installed()))
    }

    /// A thread whose project has left the config must not pick up another's directories and accounts.
    fn require_project(&self) -> Result<(), String> {
        let name = self.session.project();
        let found = self.config.project_of(name, &self.settings().dir).map(drop);
        found.ok_or_else(|| t!(self.renderer, "cause-project-missing", project = inline_code(name, 100)))
    }

    fn require_right_to(&self, command: &str) -> Result<(), String> {
        if is_reserved(self.config, command) { self.require_admin() } else { Ok(()) }
    }

    /// How the agent would be started with `settings`.
    fn launch(&self, settings: &Settings) -> Result<Launch, String> {
        self.config
            .launch(self.stream, self.session.project(), settings)
            .map_err(|cause| self.renderer.cause(&cause))
    }

    fn require_admin(&self) -> Result<(), String> {
        if self.is_admin { Ok(()) } else { Err(t!(self.renderer, "admins-only")) }
    }

    fn usage(&self) -> String {
        t!(self.renderer, "usage", synopsis = self.spec.synopsis())
    }

    fn no_such<S: AsRef<str>>(&self, key: &str, name: &str, choices: impl IntoIterator<Item = S>) -> String {
        t!(self.renderer, key, name = inline_code(name, 100), choices = self.renderer.choices(choices))
    }

    fn show(&self, text: &str) -> Planned {
        Ok(Plan::Show(self.renderer.remark(text)))
    }
}

fn change(change: Change) -> Planned {
    Ok(Plan::Ask(Request::Change(change)))
}

/// Whether the config keeps it for admins.
pub fn is_reserved(config: &Config, command: &str) -> bool {
    config.discord.admin_commands.iter().filter_map(|name| find(name)).any(|spec| spec.name == command)
}
