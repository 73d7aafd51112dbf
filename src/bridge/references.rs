//! Which stored files the journal refers to.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use threadkeeper_journal::*;

/// By hash, each with the time of the latest event that refers to it.
#[derive(Default)]
pub struct References {
    pub files: BTreeMap<String, (Attachment, Timestamp)>,
    /// Some record could not be read, and may refer to more.
    pub are_incomplete: bool,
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
        if let Stored::Event { bytes, .. } = row {
            match Record::decode(bytes) {
                Ok(record) => self.add(&record),
                Err(_) => self.are_incomplete = true,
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

    /// One lost file is no reason to go without a copy of everything else.
    pub fn intact(&self, files: &Files) -> impl Iterator<Item = (&Attachment, Vec<u8>)> {
        self.contents(files).filter_map(|file| file.map_err(|error| eprintln!("warning: {error:#}")).ok())
    }

    /// Returns how many were copied.
    pub fn copy(&self, from: &Files, to: &Files) -> std::io::Result<usize> {
        self.intact(from)
            .map(|(file, content)| to.put(&file.name, file.media.clone(), &content).map(|_| 1))
            .sum()
    }
}
