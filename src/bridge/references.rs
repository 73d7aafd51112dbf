//! Which stored files the journal refers to.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use threadkeeper_journal::*;

const MAX_FLAWS: usize = 50;

/// By hash, each with the time of the latest event that refers to it.
#[derive(Default)]
pub struct References {
    pub files: BTreeMap<String, (Attachment, Timestamp)>,
    /// Some record could not be read, and may refer to more.
    pub are_incomplete: bool,
    /// The first few records that are damaged, and the files that are lost.
    pub flaws: Vec<String>,
}

impl References {
    pub fn of_journal(reader: &Reader) -> Result<Self, Error> {
        let mut references = Self::default();
        reader.dump(|row| {
            references.add_row(&row);
            Ok::<_, Error>(())
        })?;
        Ok(references)
    }

    pub fn add_row(&mut self, row: &Stored) {
        if let Stored::Event { stream, seq, bytes } = row {
            match Record::decode(bytes) {
                Ok(record) => self.add(&record),
                Err(damage) => {
                    self.are_incomplete = true;
                    if !matches!(damage, Damage::Newer(_)) && self.flaws.len() < MAX_FLAWS {
                        self.flaws.push(format!("record {seq} of thread {stream} {damage}"));
                    }
                }
            }
        }
    }

    pub fn add(&mut self, record: &Record) {
        for file in record.event.attachments() {
            let (_, latest) = self.files.entry(file.hash.clone()).or_insert((file.clone(), record.at));
            *latest = record.at.max(*latest);
        }
    }

    /// Each file with its content, or with why that is lost.
    pub fn contents(&self, files: &Files) -> impl Iterator<Item = anyhow::Result<(&Attachment, Vec<u8>)>> {
        self.files.values().map(move |(file, _)| {
            let name = || format!("attachment {:?} ({})", file.name, files.path(file).display());
            let content = files.read(file).with_context(|| format!("{} cannot be read", name()))?;
            ensure!(sha256(&content) == file.hash, "{} is damaged: its checksum does not match", name());
            Ok((file, content))
        })
    }

    /// Hands over each file that is intact, and returns how many those were. One that is lost is no reason to go
    /// without a copy of everything else.
    pub fn for_each_intact(
        &mut self,
        files: &Files,
        mut take: impl FnMut(&Attachment, Vec<u8>) -> std::io::Result<()>,
    ) -> std::io::Result<usize> {
        let mut lost = Vec::new();
        for file in self.contents(files) {
            match file {
                Ok((file, content)) => take(file, content)?,
                Err(error) => lost.push(format!("{error:#}")),
            }
        }
        let intact = self.files.len() - lost.len();
        self.flaws.extend(lost.into_iter().take(MAX_FLAWS));
        Ok(intact)
    }

    pub fn copy(&mut self, from: &Files, to: &Files) -> std::io::Result<usize> {
        self.for_each_intact(from, |file, content| to.put(&file.name, file.media.clone(), &content).map(drop))
    }
}
