//! The config, resolved: what start-up and a reload both apply.

mod agents;
mod file;
mod host;
mod outline;
mod parse;
mod presentation;
mod project;
mod sandbox;
mod source;
#[cfg(test)]
pub mod tests;
pub mod text;
mod values;
mod web;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::anyhow;
use jiff::tz::TimeZone;
use secrecy::{ExposeSecret, SecretString};
use threadkeeper_journal::Location;

pub use self::agents::{Agent, DEMO, DEMO_SUBCOMMAND, is_predefined};
pub use self::file::Speech;
pub use self::host::{Host, host_note};
pub use self::parse::is_cc_connects_file;
pub use self::presentation::{Language, Presentation};
use self::project::Places;
pub use self::project::{Project, agent_name};
pub use self::source::{Source, base_dir};
use self::values::{Count, Limit, Span, Template};
pub use self::values::{expand, expand_home};
pub use self::web::Web;

pub struct Config {
    pub source: Source,
    pub data_dir: PathBuf,
    pub time_zone: TimeZone,
    pub host: Host,
    pub discord: Discord,
    pub speech: Option<Speech>,
    /// Where `/healthz` and `/metrics` are served.
    pub monitoring: Option<SocketAddr>,
    pub web: Option<Web>,
    /// How long a thread with nothing to do is kept after its last event.
    pub retention: Option<Duration>,
    pub live_agents: usize,
    pub run_timeout: Duration,
    pub attachment_bytes: u64,
    pub messages_per_minute: usize,
    /// Never empty.
    pub projects: Vec<Project>,
}

#[derive(Clone)]
pub struct Discord {
    token: Template,
    pub allow_users: Vec<u64>,
    pub allow_roles: Vec<u64>,
    pub allow_channels: Option<Vec<u64>>,
    pub admins: Vec<u64>,
    /// The names of the commands that are for admins, beside those that always are.
    pub admin_commands: Vec<String>,
    pub api_url: Option<String>,
    /// It may hold a password.
    proxy: Option<Template>,
    pub request_timeout: Duration,
    pub requests_per_second: usize,
    pub catch_up: bool,
}

impl Config {
    fn resolve(mut file: file::File, source: &Source) -> Result<Self, String> {
        if file.data_dir.as_ref().is_some_and(|dir| dir.0.starts_with('$')) {
            return Err("`data_dir` begins with `$`, which is taken as it is\nhelp: write a variable as `${HOME}`, or use `~`".into());
        }
        let path = source.file();
        let config_dir = path.parent().unwrap_or(Path::new("/"));
        let places = Places { config_dir, current_dir: &source.current_dir, own_binary: &source.own_binary };
        let mut listed = std::mem::take(&mut file.projects);
        if listed.is_empty() {
            listed.push(file::Project::default());
        }
        let mut projects = Vec::<Project>::new();
        for project in listed {
            let project = Project::resolve(&file, project, &places)?;
            if projects.iter().any(|earlier| earlier.name == project.name) {
                return Err(format!(
                    "two projects are named `{}`\nhelp: give each its own `name`",
                    project.name
                ));
            }
            projects.push(project);
        }

        let time_zone = file.time_zone.map_or(Ok(TimeZone::system()), |zone| {
            TimeZone::get(&zone.0)
                .map_err(|_| format!("`{}` is no time zone; use a name such as Europe/Berlin", zone.0))
        })?;
        let (discord, limits) = (file.discord, file.limits);
        Ok(Self {
            source: source.clone(),
            data_dir: file.data_dir.map_or_else(
                || base_dir("XDG_STATE_HOME", "~/.local/state").join("threadkeeper"),
                |dir| config_dir.join(dir.0),
            ),
            time_zone,
            host: Host::resolve(file.journal.url, file.host)?,
            discord: Discord {
                token: discord.token.unwrap_or_else(|| Template("${DISCORD_TOKEN}".into())),
                allow_users: discord.allow_users.0,
                allow_roles: discord.allow_roles.0,
                allow_channels: discord.allow_channels.map(|channels| channels.0),
                admins: discord.admins.0,
                admin_commands: discord
                    .admin_commands
                    .iter()
                    .map(|name| name.trim().trim_start_matches('/').to_lowercase())
                    .collect(),
                proxy: discord.proxy,
                api_url: discord.api_url.map(|url| api_url(&url.0)).transpose()?,
                request_timeout: Span::or(discord.request_timeout, Duration::from_secs(20)),
                requests_per_second: Count::or(discord.requests_per_second, 45),
                catch_up: file.recovery.catch_up.unwrap_or(true),
            },
            speech: file.speech,
            monitoring: file.monitoring.listen.map(|listen| listen.0),
            web: Web::resolve(file.web)?,
            retention: Limit::or(file.journal.retention.map(|it| it.0), None),
            live_agents: Count::or(limits.live_agents, 16),
            run_timeout: Span::or(limits.run_timeout, Duration::from_mins(10)),
            attachment_bytes: (Count::or(limits.attachment_mib, 25) as u64).saturating_mul(1 << 20),
            messages_per_minute: Count::or(limits.messages_per_minute, 600),
            projects,
        })
    }

    /// The journal that every command must use.
    pub fn journal(&self) -> anyhow::Result<Location> {
        self.host.journal(&self.data_dir)
    }

    /// For how a thread looks and behaves. One whose project has left the config follows the first in that.
    pub fn project(&self, name: &str) -> &Project {
        self.projects.iter().find(|project| project.name == name).unwrap_or(&self.projects[0])
    }

    /// For what a thread's agent gets. If its project has left the config, it may have been renamed to the one
    /// that has its directory. But that could be another, so it will do only if it grants nothing of its own.
    pub fn project_of(&self, name: &str, dir: &Path) -> Option<&Project> {
        self.projects.iter().find(|project| project.name == name).or_else(|| {
            let mut holders = self.projects.iter().filter(|project| dir.starts_with(&project.work_dir));
            holders.next().filter(|project| !project.has_own_grants && holders.next().is_none())
        })
    }

    /// The project of the first of `channels` that one lists, or else one that takes any channel.
    pub fn project_in(&self, channels: &[u64]) -> Option<&Project> {
        let lists = |channel| {
            self.projects
                .iter()
                .find(|project| project.channels.as_ref().is_some_and(|listed| listed.contains(channel)))
        };
        channels
            .iter()
            .find_map(lists)
            .or_else(|| self.projects.iter().find(|project| project.channels.is_none()))
    }

    /// Whether `serve` runs the web console and nothing else.
    pub fn is_console_alone(&self) -> bool {
        self.web.is_some() && self.discord.token.expand().unwrap_or_default().trim().is_empty()
    }

    /// Discord gets a real agent or none: the demo runs whatever it is sent.
    pub fn require_agents(&self) -> anyhow::Result<()> {
        let Some(project) = self.projects.iter().find(|project| project.agent.is_none()) else {
            return Ok(());
        };
        anyhow::bail!(
            "the project `{}` has no agent: none of codex, claude, pi and opencode is on PATH\n\
             help: install one, or name another under [agents] in {}",
            project.name,
            self.source.file().display()
        )
    }

    /// Whether `value` gives away the bot's token or the journal's password.
    pub fn holds_secret(&self, value: &str) -> bool {
        self.holds_token(value) || self.host.holds_password(value)
    }

    fn holds_token(&self, value: &str) -> bool {
        // A token of a few letters, as in a trial, would match half the environment.
        self.discord.token().is_ok_and(|token| match token.expose_secret() {
            short if short.len() < 16 => value.trim() == short,
            token => value.contains(token),
        })
    }
}

fn api_url(url: &str) -> Result<String, String> {
    match url::Url::parse(url.trim()) {
        Ok(parsed) if matches!(parsed.scheme(), "http" | "https") => {
            Ok(parsed.as_str().trim_end_matches('/').trim_end_matches("/api/v10").to_owned())
        }
        _ => Err("discord.api_url must be an address such as \"http://127.0.0.1:8080\"".into()),
    }
}

impl Discord {
    /// The token, however it was pasted.
    pub fn token(&self) -> anyhow::Result<SecretString> {
        const HELP: &str = "help: copy the token from the Bot page at https://discord.com/developers/applications, and set DISCORD_TOKEN";
        let pasted =
            self.token.expand().map_err(|problem| anyhow!("there is no bot token: {problem}\n{HELP}"))?;
        // No token has quotes, or the invisible characters that a copy from a web page brings along.
        let pasted = pasted.replace(['"', '\'', '\u{200b}', '\u{feff}'], "");
        let mut words = pasted.split_whitespace().peekable();
        words.next_if(|word| word.eq_ignore_ascii_case("bot"));
        let token: String = words.collect();
        anyhow::ensure!(
            !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()),
            "the bot token is empty or garbled\n{HELP}"
        );
        Ok(token.into())
    }

    /// The proxy that the config names, with or without its scheme.
    pub fn proxy(&self) -> anyhow::Result<Option<url::Url>> {
        let Some(template) = &self.proxy else { return Ok(None) };
        let address =
            template.expand().map_err(|problem| anyhow!("`discord.proxy` cannot be used: {problem}"))?;
        let scheme = if address.contains("://") { "" } else { "http://" };
        let url = url::Url::parse(&format!("{scheme}{}", address.trim())).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Some)
            .ok_or(anyhow!("`discord.proxy` must be an HTTP proxy, such as \"http://proxy.example:3128\""))
    }

    pub fn token_variables(&self) -> impl Iterator<Item = &str> {
        self.token.variables()
    }

    pub fn has_token_in_file(&self) -> bool {
        self.token_variables().next().is_none()
    }

    /// Whether a running connection can go on as it is under `other`.
    pub fn connects_like(&self, other: &Self) -> bool {
        let connection = |it: &Self| {
            (
                it.token.clone(),
                it.api_url.clone(),
                it.proxy.clone(),
                it.request_timeout,
                it.requests_per_second,
            )
        };
        connection(self) == connection(other)
    }
}
