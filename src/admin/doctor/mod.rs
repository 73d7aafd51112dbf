//! `doctor`: everything that a working bot needs, each with its fix.

mod agents;
mod discord;
mod machine;

use std::io::{IsTerminal, Write};

use anyhow::{Context, ensure};

use crate::admin::service::{self, Definition};
use crate::bridge;
use crate::config::Source;
use crate::config::text::printable;

#[derive(clap::Args)]
pub struct Doctor {
    /// Check with this shell's environment, and leave the service out
    #[arg(long)]
    this_shell: bool,
}

impl Doctor {
    pub async fn run(self, source: &Source) -> anyhow::Result<()> {
        let mut report = Report::default();
        let installed = if self.this_shell { None } else { machine::service(source, &mut report) };
        match installed {
            Some(service) => {
                if !examine_as(&service, source)? {
                    // It has had the last word already.
                    std::process::exit(1);
                }
            }
            None => examine(source, &mut report).await,
        }
        ensure!(!report.has_failure, "some checks failed; the fix is under each");
        Ok(())
    }
}

async fn examine(source: &Source, report: &mut Report) {
    let Some(config) = report.step("config", bridge::load_config(source), machine::describe_config) else {
        return;
    };
    machine::files(&config, report);
    machine::sandbox(&config, report);
    discord::examine(&config, report).await;
    agents::examine(&config, report).await;
    machine::bridge(&config, report).await;
}

/// A service sees none of the shell's variables, so the checks run again with just its own.
fn examine_as(service: &Definition, source: &Source) -> anyhow::Result<bool> {
    let mut doctor = std::process::Command::new(&source.own_binary);
    doctor.args(["doctor", "--this-shell", "--config", &service.config]).current_dir(&service.dir);
    doctor
        .env_clear()
        .envs(&service.env)
        .envs(&service.private_env)
        .envs(std::env::vars().filter(|(name, _)| name == "NO_COLOR"));
    let status = doctor.status().with_context(|| {
        format!("cannot run in {}, the service's directory; {}", service.dir, service::REINSTALL)
    })?;
    Ok(status.success())
}

/// Prints each finding as it is made. A problem's second line starts with `help:` and gives its fix.
#[derive(Default)]
struct Report {
    has_failure: bool,
}

impl Report {
    fn pass(&self, subject: &str, finding: &str) {
        print("ok", 32, subject, finding);
    }

    fn warn(&self, subject: &str, problem: &str) {
        print("warn", 33, subject, problem);
    }

    fn fail(&mut self, subject: &str, problem: &str) {
        self.has_failure = true;
        print("FAIL", 31, subject, problem);
    }

    /// Reports a check, and hands on what later ones need of it.
    fn step<T>(
        &mut self,
        subject: &str,
        result: anyhow::Result<T>,
        describe: impl FnOnce(&T) -> String,
    ) -> Option<T> {
        match &result {
            Ok(found) => self.pass(subject, &describe(found)),
            Err(error) => self.fail(subject, &format!("{error:#}")),
        }
        result.ok()
    }
}

fn print(verdict: &str, colour: u8, subject: &str, text: &str) {
    let mut out = std::io::stdout();
    let mut verdict = format!("{verdict:<4}");
    if out.is_terminal() && std::env::var_os("NO_COLOR").is_none() {
        verdict = format!("\x1b[{colour}m{verdict}\x1b[0m");
    }
    let text = printable(&format!("{subject:<9} {}", text.trim())).replace('\n', &format!("\n{:16}", ""));
    // The exit code still tells the outcome to whoever has stopped reading.
    let _ = writeln!(out, "{verdict}  {text}");
}
