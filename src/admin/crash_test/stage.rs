//! A throwaway installation, and the ways to kill its processes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use fastrand::Rng;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use threadkeeper_actors::platform;
use threadkeeper_actors::sandbox::Enforcer;
use threadkeeper_discord_double::{Discord, TOKEN};

use super::audit::Prompt;
use crate::admin::demo::Note;
use crate::config::DEMO_SUBCOMMAND;

const CONNECT_WITHIN: Duration = Duration::from_mins(1);

const CONFIG: &str = r#"
data_dir = "data"
discord = { api_url = "${CHAT}", requests_per_second = 5000 }
limits = { live_agents = 8, messages_per_minute = 100000, join_within = "never" }
recovery = { detach_grace = "2m" }
agents.recorded = { command = ["${BINARY}", "${AGENT}", "${HOME}/work/record"] }
sandbox.writable = ["work"]
projects = [{ name = "crash-test", work_dir = "work", allowed_roots = ["repository"], agent = "recorded" }]
"#;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Victim {
    Bridge,
    Keeper,
    Agent,
    /// As in a power cut, but for the page cache.
    Everything,
}

impl Victim {
    pub fn random(rng: &mut Rng) -> Self {
        match rng.u8(..10) {
            0..5 => Self::Bridge,
            5..7 => Self::Keeper,
            7..9 => Self::Agent,
            _ => Self::Everything,
        }
    }
}

/// Dropping it ends every process that came of it.
pub struct Stage {
    pub discord: Discord,
    dir: TempDir,
    /// The variable that all those processes inherit, and no other has.
    marker: String,
    bridge: Option<Child>,
    /// How many gateway sessions there had been before this bridge.
    earlier_sessions: usize,
    kills: BTreeMap<Victim, u64>,
    /// Process ids come round again in a long run, so agents are known by their place in the record.
    /// Those before this place are all dead.
    first_alive: usize,
    struck: HashSet<usize>,
}

impl Stage {
    pub async fn set() -> anyhow::Result<Self> {
        let dir = tempfile::Builder::new().prefix("threadkeeper-crash-test-").tempdir()?;
        // Where nothing can enforce the sandbox, the other promises can still be tried.
        let sandbox = format!("sandbox.enabled = {}\n", Enforcer::choose(None).is_ok());
        fs::write(dir.path().join("config.toml"), sandbox + CONFIG)?;
        fs::create_dir(dir.path().join("work"))?;
        let marker = format!("THREADKEEPER_CRASH_TEST_{:X}", uuid::Uuid::new_v4().simple());
        let mut stage = Self {
            discord: Discord::start(),
            dir,
            marker,
            bridge: None,
            earlier_sessions: 0,
            kills: BTreeMap::new(),
            first_alive: 0,
            struck: HashSet::new(),
        };
        // A bridge that lives for half a second cannot afford to pace its requests.
        stage.discord.set_global_limit(false);
        stage.revive()?;
        // Nothing from before the first start ever runs, so nobody writes until then.
        stage.wait_connected().await?;
        Ok(stage)
    }

    pub fn dir(&self) -> &std::path::Path {
        self.dir.path()
    }

    fn command(&self, subcommand: &str) -> anyhow::Result<Command> {
        let (binary, dir) = (std::env::current_exe()?, self.dir.path());
        let log = File::options().create(true).append(true).open(dir.join("bridge.log"))?;
        let mut command = Command::new(&binary);
        command.args([subcommand, "--config", "config.toml"]).current_dir(dir);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("HOME", dir);
        command.env("DISCORD_TOKEN", TOKEN).env("CHAT", self.discord.url()).env(&self.marker, "1");
        command.env("BINARY", binary).env("AGENT", DEMO_SUBCOMMAND);
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        Ok(command)
    }

    /// Starts a bridge, unless one is running.
    pub fn revive(&mut self) -> anyhow::Result<()> {
        if self.bridge.is_none() {
            // It is as if days had passed: Discord's budget of sessions is full, and it has forgotten our nonces.
            self.discord.set_identifies_left(1000);
            self.discord.expire_nonces();
            self.earlier_sessions = self.discord.identifies();
            self.bridge = Some(self.command("serve")?.spawn()?);
        }
        Ok(())
    }

    pub async fn wait_connected(&mut self) -> anyhow::Result<()> {
        let started = Instant::now();
        while self.discord.identifies() == self.earlier_sessions {
            self.check_bridge()?;
            ensure!(started.elapsed() < CONNECT_WITHIN, "the bridge did not connect\n{}", self.end_of_log());
            tokio::time::sleep(super::TICK).await;
        }
        Ok(())
    }

    fn check_bridge(&mut self) -> anyhow::Result<()> {
        match self.bridge.as_mut().map(Child::try_wait).transpose()?.flatten() {
            Some(status) => bail!("the bridge ended by itself, with {status}\n{}", self.end_of_log()),
            None => Ok(()),
        }
    }

    fn end_of_log(&self) -> String {
        let log = fs::read_to_string(self.dir.path().join("bridge.log")).unwrap_or_default();
        log[log.ceil_char_boundary(log.len().saturating_sub(2000))..].to_owned()
    }

    /// False if there is no such victim just now.
    pub fn kill(&mut self, victim: Victim, rng: &mut Rng) -> anyhow::Result<bool> {
        self.check_bridge()?;
        match victim {
            Victim::Bridge => self.kill_bridge(),
            Victim::Everything => self.kill_everything(),
            Victim::Keeper | Victim::Agent => {
                // The newest are the likeliest to be in the middle of something.
                let mut candidates = self.keepers(&platform::marked(&self.marker));
                candidates.drain(..candidates.len().saturating_sub(super::people::THREADS));
                let Some(keeper) = rng.choice(candidates) else { return Ok(false) };
                let agent = || platform::descendants(keeper).first().copied();
                let Some(pid) = (if victim == Victim::Agent { agent() } else { Some(keeper) }) else {
                    return Ok(false);
                };
                let _ = kill_process(pid, Signal::KILL);
                self.note_struck(&[keeper]);
            }
        }
        *self.kills.entry(victim).or_default() += 1;
        Ok(true)
    }

    fn kill_bridge(&mut self) {
        if let Some(mut bridge) = self.bridge.take() {
            let _ = bridge.kill().and_then(|()| bridge.wait());
        }
    }

    /// Freezes them all before killing any, so that none sees another die.
    fn kill_everything(&mut self) {
        // The bridge's git has none of its variables.
        let with_descendants = |pid: Pid| platform::descendants(pid).into_iter().chain([pid]);
        while let all @ [_, ..] =
            Vec::from_iter(platform::marked(&self.marker).into_iter().flat_map(with_descendants)).as_slice()
        {
            for signal in [Signal::STOP, Signal::KILL] {
                all.iter().for_each(|pid| _ = kill_process(*pid, signal));
            }
            self.note_struck(all);
        }
        self.kill_bridge();
        self.first_alive = self.notes().len();
    }

    fn note_struck(&mut self, victims: &[Pid]) {
        let struck = self.agents().filter(|(_, keeper)| victims.contains(keeper));
        self.struck.extend(struck.map(|(place, _)| place));
    }

    /// The agents that may be alive, oldest first: each one's place, and its keeper's id.
    fn agents(&self) -> impl Iterator<Item = (usize, Pid)> + use<> {
        self.notes().into_iter().enumerate().skip(self.first_alive).filter_map(|(place, note)| match note {
            Note::Started { keeper } => Some((place, Pid::from_raw(keeper)?)),
            Note::Prompted { .. } => None,
        })
    }

    fn notes(&self) -> Vec<Note> {
        let record = fs::read_to_string(self.dir.path().join("work/record")).unwrap_or_default();
        record.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The keepers among `ours`, oldest first.
    fn keepers(&self, ours: &[Pid]) -> Vec<Pid> {
        self.agents().map(|(_, keeper)| keeper).filter(|keeper| ours.contains(keeper)).collect()
    }

    /// Every prompt that any agent got, by its own record.
    pub fn prompts(&self) -> Vec<Prompt> {
        let mut places = HashMap::new();
        let prompt = |(place, note)| match note {
            Note::Started { keeper } => places.insert(keeper, place).and(None),
            Note::Prompted { keeper, text } => Some(Prompt {
                text,
                was_spared: places.get(&keeper).is_some_and(|it| !self.struck.contains(it)),
            }),
        };
        self.notes().into_iter().enumerate().filter_map(prompt).collect()
    }

    /// How many of our processes are under no keeper. With the service stopped, that is all of them.
    pub fn strays(&self) -> usize {
        let ours = platform::marked(&self.marker);
        let Some(bridge) = self.bridge.as_ref().map(Pid::from_child) else { return ours.len() };
        let keepers = self.keepers(&ours);
        let kept: Vec<_> = keepers.iter().flat_map(|keeper| platform::descendants(*keeper)).collect();
        ours.iter().filter(|pid| **pid != bridge && !keepers.contains(pid) && !kept.contains(pid)).count()
    }

    pub fn stop(&mut self) -> anyhow::Result<()> {
        self.check_bridge()?;
        ensure!(self.command("stop")?.status()?.success(), "`stop` failed\n{}", self.end_of_log());
        self.kill_bridge();
        Ok(())
    }

    pub fn body_count(&self) -> String {
        let [bridges, keepers, agents, everything] =
            [Victim::Bridge, Victim::Keeper, Victim::Agent, Victim::Everything]
                .map(|victim| self.kills.get(&victim).copied().unwrap_or_default());
        format!(
            "Killed {bridges} bridges, {keepers} keepers, {agents} agents, and {everything} times everything at once."
        )
    }

    /// Leaves the directory for a post-mortem.
    pub fn keep(&mut self) -> PathBuf {
        self.dir.disable_cleanup(true);
        let _ = fs::write(self.dir.path().join("chat.txt"), self.discord.transcript());
        self.dir.path().to_owned()
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.kill_everything();
    }
}
