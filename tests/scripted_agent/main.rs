//! An ACP agent that does what its prompt scripts (see `script.rs`), and records all that it is sent.
//!
//! Its one argument is a directory for that record and for its sessions. A file there with one of
//! these names changes how it behaves:
//!
//! | File | Effect |
//! |---|---|
//! | `die-at-start` | It exits at once, with the file's content on stderr |
//! | `logged-out` | It refuses to open a session |
//! | `fail-load` | The next attempt to reopen a session fails, and removes the file |
//! | `load-only` | It offers `session/load`, which replays history, and not `session/resume` |
//! | `no-steering`, `reject-steers` | It does not offer steering; it offers it, and fails each steer |
//! | `like-claude` | It gives its name as Claude, which makes it an agent that can compact |
//! | `slow-start` | It does not answer `initialize` while the file exists |

mod mcp;
mod script;

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use serde_json::{Value, json};

#[derive(Default)]
struct Agent {
    home: PathBuf,
    session: Mutex<String>,
    options: Mutex<HashMap<String, String>>,
    steers: Mutex<Vec<String>>,
    is_busy: AtomicBool,
    is_cancelled: AtomicBool,
    /// Numbers our requests and tool calls.
    counter: AtomicU64,
    awaited: Mutex<HashMap<u64, mpsc::Sender<Value>>>,
}

fn main() {
    if std::env::args().any(|argument| argument == "--mcp") {
        return mcp::serve();
    }
    let agent =
        Arc::new(Agent { home: std::env::args().nth(1).expect("a directory").into(), ..Agent::default() });
    let env: HashMap<_, _> = std::env::vars().collect();
    agent.record(
        &json!({ "method": "started", "params": { "env": env, "cwd": std::env::current_dir().unwrap() } }),
    );
    if let Ok(last_words) = fs::read_to_string(agent.home.join("die-at-start")) {
        eprintln!("{last_words}");
        std::process::exit(3);
    }
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let frame: Value = serde_json::from_str(&line).expect("the bridge writes JSON");
        agent.record(&frame);
        agent.receive(frame);
    }
}

impl Agent {
    fn receive(self: &Arc<Self>, frame: Value) {
        let (id, params) = (frame["id"].clone(), &frame["params"]);
        let result = match frame["method"].as_str() {
            None => {
                return drop(
                    self.awaited
                        .lock()
                        .unwrap()
                        .remove(&id.as_u64().unwrap())
                        .map(|waiter| waiter.send(frame["result"].clone())),
                );
            }
            Some("session/cancel") => return self.is_cancelled.store(true, Ordering::SeqCst),
            Some("session/prompt") => return self.begin_turn(id, prompt_text(params)),
            Some("initialize") => Ok(self.initialize()),
            Some("session/new" | "session/resume" | "session/load") if self.has("logged-out") => {
                Err((-32000, "Authentication required"))
            }
            Some("session/new") => {
                Ok(self.open(&format!("s{}", std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos())))
            }
            Some(method @ ("session/resume" | "session/load")) => {
                self.reopen(params["sessionId"].as_str().unwrap(), method == "session/load")
            }
            Some("session/set_config_option") => {
                let [name, value] = ["configId", "value"].map(|key| params[key].as_str().unwrap().to_owned());
                self.options.lock().unwrap().insert(name, value);
                Ok(json!({ "configOptions": self.config_options() }))
            }
            Some("_session/steering") if self.has("reject-steers") => Ok(json!({ "outcome": "failed" })),
            Some("_session/steering") if !self.is_busy.load(Ordering::SeqCst) => {
                Ok(json!({ "outcome": "promptRequired" }))
            }
            Some("_session/steering") => {
                self.steers.lock().unwrap().push(prompt_text(params));
                Ok(json!({ "outcome": "injected" }))
            }
            Some(_) => Err((-32601, "no such method")),
        };
        respond(&id, result);
    }

    fn initialize(&self) -> Value {
        while self.has("slow-start") {
            std::thread::sleep(Duration::from_millis(5));
        }
        let sessions = if self.has("load-only") { json!({}) } else { json!({ "resume": {} }) };
        json!({
            "protocolVersion": 1,
            "agentInfo": { "name": if self.has("like-claude") { "claude" } else { "scripted" } },
            "agentCapabilities": { "loadSession": true, "sessionCapabilities": sessions, "promptCapabilities": { "image": true } },
            "_meta": { "steering": { "supported": !self.has("no-steering") } },
        })
    }

    fn open(&self, session: &str) -> Value {
        *self.session.lock().unwrap() = session.to_owned();
        self.remember("");
        json!({ "sessionId": session, "configOptions": self.config_options() })
    }

    fn reopen(&self, session: &str, replays: bool) -> Result<Value, (i64, &'static str)> {
        if fs::remove_file(self.home.join("fail-load")).is_ok() {
            return Err((-32603, "the session store timed out"));
        } else if !self.has(&format!("session-{session}")) {
            return Err((-32002, "session not found"));
        }
        let opened = self.open(session);
        if replays {
            self.say(&format!("replayed history: {}", self.history()));
        }
        Ok(opened)
    }

    /// Two models, of which the larger takes more levels.
    fn config_options(&self) -> Value {
        let levels: &[&str] =
            if self.option("model") == "large" { &["low", "high", "max", "ultra"] } else { &["low", "high"] };
        let select = |id: &str, category: &str, values: &[&str]| {
            let options: Vec<_> =
                values.iter().map(|value| json!({ "value": value, "name": value })).collect();
            json!({ "id": id, "category": category, "type": "select", "currentValue": self.option(id), "options": options })
        };
        json!([select("model", "model", &["small", "large"]), select("effort", "thought_level", levels)])
    }

    fn option(&self, id: &str) -> String {
        self.options
            .lock()
            .unwrap()
            .get(id)
            .cloned()
            .unwrap_or_else(|| if id == "model" { "small" } else { "low" }.into())
    }

    fn begin_turn(self: &Arc<Self>, id: Value, prompt: String) {
        self.is_cancelled.store(false, Ordering::SeqCst);
        self.is_busy.store(true, Ordering::SeqCst);
        let agent = self.clone();
        std::thread::spawn(move || script::play(&agent, &id, &prompt));
    }

    fn request(&self, method: &str, mut params: Value) -> mpsc::Receiver<Value> {
        let (id, (waiter, answer)) = (self.counter.fetch_add(1, Ordering::SeqCst), mpsc::channel());
        self.awaited.lock().unwrap().insert(id, waiter);
        params["sessionId"] = self.session.lock().unwrap().clone().into();
        send(json!({ "id": id, "method": method, "params": params }));
        answer
    }

    fn say(&self, text: &str) {
        self.update(
            json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "text", "text": text } }),
        );
    }

    fn update(&self, update: Value) {
        send(
            json!({ "method": "session/update", "params": { "sessionId": *self.session.lock().unwrap(), "update": update } }),
        );
    }

    fn has(&self, file: &str) -> bool {
        self.home.join(file).exists()
    }

    fn history(&self) -> String {
        fs::read_to_string(self.home.join(format!("session-{}", self.session.lock().unwrap()))).unwrap()
    }

    fn remember(&self, text: &str) {
        self.append(&format!("session-{}", self.session.lock().unwrap()), text);
    }

    fn record(&self, frame: &Value) {
        self.append("frames.jsonl", &format!("{frame}\n"));
    }

    fn append(&self, file: &str, text: &str) {
        fs::File::options()
            .create(true)
            .append(true)
            .open(self.home.join(file))
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    }
}

/// The last text block: the system prompt may come before it.
fn prompt_text(params: &Value) -> String {
    params["prompt"]
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .find_map(|block| block["text"].as_str())
        .unwrap_or_default()
        .to_owned()
}

fn respond(id: &Value, result: Result<Value, (i64, &str)>) {
    send(match result {
        Ok(result) => json!({ "id": id, "result": result }),
        Err((code, message)) => json!({ "id": id, "error": { "code": code, "message": message } }),
    });
}

fn send(mut frame: Value) {
    frame["jsonrpc"] = "2.0".into();
    println!("{frame}");
}
