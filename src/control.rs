//! The running bridge's private socket, by which our other commands reach it: one line of JSON each way.

use std::io::{self, ErrorKind::*};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use threadkeeper_actors::keeper::Home;
use threadkeeper_actors::socket::{self, Proof};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{Semaphore, mpsc};

use crate::operations::{Instance, restart};
use crate::tools;

const MAX_LINE: u64 = 1 << 20;
const MAX_CLIENTS: usize = 256;
/// A client that says nothing for this long is dropped, or a few could take up all the room.
const PATIENCE: Duration = Duration::from_secs(10);
pub const NOT_ENTITLED: &str = "only a program that can read the file beside this socket may use it";

/// A client may be of another release than the bridge, so requests only ever gain things.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub enum Request {
    /// Ends the agents and the bridge. Answered with the bridge's process id.
    Stop {},
    /// Has the bridge become the binary that is now at its path. Answered with that path.
    Restart {},
    Status {},
    /// From a script, or from a tool of an agent that the first release started.
    Thread(tools::Request),
    Forget(crate::upkeep::Forget),
}

/// What goes over one of our sockets.
#[derive(Serialize, Deserialize)]
pub struct Call<R> {
    #[serde(flatten)]
    pub request: R,
    pub proof: Option<Proof>,
}

/// The error is for a person to read.
pub type Reply = Result<Value, String>;

/// How the bridge has been asked to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Turns go on under their keepers, for the next bridge to pick up.
    Detach,
    /// The same, and this process becomes the next bridge.
    Restart,
    Stop,
}

pub fn path(data_dir: &Path) -> PathBuf {
    data_dir.join("control.sock")
}

/// Only whoever holds the journal may call this: it replaces the socket that a killed bridge left.
pub fn listen(data_dir: &Path) -> io::Result<(UnixListener, Proof)> {
    let (listener, proof) = socket::listen(&path(data_dir))?;
    Ok((UnixListener::from_std(listener)?, proof))
}

pub async fn serve(
    (listener, proof): (UnixListener, Proof),
    instance: Arc<Instance>,
    end: mpsc::Sender<Ending>,
) {
    let clients = Arc::new(Semaphore::new(MAX_CLIENTS));
    while let Ok(permit) = clients.clone().acquire_owned().await {
        let Ok((mut client, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_secs(1)).await;
            continue;
        };
        let (instance, end, proof) = (instance.clone(), end.clone(), proof.clone());
        tokio::spawn(async move {
            let (reply, ending) = match receive(&mut client).await {
                Ok(call) if is_entitled(&call, &proof, &instance.data_dir) => {
                    obey(call.request, &instance).await
                }
                Ok(_) => (Err(NOT_ENTITLED.into()), None),
                Err(error) => (
                    Err(format!("the running bridge does not understand this request ({error}); restart it")),
                    None,
                ),
            };
            let _ = write(&mut client, &reply).await;
            if let Some(ending) = ending.filter(|_| reply.is_ok()) {
                let _ = end.send(ending).await;
            }
            drop(permit);
        });
    }
}

fn is_entitled(call: &Call<Request>, proof: &Proof, data_dir: &Path) -> bool {
    let is_earlier_tool = |request: &tools::Request| {
        request.is_from_tool() && Home::of(data_dir, request.thread).predates_tool_socket()
    };
    proof.matches(call.proof.as_ref())
        || matches!(&call.request, Request::Thread(request) if is_earlier_tool(request))
}

/// The reply, and the ending that follows once it is sent.
async fn obey(request: Request, instance: &Instance) -> (Reply, Option<Ending>) {
    match request {
        Request::Forget(forget) => (forget.obey(instance.bridge.wait().await).await, None),
        Request::Thread(request) => (tools::obey(request, instance.bridge.wait().await).await, None),
        Request::Status {} => (instance.status().await.map(|status| serde_json::json!(status)), None),
        Request::Restart {} => (restart::rehearse(instance).await, Some(Ending::Restart)),
        Request::Stop {} => (Ok(std::process::id().into()), Some(Ending::Stop)),
    }
}

/// `None` if no bridge is running.
pub async fn ask(data_dir: &Path, request: &Request) -> io::Result<Option<Reply>> {
    call(&path(data_dir), request).await
}

/// The same on any of our sockets.
pub async fn call(socket: &Path, request: impl Serialize) -> io::Result<Option<Reply>> {
    let Some(mut bridge) = socket::connect(socket).await? else { return Ok(None) };
    let asking = async {
        write(&mut bridge, &Call { request, proof: Proof::of(socket) }).await?;
        read(&mut bridge).await
    };
    // Passed on as it is, a broken pipe would be taken for our stdout's, which is no failure.
    asking.await.map(Some).map_err(|error| match error.kind() {
        BrokenPipe | ConnectionReset | UnexpectedEof => {
            io::Error::other("the bridge ended before it answered\nhelp: see its log, and try again")
        }
        _ => error,
    })
}

pub async fn receive<R: serde::de::DeserializeOwned>(client: &mut UnixStream) -> io::Result<Call<R>> {
    tokio::time::timeout(PATIENCE, read(client)).await?
}

async fn read<T: serde::de::DeserializeOwned>(from: &mut UnixStream) -> io::Result<T> {
    let mut line = Vec::new();
    BufReader::new(from.take(MAX_LINE)).read_until(b'\n', &mut line).await?;
    Ok(serde_json::from_slice(&line)?)
}

pub async fn write(to: &mut UnixStream, value: &impl Serialize) -> io::Result<()> {
    to.write_all((serde_json::to_string(value)? + "\n").as_bytes()).await
}
