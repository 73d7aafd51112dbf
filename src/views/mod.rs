//! Reading a journal from the command line.

mod exit;
mod names;

use std::io::Write;

use clap::Args;
use serde_json::{Value, json};
use threadkeeper_journal::{Event, Outgoing, Reader, Record, Seq};

pub use self::exit::{NotFound, exit_code};
pub use self::names::find_thread;
use crate::config::Config;
use crate::text::printable;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the threads
    Sessions(Sessions),
    /// Show a thread's events
    Inspect(Inspect),
    /// Show a thread's conversation as it happened
    Replay(Replay),
}

impl Command {
    pub fn show(self, config: &Config) -> anyhow::Result<()> {
        match self {
            Self::Sessions(view) => view.show(config),
            Self::Inspect(view) => view.show(config),
            Self::Replay(view) => view.show(config),
        }
    }
}

#[derive(Args)]
pub struct Sessions {
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct Inspect {
    thread: String,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct Replay {
    thread: String,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

impl Sessions {
    pub fn show(self, config: &Config) -> anyhow::Result<()> {
        for (thread, head) in open(config)?.heads()? {
            let it = head.summary;
            let object = json!({ "thread": thread, "title": it.title, "state": it.state, "agent": it.agent, "queued": it.queued, "undelivered": it.undelivered });
            print(self.json, &object, &format!("{thread} {:?} {} {}", it.state, it.agent, it.title))?;
        }
        Ok(())
    }
}

impl Inspect {
    pub fn show(self, config: &Config) -> anyhow::Result<()> {
        for record in records(config, &self.thread)? {
            let Record { seq, generation, at, event, .. } = record?;
            let mut object = json!({ "seq": seq, "generation": generation, "at": jiff::Timestamp::from_millisecond(at.0.cast_signed())? });
            json!(event)
                .as_object()
                .into_iter()
                .flatten()
                .for_each(|(key, value)| object[key] = value.clone());
            print(self.json, &object, &format!("{seq} {event:?}"))?;
        }
        Ok(())
    }
}

impl Replay {
    pub fn show(self, config: &Config) -> anyhow::Result<()> {
        for record in records(config, &self.thread)? {
            let (role, text) = match record?.event {
                Event::MessageAdmitted { entry } => ("person", entry.input.text),
                Event::ToolStarted { title, .. } => ("tool", title),
                Event::ReplyQueued { item: Outgoing::Message { body, .. }, .. } => ("bot", body.text),
                _ => continue,
            };
            print(self.json, &json!({ "role": role, "text": text }), &format!("{role}: {text}"))?;
        }
        Ok(())
    }
}

fn records(
    config: &Config,
    thread: &str,
) -> anyhow::Result<impl Iterator<Item = Result<Record, threadkeeper_journal::Error>> + use<>> {
    let reader = open(config)?;
    Ok(reader.records(find_thread(&reader, thread)?, Seq(0)))
}

/// The journal, for reading only, whether its bridge is running, stopped or was just killed.
pub fn open(config: &Config) -> Result<Reader, threadkeeper_journal::Error> {
    Reader::open(&config.data_dir)
}

fn print(as_json: bool, object: &Value, line: &str) -> std::io::Result<()> {
    writeln!(std::io::stdout(), "{}", if as_json { object.to_string() } else { printable(line) })
}
