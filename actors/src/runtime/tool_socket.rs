//! The socket by which one thread's agent reaches our tools. Whoever calls there speaks for that thread alone.

use std::sync::Arc;
use std::time::Duration;

use threadkeeper_journal::{StreamId, private_dir};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::keeper::ThreadDir;
use crate::socket::{self, Proof};

/// For each thread, so that one agent cannot keep another from its tools.
const MAX_CLIENTS: usize = 16;
const RETRY_AFTER: Duration = Duration::from_secs(1);

pub struct ToolClient {
    pub thread: StreamId,
    pub socket: UnixStream,
    /// What the client must show.
    pub proof: Proof,
    _permit: OwnedSemaphorePermit,
}

/// Hands each caller to `clients`. A caller keeps trying, so nothing is lost while this cannot listen.
pub(super) async fn serve(home: ThreadDir, thread: StreamId, clients: mpsc::Sender<ToolClient>) {
    while let Err(error) = accept(&home, thread, &clients).await {
        tracing::warn!(%thread, %error, "cannot serve the agent's tools");
        tokio::time::sleep(RETRY_AFTER).await;
    }
}

async fn accept(
    home: &ThreadDir,
    thread: StreamId,
    clients: &mpsc::Sender<ToolClient>,
) -> std::io::Result<()> {
    private_dir(&home.tools_dir())?;
    let (listener, proof) = socket::listen(&home.tool_socket())?;
    let (listener, permits) = (UnixListener::from_std(listener)?, Arc::new(Semaphore::new(MAX_CLIENTS)));
    while let Ok(_permit) = permits.clone().acquire_owned().await {
        let (socket, _) = listener.accept().await?;
        if clients.send(ToolClient { thread, socket, proof: proof.clone(), _permit }).await.is_err() {
            break;
        }
    }
    Ok(())
}
