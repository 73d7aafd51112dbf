//! What lets one test run against every agent.

use std::ops::{Deref, DerefMut};
use std::path::Path;

pub use serde_json::json;

pub use crate::rig::*;

/// Makes a test of `$test` for each of the named subjects, or for `all`.
macro_rules! run_on {
    ($test:ident: all) => {
        run_on!($test: codex, claude, pi, pi_one_shot, opencode, codex_acp, claude_acp);
    };
    ($test:ident: $($subject:ident),+) => {
        mod $test {$(
            #[test]
            #[ignore = "needs the real agents: run scripts/test-agents"]
            fn $subject() {
                super::$test(crate::trial::Subject::named(stringify!($subject)));
            }
        )+}
    };
}
pub(crate) use run_on;

pub const CODEX_CONFIG: &str = "home/.codex/config.toml";
pub const CLAUDE_SETTINGS: &str = "home/.claude/settings.json";
pub const OPENCODE_CONFIG: &str = "home/.config/opencode/opencode.json";

/// A real agent, and the way in which it is driven.
#[derive(Clone, Copy)]
pub struct Subject {
    pub agent: RealAgent,
    pub one_shot: bool,
    /// The line of config that chooses its sandbox.
    sandbox: &'static str,
}

impl Subject {
    /// An agent's name may end in `_landlock` or `_unconfined`. Otherwise bubblewrap confines it.
    pub fn named(name: &str) -> Self {
        let (name, sandbox) = match name.rsplit_once('_') {
            Some((name, "landlock")) => (name, "sandbox.enforcer = 'landlock'"),
            Some((name, "unconfined")) => (name, "sandbox.enabled = false"),
            _ => (name, "sandbox.enforcer = 'bubblewrap'"),
        };
        let agent = match name {
            "codex" => RealAgent::Codex,
            "claude" => RealAgent::Claude,
            "pi" | "pi_one_shot" => RealAgent::Pi,
            "opencode" => RealAgent::Opencode,
            "codex_acp" => RealAgent::CodexAcp,
            "claude_acp" => RealAgent::ClaudeAcp,
            _ => panic!("no such subject: {name}"),
        };
        Self { agent, one_shot: name == "pi_one_shot", sandbox }
    }

    /// Has the agent's own tool for edits create `file`.
    pub fn create(self, file: &Path) -> Step {
        match self.agent {
            RealAgent::Codex | RealAgent::CodexAcp => {
                let patch = format!("*** Begin Patch\n*** Add File: {}\n+x\n*** End Patch", file.display());
                Step::free_form_tool("apply_patch", patch)
            }
            RealAgent::Claude | RealAgent::ClaudeAcp => {
                Step::tool("Write", json!({ "file_path": file, "content": "x" }))
            }
            RealAgent::Pi => Step::tool("write", json!({ "path": file, "content": "x" })),
            RealAgent::Opencode => Step::tool("write", json!({ "filePath": file, "content": "x" })),
        }
    }

    /// A connected bridge, as yet without a thread.
    pub fn serving(self, config: &str) -> Trial {
        let mode = if self.one_shot { "agents.real.rpc = false" } else { "" };
        let (rig, model) = serving(self.agent, &format!("{}\n{mode}\n{config}", self.sandbox));
        Trial { rig, model, thread: 0 }
    }
}

pub struct Trial {
    rig: Rig,
    pub model: Model,
    pub thread: u64,
}

impl Trial {
    /// Opens the thread with `prompt`, on which the model plays `steps`.
    pub fn open(&mut self, prompt: &str, steps: impl IntoIterator<Item = Step>) {
        self.model.script(prompt, steps);
        self.thread = self.discord.mention(CHANNEL, prompt);
    }

    /// The same for a later message. Returns its id.
    pub fn send(&self, prompt: &str, steps: impl IntoIterator<Item = Step>) -> u64 {
        self.model.script(prompt, steps);
        self.discord.say(self.thread, prompt)
    }

    #[track_caller]
    pub fn hears(&self, expected: &str) -> Message {
        self.reply(self.thread, expected)
    }

    /// Waits for the answer to `prompt`, and returns what the model was sent for it.
    #[track_caller]
    pub fn follow_up(&self, prompt: &str) -> Request {
        let answer = format!("Answer {}.", self.model.requests().len());
        self.reply_after(self.thread, self.send(prompt, [Step::text(&answer)]), &answer);
        self.request_for(prompt)
    }

    /// The latest request that played the script of `prompt`.
    #[track_caller]
    pub fn request_for(&self, prompt: &str) -> Request {
        let mut requests = self.model.requests().into_iter();
        requests.rfind(|request| request.cue.as_deref() == Some(prompt)).expect("the model was asked")
    }

    /// Waits until the [`gate`] of this name runs, and the journal knows of `tools` tools.
    #[track_caller]
    pub fn wait_at(&self, gate: &str, tools: usize) {
        self.wait_file(&format!("work/{gate}.runs"));
        self.wait_events(self.thread, "ToolStarted", tools);
    }

    /// Lays `settings` over those in one of the agent's JSON files.
    pub fn set_json(&self, file: &str, settings: serde_json::Value) {
        let mut all: serde_json::Map<_, _> = serde_json::from_str(&self.read(file)).unwrap_or_default();
        all.extend(settings.as_object().unwrap().clone());
        self.write(file, json!(all).to_string());
    }

    /// Puts `settings` at the top of Codex's config.
    pub fn set_for_codex(&self, settings: &str) {
        self.write(CODEX_CONFIG, format!("{settings}\n{}", self.read(CODEX_CONFIG)));
    }

    /// Gives the agent the scripted MCP server `horn`, in the user's own settings.
    pub fn provide_mcp_server(&self, agent: RealAgent) {
        let program = scripted_agent();
        match agent {
            RealAgent::Codex | RealAgent::CodexAcp => self
                .set_for_codex(&format!("mcp_servers.horn = {{ command = {program:?}, args = ['--mcp'] }}")),
            RealAgent::Claude | RealAgent::ClaudeAcp => {
                let horn = json!({ "type": "stdio", "command": program, "args": ["--mcp"] });
                self.set_json("home/.claude.json", json!({ "mcpServers": { "horn": horn } }))
            }
            RealAgent::Pi => {
                let horn = json!({ "command": program, "args": ["--mcp"], "exposure": "direct" });
                self.set_json("home/.pi/agent/mcp.json", json!({ "mcpServers": { "horn": horn } }))
            }
            RealAgent::Opencode => {
                let horn = json!({ "type": "local", "command": [program, "--mcp"] });
                self.set_json(OPENCODE_CONFIG, json!({ "mcp": { "horn": horn } }))
            }
        }
    }

    /// Has Claude Code log in as a subscriber, with a dummy token.
    pub fn subscribe_to_claude(&self) {
        let login = json!({ "accessToken": "dummy", "expiresAt": 1_u64 << 42, "scopes": ["user:inference"], "subscriptionType": "max" });
        self.write("home/.claude.json", "{}");
        self.set_json("home/.claude/.credentials.json", json!({ "claudeAiOauth": login }));
    }

    /// Has the agent answer `prompt` as it would for a person at a terminal, with no bridge.
    pub fn run_in_terminal(&self, agent: RealAgent, prompt: &str) {
        let launch = agent.configure(&self.path("home"), &self.model).unwrap();
        let mode = match agent {
            RealAgent::Codex | RealAgent::CodexAcp => "exec",
            RealAgent::Claude | RealAgent::ClaudeAcp | RealAgent::Pi => "--print",
            RealAgent::Opencode => "run",
        };
        let own =
            launch.command.iter().skip(1).filter(|word| !["acp", "app-server"].contains(&word.as_str()));
        let mut command = std::process::Command::new(&launch.command[0]);
        command.args(own).args([mode, prompt]).env_clear().envs(self.env.iter().cloned()).envs(launch.env);
        let output =
            command.current_dir(self.path("work")).stdin(std::process::Stdio::null()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    pub fn release(&self, gate: &str) {
        self.write(&format!("work/{gate}.open"), "");
    }

    pub fn runs_of(&self, gate: &str) -> usize {
        self.read(&format!("work/{gate}.runs")).lines().count()
    }

    /// The first line of each reply, once there is nothing more to come.
    #[track_caller]
    pub fn settled_headlines(&self) -> Vec<String> {
        self.wait_state(self.thread, "idle");
        self.headlines(self.thread)
    }
}

/// A command that counts its runs, and lasts until the test releases it. Then it prints `passed-NAME`.
pub fn gate(name: &str) -> Step {
    Step::shell(format!(
        "echo x >> {name}.runs; until [ -e {name}.open ]; do sleep 0.2; done; printf 'passed-%s' {name}"
    ))
}

/// How often the user has said `text`, as far as the model can tell.
pub fn times_said(request: &Request, text: &str) -> usize {
    request.user_texts().iter().map(|said| said.matches(text).count()).sum()
}

impl Deref for Trial {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

impl DerefMut for Trial {
    fn deref_mut(&mut self) -> &mut Rig {
        &mut self.rig
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- journal");
            self.events(self.thread).iter().for_each(|event| eprintln!("{event}"));
            eprintln!("--- the conversation, as the model last saw it");
            let last = self.model.requests().into_iter().rfind(|request| !request.is_side);
            for item in last.iter().flat_map(Request::items) {
                eprintln!("{:.600}", item.to_string());
            }
        }
    }
}
