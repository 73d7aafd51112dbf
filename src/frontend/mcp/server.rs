//! The MCP server that each agent starts. It keeps nothing and decides nothing: it gives a call its
//! key and its thread, and carries it to the bridge.

use std::path::PathBuf;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use threadkeeper_actors::agent::TOOL_SERVER;
use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_journal::StreamId;
use tokio::sync::Semaphore;
use uuid::Uuid;

use super::schema;
use crate::bridge::control::{MAX_INPUT_BYTES, Operation, ThreadRequest};

/// Further calls wait here, so that one agent cannot take up the bridge's socket.
const CALLS_AT_ONCE: usize = 4;
/// How long a cancellation waits for a bridge. Failing that, the end of the turn closes its question.
const CANCEL_PATIENCE: Duration = Duration::from_mins(10);

struct Server {
    socket: PathBuf,
    thread: StreamId,
    calls: Semaphore,
}

/// Serves until the agent closes stdin.
pub async fn run(data_dir: PathBuf, thread: StreamId) -> anyhow::Result<()> {
    let server = Server {
        socket: ThreadDir::of(&data_dir, thread).tool_socket(),
        thread,
        calls: Semaphore::new(CALLS_AT_ONCE),
    };
    server.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

impl Server {
    /// There is no limit on the wait for a bridge: if none comes back, the keeper ends this process.
    async fn answer(&self, request: &ThreadRequest) -> Result<String, String> {
        loop {
            let _turn = self.calls.acquire().await;
            if let Value::String(answer) = request.deliver(&self.socket).await? {
                return Ok(answer);
            }
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(TOOL_SERVER, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(schema::tools()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (name, arguments) = (call.name.into_owned(), Value::Object(call.arguments.unwrap_or_default()));
        let fits = name.len() + arguments.to_string().len() <= MAX_INPUT_BYTES;
        let (thread, key) = (self.thread, Uuid::new_v4().to_string());
        let request = ThreadRequest { thread, key, operation: Operation::Call { name, arguments } };
        let answer = if !fits {
            Err(format!("The arguments have more than {MAX_INPUT_BYTES} bytes."))
        } else if let Some(answer) = context.ct.run_until_cancelled(self.answer(&request)).await {
            answer
        } else {
            let cancel = ThreadRequest { operation: Operation::Cancel {}, ..request };
            let _ = tokio::time::timeout(CANCEL_PATIENCE, cancel.deliver(&self.socket)).await;
            Err("The call was cancelled.".into())
        };
        let content = |text| vec![ContentBlock::text(text)];
        Ok(match answer {
            Ok(text) => CallToolResult::success(content(text)),
            Err(text) => CallToolResult::error(content(text)),
        }
        .into())
    }
}
