//! Points each real agent at the scripted model, and away from the network.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs, io};

use serde_json::json;

use crate::Model;

/// Where the pinned agents and their Node are. `scripts/test-agents` sets it.
const AGENT_PATH: &str = "THREADKEEPER_TEST_AGENT_PATH";

/// An agent whose version is pinned in `tests/agents/package.json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RealAgent {
    Codex,
    Claude,
    Pi,
    /// Asks before it runs a shell command.
    Opencode,
    CodexAcp,
    ClaudeAcp,
}

/// How to start an agent.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The bare program name and its arguments, without the flags that select a native protocol.
    pub command: Vec<String>,
    /// The agent's whole environment. `PATH` begins with `THREADKEEPER_TEST_AGENT_PATH`, if that is set.
    pub env: BTreeMap<String, String>,
}

impl RealAgent {
    pub const ALL: [Self; 6] =
        [Self::Codex, Self::Claude, Self::Pi, Self::Opencode, Self::CodexAcp, Self::ClaudeAcp];

    /// The model that the agent starts with and another that it offers, as the agent names them.
    /// A [`Request`](crate::Request) names a model that contains the part after the slash.
    pub fn models(self) -> [&'static str; 2] {
        match self {
            Self::Codex | Self::CodexAcp => ["gpt-5.5", "gpt-5.6-sol"],
            Self::Claude | Self::ClaudeAcp => ["sonnet", "opus"],
            Self::Pi => ["scripted/first", "scripted/second"],
            Self::Opencode => ["anthropic/claude-sonnet-4-6", "anthropic/claude-opus-4-6"],
        }
    }

    /// Writes the agent's configuration, and a stored login, under `home`, which several agents may share.
    pub fn configure(self, home: &Path, model: &Model) -> io::Result<Launch> {
        // Codex refuses to put its helper programs in a home that lies inside the temporary directory.
        let tmp = home.join("tmp");
        fs::create_dir_all(&tmp)?;
        let search_path: Vec<_> =
            [AGENT_PATH, "PATH"].into_iter().filter_map(|name| env::var(name).ok()).collect();
        let launch = Launch { command: Vec::new(), env: BTreeMap::new() }
            .var("PATH", search_path.join(":"))
            .var("HOME", home.display())
            .var("TMPDIR", tmp.display());

        let (url, models) = (model.url(), self.models());
        Ok(match self {
            Self::Codex => codex(launch, home, &url, models)?.run(&["codex"]),
            Self::Claude => claude(launch, home, &url, models)?.run(&["claude"]),
            Self::ClaudeAcp => claude(launch, home, &url, models)?.run(&["claude-agent-acp"]),
            Self::Pi => pi(launch, home, &url, models)?.run(&["pi"]),
            Self::Opencode => opencode(launch, home, &url, models)?.run(&["opencode", "acp"]),
            Self::CodexAcp => codex(launch, home, &url, models)?
                .var("NO_BROWSER", 1)
                .var("INITIAL_AGENT_MODE", "agent-full-access")
                .run(&["codex-acp"]),
        })
    }
}

impl Launch {
    fn var(mut self, name: &str, value: impl ToString) -> Self {
        self.env.insert(name.to_owned(), value.to_string());
        self
    }

    fn run(self, command: &[&str]) -> Self {
        Self { command: command.iter().map(ToString::to_string).collect(), ..self }
    }
}

fn codex(launch: Launch, home: &Path, url: &str, [model, _]: [&str; 2]) -> io::Result<Launch> {
    let config = format!(
        r#"model = "{model}"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
requires_openai_auth = true
"#
    );
    write(home, ".codex/config.toml", config)?;
    write(home, ".codex/auth.json", json!({ "OPENAI_API_KEY": "dummy" }))?;
    Ok(launch)
}

fn claude(launch: Launch, home: &Path, url: &str, [model, _]: [&str; 2]) -> io::Result<Launch> {
    write(home, ".claude/settings.json", json!({ "model": model }))?;
    write(home, ".claude.json", json!({ "primaryApiKey": "dummy" }))?;
    Ok(launch
        .var("ANTHROPIC_BASE_URL", url)
        // The default of ten, with its backoff, would make a failing turn take minutes.
        .var("CLAUDE_CODE_MAX_RETRIES", 2)
        .var("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1)
        .var("DISABLE_AUTOUPDATER", 1)
        .var("DISABLE_ERROR_REPORTING", 1)
        .var("DISABLE_TELEMETRY", 1))
}

fn pi(launch: Launch, home: &Path, url: &str, models: [&str; 2]) -> io::Result<Launch> {
    let ids = models.map(without_provider);
    let provider = json!({
        "baseUrl": format!("{url}/v1"),
        "api": "openai-completions",
        "models": ids.map(|id| json!({ "id": id, "reasoning": true, "input": ["text", "image"] })),
    });
    let settings =
        json!({ "defaultProvider": "scripted", "defaultModel": ids[0], "retry": { "baseDelayMs": 100 } });
    write(home, ".pi/agent/models.json", json!({ "providers": { "scripted": provider } }))?;
    write(home, ".pi/agent/settings.json", settings)?;
    write(home, ".pi/agent/auth.json", json!({ "scripted": { "type": "api_key", "key": "dummy" } }))?;
    Ok(launch.var("PI_OFFLINE", 1))
}

fn opencode(launch: Launch, home: &Path, url: &str, models: [&str; 2]) -> io::Result<Launch> {
    let provider = json!({
        "options": { "baseURL": format!("{url}/v1") },
        "whitelist": models.map(without_provider),
    });
    let config = json!({
        "model": models[0],
        "enabled_providers": ["anthropic"],
        "provider": { "anthropic": provider },
        "permission": { "bash": "ask" },
    });
    write(home, ".config/opencode/opencode.json", config)?;
    write(
        home,
        ".local/share/opencode/auth.json",
        json!({ "anthropic": { "type": "api", "key": "dummy" } }),
    )?;
    Ok(launch
        .var("OPENCODE_DISABLE_AUTOUPDATE", 1)
        .var("OPENCODE_DISABLE_DEFAULT_PLUGINS", 1)
        .var("OPENCODE_DISABLE_LSP_DOWNLOAD", 1)
        .var("OPENCODE_DISABLE_MODELS_FETCH", 1)
        .var("OPENCODE_DISABLE_SHARE", 1)
        .var("npm_config_offline", true))
}

fn without_provider(model: &str) -> &str {
    model.split_once('/').map_or(model, |(_, id)| id)
}

fn write(home: &Path, file: &str, contents: impl ToString) -> io::Result<()> {
    let path = home.join(file);
    fs::create_dir_all(path.parent().unwrap_or(home))?;
    fs::write(path, contents.to_string())
}
