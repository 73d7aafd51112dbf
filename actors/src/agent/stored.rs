//! Reads files that an agent may have replaced with something else, such as a pipe.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use serde::de::DeserializeOwned;

const MAX_SETTINGS_BYTES: u64 = 64 << 20;

/// Opens a regular file, and fails at once on anything else.
pub fn open(path: &Path, flags: OFlags) -> io::Result<File> {
    let flags = flags | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::RUSR | Mode::WUSR)?);
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(io::Error::other(format!("{} is not a regular file", path.display())))
    }
}

/// One of the user's JSON settings files, which may be a link into their dotfiles.
pub fn settings<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let file = open(path, OFlags::RDONLY).ok()?;
    serde_json::from_reader(BufReader::new(file.take(MAX_SETTINGS_BYTES))).ok()
}
