//! Finds the tool that a step means among those that a request offers.

use serde_json::{Value, json};

use crate::reply::{Call, Input};
use crate::request::{items, list};

/// The longest that Codex waits for a command before it asks the model what to do.
const CODEX_YIELD_MS: u32 = 30_000;

pub(crate) struct Tool<'a> {
    name: &'a str,
    namespace: Option<&'a str>,
}

/// Every tool on offer, including those that a tool search has added to the conversation.
pub(crate) fn offered(body: &Value) -> Vec<Tool<'_>> {
    let mut tools = Vec::new();
    for entry in items(body).iter().chain([body]).flat_map(|holder| list(&holder["tools"])) {
        if entry["type"] == "namespace" {
            let namespace = entry["name"].as_str();
            tools.extend(list(&entry["tools"]).iter().filter_map(name).map(|name| Tool { name, namespace }));
        } else {
            tools.extend(name(entry).map(|name| Tool { name, namespace: None }));
        }
    }
    tools
}

/// A built-in tool has only a type.
fn name(entry: &Value) -> Option<&str> {
    ["/name", "/function/name", "/type"].into_iter().find_map(|at| entry.pointer(at)?.as_str())
}

pub(crate) fn shell(tools: &[Tool], command: &str) -> Call {
    match exactly(tools, "Bash").or_else(|| exactly(tools, "bash")) {
        Some(tool) => tool.call(Input::Json(json!({ "command": command, "description": "Run a command" }))),
        None => call(
            tools,
            "exec_command",
            Input::Json(json!({ "cmd": command, "yield_time_ms": CODEX_YIELD_MS })),
        ),
    }
}

pub(crate) fn call(tools: &[Tool], name: &str, input: Input) -> Call {
    match (find(tools, name), exactly(tools, "exec")) {
        (Some(tool), _) => tool.call(input),
        (None, Some(exec)) => exec.call(Input::FreeForm(javascript_call(name, input))),
        (None, None) => Tool { name, namespace: None }.call(input),
    }
}

/// Codex's newer models reach most tools only from JavaScript, which they hand to the `exec` tool.
fn javascript_call(name: &str, input: Input) -> String {
    let argument = match input {
        Input::Json(value) | Input::Search(value) => value,
        Input::FreeForm(text) => Value::String(text),
    };
    let name = json!(name);
    format!("text(await tools[ALL_TOOLS.find(tool => tool.name.endsWith({name})).name]({argument}));")
}

/// The call that would bring `name` on offer, if it is missing and the agent has a tool search.
pub(crate) fn search(tools: &[Tool], name: &str) -> Option<Call> {
    if find(tools, name).is_some() {
        return None;
    }
    let query = json!({ "query": name });
    match exactly(tools, "tool_search") {
        Some(tool) => Some(tool.call(Input::Search(query))),
        None => Some(exactly(tools, "ToolSearch")?.call(Input::Json(query))),
    }
}

fn find<'a>(tools: &'a [Tool], name: &str) -> Option<&'a Tool<'a>> {
    exactly(tools, name).or_else(|| tools.iter().find(|tool| tool.name.ends_with(name)))
}

fn exactly<'a>(tools: &'a [Tool], name: &str) -> Option<&'a Tool<'a>> {
    tools.iter().find(|tool| tool.name == name)
}

impl Tool<'_> {
    fn call(&self, input: Input) -> Call {
        Call { name: self.name.to_owned(), namespace: self.namespace.map(str::to_owned), input }
    }
}
