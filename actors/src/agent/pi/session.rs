//! Where a conversation is stored, and how its loss shows.
//!
//! Given a missing file, Pi silently starts a new session there. So our id for a session is
//! `FILE:ID`, the file's name and Pi's own id in it, and a different id means that it was lost.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use threadkeeper_journal::Point;

use super::settings::{directory, sessions_dir};
use crate::agent::{Launch, Signal, stored};

const MAX_HEADER_BYTES: u64 = 64 << 10;

/// The first line of a session's file.
#[derive(Serialize, Deserialize)]
struct Header {
    id: String,
    /// Pi works in this directory, wherever it is started.
    #[serde(default)]
    cwd: PathBuf,
    #[serde(flatten)]
    rest: Map<String, Value>,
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
    // A branch has the launch's own id, unless it could not be made.
    let expected =
        launch.session.clone().or(launch.branch.as_ref().map(|_| format!("{0}:{0}", launch.unique)));
    if expected.is_some_and(|expected| expected != id) {
        signals.push(Signal::SessionLost);
    }
    signals.push(Signal::Session { id });
}

/// Copies a session that Pi stored elsewhere into a thread's `state_dir`, and returns our id for it.
pub fn adopt(file: &Path, state_dir: &Path, name: &str) -> io::Result<String> {
    copy_into(File::open(file)?, state_dir, name)
}

fn copy_into(file: File, state_dir: &Path, name: &str) -> io::Result<String> {
    let directory = directory(&Launch { state_dir: state_dir.to_owned(), ..Launch::default() });
    let copy = directory.join(format!("{name}.jsonl"));
    fs::create_dir_all(directory)?;
    replace(&copy, file)?;
    let id = open(&copy).ok().and_then(|(header, _)| header).map(|header| header.id);
    Ok(format!("{name}:{}", id.unwrap_or_default()))
}

/// Ours are `FILE:ID`, and those from a terminal the name of their file.
pub fn lend(launch: &Launch, session: &str, state_dir: &Path) -> io::Result<String> {
    let (dir, name) = match session.split_once(':') {
        Some((name, _)) => (directory(launch), name),
        None => (sessions_dir(launch), session),
    };
    let source = stored::open(&dir.join(format!("{name}.jsonl")), OFlags::RDONLY | OFlags::NOFOLLOW)?;
    copy_into(source, state_dir, name)
}

/// A line of a session's file. A message's time is all that its event and its entry have in common.
#[derive(Deserialize)]
struct Entry {
    message: Stamped,
}

#[derive(Deserialize)]
struct Stamped {
    timestamp: u64,
}

/// The marker for the place after the message of a `message_end`.
pub fn marker(event: &Value) -> Option<String> {
    Some(Entry::deserialize(event).ok()?.message.timestamp.to_string())
}

/// Writes the launch's file as a copy of another session, up to the marker.
fn branch(launch: &Launch, Point { session, marker }: &Point) -> io::Result<()> {
    let source = file(&Launch { session: Some(session.clone()), ..launch.clone() });
    let (Some(header), entries) = open(&source)? else { return Err(io::ErrorKind::NotFound.into()) };
    let (mut length, mut kept) = (0, marker.is_none().then_some(u64::MAX));
    for line in BufReader::new(entries).split(b'\n').map_while(Result::ok).filter(|_| marker.is_some()) {
        length += line.len() as u64 + 1;
        if serde_json::from_slice(&line)
            .is_ok_and(|it: Entry| Some(it.message.timestamp.to_string()) == *marker)
        {
            kept = Some(length);
        }
    }
    let header = serde_json::to_string(&Header { id: launch.unique.clone(), ..header })? + "\n";
    replace(
        &file(launch),
        header.as_bytes().chain(open(&source)?.1.take(kept.ok_or(io::ErrorKind::NotFound)?)),
    )
}

/// Readies the file. An empty one gets its id at once, so a session that was never prompted can be resumed.
pub fn provide(launch: &Launch) -> io::Result<PathBuf> {
    let path = file(launch);
    fs::create_dir_all(directory(launch))?;
    // If this fails, Pi begins a session under another id, which shows as a loss.
    let _ = launch.branch.as_ref().map(|point| branch(launch, point));
    match open(&path) {
        Ok((Some(header), entries)) if header.cwd != launch.dir => {
            let header = serde_json::to_string(&Header { cwd: launch.dir.clone(), ..header })? + "\n";
            replace(&path, header.as_bytes().chain(entries))?;
        }
        Ok(_) => {}
        Err(error) if error.kind() == io::ErrorKind::NotFound => drop(File::create_new(&path)?),
        // Pi might make more of it than we can. Set aside, it shows as a lost session.
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            fs::rename(&path, path.with_extension("damaged"))?;
            File::create_new(&path)?;
        }
        Err(error) => return Err(error),
    }
    Ok(path)
}

/// The header, unless the file is empty, and what follows it. The agent may have put a link or a pipe here.
fn open(path: &Path) -> io::Result<(Option<Header>, impl Read + use<>)> {
    if !path.symlink_metadata()?.is_file() {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut file = BufReader::new(stored::open(path, OFlags::RDONLY | OFlags::NOFOLLOW)?);
    let mut line = Vec::new();
    (&mut file).take(MAX_HEADER_BYTES).read_until(b'\n', &mut line)?;
    let header = (!line.is_empty()).then(|| serde_json::from_slice(&line)).transpose();
    Ok((header.map_err(|_| io::ErrorKind::InvalidData)?, file))
}

/// Neither removing, creating anew nor renaming follows a link.
fn replace(path: &Path, mut content: impl Read) -> io::Result<()> {
    let draft = path.with_extension("draft");
    if draft.symlink_metadata().is_ok() {
        fs::remove_file(&draft)?;
    }
    let mut new = File::create_new(&draft)?;
    io::copy(&mut content, &mut new)?;
    new.sync_all()?;
    fs::rename(draft, path)
}
