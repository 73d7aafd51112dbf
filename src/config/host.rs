//! Where the journal is, and what this host is among those that share it.

use std::path::Path;
use std::time::Duration;

use anyhow::anyhow;
use threadkeeper_journal::{Location, Placement, StreamId, Summary};

use super::file;
use super::values::{Span, Template};

#[derive(Clone)]
pub struct Host {
    url: Option<Template>,
    /// The URL's password, as it is written there and as it is meant.
    passwords: Vec<String>,
    /// Set if the journal is shared.
    pub name: Option<String>,
    pub lease: Duration,
    pub shared_storage: Option<String>,
}

impl Host {
    pub(super) fn resolve(url: Option<Template>, host: file::Host) -> Result<Self, String> {
        let name = url.as_ref().map(|_| host.name.map_or_else(machine_name, |name| name.0));
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if name.as_ref().is_some_and(|name| !(1..=64).contains(&name.len()) || !name.chars().all(is_plain)) {
            return Err("set host.name to at most 64 letters, digits, dots, dashes and underscores".into());
        }
        let lease = Span::or(host.lease, Duration::from_secs(15));
        if lease < Duration::from_secs(1) {
            return Err(r#"host.lease must be at least "1s""#.into());
        }
        let shared_storage = host.shared_storage.map(|name| name.0).filter(|name| !name.is_empty());
        let passwords = url.as_ref().and_then(|url| url.expand().ok()).map(|url| passwords(&url));
        Ok(Self { url, passwords: passwords.unwrap_or_default(), name, lease, shared_storage })
    }

    pub fn is_one_of_several(&self) -> bool {
        self.url.is_some()
    }

    /// Whether a running bridge can go on as it is under `other`.
    pub fn joins_like(&self, other: &Self) -> bool {
        (&self.url, &self.name) == (&other.url, &other.name)
    }

    /// A thread that comes into a shared journal from a host on its own lives on this one.
    pub fn take_in(&self, stream: StreamId, summary: &mut Summary) {
        if let Some(host) = self.name.clone().filter(|_| !stream.is_local()) {
            summary.placement.get_or_insert(Placement { host, ..Placement::default() });
        }
    }

    /// The name under which this host keeps a note that each host has its own of.
    pub fn note(&self, name: &str) -> String {
        self.name.as_ref().map_or_else(|| name.to_owned(), |host| host_note(host, name))
    }

    pub(super) fn journal(&self, data_dir: &Path) -> anyhow::Result<Location> {
        let Some((url, name)) = self.url.as_ref().zip(self.name.as_ref()) else {
            return Ok(Location::embedded(data_dir));
        };
        let url = url.expand().map_err(|problem| anyhow!("`journal.url` cannot be used: {problem}"))?;
        Ok(Location::postgres(data_dir, &url, name)?)
    }

    pub(super) fn holds_password(&self, value: &str) -> bool {
        self.passwords.iter().any(|password| match password.as_str() {
            // It may be an everyday word, so it counts only where a password would stand.
            short if short.len() < 16 => {
                let is_assigned = |key: &str| value.contains(&format!("{key}={short}"));
                value.trim() == short
                    || value.contains(&format!(":{short}@"))
                    || ["password", "PASSWORD"].into_iter().any(is_assigned)
            }
            long => value.contains(long),
        })
    }

    /// Whether the URL takes its password, or a part of it, from this environment variable.
    pub fn takes_password_from(&self, variable: &str, value: &str) -> bool {
        let overlaps = |password: &String| password.contains(value) || value.contains(password.as_str());
        self.url.as_ref().is_some_and(|url| url.variables().any(|name| name == variable))
            && (value.contains([':', '=']) || self.passwords.iter().any(overlaps))
    }
}

fn passwords(url: &str) -> Vec<String> {
    let (base, query) = url.trim().split_once('?').unwrap_or((url.trim(), ""));
    let before_server = || Some(base.split_once("://")?.1.split_once('@')?.0.split_once(':')?.1);
    let options = query.split('&').filter_map(|option| option.strip_prefix("password="));
    let meant = Location::postgres(Path::new(""), url, "").ok().and_then(|journal| journal.password());
    options.chain(before_server()).map(String::from).chain(meant).filter(|it| !it.is_empty()).collect()
}

pub fn host_note(host: &str, name: &str) -> String {
    format!("host:{host}:{name}")
}

fn machine_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(url: &str) -> Host {
        let url = Template(url.into());
        let passwords = passwords(&url.0.replace("${PART}", "sesame").replace("${USER}", "me"));
        Host { url: Some(url), passwords, name: None, lease: Duration::ZERO, shared_storage: None }
    }

    #[test]
    fn the_password_is_known_by_its_value_wherever_it_stands() {
        for url in ["postgres://me:open%40up@db/tk", "postgres://me@db/tk?password=open%40up"] {
            for value in ["open@up", "postgres://you:open%40up@replica/tk", "A=1\nPGPASSWORD=open@up\n"] {
                assert!(host(url).holds_password(value), "{url} {value}");
            }
        }
        assert!(
            host("postgres://me:0123456789abcdef@db/tk").holds_password("db:5432:tk:me:0123456789abcdef")
        );
        assert!(!host("postgres://me:bin@db/tk").holds_password("/usr/bin"));
        assert!(!host("postgres://me:@db/tk").holds_password(""));
    }

    #[test]
    fn a_variable_with_a_part_of_the_password_is_hidden() {
        let host = host("postgres://${USER}:open-${PART}@db/tk");
        assert!(host.takes_password_from("PART", "sesame"));
        assert!(!host.takes_password_from("USER", "ada") && !host.takes_password_from("OTHER", "open"));
    }
}
