//! The config, as the actors ask for it: above all, how to start a thread's agent.

use threadkeeper_actors::Setup;
use threadkeeper_actors::agent::Launch;
use threadkeeper_actors::session::{self, Policy};
use threadkeeper_journal::{ExitCause, Settings, StreamId};

use crate::bridge::workspace::Workspace;
use crate::config::{Config, DEMO, DEMO_SUBCOMMAND};

/// The hidden subcommand under which our binary is the MCP server of one thread.
pub const TOOL_SERVER_SUBCOMMAND: &str = "tool-server";

impl Config {
    /// It needs neither the config nor the environment.
    fn tool_server(&self, stream: StreamId) -> Vec<String> {
        let [binary, data_dir] =
            [&self.source.own_binary, &self.data_dir].map(|path| path.display().to_string());
        vec![binary, TOOL_SERVER_SUBCOMMAND.into(), data_dir, stream.to_string()]
    }

    /// The variables from which the config takes a key for one agent, or for speech. They are for that one alone,
    /// but for those in which the model providers' own tools look.
    fn keys_of_others(&self) -> impl Iterator<Item = &str> {
        let agents = self.projects.iter().flat_map(|project| project.agents.values());
        let values = agents.flat_map(|agent| {
            agent.env.values().chain(agent.providers.values().flat_map(|it| it.env.values()))
        });
        let names =
            values.chain(self.speech.iter().flat_map(|speech| &speech.api_key)).flat_map(|it| it.variables());
        names.filter(|name| {
            ["KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|word| name.to_uppercase().contains(word))
                && !["ANTHROPIC_API_KEY", "OPENAI_API_KEY"].contains(name)
        })
    }
}

impl Setup for Config {
    fn policy(&self, project: &str) -> &Policy {
        &self.project(project).policy
    }

    fn renderer(&self, project: &str) -> Box<dyn session::Renderer> {
        Box::new(self.project(project).renderer())
    }

    fn launch(&self, stream: StreamId, project: &str, settings: &Settings) -> Result<Launch, ExitCause> {
        let cannot_start = |error| ExitCause::CannotStart { error };
        let missing = || ExitCause::ProjectMissing { project: project.to_owned() };
        let (project, name) = (self.project_of(project, &settings.dir).ok_or_else(missing)?, &settings.agent);
        let agent = project
            .agents
            .get(name)
            .or(project.retired.get(name))
            .ok_or_else(|| cannot_start(format!("`{name}` is no longer in the config")))?;
        let env = agent.environment(settings.provider.as_deref()).map_err(cannot_start)?;
        if let Some((variable, _)) = env.iter().find(|(_, value)| self.holds_secret(value)) {
            return Err(cannot_start(format!(
                "{variable} would hand it the bot token or the journal's password; take that out of agents.{name}.env"
            )));
        }
        let sandbox = match project.sandbox.enforcer() {
            // It runs only what a person types.
            Err(_) if name == DEMO && agent.command.last().is_some_and(|word| word == DEMO_SUBCOMMAND) => {
                None
            }
            enforcer => enforcer.map_err(|error| ExitCause::NoSandbox { error })?,
        };
        Ok(Launch {
            dialect: agent.dialect,
            command: agent.command.clone(),
            env,
            dir: settings.dir.clone(),
            permissions: project.policy.modes.get_or_strict(&settings.mode).permissions(settings.approvals),
            after_plan: (project.policy.modes.after_plan(&settings.mode))
                .map(|(mode, approvals)| mode.permissions(approvals.unwrap_or(settings.approvals))),
            sandbox,
            sandbox_paths: Workspace { config: self, project, thread: stream }.sandbox_paths(),
            tool_server: self.tool_server(stream),
            ..Launch::default()
        })
    }

    fn secret_variables(&self) -> Vec<String> {
        let holders = std::env::vars_os().filter(|(name, value)| {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            self.holds_secret(&value) || self.host.takes_password_from(&name, &value)
        });
        // An agent's tools must not take themselves for the service.
        let always = ["DISCORD_TOKEN", "NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC"];
        let named = always.into_iter().chain(self.keys_of_others()).map(String::from);
        holders.filter_map(|(name, _)| name.into_string().ok()).chain(named).collect()
    }

    fn live_agents(&self) -> usize {
        self.live_agents
    }
}
