//! The running bridge's private socket, by which our other commands reach it: one line of JSON each way.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use threadkeeper_actors::platform;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{Semaphore, mpsc};

use crate::bridge::Bridge;
use crate::tools;

const MAX_LINE: u64 = 1 << 20;
const MAX_CLIENTS: usize = 256;

/// A client may be of another release than the bridge, so requests only ever gain things.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub enum Request {
    /// Ends the agents and the bridge. Answered with the bridge's process id.
    Stop {},
    /// From an agent's tool, or from a script.
    Thread(tools::Request),
}

/// The error is for a person to read.
pub type Reply = Result<Value, String>;

/// How the bridge has been asked to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Turns go on under their keepers, for the next bridge to pick up.
    Detach,
    Stop,
}

fn socket(data_dir: &Path) -> PathBuf {
    data_dir.join("control.sock")
}

/// Only whoever holds the journal may call this: it replaces the socket that a killed bridge left.
pub fn listen(data_dir: &Path) -> io::Result<UnixListener> {
    let _ = std::fs::remove_file(socket(data_dir));
    let (path, _dir) = platform::short_path(&socket(data_dir))?;
    UnixListener::bind(path)
}

pub async fn serve(listener: UnixListener, bridge: Arc<Bridge>, end: mpsc::Sender<Ending>) {
    let clients = Arc::new(Semaphore::new(MAX_CLIENTS));
    while let Ok(permit) = clients.clone().acquire_owned().await {
        let Ok((mut client, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_secs(1)).await;
            continue;
        };
        let (bridge, end) = (bridge.clone(), end.clone());
        tokio::spawn(async move {
            let reply = match read(&mut client).await {
                Ok(request) => obey(request, &bridge, &end).await,
                Err(error) => {
                    Err(format!("the running bridge does not understand this request ({error}); restart it"))
                }
            };
            let _ = write(&mut client, &reply).await;
            drop(permit);
        });
    }
}

async fn obey(request: Request, bridge: &Bridge, end: &mpsc::Sender<Ending>) -> Reply {
    match request {
        Request::Thread(request) => tools::obey(request, bridge).await,
        Request::Stop {} => {
            let _ = end.try_send(Ending::Stop);
            Ok(std::process::id().into())
        }
    }
}

/// `None` if no bridge is running.
pub async fn ask(data_dir: &Path, request: &Request) -> io::Result<Option<Reply>> {
    let connecting = async {
        let (path, _dir) = platform::short_path(&socket(data_dir))?;
        UnixStream::connect(path).await
    };
    let mut bridge = match connecting.await {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) => {
            return Ok(None);
        }
        connected => connected?,
    };
    write(&mut bridge, request).await?;
    read(&mut bridge).await.map(Some)
}

async fn read<T: serde::de::DeserializeOwned>(from: &mut UnixStream) -> io::Result<T> {
    let mut line = Vec::new();
    BufReader::new(from.take(MAX_LINE)).read_until(b'\n', &mut line).await?;
    Ok(serde_json::from_slice(&line)?)
}

async fn write(to: &mut UnixStream, value: &impl Serialize) -> io::Result<()> {
    to.write_all((serde_json::to_string(value)? + "\n").as_bytes()).await
}
