//! Plays the agent's side of a JSON-RPC exchange.

use std::path::Path;

use serde_json::{Value, json};
use threadkeeper_journal::{Answer, Ask, Files, Media};

use crate::agent::testing::Wire;
use crate::agent::{Prompt, Signal, Task, TurnIntent};

impl Wire {
    /// Answers the one request that is due. Returns its parameters, and the signals that follow.
    #[track_caller]
    pub fn exchange(&mut self, method: &str, response: Result<Value, Value>) -> (Value, Vec<Signal>) {
        let mut sent = self.sent();
        sent.retain(|frame| frame["method"] != "initialized");
        let [request] = &sent[..] else { panic!("expected {method} alone, got {sent:?}") };
        assert_eq!(request["method"], method);
        let signals = self.hear(match response {
            Ok(result) => json!({ "id": request["id"], "result": result }),
            Err(error) => json!({ "id": request["id"], "error": error }),
        });
        (request["params"].clone(), signals)
    }

    /// The agent makes a request, and a person answers. Returns what was asked, and our result.
    #[track_caller]
    pub fn put_to_person(&mut self, method: &str, params: Value, answer: Answer) -> (Ask, Value) {
        let id = self.intent.answers.len();
        let signals = self.hear(json!({ "id": id, "method": method, "params": params }));
        let [Signal::Asked { request: Some(request), ask }] = &signals[..] else { panic!("{signals:?}") };
        assert!(self.sent().is_empty(), "replied before anyone had answered");
        self.intent.answers.push((request.clone(), answer));
        let [reply] = &self.sent()[..] else { panic!("expected one reply") };
        assert_eq!(reply["id"], id);
        (ask.clone(), reply["result"].clone())
    }

    /// Makes a prompt with a PNG of the bytes `abc` the current turn.
    pub fn prompt_with_image(&mut self, data_dir: &Path) {
        self.files = Files::new(data_dir);
        let image = self.files.put("a.png", Media::Image { mime: "image/png".into() }, b"abc").unwrap();
        self.prompt(1, "").task = Task::Prompt(Prompt { attachments: vec![image], .."see".into() });
    }

    pub fn current_turn(&mut self) -> &mut TurnIntent {
        self.intent.turn.as_mut().unwrap()
    }
}
