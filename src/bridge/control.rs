//! The running bridge's private socket, by which our other commands reach it: one line of JSON each way.

use std::io::{self, ErrorKind::*};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use threadkeeper_actors::socket::{self, Proof};
use threadkeeper_journal::StreamId;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

/// For a prompt, or a call's arguments as JSON. Even escaped, it fits a line.
pub const MAX_INPUT_BYTES: usize = 128 << 10;
const RETRY_EVERY: Duration = Duration::from_millis(200);
const MAX_LINE: u64 = 1 << 20;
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
    Thread(ThreadRequest),
    Forget {
        thread: StreamId,
    },
    /// Answered once the index has all that is committed.
    Index {},
    /// Opens a thread in a channel with a prompt. Answered with the thread, and whether this request queued it.
    Open {
        channel: StreamId,
        key: String,
        text: String,
    },
    /// Answered with a sign-in link for the owner, or with null if the console is off.
    SignIn {},
    /// Ends everybody's sign-ins. Answered with their number.
    RevokeSignIns {},
    /// Answered with a greeting. After that the client is the bridge's console.
    Chat(ChatRequest),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChatRequest {
    /// Without one, it is the thread of the project's directory.
    pub thread: Option<StreamId>,
    /// As the client has found them in its own config.
    pub project: String,
    pub work_dir: PathBuf,
    /// A person is typing, and no script.
    pub is_interactive: bool,
    pub has_colours: bool,
}

/// Its key is committed with its effect, so a client that gets no answer just asks again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ThreadRequest {
    pub thread: StreamId,
    pub key: String,
    #[serde(flatten)]
    pub operation: Operation,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "errand", rename_all = "snake_case")]
pub enum Operation {
    /// Answered with whether this request was the one that queued it.
    Prompt { text: String },
    /// Answered with the text for the agent, or with null if there is none yet: ask again.
    Call { name: String, arguments: Value },
    /// The agent no longer waits for the call that had this key.
    Cancel {},
}

impl ThreadRequest {
    pub fn is_from_tool(&self) -> bool {
        matches!(self.operation, Operation::Call { .. } | Operation::Cancel {})
    }

    pub async fn deliver(&self, socket: &Path) -> Reply {
        deliver(socket, &Request::Thread(self.clone())).await
    }
}

/// Asks until a bridge answers on `socket`.
pub async fn deliver(socket: &Path, request: &Request) -> Reply {
    loop {
        match call(socket, request).await {
            Ok(Some(reply)) => return reply,
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                return Err(format!("cannot reach the bridge at {}: {error}", socket.display()));
            }
            Ok(None) | Err(_) => tokio::time::sleep(RETRY_EVERY).await,
        }
    }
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

pub fn path(data_dir: &Path) -> PathBuf {
    data_dir.join("control.sock")
}

/// `None` if no bridge is running.
pub async fn ask(data_dir: &Path, request: &Request) -> io::Result<Option<Reply>> {
    call(&path(data_dir), request).await
}

/// The same on any of our sockets.
pub async fn call(socket: &Path, request: impl Serialize) -> io::Result<Option<Reply>> {
    Ok(open(socket, request).await?.map(|(reply, _)| reply))
}

/// The same, with the connection left open.
pub async fn open(
    socket: &Path,
    request: impl Serialize,
) -> io::Result<Option<(Reply, BufReader<UnixStream>)>> {
    let Some(bridge) = socket::connect(socket).await? else { return Ok(None) };
    let asking = async {
        let mut bridge = BufReader::new(bridge);
        write(bridge.get_mut(), &Call { request, proof: Proof::of(socket) }).await?;
        Ok::<_, io::Error>((read(&mut bridge).await?, bridge))
    };
    // Passed on as it is, a broken pipe would be taken for our stdout's, which is no failure.
    asking.await.map(Some).map_err(|error| match error.kind() {
        BrokenPipe | ConnectionReset | UnexpectedEof => {
            io::Error::other("the bridge ended before it answered\nhelp: see its log, and try again")
        }
        _ => error,
    })
}

/// A client sends nothing more until it is answered.
pub async fn receive<R: DeserializeOwned>(client: &mut UnixStream) -> io::Result<Call<R>> {
    tokio::time::timeout(PATIENCE, read(&mut BufReader::new(client))).await?
}

async fn read<T: DeserializeOwned>(from: impl AsyncBufReadExt + Unpin) -> io::Result<T> {
    let mut line = Vec::new();
    from.take(MAX_LINE).read_until(b'\n', &mut line).await?;
    Ok(serde_json::from_slice(&line)?)
}

pub async fn write(to: &mut UnixStream, value: &impl Serialize) -> io::Result<()> {
    to.write_all((serde_json::to_string(value)? + "\n").as_bytes()).await
}
