//! What a service is started with. It gets almost nothing from its manager, so all of it is spelt out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::config::Source;

/// These are no secret, and decide where programs and data are found.
pub(super) const PUBLIC: [&str; 9] = [
    "HOME",
    "PATH",
    "LANG",
    "TZ",
    "SHELL",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
];
/// The variables by which we and the agents log in and reach the network, by how their names begin.
const PRIVATE: [&str; 15] = [
    "THREADKEEPER_LOG",
    "ANTHROPIC_",
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_USE_",
    "CODEX_API_KEY",
    "CODEX_HOME",
    "OPENAI_",
    "OPENCODE_CONFIG",
    "PI_CODING_AGENT_DIR",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "NODE_EXTRA_CA_CERTS",
];
const SYSTEM_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

/// Every path is absolute.
#[derive(Clone, Default, PartialEq)]
pub struct Definition {
    pub binary: String,
    pub config: String,
    pub dir: String,
    pub env: BTreeMap<String, String>,
    pub private_env: BTreeMap<String, String>,
}

impl Definition {
    /// The service that would behave like `serve` in this shell. Of an earlier one's private variables,
    /// `kept`, it has those that this shell does not set.
    pub(super) fn capture(source: &Source, kept: BTreeMap<String, String>) -> anyhow::Result<Self> {
        let file = source.file();
        ensure!(
            file.exists(),
            "there is no config at {}\nhelp: write one with `threadkeeper init`",
            file.display()
        );
        let (config, mut named) = (source.load()?, source.variables()?);
        named.extend(config.discord.token_variables().map(str::to_owned));
        config.require_agents()?;

        let mut service = Self { private_env: kept, ..Self::default() };
        let readable = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        for (name, value) in readable {
            let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let is_wanted =
                named.contains(&name) || PRIVATE.iter().any(|start| name.to_uppercase().starts_with(start));
            if PUBLIC.contains(&name.as_str()) {
                service.env.insert(name, value);
            } else if is_plain && is_wanted {
                service.private_env.insert(name, value.trim_end_matches(['\r', '\n']).to_owned());
            }
        }
        let is_kept =
            |name: &String| service.private_env.contains_key(name) || service.env.contains_key(name);
        if config.discord.token_variables().all(|name| std::env::var_os(name).is_some()) {
            config.discord.token()?;
        }
        if let Some(name) = named.iter().find(|name| !is_kept(name)) {
            anyhow::bail!(
                "the config needs {name}, which is not set\nhelp: set it in this shell, so that the service gets it too"
            );
        }

        let home = std::env::home_dir().context("there is no home directory; set HOME")?;
        let works_here = config.projects.iter().any(|project| project.work_dir == source.current_dir);
        let text = |path: &Path| {
            path.to_str().map(str::to_owned).with_context(|| format!("{} is not UTF-8", path.display()))
        };
        service.env.extend([("HOME".into(), text(&home)?), ("PATH".into(), search_path())]);
        (service.binary, service.config) = (text(&source.own_binary)?, text(&file)?);
        service.dir = text(if works_here { &source.current_dir } else { &home })?;

        let paths = [
            ("the binary's path", &service.binary),
            ("the config's path", &service.config),
            ("the directory", &service.dir),
        ];
        let variables =
            service.env.iter().chain(&service.private_env).map(|(name, value)| (name.as_str(), value));
        for (name, value) in variables.chain(paths) {
            ensure!(
                !value.contains(char::is_control),
                "{name} holds a line break or another control character, which a service cannot be given"
            );
        }
        Ok(service)
    }

    pub(super) fn command(&self) -> [&str; 4] {
        [&self.binary, "serve", "--config", &self.config]
    }
}

/// This shell's PATH, with each directory once and none that is relative.
fn search_path() -> String {
    let listed = std::env::var_os("PATH").unwrap_or_default();
    let mut dirs = Vec::new();
    for dir in
        std::env::split_paths(&listed).chain(SYSTEM_PATH.map(PathBuf::from)).filter(|dir| dir.is_absolute())
    {
        dirs.extend(dir.into_os_string().into_string().ok().filter(|dir| !dirs.contains(dir)));
    }
    dirs.join(":")
}
