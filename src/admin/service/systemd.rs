//! A user unit of systemd's. Secrets go in a file beside it, since `systemctl show` prints a unit's own variables.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Definition, Manager, run};
use crate::config::base_dir;

const UNIT: &str = "threadkeeper.service";

pub struct Systemd;

impl Manager for Systemd {
    fn files(&self) -> Vec<PathBuf> {
        let dir = base_dir("XDG_CONFIG_HOME", "~/.config");
        vec![dir.join("systemd/user").join(UNIT), dir.join("threadkeeper/service.env")]
    }

    fn write(&self, service: &Definition) -> Vec<String> {
        let literal = |text: &str| text.replace('%', "%%");
        let word = |text: &str| literal(&quoted(text, &['\\', '"']));
        let [binary, arguments @ ..] = service.command().map(word);
        // Variables are substituted in the arguments, and not in the program's path.
        let command = format!("{binary} {}", arguments.join(" ").replace('$', "$$"));
        let environment: String = service
            .env
            .iter()
            .map(|(name, value)| format!("Environment={}\n", word(&format!("{name}={value}"))))
            .collect();
        let (dir, private_file) = (literal(&service.dir), literal(&self.files()[1].to_string_lossy()));
        let unit = format!(
            "# Written by `threadkeeper service install`. Keep changes of your own in `systemctl --user edit threadkeeper`.
[Unit]
Description=Threadkeeper: coding agents in Discord threads
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={command}
ExecReload=/bin/sh -c \"kill -HUP $MAINPID\"
WorkingDirectory={dir}
{environment}EnvironmentFile={private_file}
# Keepers and their agents outlive the bridge, so only the bridge is ever killed.
KillMode=process
OOMPolicy=continue
Restart=on-failure
RestartSec=5
# The bridge reports in only after a commit to its journal.
WatchdogSec=120

[Install]
WantedBy=default.target
"
        );
        let assignment =
            |(name, value): (&String, &String)| format!("{name}={}\n", quoted(value, &['\\', '"', '$', '`']));
        let heading = "# The service's private variables. Those that you add are kept.\n".to_owned();
        vec![unit, heading + &service.private_env.iter().map(assignment).collect::<String>()]
    }

    fn read(&self, contents: &[String]) -> Option<Definition> {
        let unit = contents.first()?;
        let values = |key: &'static str| {
            unit.lines().filter_map(move |line| Some(line.strip_prefix(key)?.replace("%%", "%")))
        };
        let command = shlex::split(&values("ExecStart=").next()?)?;
        let config = command.iter().skip_while(|word| *word != "--config").nth(1)?;
        Some(Definition {
            binary: command.first()?.clone(),
            config: config.replace("$$", "$"),
            dir: values("WorkingDirectory=").next()?,
            env: assignments(values("Environment=").filter_map(|line| shlex::split(&line)).flatten()),
            private_env: self.read_private(contents)?,
        })
    }

    fn read_private(&self, contents: &[String]) -> Option<BTreeMap<String, String>> {
        let lines = contents.get(1)?.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
        let variable = |(name, value): (&str, &str)| Some((name.trim().into(), unquoted(value.trim())?));
        lines.filter_map(|line| line.trim_start_matches("export ").split_once('=')).map(variable).collect()
    }

    fn start(&self) -> anyhow::Result<()> {
        [&["daemon-reload"][..], &["enable", UNIT], &["restart", UNIT]].into_iter().try_for_each(systemctl)
    }

    fn stop(&self) -> anyhow::Result<()> {
        systemctl(&["disable", "--now", UNIT])
    }

    fn is_running(&self) -> bool {
        systemctl(&["is-active", UNIT]).is_ok()
    }

    fn log_command(&self) -> String {
        "journalctl --user -fu threadkeeper".into()
    }

    fn caveat(&self) -> Option<String> {
        let user = rustix::process::getuid().as_raw().to_string();
        let lingers = run("loginctl", &["show-user", &user, "--property=Linger"]).ok()?;
        (lingers.trim() == "Linger=no")
            .then(|| "it stops when you log out\nhelp: run `loginctl enable-linger`".into())
    }
}

fn systemctl(args: &[&str]) -> anyhow::Result<()> {
    run("systemctl", &[&["--user"], args].concat()).map(drop)
}

fn quoted(text: &str, special: &[char]) -> String {
    let escaped = text.chars().flat_map(|c| special.contains(&c).then_some('\\').into_iter().chain([c]));
    format!("\"{}\"", escaped.collect::<String>())
}

/// A value of an environment file. Unlike a shell, systemd heeds quotes only if the value begins with one.
/// `None` if it goes on in the next line.
fn unquoted(value: &str) -> Option<String> {
    if value.starts_with(['"', '\'']) {
        return Some(shlex::split(value)?.concat());
    }
    let (mut plain, mut rest) = (String::new(), value.chars());
    while let Some(c) = rest.next() {
        plain.push(if c == '\\' { rest.next()? } else { c });
    }
    Some(plain)
}

fn assignments(words: impl Iterator<Item = String>) -> BTreeMap<String, String> {
    words
        .filter_map(|word| word.split_once('=').map(|(name, value)| (name.trim().into(), value.into())))
        .collect()
}
