//! `import cc-connect`: its config becomes ours, and each of its threads one commit to our journal.
//!
//! The source is only ever read. A second run finds the config and the threads there, and leaves them alone.

pub mod plan;
mod source;
mod thread;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use threadkeeper_journal::{Error, Journal, StreamId};

use self::plan::Plan;
use self::thread::{Thread, is_known};
use crate::config::text::printable;
use crate::config::{Config, Source};
use crate::frontend::discord::{self, Inquiry};

const LEFT_ALONE: &str = "already here, and left alone:";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Convert cc-connect's config, and carry over its conversations, cron jobs and timers
    CcConnect(Import),
}

#[derive(clap::Args)]
pub struct Import {
    /// cc-connect's config [default: ./config.toml if it is one, or else ~/.cc-connect/config.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The config to create [default: the one that the other commands read]
    #[arg(long, value_name = "FILE")]
    to: Option<PathBuf>,
    /// Which project, and so which bot [default: the first on Discord]
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// Reach Discord through this address, as `discord.api_url`
    #[arg(long, value_name = "URL")]
    api_url: Option<String>,
    /// Show what would happen, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let Self::CcConnect(import) = self;
        // This variable names our own config, but stands in for any `--config`.
        let ours = std::env::var_os("THREADKEEPER_CONFIG").map(PathBuf::from);
        let from = source::locate(import.config.clone().filter(|given| Some(given) != ours.as_ref()))?;
        let to = Source::new(import.to.clone().or(ours))?;
        let mut plan = source::read(&from, import.project.as_deref())?;

        let text = import.config_text(&mut plan);
        let (config, is_new) = destination(&to, &text, &plan.project)?;
        let threads = threads(&mut plan, &config).await.context("nothing was imported")?;
        let mut report = vec![config.outline(), String::new()];
        if !is_new {
            report.push(format!("{} exists, and stays as it is.", to.file().display()));
        }

        if import.dry_run {
            report.extend(foresee(&threads, &config)?);
        } else {
            let journal = config.journal()?.open()?;
            if is_new {
                to.create(&text)?;
            }
            report.extend(carry_over(&threads, &plan, &config, &journal).await?);
        }
        if !plan.left_out.is_empty() {
            report.push(format!("\nLeft out, or changed:\n- {}", plan.left_out.join("\n- ")));
        }
        report.push(match import.dry_run {
            true => "\nNothing was written.".into(),
            false => {
                "\nNext: stop cc-connect for good, run `threadkeeper doctor`, and then `threadkeeper serve`."
                    .into()
            }
        });
        if import.to.is_some() && !import.dry_run {
            report.push(format!(
                "Give each command `--config {}`.",
                shlex::try_quote(&to.file().to_string_lossy())?
            ));
        }
        Ok(writeln!(std::io::stdout(), "{}", printable(&report.join("\n")))?)
    }
}

impl Import {
    fn config_text(&self, plan: &mut Plan) -> String {
        plan::set(&mut plan.config, "discord.api_url", self.api_url.clone());
        format!(
            "# Converted from cc-connect's config. docs/configuration.md lists every key.\n\n{}",
            plan.config
        )
    }
}

/// The config that the threads will run under, and whether it has yet to be written.
fn destination(to: &Source, text: &str, project: &str) -> anyhow::Result<(Config, bool)> {
    let file = to.file();
    if !file.exists() {
        return Ok((
            to.load_text(text).context("nothing was imported, because the new config would be invalid")?,
            true,
        ));
    }
    const HELP: &str = "help: name a new file with `--to`";
    let config = to
        .load()
        .map_err(|error| anyhow!("the config to create exists, and cannot be used\n{HELP}\n{error:#}"))?;
    ensure!(
        config.projects.iter().any(|known| known.name == project),
        "{} exists and has no project `{project}`, so nothing was imported\n{HELP}, or move that one away",
        file.display()
    );
    Ok((config, false))
}

/// Asks Discord what each place is. Only a thread or a direct message can go on here.
async fn threads(plan: &mut Plan, config: &Config) -> anyhow::Result<Vec<Thread>> {
    let mut threads = Vec::new();
    if plan.places.is_empty() {
        return Ok(threads);
    }
    let inquiry = Inquiry::new(config).await?;
    for (id, content) in std::mem::take(&mut plan.places) {
        let stream = StreamId(id);
        let found = inquiry.place(stream, config).await?;
        match found {
            Ok(found) => threads.push(Thread::new(stream, found, content, config, &mut plan.left_out)),
            Err(why) => {
                let conversations = content.conversations.iter().map(|it| {
                    format!("{} session {}", it.agent, it.session.as_deref().unwrap_or("without an id"))
                });
                let lost: Vec<_> =
                    conversations.chain(content.jobs.into_iter().map(|job| job.label)).collect();
                plan.left_out.push(format!("{id} {why}: {}", lost.join(", ")));
            }
        }
    }
    Ok(threads)
}

/// What would become of each.
fn foresee(threads: &[Thread], config: &Config) -> anyhow::Result<Vec<String>> {
    let reader = match config.journal()?.reader() {
        Err(Error::Missing(_)) => None,
        reader => Some(reader?),
    };
    let fate = |thread: &Thread| {
        let is_known = reader.as_ref().map_or(Ok(false), |reader| is_known(reader, thread.stream))?;
        Ok(format!("{} {thread}", if is_known { LEFT_ALONE } else { "would carry over" }))
    };
    threads.iter().map(fate).collect()
}

/// Returns what became of each.
async fn carry_over(
    threads: &[Thread],
    plan: &Plan,
    config: &Config,
    journal: &Journal,
) -> anyhow::Result<Vec<String>> {
    let mut report = Vec::new();
    // First, so that after no crash is there a thread whose old messages would run.
    if let Some(until) = plan.last_activity
        && discord::pass_over_history(journal, until).await?
    {
        report.push(
            "cc-connect has run since this bridge first did, so no message from before its next start will run.".into(),
        );
    }
    for thread in threads {
        let is_new =
            thread.commit(journal, config).await.with_context(|| format!("cannot import {thread}"))?;
        report.push(format!("{} {thread}", if is_new { "carried over" } else { LEFT_ALONE }));
    }
    Ok(report)
}
