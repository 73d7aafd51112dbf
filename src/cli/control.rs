//! The bridge's side of the control socket: hands each request to the layer that it is for.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use threadkeeper_actors::Task;
use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_actors::socket::{self, Proof};
use threadkeeper_journal::{Author, StreamId};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{Semaphore, mpsc};

use crate::admin::{Instance, restart};
use crate::bridge::access::OWNER;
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
            Task::spawn(async move {
                if let Some(ending) = answer(client, &instance, &proof).await {
                    let _ = end.send(ending).await;
                }
                drop(permit);
            })
            .detach();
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
    let (bridge, mut ending) = (instance.bridge.wait(), None);
    let reply = match request {
        Err(problem) => Err(problem),
        Ok(Request::Chat(request)) => return chat(client, inbox().await, request).await.and(None),
        Ok(Request::Forget { thread }) => reply(forget::close_and_erase(bridge.await, thread).await),
        Ok(Request::Thread(request)) => mcp::obey(request, &inbox().await).await,
        Ok(Request::Index {}) => reply(bridge.await.ask_index(|_| Ok(())).await),
        Ok(Request::Open { channel, key, text }) => {
            reply(bridge.await.open_for_script(channel, &key, text).await)
        }
        Ok(Request::SignIn {}) => {
            let link =
                bridge.await.sign_in_link(Author { id: OWNER, name: "owner".into() }, StreamId(0)).await;
            reply(link.map(|link| link.map(String::from)))
        }
        Ok(Request::RevokeSignIns {}) => reply(bridge.await.revoke_sign_ins(None).await),
        Ok(Request::Status {}) => reply(instance.status().await),
        Ok(Request::Restart {}) => {
            ending = Some(Ending::Restart);
            restart::rehearse(instance).await
        }
        Ok(Request::Stop {}) => {
            ending = Some(Ending::Stop);
            Ok(std::process::id().into())
        }
    };
    let _ = control::write(&mut client, &reply).await;
    ending.filter(|_| reply.is_ok())
}

fn reply(result: Result<impl serde::Serialize, impl std::fmt::Display>) -> control::Reply {
    result.map(|answer| serde_json::json!(answer)).map_err(|error| format!("{error:#}"))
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
