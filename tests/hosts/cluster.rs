//! Real bridges that share one database and one Discord double.

use std::fs::File;
use std::ops::Deref;
use std::process::Child;

use serde_json::Value;

use crate::proxy::Proxy;
use crate::server::{self, Database};
use crate::support::*;

pub struct Cluster {
    pub hosts: Vec<Host>,
    pub discord: Discord,
    pub database: Database,
}

/// A rig whose bridge is one of several.
pub struct Host {
    pub name: &'static str,
    pub rig: Rig,
    pub proxy: Proxy,
    bridge: Option<Child>,
}

impl Cluster {
    /// The hosts `a`, `b`…, one for each config, none of them running.
    pub fn new(configs: &[&str]) -> Self {
        let (discord, database) = (Discord::start(), Database::create());
        // Hosts share no budget, so together they can pass the limit, above all as they restart.
        discord.expect_excess();
        let host = |(config, name): (&&str, &'static str)| {
            let (mut rig, proxy) = (Rig::new(""), Proxy::start());
            rig.discord = discord.clone();
            rig.env.push(("TEST_DISCORD".into(), discord.url().into()));
            rig.env.push(("TEST_JOURNAL".into(), database.url_at("127.0.0.1", proxy.port).into()));
            let share = 45 / configs.len();
            let lease = if config.contains("host.lease") { "" } else { "host.lease = '4s'" };
            rig.configure(&format!(
                "journal.url = '${{TEST_JOURNAL}}'\nhost.name = '{name}'\n\
                 discord.requests_per_second = {share}\n{lease}\n{config}"
            ));
            Host { name, rig, proxy, bridge: None }
        };
        Self { hosts: configs.iter().zip(["a", "b", "c"]).map(host).collect(), discord, database }
    }

    pub fn serving(configs: &[&str]) -> Self {
        let mut cluster = Self::new(configs);
        cluster.start();
        cluster
    }

    pub fn start(&mut self) {
        self.hosts.iter_mut().for_each(Host::revive);
        self.discord.wait_for("every host", |it| (it.connections() == self.hosts.len()).then_some(()));
    }

    /// Hosts whose first has a thread, which it was alone to be asked for. It has answered `hello` there.
    pub fn with_thread(configs: &[&str]) -> (Self, u64) {
        let mut cluster = Self::new(configs);
        cluster.hosts[0].revive();
        cluster.discord.wait_connected();
        let thread = cluster.thread("hello");
        cluster.start();
        (cluster, thread)
    }

    /// Has the thread begin a turn that answers `finished` once the file `go` is in its directory.
    pub fn begin_turn(&self, thread: u64) {
        self.discord.say(thread, "@wait go\n@say finished");
        self.wait_events(thread, "ToolStarted", 1);
    }

    pub fn wait_presence(&self, name: &str, is_alive: bool) -> Value {
        let is_it = |host: &Value| host["host"] == name && host["alive"] == is_alive;
        wait_until("the host's lease to change", || self.json(&["hosts"]).into_iter().find(is_it))
    }

    pub fn owner(&self, thread: u64) -> String {
        let has_it = |host: &Value| host["threads"].as_array().unwrap().contains(&thread.to_string().into());
        self.json(&["hosts"]).into_iter().find(has_it).unwrap()["host"].as_str().unwrap().to_owned()
    }

    /// Of every host's agents, sorted.
    pub fn all_prompts(&self) -> Vec<String> {
        let mut prompts: Vec<_> = self.hosts.iter().flat_map(|host| host.rig.prompts()).collect();
        prompts.sort();
        prompts
    }

    pub fn count_replies(&self, thread: u64, containing: &str) -> usize {
        self.replies(thread).iter().filter(|reply| reply.content.contains(containing)).count()
    }
}

/// What is the same from every host is asked of the last, which tests leave alone.
impl Deref for Cluster {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.hosts.last().unwrap().rig
    }
}

impl Host {
    /// Starts the bridge unless it is running, as a service manager would.
    pub fn revive(&mut self) {
        if self.bridge.as_mut().is_none_or(|bridge| bridge.try_wait().unwrap().is_some()) {
            let log = || File::options().create(true).append(true).open(self.rig.path("bridge.log")).unwrap();
            self.bridge = Some(self.rig.command(&["serve"]).stdout(log()).stderr(log()).spawn().unwrap());
        }
    }

    pub fn signal(&self, which: Signal) {
        self.bridge.iter().for_each(|bridge| signal(bridge.id(), which));
    }

    /// Waits until the bridge has exited by itself, with an error that contains `text`.
    pub fn wait_failure(&mut self, text: &str) {
        let status = wait_until("the bridge to exit", || self.bridge.as_mut()?.try_wait().unwrap());
        self.bridge = None;
        assert!(!status.success() && self.rig.read("bridge.log").contains(text));
    }

    pub fn has_agent(&self) -> bool {
        self.rig.processes().iter().any(|process| process.command.contains("scripted-agent"))
    }

    pub fn end(&mut self, how: Signal) {
        self.signal(how);
        self.bridge.take().map(|mut bridge| bridge.wait());
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.end(Signal::KILL);
        let shows_password = self.rig.read("bridge.log").contains(&server::setting("password"));
        assert!(std::thread::panicking() || !shows_password);
    }
}
