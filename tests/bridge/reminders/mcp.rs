//! An MCP client that stands where the agent's would.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::Rig;

pub struct Tools {
    pub server: Child,
    frames: mpsc::Receiver<Value>,
    last_id: u64,
}

impl Tools {
    /// The command line that the rig's `nth` agent was given for our tools.
    pub fn command(rig: &Rig, nth: usize) -> Vec<String> {
        let server = &rig.agent_calls("session/new")[nth]["mcpServers"][0];
        let words = [&server["command"]].into_iter().chain(server["args"].as_array().unwrap());
        words.map(|word| word.as_str().unwrap().to_owned()).collect()
    }

    pub fn of(rig: &Rig) -> Self {
        Self::start(&Self::command(rig, 0))
    }

    /// With no environment, which is near to what Codex gives it.
    pub fn start(command: &[String]) -> Self {
        let mut server = Command::new(&command[0]);
        server.args(&command[1..]).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = server.spawn().unwrap();
        let (lines, (sender, frames)) =
            (BufReader::new(server.stdout.take().unwrap()).lines(), mpsc::channel());
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| sender.send(line.parse().unwrap()))
        });

        let mut tools = Self { server, frames, last_id: 0 };
        let client = json!({ "name": "test", "version": "1" });
        tools.request(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
        );
        tools.result();
        tools.write(json!({ "method": "notifications/initialized" }));
        tools
    }

    pub fn list(&mut self) -> Value {
        self.request("tools/list", json!({}));
        self.result()["tools"].take()
    }

    pub fn begin(&mut self, name: &str, arguments: Value) {
        self.request("tools/call", json!({ "name": name, "arguments": arguments }));
    }

    pub fn cancel(&mut self) {
        self.write(json!({ "method": "notifications/cancelled", "params": { "requestId": self.last_id } }));
    }

    /// The answer to the latest call.
    #[track_caller]
    pub fn answer(&self) -> Result<String, String> {
        let result = self.result();
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    #[track_caller]
    pub fn call(&mut self, name: &str, arguments: Value) -> String {
        self.begin(name, arguments);
        self.answer().unwrap()
    }

    #[track_caller]
    pub fn assert_refused(&mut self, name: &str, arguments: Value, expected: &str) {
        self.begin(name, arguments);
        let answer = self.answer();
        assert!(answer.as_ref().is_err_and(|why| why.contains(expected)), "{answer:?} lacks {expected:?}");
    }

    fn request(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        self.write(json!({ "id": self.last_id, "method": method, "params": params }));
    }

    #[track_caller]
    fn result(&self) -> Value {
        loop {
            let mut frame = self.frames.recv_timeout(Duration::from_secs(90)).expect("an answer");
            if frame["id"] == self.last_id {
                assert!(frame["error"].is_null(), "{frame}");
                return frame["result"].take();
            }
        }
    }

    fn write(&mut self, mut frame: Value) {
        frame["jsonrpc"] = "2.0".into();
        self.server.stdin.as_ref().unwrap().write_all(format!("{frame}\n").as_bytes()).unwrap();
    }
}

impl Drop for Tools {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
