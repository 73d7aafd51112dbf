//! The bridge's side of the control socket: hands each request to the layer that it is for.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use threadkeeper_actors::Task;
use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_actors::socket::{self, Proof};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{Semaphore, mpsc};

use crate::admin::{Instance, restart};
use crate::bridge::control::{self, Call, ChatRequest, NOT_ENTITLED, Request};
use crate::bridge::{Inbox, forget};
use crate::frontend::mcp;
use crate::frontend::terminal::Terminal;
use crate::frontend::terminal::console::Remote;

const MAX_CLIENTS: usize = 256;

/// How the bridge has been asked to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Turns go on under their keepers, for the next bridge to pick up.
    Detach,
    /// The same, and this process becomes the next bridge.
    Restart,
    Stop,
}

/// Only whoever holds the journal may call this: it replaces the socket that a killed bridge left.
pub fn serve(instance: Arc<Instance>, end: mpsc::Sender<Ending>) -> std::io::Result<Task> {
    let (listener, proof) = socket::listen(&control::path(&instance.data_dir))?;
    let (listener, clients) = (UnixListener::from_std(listener)?, Arc::new(Semaphore::new(MAX_CLIENTS)));
    Ok(Task::spawn(async move {
        while let Ok(permit) = clients.clone().acquire_owned().await {
            let Ok((client, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            };
            let (instance, end, proof) = (instance.clone(), end.clone(), proof.clone());
            tokio::spawn(async move {
                if let Some(ending) = answer(client, &instance, &proof).await {
                    let _ = end.send(ending).await;
                }
                drop(permit);
            });
        }
    }))
}

/// Returns the ending that follows, now that the reply is sent.
async fn answer(mut client: UnixStream, instance: &Instance, proof: &Proof) -> Option<Ending> {
    let inbox = async || Inbox::new(instance.bridge.wait().await.clone());
    let request = match control::receive(&mut client).await {
        Ok(call) if is_entitled(&call, proof, &instance.data_dir) => Ok(call.request),
        Ok(_) => Err(NOT_ENTITLED.into()),
        Err(error) => {
            Err(format!("the running bridge does not understand this request ({error}); restart it"))
        }
    };
    let (reply, ending) = match request {
        Err(problem) => (Err(problem), None),
        Ok(Request::Chat(request)) => return chat(client, inbox().await, request).await.and(None),
        Ok(Request::Forget { thread }) => {
            let forgotten = forget::close_and_erase(instance.bridge.wait().await, thread).await;
            (forgotten.map(|()| ().into()).map_err(|error| format!("{error:#}")), None)
        }
        Ok(Request::Thread(request)) => (mcp::obey(request, &inbox().await).await, None),
        Ok(Request::Status {}) => (instance.status().await.map(|status| serde_json::json!(status)), None),
        Ok(Request::Restart {}) => (restart::rehearse(instance).await, Some(Ending::Restart)),
        Ok(Request::Stop {}) => (Ok(std::process::id().into()), Some(Ending::Stop)),
    };
    let _ = control::write(&mut client, &reply).await;
    ending.filter(|_| reply.is_ok())
}

/// The tools of an agent that was started before threads had sockets of their own know of no proof.
fn is_entitled(Call { request, proof: shown }: &Call<Request>, proof: &Proof, data_dir: &Path) -> bool {
    proof.matches(shown.as_ref())
        || matches!(request, Request::Thread(it) if it.is_from_tool() && ThreadDir::of(data_dir, it.thread).predates_tool_socket())
}

async fn chat(mut client: UnixStream, inbox: Inbox, request: ChatRequest) -> Option<()> {
    let terminal = Terminal::open(inbox, request).await.map_err(|error| format!("{error:#}"));
    control::write(&mut client, &terminal.as_ref().map(Terminal::greeting)).await.ok()?;
    let terminal = terminal.ok()?;
    Remote::serve(client, async |console| terminal.converse(console).await).await.ok()
}
