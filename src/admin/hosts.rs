//! `threadkeeper hosts`: who is there, and who owns what.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use anyhow::ensure;
use serde_json::{Value, json};
use threadkeeper_journal::{Head, Host, Presence, Reader, Roster, State, StreamId};

use crate::config::Config;
use crate::config::text::printable;

#[derive(clap::Args)]
pub struct Hosts {
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    /// Take a host that is gone for good off the list, so that its channels go to the others
    #[arg(long, value_name = "HOST", conflicts_with = "json")]
    retire: Option<String>,
}

impl Hosts {
    pub fn run(self, config: &Config) -> anyhow::Result<()> {
        ensure!(
            config.host.is_one_of_several(),
            "this installation has one host, since its journal is a file\n\
             help: to share it between several, set `journal.url` in {}",
            config.source.file().display()
        );
        let (location, mut out) = (config.journal()?, std::io::stdout().lock());
        let reader = location.reader()?;
        let roster = reader.roster()?;
        if let Some(name) = self.retire {
            ensure!(
                roster.get(&name).is_some(),
                "there is no host `{name}`\nhelp: `threadkeeper hosts` lists them"
            );
            location.retire(&name)?;
            return Ok(writeln!(
                out,
                "Retired {name}. In each of its threads, `/move HOST` carries on elsewhere."
            )?);
        }
        for (name, threads) in threads_by_host(&reader, &roster)? {
            let host = roster.get(&name);
            if self.json {
                writeln!(out, "{}", object(&name, host, &threads))?;
                continue;
            }
            writeln!(out, "{}", printable(&format!("{name}: {}", describe(host))))?;
            for (stream, Head { summary, .. }) in threads {
                let moving =
                    summary.placement.and_then(|it| it.moving_to).map(|to| format!(" (moving to {to})"));
                let (state, title) = (json!(summary.state), summary.title + &moving.unwrap_or_default());
                writeln!(out, "  {stream}  {:8}  {}", state.as_str().unwrap_or_default(), printable(&title))?;
            }
        }
        Ok(())
    }
}

type Threads = Vec<(StreamId, Head)>;

/// A retired host is listed for as long as a thread lives on it.
fn threads_by_host(reader: &Reader, roster: &Roster) -> anyhow::Result<BTreeMap<String, Threads>> {
    let mut hosts: BTreeMap<_, Threads> =
        roster.0.iter().map(|host| (host.name.clone(), Vec::new())).collect();
    for (stream, head) in reader.heads()? {
        if let Some(placement) = &head.summary.placement
            && head.summary.state != State::Deleted
        {
            hosts.entry(placement.host.clone()).or_default().push((stream, head));
        }
    }
    Ok(hosts)
}

fn projects(host: &Host) -> Vec<&str> {
    host.profile.projects.iter().map(|offer| offer.project.as_str()).collect()
}

fn describe(host: Option<&Host>) -> String {
    let Some(host) = host else { return "retired".into() };
    let span = |span: Duration| humantime::format_duration(Duration::from_secs(span.as_secs()));
    let presence = match host.presence {
        Presence::Alive(held) => {
            format!("alive for {}, room for {} more agents", span(held), host.profile.spare)
        }
        Presence::Gone(lost) => format!("gone for {}", span(lost)),
    };
    let storage = host.profile.shared_storage.as_ref().map(|name| format!("; on the shared storage {name}"));
    format!("{presence}; serves {}{}", projects(host).join(", "), storage.unwrap_or_default())
}

fn object(name: &str, host: Option<&Host>, threads: &Threads) -> Value {
    json!({
        "host": name,
        "alive": host.is_some_and(Host::is_alive),
        "spare": host.filter(|host| host.is_alive()).map_or(0, |host| host.profile.spare),
        "projects": host.map(projects).unwrap_or_default(),
        "shared_storage": host.and_then(|host| host.profile.shared_storage.as_ref()),
        "threads": threads.iter().map(|(stream, _)| stream).collect::<Vec<_>>(),
    })
}
