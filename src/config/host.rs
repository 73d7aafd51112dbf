//! Where the journal is, and what this host is among those that share it.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::anyhow;
use threadkeeper_journal::Location;

use super::file;
use super::values::{Span, Template};

#[derive(Clone)]
pub struct Host {
    url: Option<Template>,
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
        Ok(Self { url, name, lease, shared_storage })
    }

    pub fn is_one_of_several(&self) -> bool {
        self.url.is_some()
    }

    /// Whether a running bridge can go on as it is under `other`.
    pub fn joins_like(&self, other: &Self) -> bool {
        (&self.url, &self.name) == (&other.url, &other.name)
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

    /// Whether the URL takes its password from this environment variable.
    pub(super) fn takes_password_from(&self, variable: &str, value: &str) -> bool {
        let has = |before: &str, after: &str| {
            self.url.as_ref().is_some_and(|url| url.0.contains(&format!("{before}${{{variable}}}{after}")))
        };
        has(":", "@") || has("password=", "") || (has("", "") && value.contains([':', '=']))
    }
}

pub fn host_note(host: &str, name: &str) -> String {
    format!("host:{host}:{name}")
}

/// Empty if it cannot be had.
fn machine_name() -> String {
    let name = std::fs::read("/proc/sys/kernel/hostname")
        .or_else(|_| Command::new("/usr/bin/uname").arg("-n").output().map(|uname| uname.stdout));
    String::from_utf8_lossy(&name.unwrap_or_default()).trim().to_owned()
}
