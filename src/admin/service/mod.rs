//! The bridge as a service of its user's. All that depends on the service manager is in this module.

mod definition;
mod launchd;
pub mod notify;
mod systemd;

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};

pub use self::definition::Definition;
use crate::config::Source;
use crate::config::text::printable;

pub const REINSTALL: &str = "run `threadkeeper service install` again";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the service with this shell's PATH and keys, and start it. Run it again to update them
    Install {
        /// Only write its files
        #[arg(long)]
        no_start: bool,
        /// Only print the unit, without the keys, which go in a file of their own
        #[arg(long, conflicts_with = "no_start")]
        print: bool,
    },
    /// Stop the service and remove its files. The config and the data stay
    Uninstall,
    /// Say whether the service is installed and running
    Status,
}

pub trait Manager {
    /// Where its files go. The first is the definition proper.
    fn files(&self) -> Vec<PathBuf>;

    /// The content of each of [`Self::files`].
    fn write(&self, service: &Definition) -> Vec<String>;

    /// The reverse of [`Self::write`].
    fn read(&self, contents: &[String]) -> Option<Definition>;

    /// The private variables alone, which can outlast a definition that is damaged or gone.
    fn read_private(&self, contents: &[String]) -> Option<BTreeMap<String, String>> {
        Some(self.read(contents).unwrap_or_default().private_env)
    }

    /// Starts it, or starts it anew, and has it start at every login.
    fn start(&self) -> anyhow::Result<()>;

    fn stop(&self) -> anyhow::Result<()>;

    fn is_running(&self) -> bool;

    fn log_command(&self) -> String;

    /// What keeps it from running while its user is away, with the fix.
    fn caveat(&self) -> Option<String>;
}

pub fn manager() -> &'static dyn Manager {
    if cfg!(target_os = "macos") { &launchd::Launchd } else { &systemd::Systemd }
}

impl dyn Manager {
    pub fn installed(&self) -> anyhow::Result<Option<Definition>> {
        let files = self.files();
        if !files[0].exists() {
            return Ok(None);
        }
        self.read(&self.contents())
            .map(Some)
            .with_context(|| format!("cannot make sense of {}\nhelp: {REINSTALL}", files[0].display()))
    }

    fn contents(&self) -> Vec<String> {
        let read = |file| String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned();
        self.files().into_iter().map(read).collect()
    }
}

impl Command {
    pub fn run(self, source: &Source) -> anyhow::Result<()> {
        match self {
            Self::Install { print: true, .. } => {
                let service = Definition {
                    private_env: BTreeMap::new(),
                    ..Definition::capture(source, BTreeMap::new())?
                };
                Ok(write!(std::io::stdout(), "{}", manager().write(&service)[0])?)
            }
            Self::Install { no_start, .. } => install(manager(), source, !no_start),
            Self::Uninstall => uninstall(manager()),
            Self::Status => status(manager()),
        }
    }
}

fn install(manager: &'static dyn Manager, source: &Source, starts: bool) -> anyhow::Result<()> {
    let (files, contents) = (manager.files(), manager.contents());
    let is_another =
        |config: &Path| config.exists() && config.canonicalize().ok() != source.file().canonicalize().ok();
    if let Some(Definition { config, .. }) = manager.read(&contents) {
        ensure!(
            !is_another(config.as_ref()),
            "the service is installed for {config}, and was left as it is\n\
             help: to update it, name that file with `--config`; to replace it, run `threadkeeper service uninstall` first"
        );
    }
    let kept = manager.read_private(&contents).with_context(|| {
        format!(
            "cannot make sense of {}, so nothing was written\nhelp: give each variable as NAME=VALUE on one line",
            files[files.len() - 1].display()
        )
    })?;
    let service = Definition::capture(source, kept)?;
    // The definition comes last, so that it is never there without what it refers to.
    for (file, content) in files.iter().zip(manager.write(&service)).rev() {
        write_private(file, &content).with_context(|| format!("cannot write {}", file.display()))?;
        say(&format!("Wrote {}", file.display()));
    }
    let names: Vec<_> = service.env.keys().chain(service.private_env.keys()).map(String::as_str).collect();
    say(&format!("Its environment has {}.", names.join(", ")));
    if starts {
        let log = manager.log_command();
        manager.start().map_err(|error| anyhow!("{error:#}\nhelp: see `{log}` and `threadkeeper doctor`"))?;
        say(&format!("It is running. Follow its log with `{log}`."));
        manager.caveat().inspect(|caveat| say(&format!("warning: {caveat}")));
    }
    Ok(())
}

fn uninstall(manager: &dyn Manager) -> anyhow::Result<()> {
    let files = manager.files();
    if !files[0].exists() {
        say("The service is not installed.");
        return Ok(());
    }
    // With no manager to ask, there is nothing to stop, and the files should go all the same.
    if let Err(error) = manager.stop() {
        ensure!(!manager.is_running(), "{error:#}");
    }
    // The definition goes last, so that a second try finds whatever the first has left.
    for file in files.iter().rev() {
        match std::fs::remove_file(file) {
            Ok(()) => say(&format!("Removed {}", file.display())),
            Err(error) => {
                ensure!(error.kind() == ErrorKind::NotFound, "cannot remove {}: {error}", file.display())
            }
        }
    }
    say("Agents wait a while for another bridge. To end them now, run `threadkeeper stop`.");
    Ok(())
}

fn status(manager: &'static dyn Manager) -> anyhow::Result<()> {
    let service = manager
        .installed()?
        .context("the service is not installed\nhelp: run `threadkeeper service install`")?;
    let (file, log) = (manager.files().remove(0), manager.log_command());
    say(&format!(
        "file    {}\nbinary  {}\nconfig  {}\nlog     {log}",
        file.display(),
        service.binary,
        service.config
    ));
    ensure!(manager.is_running(), "the service is not running\nhelp: see why in its log, then {REINSTALL}");
    say("state   running");
    Ok(())
}

/// A reader that has gone is no reason to leave the work half done.
fn say(text: &str) {
    let _ = writeln!(std::io::stdout(), "{}", printable(text));
}

fn write_private(file: &Path, content: &str) -> std::io::Result<()> {
    let dir = file.parent().unwrap_or(file);
    std::fs::create_dir_all(dir)?;
    let mut draft = tempfile::NamedTempFile::new_in(dir)?;
    draft.write_all(content.as_bytes())?;
    draft.persist(file)?.sync_all()
}

/// The output of a manager's own tool.
fn run(program: &str, args: &[&str]) -> anyhow::Result<String> {
    let output = std::process::Command::new(program).args(args).output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{program} {}` failed: {}", args.join(" "), complaint.trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_manager_reads_back_what_it_wrote_whatever_the_values_hold() {
        let odd = |start: &str| format!(r#"{start}/a b/"c" 'd' \e $f ${{g}} %h `i` <j> &amp; #k é"#);
        let service = Definition {
            binary: "/opt/my apps/100%/threadkeeper".into(),
            config: odd("/config"),
            dir: odd("/dir"),
            env: [("HOME".into(), odd("/home")), ("PATH".into(), odd("/bin:"))].into(),
            private_env: [("DISCORD_TOKEN".into(), odd("token")), ("EMPTY".into(), String::new())].into(),
        };
        for manager in [&systemd::Systemd as &dyn Manager, &launchd::Launchd] {
            assert!(manager.read(&manager.write(&service)) == Some(service.clone()));
        }
    }
}
