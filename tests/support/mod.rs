//! The real binary, with a Discord double on one side and a scripted agent on the other.

// Each test target uses its own part of this.
#![allow(dead_code)]

mod browser;
mod console;
mod monitoring;
mod processes;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

pub use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;
pub use threadkeeper_discord_double::*;

#[allow(unused_imports)]
pub use self::{browser::*, console::*, monitoring::*, processes::*};

pub const BINARY: &str = env!("CARGO_BIN_EXE_threadkeeper");

const BASE_CONFIG: &str = r#"
data_dir = "data"
time_zone = "Europe/Berlin"
discord = { token = "${DISCORD_TOKEN}", api_url = "${TEST_DISCORD}" }
agents.scripted = { protocol = "acp", command = ["${TEST_AGENT}", "${TEST_ROOT}/agent"] }
sandbox = { writable = ["agent"], visible = ["${TEST_AGENT}"] }
limits.join_within = "never"
projects = [{ name = "shop", work_dir = "work", agent = "scripted" }]
"#;

/// One installation in a temporary directory. Dropping it ends its processes, and checks that the
/// bridge broke none of Discord's rules and never panicked.
pub struct Rig {
    pub discord: Discord,
    /// The one that cargo has built, unless `THREADKEEPER_TEST_BINARY` names another.
    pub binary: PathBuf,
    /// The whole environment of everything that the rig runs.
    pub env: Vec<(String, OsString)>,
    root: TempDir,
    bridge: Option<Child>,
}

impl Rig {
    /// A bridge that is connected, with `config` laid over the base config.
    pub fn serving(config: &str) -> Self {
        let mut rig = Self::new(config);
        rig.start();
        rig
    }

    pub fn new(config: &str) -> Self {
        Self::with_agent(&scripted_agent(), config)
    }

    pub fn with_agent(agent: &Path, config: &str) -> Self {
        let (root, discord) = (tempfile::tempdir().unwrap(), Discord::start());
        for dir in ["work", "agent", "home"] {
            fs::create_dir(root.path().join(dir)).unwrap();
        }
        let env = [
            ("PATH", "/usr/local/bin:/usr/bin:/bin".into()),
            ("HOME", root.path().join("home").into()),
            ("DISCORD_TOKEN", TOKEN.into()),
            ("TEST_DISCORD", discord.url().into()),
            ("TEST_AGENT", agent.into()),
            ("TEST_ROOT", root.path().into()),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value)).into();
        let binary = std::env::var_os("THREADKEEPER_TEST_BINARY").map_or(BINARY.into(), Into::into);
        let rig = Self { discord, binary, env, root, bridge: None };
        rig.configure(config);
        rig
    }

    /// Writes the config file: the base with `config` laid over it. `[[projects]]` lie over the base's in order.
    pub fn configure(&self, config: &str) {
        let mut merged: toml::Value = toml::from_str(BASE_CONFIG).unwrap();
        merge(&mut merged, toml::from_str(config).unwrap());
        fs::write(self.path("config.toml"), toml::to_string(&merged).unwrap()).unwrap();
    }

    /// Below the rig's directory: `work` is the project's, `data` the bridge's and `agent` the scripted agent's.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    /// Lets the sandbox find `agent` with no setting, as the state of a program of this name.
    pub fn keep_agent_state_in_home(&self, name: &str) {
        std::os::unix::fs::symlink(self.path("agent"), self.path(&format!("home/.{name}"))).unwrap();
    }

    /// Empty if there is no such file.
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_default()
    }

    /// Runs `script` in `work` as the user would, outside any sandbox, and returns what it printed.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).env_clear().envs(self.env.iter().cloned()).current_dir(self.path("work"));
        let Output { status, stdout, stderr } = shell.output().unwrap();
        assert!(status.success(), "{script}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    /// Makes `work` a git repository with one commit, which holds `kept.txt`.
    pub fn provide_repository(&self) {
        self.write("home/.gitconfig", "[user]\nname = t\nemail = t@example.com\n");
        self.write("work/kept.txt", "old\n");
        self.shell("git init --initial-branch=main && git add . && git commit -m first");
    }

    pub fn command(&self, args: &[&str]) -> Command {
        if let ["doctor" | "import" | "restart", ..] = args {
            self.discord.expect_excess();
        }
        let mut command = Command::new(&self.binary);
        command.args(args).arg("--config").arg(self.path("config.toml"));
        command
            .env_clear()
            .envs(self.env.iter().cloned())
            .current_dir(self.path("work"))
            .stdin(Stdio::null());
        command
    }

    /// The stdout of a command that must succeed.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        let Output { status, stdout, stderr } = self.command(args).output().unwrap();
        let stdout = String::from_utf8(stdout).unwrap();
        assert!(status.success(), "{args:?} failed: {stdout}{}", String::from_utf8_lossy(&stderr));
        stdout
    }

    /// The stderr of a command that must fail.
    #[track_caller]
    pub fn run_failing(&self, args: &[&str]) -> String {
        let Output { status, stdout, stderr } = self.command(args).output().unwrap();
        assert!(!status.success(), "{args:?} succeeded: {}", String::from_utf8_lossy(&stdout));
        String::from_utf8(stderr).unwrap()
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Vec<Value> {
        self.run(&[args, &["--json"]].concat()).lines().map(|line| line.parse().unwrap()).collect()
    }

    /// Starts the bridge, and waits until it has a gateway session.
    #[track_caller]
    pub fn start(&mut self) {
        self.spawn(self.command(&["serve"]));
        self.discord.wait_connected();
    }

    /// Starts `command` as the bridge, with its output in `bridge.log`.
    pub fn spawn(&mut self, mut command: Command) {
        assert!(self.bridge.is_none(), "a bridge is running already");
        // Each process paces itself, so two within one second can pass Discord's limit together.
        if self.path("bridge.log").exists() {
            self.discord.expect_excess();
        }
        let log = || fs::File::options().create(true).append(true).open(self.path("bridge.log")).unwrap();
        self.bridge = Some(command.stdout(log()).stderr(log()).spawn().unwrap());
    }

    pub fn pid(&self) -> u32 {
        self.bridge.as_ref().expect("a bridge is running").id()
    }

    /// Sends the bridge a signal that ends it, and waits until it is gone.
    pub fn end(&mut self, how: Signal) {
        signal(self.pid(), how);
        self.reap();
    }

    /// Waits until the bridge has exited.
    pub fn reap(&mut self) -> std::process::ExitStatus {
        let mut bridge = self.bridge.take().expect("a bridge is running");
        let status = wait_until("the bridge to exit", || bridge.try_wait().unwrap());
        self.discord.wait_disconnected();
        status
    }

    pub fn kill(&mut self) {
        self.end(Signal::KILL);
    }

    /// `kill -9`, and a new bridge.
    #[track_caller]
    pub fn restart(&mut self) {
        self.kill();
        self.start();
    }

    /// Kills the bridge, the keepers, the agents and their tools, so that none sees another die.
    pub fn kill_everything(&mut self) {
        kill_all(self.root.path());
        self.reap();
    }

    /// Every process of this rig's but the bridge.
    pub fn processes(&self) -> Vec<Process> {
        let bridge = self.bridge.as_ref().map(Child::id);
        processes_of(self.root.path()).into_iter().filter(|process| Some(process.pid) != bridge).collect()
    }

    #[track_caller]
    pub fn keeper(&self) -> u32 {
        wait_until("a keeper", || self.processes().into_iter().find(Process::is_keeper)).pid
    }

    /// The scripted agent, by its id outside the sandbox.
    #[track_caller]
    pub fn agent(&self) -> u32 {
        let program = scripted_agent().display().to_string();
        wait_until("an agent", || self.processes().into_iter().find(|it| it.command.starts_with(&program)))
            .pid
    }

    #[track_caller]
    pub fn wait_no_processes(&self) {
        wait_until("every keeper, agent and tool to end", || self.processes().is_empty().then_some(()));
    }

    /// Mentions the bot, waits for the scripted agent's echo, and returns the thread.
    #[track_caller]
    pub fn thread(&self, text: &str) -> u64 {
        let thread = self.discord.mention(CHANNEL, text);
        self.reply(thread, &format!("echo: {text}"));
        thread
    }

    pub fn say_each(&self, thread: u64, texts: &[&str]) {
        for text in texts {
            self.discord.say(thread, text);
        }
    }

    /// Says `text`, and waits for a later reply that contains `expected`.
    #[track_caller]
    pub fn ask(&self, thread: u64, text: &str, expected: &str) -> Message {
        self.reply_after(thread, self.discord.say(thread, text), expected)
    }

    /// Waits for a reply later than the message `after` that contains `expected`, and is no progress card.
    #[track_caller]
    pub fn reply_after(&self, thread: u64, after: u64, expected: &str) -> Message {
        let is_it = |reply: &Message| reply.id > after && reply.content.contains(expected);
        self.discord
            .wait_for(&format!("a reply with {expected:?}"), |_| self.replies(thread).into_iter().find(is_it))
    }

    #[track_caller]
    pub fn reply(&self, thread: u64, expected: &str) -> Message {
        self.reply_after(thread, 0, expected)
    }

    /// The bot's messages but for progress cards, which come and go with the speed of the machine.
    pub fn replies(&self, thread: u64) -> Vec<Message> {
        self.discord.replies(thread).into_iter().filter(|reply| !is_progress(reply)).collect()
    }

    /// The first line of each reply.
    pub fn headlines(&self, thread: u64) -> Vec<String> {
        self.replies(thread)
            .iter()
            .map(|reply| reply.content.lines().next().unwrap_or_default().to_owned())
            .collect()
    }

    #[track_caller]
    pub fn click(&self, message: &Message, label: &str) -> Interaction {
        self.discord.click(
            message.id,
            &message.button(label).unwrap_or_else(|| panic!("no {label:?} on {message:?}")).custom_id,
        )
    }

    /// Waits until every control of `message` is disabled, and returns it as it then is.
    #[track_caller]
    pub fn wait_retired(&self, message: &Message) -> Message {
        let is_retired =
            |now: &Message| now.edits > 0 && now.components.iter().all(|control| control.disabled);
        self.discord
            .wait_for("the controls to be disabled", |discord| discord.message(message.id).filter(is_retired))
    }

    /// The thread's events, as `inspect --json` prints them. Empty while there is no such thread.
    pub fn events(&self, thread: u64) -> Vec<Value> {
        let output = self.command(&["inspect", &thread.to_string(), "--json"]).output().unwrap();
        String::from_utf8(output.stdout).unwrap().lines().map(|line| line.parse().unwrap()).collect()
    }

    /// Waits until the thread has `count` events of this type.
    #[track_caller]
    pub fn wait_events(&self, thread: u64, kind: &str, count: usize) -> Vec<Value> {
        wait_until(&format!("{count} × {kind}"), || {
            let events: Vec<_> =
                self.events(thread).into_iter().filter(|event| event["type"] == kind).collect();
            Some(events).filter(|events| events.len() >= count)
        })
    }

    /// Waits until `sessions --json` shows the thread in `state`, with nothing left to deliver.
    #[track_caller]
    pub fn wait_state(&self, thread: u64, state: &str) -> Value {
        let id = thread.to_string();
        let is_it =
            |row: &Value| row["thread"] == id.as_str() && row["state"] == state && row["undelivered"] == 0;
        wait_until(&format!("the thread to be {state}"), || self.json(&["sessions"]).into_iter().find(is_it))
    }

    #[track_caller]
    pub fn wait_file(&self, relative: &str) {
        wait_until(relative, || self.path(relative).exists().then_some(()));
    }

    /// The parameters of every `method` call that the scripted agent got. `started` stands for its launch.
    pub fn agent_calls(&self, method: &str) -> Vec<Value> {
        let frames: Vec<Value> =
            self.read("agent/frames.jsonl").lines().filter_map(|line| line.parse().ok()).collect();
        frames
            .into_iter()
            .filter(|frame| frame["method"] == method)
            .map(|frame| frame["params"].clone())
            .collect()
    }

    /// Every prompt that the scripted agent got, by its own record.
    pub fn prompts(&self) -> Vec<String> {
        let text = |params: &Value| {
            Some(
                params["prompt"]
                    .as_array()?
                    .iter()
                    .rev()
                    .find_map(|block| block["text"].as_str())?
                    .to_owned(),
            )
        };
        self.agent_calls("session/prompt").iter().filter_map(text).collect()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        kill_all(self.root.path());
        self.bridge.take().map(|mut bridge| bridge.kill().and_then(|()| bridge.wait()));
        let log = self.read("bridge.log");
        if std::thread::panicking() {
            eprintln!("--- bridge.log\n{log}--- Discord\n{}", self.discord.transcript());
        } else {
            assert!(!log.contains("panicked") && !log.contains(TOKEN), "{log}");
            assert_eq!(self.discord.violations(), [""; 0]);
        }
    }
}

pub fn is_progress(message: &Message) -> bool {
    message.content.starts_with("-# Working")
}

/// Looks again and again, for what gives no signal of its own.
#[track_caller]
pub fn wait_until<T>(what: &str, check: impl FnMut() -> Option<T>) -> T {
    wait_within(patience(), what, check)
}

#[track_caller]
pub fn wait_within<T>(patience: Duration, what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        match check() {
            Some(found) => return found,
            None if started.elapsed() > patience => panic!("gave up waiting for {what}"),
            None => std::thread::sleep(Duration::from_millis(20) + started.elapsed() / 20),
        }
    }
}

fn merge(base: &mut toml::Value, over: toml::Value) {
    use toml::Value::{Array, Table};
    match (base, over) {
        (Table(base), Table(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(false.into()), value);
            }
        }
        (Array(base), Array(over)) if over.first().is_some_and(toml::Value::is_table) => {
            base.resize(base.len().max(over.len()), false.into());
            base.iter_mut().zip(over).for_each(|(base, over)| merge(base, over));
        }
        (base, over) => *base = over,
    }
}

/// `cargo test` builds it, unless it is told to run one target.
pub fn scripted_agent() -> PathBuf {
    let agent = Path::new(BINARY).with_file_name("examples").join("scripted-agent");
    assert!(agent.exists(), "run `cargo build --examples` first");
    agent
}
