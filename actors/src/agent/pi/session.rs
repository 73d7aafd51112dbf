//! Where a conversation is stored, and how its loss shows.
//!
//! Given a missing file, Pi silently starts a new session there. So our id for a session is
//! `FILE:ID`, the file's name and Pi's own id in it, and a different id means that it was lost.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agent::{Launch, Signal};

pub fn directory(launch: &Launch) -> PathBuf {
    launch.state_dir.join("pi")
}

fn name(launch: &Launch) -> &str {
    let stored = launch.session.as_deref().and_then(|session| session.split_once(':'));
    stored.map_or(&launch.unique, |(name, _)| name)
}

pub fn file(launch: &Launch) -> PathBuf {
    directory(launch).join(format!("{}.jsonl", name(launch)))
}

/// Pi has opened the launch's file and calls the session `id`.
pub fn opened(launch: &Launch, id: &str, signals: &mut Vec<Signal>) {
    let id = format!("{}:{id}", name(launch));
    if launch.session.as_ref().is_some_and(|expected| *expected != id) {
        signals.push(Signal::SessionLost);
    }
    signals.push(Signal::Session { id });
}

/// Copies a session that Pi stored elsewhere into a thread's `state_dir`, and returns our id for it.
pub fn adopt(file: &Path, state_dir: &Path, name: &str) -> io::Result<String> {
    let directory = directory(&Launch { state_dir: state_dir.to_owned(), ..Launch::default() });
    let copy = directory.join(format!("{name}.jsonl"));
    fs::create_dir_all(directory)?;
    io::copy(&mut File::open(file)?, &mut File::create(&copy)?)?;
    File::open(&copy)?.sync_all()?;
    let header = serde_json::Deserializer::from_reader(BufReader::new(File::open(copy)?)).into_iter().next();
    let header: Value = header.and_then(Result::ok).unwrap_or_default();
    Ok(format!("{name}:{}", header["id"].as_str().unwrap_or_default()))
}

/// Readies the file. An empty one gets its id at once, so a session that was never prompted can be resumed.
pub fn provide(launch: &Launch) -> io::Result<PathBuf> {
    let path = file(launch);
    let mut old = BufReader::new(File::options().read(true).append(true).create(true).open(&path)?);
    let mut first_line = Vec::new();
    old.read_until(b'\n', &mut first_line)?;

    // Pi works in the directory that the header names, wherever it is started.
    let dir = launch.dir.to_string_lossy();
    if let Ok(mut header) = serde_json::from_slice::<Value>(&first_line)
        && header["cwd"].as_str().is_some_and(|cwd| cwd != dir)
    {
        header["cwd"] = dir.into();
        let draft = path.with_extension("draft");
        let mut new = File::create(&draft)?;
        new.write_all(format!("{header}\n").as_bytes())?;
        io::copy(&mut old, &mut new)?;
        new.sync_all()?;
        fs::rename(draft, &path)?;
    }
    Ok(path)
}
