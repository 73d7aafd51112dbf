//! Reading a journal from the command line.

use std::io::Write;

use anyhow::Context;
use clap::Args;
use serde_json::{Value, json};
use threadkeeper_journal::{Event, Outgoing, Reader, Record, Seq, StreamId};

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
    thread: StreamId,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct Replay {
    thread: StreamId,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

impl Sessions {
    pub fn show(self, config: &Config) -> anyhow::Result<()> {
        for (thread, head) in Reader::open(&config.data_dir)?.heads()? {
            let it = head.summary;
            let object = json!({ "thread": thread, "title": it.title, "state": it.state, "agent": it.agent, "queued": it.queued, "undelivered": it.undelivered });
            print(self.json, &object, &format!("{thread} {:?} {} {}", it.state, it.agent, it.title))?;
        }
        Ok(())
    }
}

impl Inspect {
    pub fn show(self, config: &Config) -> anyhow::Result<()> {
        for record in records(config, self.thread)? {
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
        for record in records(config, self.thread)? {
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
    thread: StreamId,
) -> anyhow::Result<impl Iterator<Item = Result<Record, threadkeeper_journal::Error>>> {
    let reader = Reader::open(&config.data_dir)?;
    reader
        .head(thread)?
        .with_context(|| format!("there is no thread {thread}\nhelp: `threadkeeper sessions` lists them"))?;
    Ok(reader.records(thread, Seq(0)))
}

fn print(as_json: bool, object: &Value, line: &str) -> std::io::Result<()> {
    writeln!(std::io::stdout(), "{}", if as_json { object.to_string() } else { printable(line) })
}
