//! `demo`: an ACP agent with no model behind it. It runs the lines of a prompt that start with `!`,
//! which is enough to watch a turn survive a crash.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use threadkeeper_actors::keeper::PID_VARIABLE;
use threadkeeper_actors::platform;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::task::JoinHandle;

const MAX_OUTPUT: u64 = 8 << 10;
pub const INTRODUCTION: &str = "I am the demo agent, not a model, so I cannot answer that. I run lines that start with `!`. \
    Try `!sleep 20; date`, kill this bridge with `kill -9` while it runs, and start it again.";

/// A line of the record by which the crash test knows what really reached an agent.
#[derive(Serialize, Deserialize)]
pub enum Note {
    Started { keeper: i32 },
    Prompted { keeper: i32, text: String },
}

impl Note {
    fn add_to(&self, record: Option<&Path>) -> std::io::Result<()> {
        let Some(record) = record else { return Ok(()) };
        let line = serde_json::to_string(self)? + "\n";
        std::fs::File::options().create(true).append(true).open(record)?.write_all(line.as_bytes())
    }
}

pub async fn run(record: Option<PathBuf>) -> anyhow::Result<()> {
    let keeper = std::env::var(PID_VARIABLE).ok().and_then(|pid| pid.parse().ok()).unwrap_or_default();
    Note::Started { keeper }.add_to(record.as_deref())?;
    let mut frames = BufReader::new(tokio::io::stdin()).lines();
    let mut turn: Option<(Value, JoinHandle<()>)> = None;
    while let Some(line) = frames.next_line().await? {
        let Ok(frame) = serde_json::from_str::<Value>(&line) else { continue };
        let (id, params) = (frame["id"].clone(), frame["params"].clone());
        match frame["method"].as_str().unwrap_or_default() {
            "initialize" => {
                let capabilities = json!({ "sessionCapabilities": { "resume": {} } });
                reply(&id, json!({ "protocolVersion": 1, "agentCapabilities": capabilities }));
            }
            "session/new" | "session/resume" => reply(&id, json!({ "sessionId": "demo" })),
            "session/prompt" => {
                // The system prompt may come first, in a block of its own.
                let blocks = params["prompt"].as_array().into_iter().flatten();
                let text = blocks.filter_map(|block| block["text"].as_str()).next_back().unwrap_or_default();
                Note::Prompted { keeper, text: text.to_owned() }.add_to(record.as_deref())?;
                turn = Some((id.clone(), tokio::spawn(answer(id, text.to_owned()))));
            }
            "session/cancel" => {
                if let Some((id, running)) = turn.take().filter(|(_, running)| !running.is_finished()) {
                    running.abort();
                    for command in platform::descendants(rustix::process::getpid()) {
                        let _ = rustix::process::kill_process(command, rustix::process::Signal::KILL);
                    }
                    reply(&id, json!({ "stopReason": "cancelled" }));
                }
            }
            _ if id.is_null() => {}
            _ => send(
                json!({ "id": id, "error": { "code": -32601, "message": "the demo agent cannot do that" } }),
            ),
        }
    }
    Ok(())
}

async fn answer(id: Value, prompt: String) {
    let mut outputs = Vec::new();
    for (number, command) in prompt.lines().filter_map(|line| line.strip_prefix('!')).enumerate() {
        let call = format!("{}/{number}", id.as_str().unwrap_or_default());
        update(
            json!({ "sessionUpdate": "tool_call", "toolCallId": call, "title": command, "kind": "execute", "status": "in_progress" }),
        );
        let (ok, output) = shell(command).await.unwrap_or_else(|error| (false, error.to_string()));
        update(
            json!({ "sessionUpdate": "tool_call_update", "toolCallId": call, "status": if ok { "completed" } else { "failed" } }),
        );
        outputs.push(crate::render::markdown::code_block("", format!("$ {command}\n{output}").trim_end()));
    }
    let text = if outputs.is_empty() { INTRODUCTION.to_owned() } else { outputs.join("\n") };
    update(json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "text", "text": text } }));
    reply(&id, json!({ "stopReason": "end_turn" }));
}

async fn shell(command: &str) -> std::io::Result<(bool, String)> {
    let mut shell = tokio::process::Command::new("sh");
    let mut child = shell
        .arg("-c")
        .arg(format!("exec 2>&1\n{command}"))
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()?;
    let (mut stdout, mut output) = (child.stdout.take().expect("stdout is piped"), Vec::new());
    (&mut stdout).take(MAX_OUTPUT).read_to_end(&mut output).await?;
    tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await?;
    Ok((child.wait().await?.success(), String::from_utf8_lossy(&output).into_owned()))
}

fn update(update: Value) {
    send(json!({ "method": "session/update", "params": { "sessionId": "demo", "update": update } }));
}

fn reply(id: &Value, result: Value) {
    send(json!({ "id": id, "result": result }));
}

fn send(mut frame: Value) {
    frame["jsonrpc"] = "2.0".into();
    println!("{frame}");
}
