//! The bridge's end of a keeper's socket.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use threadkeeper_journal::{Generation, KeeperId, Position};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, watch};

use super::{Request, ThreadDir, VERSION};
use crate::socket::{self, Proof};
use crate::task::Task;

/// Where things stand with the keeper. Every change means that its log may have grown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contact {
    Connecting,
    Attached,
    /// It is dead, or will not serve us.
    Gone,
}

/// Dropping it detaches.
pub(crate) struct Connection {
    /// Bounded by the session: each key is offered once, and all follow from its bounded state.
    requests: mpsc::UnboundedSender<Request>,
    pub contact: watch::Receiver<Contact>,
    _task: Task,
}

impl Connection {
    pub fn open(
        dir: &ThreadDir,
        keeper: KeeperId,
        generation: Generation,
        position: Position,
        beats: bool,
    ) -> Self {
        let (requests, outgoing) = mpsc::unbounded_channel();
        let (tell, contact) = watch::channel(Contact::Connecting);
        let task = Task::spawn(run(dir.socket(keeper), outgoing, tell));
        let connection = Self { requests, contact, _task: task };
        let proof = Proof::of(&dir.socket(keeper));
        connection.send(Request::Attach { version: VERSION, generation, position, beats, proof });
        connection
    }

    /// A request that is lost shows in the log as not made, and the loss itself as [`Contact::Gone`].
    pub fn send(&self, request: Request) {
        let _ = self.requests.send(request);
    }
}

async fn run(socket: PathBuf, outgoing: mpsc::UnboundedReceiver<Request>, contact: watch::Sender<Contact>) {
    if let Err(error) = talk(&socket, outgoing, &contact).await {
        tracing::debug!(%error, ?socket, "the keeper is gone");
    }
    contact.send_replace(Contact::Gone);
}

async fn talk(
    socket: &Path,
    mut outgoing: mpsc::UnboundedReceiver<Request>,
    contact: &watch::Sender<Contact>,
) -> io::Result<()> {
    let (mut from, mut to) = connect(socket).await?.into_split();
    let writing = async {
        while let Some(request) = outgoing.recv().await {
            let mut line = serde_json::to_vec(&request)?;
            line.push(b'\n');
            to.write_all(&line).await?;
        }
        Ok(())
    };
    let reading = async {
        while from.read(&mut [0; 256]).await? > 0 {
            contact.send_replace(Contact::Attached);
        }
        Ok(())
    };
    tokio::select! {
        ended = writing => ended,
        ended = reading => ended,
    }
}

/// Fails only if nobody listens. Trouble of our own, such as no descriptor to spare, proves nothing.
async fn connect(socket: &Path) -> io::Result<UnixStream> {
    loop {
        match socket::connect(socket).await {
            Ok(keeper) => return keeper.ok_or(ErrorKind::NotConnected.into()),
            Err(error) => tracing::warn!(%error, ?socket, "cannot reach the keeper"),
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
