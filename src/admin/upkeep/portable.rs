//! `journal export` and `journal import`: every row and attachment as JSON Lines, the same for every engine.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use threadkeeper_journal::*;

use super::backup::{is_mark, mark};
use super::repair::Original;
use crate::admin::views::{json_line, progress};
use crate::bridge::references::References;
use crate::config::Config;
use crate::config::text::printable;
use crate::render::plain::count;

const VERSION: u32 = 1;
/// Room for the largest file that Discord takes, in Base64.
const MAX_LINE: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
#[serde(tag = "row", rename_all = "snake_case")]
enum Line {
    Journal {
        version: u32,
    },
    Head {
        stream: StreamId,
        head: Head,
    },
    Event {
        #[serde(flatten)]
        record: Box<Record>,
        /// Only if another release wrote it, and this one would write other bytes.
        #[serde(skip_serializing_if = "Option::is_none")]
        stored: Option<String>,
    },
    /// Damaged, or of a newer format.
    Unreadable {
        stream: StreamId,
        seq: Seq,
        stored: String,
    },
    Receipt {
        cause: IdempotencyKey,
        stream: StreamId,
        seq: Seq,
    },
    /// The value can pass 2^53, so it is a string of digits.
    Note {
        name: String,
        value: String,
    },
    File {
        hash: String,
        content: String,
    },
    /// How many lines came before. An export that was cut short must not pass for a whole one.
    End {
        lines: u64,
    },
}

impl From<Stored> for Line {
    fn from(row: Stored) -> Self {
        match row {
            Stored::Head { stream, head } => Self::Head { stream, head },
            Stored::Event { stream, seq, bytes } => match Record::decode(&bytes) {
                Ok(record) if (record.stream, record.seq) == (stream, seq) => {
                    let stored = (record.encode() != bytes).then(|| BASE64.encode(bytes));
                    Self::Event { record: Box::new(record), stored }
                }
                _ => Self::Unreadable { stream, seq, stored: BASE64.encode(bytes) },
            },
            Stored::Receipt { cause, stream, seq } => Self::Receipt { cause, stream, seq },
            Stored::Note { name, value } => Self::Note { name, value: value.to_string() },
        }
    }
}

pub fn export_to_stdout(config: &Config) -> anyhow::Result<()> {
    let original = Original::open(config)?;
    let (exported, flaws) = export(config, &original.reader, io::stdout().lock())?;
    original.conclude(format!("Exported {exported}"), &flaws).map(drop)
}

/// Says what it wrote, and what was wrong with that.
fn export(config: &Config, reader: &Reader, out: impl Write) -> anyhow::Result<(String, Vec<String>)> {
    let (mut out, mut lines) = (BufWriter::new(out), 0);
    let (bar, mut references) = (super::bar("Exporting", reader), References::default());
    let mut write = |line: Line| {
        lines += 1;
        writeln!(out, "{}", json_line(&json!(line)))
    };
    write(Line::Journal { version: VERSION })?;
    reader.dump(|row| {
        bar.inc(matches!(row, Stored::Event { .. }).into());
        references.add_row(&row);
        // The mark is about one copy, and an import decides for itself.
        if !is_mark(&row) {
            write(row.into())?;
        }
        anyhow::Ok(())
    })?;
    let attachments = references.for_each_intact(&Files::new(&config.data_dir), |file, content| {
        write(Line::File { hash: file.hash.clone(), content: BASE64.encode(content) })
    })?;
    writeln!(out, "{}", json!(Line::End { lines }))?;
    out.flush()?;
    Ok((
        format!("{} and {}", count(bar.position(), "event"), count(attachments, "attachment")),
        references.flaws,
    ))
}

pub fn export_to(config: &Config, path: &Path) -> anyhow::Result<String> {
    let path = std::path::absolute(path)?;
    let (false, Some(dir)) = (path.exists(), path.parent()) else {
        bail!(
            "{} exists already, so nothing was written\nhelp: name a new file, or none for standard output",
            path.display()
        );
    };
    let file =
        tempfile::NamedTempFile::new_in(dir).with_context(|| format!("cannot write in {}", dir.display()))?;
    let original = Original::open(config)?;
    let (exported, flaws) = export(config, &original.reader, &file)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    File::open(dir)?.sync_all()?;
    original.conclude(format!("Exported {exported} to {}", path.display()), &flaws)
}

pub fn import(
    config: &Config,
    path: Option<PathBuf>,
    existing: Existing,
    resume: bool,
) -> anyhow::Result<String> {
    let (input, size): (Box<dyn Read>, _) = match &path {
        Some(dir) if dir.is_dir() => {
            bail!("{} is a directory\nhelp: `threadkeeper journal restore` reads a backup", dir.display())
        }
        Some(path) => {
            let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
            let size = file.metadata()?.len();
            (Box::new(file), size)
        }
        None => (Box::new(io::stdin()), 0),
    };
    let input = BufReader::new(progress("Importing", size).wrap_read(input));
    let mut import =
        Import { input, files: Files::new(&config.data_dir), number: 0, lines: 0, events: 0, attachments: 0 };
    let rows = std::iter::from_fn(|| {
        let row = import.next_row().transpose()?.map(|row| super::taken_in(config, row));
        Some(row.map_err(|error| {
            let problem = printable(&format!("{error:#}"));
            anyhow::anyhow!("line {}: {problem}; the journal was not changed", import.number)
        }))
    });
    config.journal()?.load(existing, rows.chain((!resume).then(|| Ok(mark()))))?;
    let imported = format!(
        "Imported {} and {}.",
        count(import.events, "event"),
        count(import.attachments, "attachment")
    );
    Ok(if resume {
        imported
    } else {
        imported + " The next bridge will pause unfinished work and reminders, as after a restore."
    })
}

struct Import<R> {
    input: R,
    files: Files,
    /// Of the latest line. Unlike `lines`, it counts blank ones.
    number: u64,
    lines: u64,
    events: u64,
    attachments: u64,
}

impl<R: BufRead> Import<R> {
    fn next_row(&mut self) -> anyhow::Result<Option<Stored>> {
        loop {
            let line = self.next_line();
            if self.lines == 0 {
                let Ok(Some(Line::Journal { version })) = line else {
                    bail!("this is not what `threadkeeper journal export` writes");
                };
                ensure!(version == VERSION, "format {version} needs a newer version of Threadkeeper");
                self.lines += 1;
                continue;
            }
            let line = line?.context("the export ends early, so it was cut short")?;
            self.lines += 1;
            self.events += u64::from(matches!(line, Line::Event { .. } | Line::Unreadable { .. }));
            return Ok(Some(match line {
                Line::Journal { .. } => bail!("a second export begins here"),
                Line::Head { stream, head } => Stored::Head { stream, head },
                Line::Event { record, stored } => {
                    // If somebody has edited the event, that is what they mean.
                    let stored = stored.and_then(|stored| BASE64.decode(stored).ok());
                    let stored = stored.filter(|bytes| Record::decode(bytes).as_ref() == Ok(&*record));
                    Stored::Event {
                        stream: record.stream,
                        seq: record.seq,
                        bytes: stored.unwrap_or_else(|| record.encode()),
                    }
                }
                Line::Unreadable { stream, seq, stored } => {
                    Stored::Event { stream, seq, bytes: BASE64.decode(stored)? }
                }
                Line::Receipt { cause, stream, seq } => Stored::Receipt { cause, stream, seq },
                Line::Note { name, value } => Stored::Note { name, value: value.parse()? },
                Line::File { hash: expected, content } => {
                    let content = BASE64.decode(content)?;
                    ensure!(sha256(&content) == expected, "the file does not match its hash");
                    self.files.put("", Media::Other {}, &content)?;
                    self.attachments += 1;
                    continue;
                }
                Line::End { lines } => {
                    ensure!(
                        lines == self.lines - 1,
                        "the export had {lines} lines before this one, and has {}",
                        self.lines - 1
                    );
                    ensure!(matches!(self.next_line(), Ok(None)), "something follows the end of the export");
                    return Ok(None);
                }
            }));
        }
    }

    fn next_line(&mut self) -> anyhow::Result<Option<Line>> {
        let mut text = String::new();
        while text.trim().is_empty() {
            text.clear();
            self.number += 1;
            match self.input.by_ref().take(MAX_LINE).read_line(&mut text)? as u64 {
                0 => return Ok(None),
                MAX_LINE => bail!("it is over 1 GiB long, which no line of an export is"),
                _ => {}
            }
        }
        let given: Value = text.trim_start_matches('\u{feff}').parse()?;
        let line = Line::deserialize(&given)?;
        // Its bytes hold whatever we do not know of a record.
        if let Some(field) = unknown_field(&given, &json!(line)).filter(|_| given.get("stored").is_none()) {
            bail!("`{field}` means nothing to this version of Threadkeeper, and would be lost");
        }
        Ok(Some(line))
    }
}

fn unknown_field<'a>(given: &'a Value, understood: &Value) -> Option<&'a str> {
    match given {
        Value::Object(fields) => fields.iter().find_map(|(name, given)| match understood.get(name) {
            Some(understood) => unknown_field(given, understood),
            None => Some(name.as_str()).filter(|_| !given.is_null()),
        }),
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(index, given)| unknown_field(given, &understood[index]))
        }
        _ => None,
    }
}
