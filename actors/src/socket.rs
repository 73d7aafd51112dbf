//! Our Unix sockets, and how one tells its callers from an agent.
//!
//! Until its ninth version, Landlock lets a process connect to a socket that it cannot read. So each of our
//! sockets has a file beside it, and a caller shows that it may be there by repeating what is in that file.

use std::io::{self, ErrorKind, Write};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use serde::{Deserialize, Serialize};
use threadkeeper_journal::sha256;
use tokio::net::UnixStream;
use uuid::Uuid;

use crate::platform;

#[derive(Clone, Serialize, Deserialize)]
pub struct Proof(String);

impl Proof {
    /// `None` if there is none, as for a socket of the first release's.
    pub fn of(socket: &Path) -> Option<Self> {
        fs::read_to_string(file(socket)).ok().filter(|proof| !proof.is_empty()).map(Self)
    }

    /// Compares hashes, so that the time it takes tells nothing.
    pub fn matches(&self, shown: Option<&Self>) -> bool {
        shown.is_some_and(|shown| sha256(&shown.0) == sha256(&self.0))
    }
}

impl fmt::Debug for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Proof")
    }
}

fn file(socket: &Path) -> PathBuf {
    socket.with_extension("proof")
}

/// Replaces the socket that an earlier owner left. Its proof is kept, for the callers that are on their way.
pub fn listen(socket: &Path) -> io::Result<(UnixListener, Proof)> {
    let proof = Proof::of(socket).map(Ok).unwrap_or_else(|| {
        let proof = Uuid::new_v4().simple().to_string();
        fs::File::create(file(socket))?.write_all(proof.as_bytes()).map(|()| Proof(proof))
    })?;
    let _ = fs::remove_file(socket);
    let (path, _dir) = platform::short_path(socket)?;
    let listener = UnixListener::bind(path)?;
    listener.set_nonblocking(true)?;
    Ok((listener, proof))
}

/// `None` if nobody listens.
pub async fn connect(socket: &Path) -> io::Result<Option<UnixStream>> {
    let connecting = async {
        let (path, _dir) = platform::short_path(socket)?;
        UnixStream::connect(path).await
    };
    connecting.await.map(Some).or_else(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::ConnectionRefused => Ok(None),
        _ => Err(error),
    })
}
