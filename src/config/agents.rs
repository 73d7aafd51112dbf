//! The agents that a project can run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use threadkeeper_actors::agent::Dialect;
use threadkeeper_journal::{Approvals, Settings};

use super::file::{self, Protocol, Provider};
use super::source::find_program;
use super::values::{Template, Words, expand, expand_home};

/// The built-in agent that is no model.
pub const DEMO: &str = "demo";
/// The hidden subcommand under which our binary is that agent.
pub const DEMO_SUBCOMMAND: &str = "demo-agent";
/// In the order in which they are looked for on PATH.
pub const PREDEFINED: [(&str, Protocol, &[&str]); 4] = [
    ("codex", Protocol::Codex, &["codex"]),
    ("claude", Protocol::Claude, &["claude"]),
    ("pi", Protocol::Pi, &["pi"]),
    ("opencode", Protocol::Acp, &["opencode", "acp"]),
];

#[derive(Clone)]
pub struct Agent {
    pub dialect: Dialect,
    pub command: Vec<String>,
    /// The same with the `${VAR}`s of its arguments unexpanded, for a thread to see.
    pub public_command: Vec<String>,
    pub env: BTreeMap<String, Template>,
    pub providers: BTreeMap<String, Provider>,
    /// What a new conversation starts with.
    pub defaults: Settings,
}

pub fn is_predefined(name: &str) -> bool {
    name == DEMO || PREDEFINED.iter().any(|(predefined, ..)| name == *predefined)
}

pub fn predefined(own_binary: &Path) -> BTreeMap<String, file::Agent> {
    let binary = own_binary.to_string_lossy();
    let demo = [(DEMO, Protocol::Acp, &[&*binary, DEMO_SUBCOMMAND][..])];
    let define = |(name, protocol, command): (&str, Protocol, &[&str])| {
        let written: Vec<_> = command.iter().map(|word| (*word).to_owned()).collect();
        let command = Words { expanded: written.clone(), written };
        (
            name.to_owned(),
            file::Agent { protocol: Some(protocol), command: Some(command), ..file::Agent::default() },
        )
    };
    PREDEFINED.into_iter().chain(demo).map(define).collect()
}

impl Agent {
    pub fn resolve(
        name: &str,
        mut agent: file::Agent,
        dir: PathBuf,
        mode: String,
        approvals: Approvals,
    ) -> Result<Self, String> {
        let dialect = match (agent.protocol.unwrap_or(Protocol::Acp), agent.rpc) {
            (Protocol::Pi, Some(false)) => Dialect::PiOneShot,
            (Protocol::Pi, _) => Dialect::Pi,
            (_, Some(_)) => {
                return Err(format!("agents.{name} sets `rpc`, which only the protocol `pi` has"));
            }
            (Protocol::Acp, None) => Dialect::Acp,
            (Protocol::Codex, None) => Dialect::Codex,
            (Protocol::Claude, None) => Dialect::Claude,
        };
        let command =
            agent.command.ok_or(format!("agents.{name} needs a `command`, such as [\"{name}\", \"acp\"]"))?;
        for model in agent.providers.values_mut().flat_map(|provider| &mut provider.models) {
            *model = expand(model)?;
        }
        let provider = match &agent.provider {
            Some(wanted) => Some(agent.providers.get(wanted).ok_or(format!(
                "agents.{name} names the provider `{wanted}`\nhelp: define it under [agents.{name}.providers.{wanted}]"
            ))?),
            None => None,
        };
        let defaults = Settings {
            agent: name.to_owned(),
            dir,
            model: agent
                .model
                .map(|model| model.0)
                .or(provider.and_then(|provider| provider.models.first().cloned())),
            reasoning: agent.reasoning.map(|level| level.0),
            provider: agent.provider,
            mode,
            approvals,
        };
        let Words { expanded: command, written } = command;
        let arguments = written[1..].iter().map(|word| expand_home(word));
        let public_command = [command[0].clone()].into_iter().chain(arguments).collect();
        Ok(Self { dialect, command, public_command, env: agent.env, providers: agent.providers, defaults })
    }

    /// Where its program is, if it is installed.
    pub fn program(&self) -> Option<PathBuf> {
        let path = self.env.get("PATH").and_then(|path| path.expand().ok()).map(Into::into);
        find_program(&self.command[0], path)
    }

    /// Its variables under `provider`, expanded.
    pub fn environment(&self, provider: Option<&str>) -> Result<BTreeMap<String, String>, String> {
        let provider = provider.map(|name| {
            self.providers.get(name).ok_or(format!("the provider `{name}` is no longer configured"))
        });
        let variables =
            self.env.iter().chain(provider.transpose()?.into_iter().flat_map(|provider| &provider.env));
        variables.map(|(name, value)| Ok((name.clone(), value.expand()?))).collect()
    }
}
