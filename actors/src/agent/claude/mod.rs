//! Claude Code, over its stream-json protocol.
//!
//! Claude Code knows messages and results, not our turns. Each message carries a UUID, a result
//! lists the messages that it answers, and a turn lasts until all of its messages are accounted for.

mod gate;
mod output;
mod process;
mod requests;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::{convert, mem};

use serde_json::{Value, json};
use threadkeeper_journal::{Capabilities, ExitCause, Handshake, Outcome, SteerFate};
use uuid::Uuid;

pub(super) use self::process::environment;
use self::requests::Requests;
use super::course::{Course, Next, Sent};
use super::rpc::{list, text};
use super::wording::{GO_ON, Transcript, looks_like_a_command};
use super::*;

pub(super) const DRIVER: Driver = Driver {
    protocol: |launch, handshake| Box::new(Claude::new(launch, handshake.is_some())),
    prepare: |launch| Ok(process::prepare(launch)),
    handoff: process::handoff,
    unenforceable: |_| None,
    repository_settings: |_| Vec::new(),
};

const INITIALIZE: &str = "initialize";

struct Claude {
    launch: Launch,
    ready: bool,
    course: Option<Course>,
    /// The turn's messages that have no result yet, by UUID.
    unanswered: BTreeMap<String, Sent>,
    requests: Requests,
    /// What it says in a turn of its own, such as when a background task ends.
    unprompted: Transcript,
}

impl Protocol for Claude {
    fn heard(&mut self, frame: &Value, signals: &mut Vec<Signal>) {
        match text(&frame["type"]) {
            "control_response" => self.response(&frame["response"], signals),
            "control_request" => {
                let said = self.course.as_ref().map_or(&self.unprompted, |course| &course.transcript);
                signals.extend(self.requests.open(frame, said.commentary()));
            }
            "control_cancel_request" => signals.extend(self.requests.withdraw(text(&frame["request_id"]))),
            "command_lifecycle" => self.lifecycle(frame, signals),
            "system" if frame["subtype"] == "init" => self.init(frame, signals),
            "result" if frame["startup_failure_reason"].is_null() => self.result(frame, signals),
            "result" => signals.push(output::failure_to_start(frame)),
            _ => match self.course.as_mut().filter(|course| course.begun) {
                Some(course) => output::follow(frame, course, signals),
                None => output::transcribe(frame, &mut self.unprompted),
            },
        }
        self.end_turn(signals);
    }

    fn wrote(&mut self, key: &str, frame: &Value, signals: &mut Vec<Signal>) {
        self.requests.wrote(key, frame);
        if let Some(message) = Course::wrote(&mut self.course, key, signals) {
            self.unanswered.insert(text(&frame["uuid"]).to_owned(), message);
        } else if let Some(course) = &mut self.course
            && course.step(key) == Some("effort")
        {
            course.usage.reasoning = frame["request"]["settings"]["effortLevel"].as_str().map(Into::into);
        }
        self.end_turn(signals);
    }

    fn due(&self, intent: &Intent, out: &mut Writes<'_>) {
        let mut stopping = false;
        if !self.ready {
            out.frame(INITIALIZE, || control(INITIALIZE, process::initialize(&self.launch)));
        } else if let Some(turn) = &intent.turn {
            // A refusal that overtook the interrupt would let the model go on.
            let Some((course, next)) = Course::due(self.course.as_ref(), turn, out) else { return };
            match next {
                Next::Task => drop(self.send_task(course, turn, out)),
                Next::Steers(steers) => {
                    for (key, text) in steers {
                        out.frame(&key, || self.literal(&course.key(&key), text.into(), Vec::new()));
                    }
                }
                Next::Interrupt => {
                    stopping = true;
                    let key = course.key("interrupt");
                    out.frame(&key, || {
                        control(&key, json!({ "subtype": "interrupt", "cancel_queued": true }))
                    });
                }
            }
        }
        self.requests.due(&intent.answers, stopping, out);
    }
}

impl Claude {
    fn new(launch: &Launch, ready: bool) -> Self {
        Self {
            launch: launch.clone(),
            ready,
            course: None,
            unanswered: BTreeMap::new(),
            requests: Requests::new(launch.permissions.clone()),
            unprompted: Transcript::default(),
        }
    }

    /// Returns `None` while a setting is still to be confirmed.
    fn send_task(&self, course: &Course, turn: &TurnIntent, out: &mut Writes<'_>) -> Option<()> {
        if let Some(model) = &turn.model {
            course.call("model", out, |id| control(id, json!({ "subtype": "set_model", "model": model })))?;
        }
        if let Some(level) = &turn.reasoning {
            let request = json!({ "subtype": "apply_flag_settings", "settings": { "effortLevel": level } });
            course.call("effort", out, |id| control(id, request))?;
        }
        let key = course.task_key();
        match &turn.task {
            Task::Prompt(prompt) => out.prompt(&key, prompt, |text, images| {
                Line::Frame(self.literal(&key, text, images).to_string())
            }),
            Task::Resume => out.frame(&key, || self.message(&key, GO_ON.into())),
            Task::Compact => out.frame(&key, || self.message(&key, "/compact".into())),
        }
        Some(())
    }

    /// Claude Code skips a UUID that it has seen, so `name` must be new in this launch.
    fn message(&self, name: &str, content: Value) -> Value {
        let uuid = Uuid::new_v5(&Uuid::NAMESPACE_OID, format!("{}/{name}", self.launch.unique).as_bytes());
        json!({
            "type": "user",
            "uuid": uuid.to_string(),
            "parent_tool_use_id": null,
            "message": { "role": "user", "content": content },
        })
    }

    /// A message that is not taken for a slash command.
    fn literal(&self, name: &str, text: String, images: Vec<Image>) -> Value {
        let like_a_command = looks_like_a_command(&text);
        let images = images.into_iter().map(|Image { mime, base64 }| {
            json!({ "type": "image", "source": { "type": "base64", "media_type": mime, "data": base64 } })
        });
        let mut message =
            self.message(name, images.chain([json!({ "type": "text", "text": text })]).collect());
        // The flag also withholds context such as the list of skills, so other messages go without it.
        if like_a_command {
            message["client_composed"] = true.into();
        }
        message
    }

    fn response(&mut self, response: &Value, signals: &mut Vec<Signal>) {
        let id = text(&response["request_id"]);
        let reply = if response["subtype"] == "success" {
            Ok(&response["response"])
        } else {
            Err(text(&response["error"]))
        };
        match (reply, &mut self.course) {
            (Ok(reply), _) if id == INITIALIZE => {
                self.ready = true;
                let can = Capabilities { steer: true, compact: true, change_model: true, one_shot: false };
                signals.push(Signal::Offers { models: output::models(reply) });
                signals.push(Signal::Ready { handshake: Handshake { can, memo: String::new() } });
            }
            (Err(error), _) if id == INITIALIZE => {
                signals.push(Signal::CannotStart { cause: ExitCause::CannotStart { error: error.into() } });
            }
            (reply, Some(course)) => course.replied(id, reply),
            (_, None) => {}
        }
    }

    /// Opens every run. Only now is there a session that can be resumed, so its id is not reported sooner.
    fn init(&mut self, frame: &Value, signals: &mut Vec<Signal>) {
        if let Some(id) = frame["session_id"].as_str().filter(|id| self.launch.session.as_deref() != Some(id))
        {
            signals.push(Signal::Session { id: id.into() });
        }
        self.requests.gate.learn_skills(&frame["skills"]);
        if let Some(course) = &mut self.course {
            course.usage.model = frame["model"].as_str().map(Into::into);
        }
    }

    fn lifecycle(&mut self, frame: &Value, signals: &mut Vec<Signal>) {
        let uuid = text(&frame["command_uuid"]);
        let (Some(course), Some(&message)) = (&mut self.course, self.unanswered.get(uuid)) else { return };
        match text(&frame["state"]) {
            "started" => {
                course.taken(message, signals);
                self.flush_unprompted(signals);
            }
            "completed" => {
                course.taken(message, signals);
                course.outcome.get_or_insert(Outcome::Completed {});
                self.unanswered.remove(uuid);
            }
            "cancelled" | "discarded" | "refused" => {
                course.dropped(message, SteerFate::Rejected, signals);
                self.unanswered.remove(uuid);
            }
            _ => {}
        }
    }

    fn result(&mut self, frame: &Value, signals: &mut Vec<Signal>) {
        let uuids = list(&frame["user_message_uuids"]).iter();
        let answered: Vec<_> = uuids.filter_map(|uuid| self.unanswered.remove(text(uuid))).collect();
        self.flush_unprompted(signals);
        if let Some(course) = self.course.as_mut().filter(|_| !answered.is_empty()) {
            for message in answered {
                course.taken(message, signals);
            }
            output::conclude(frame, course);
        }
    }

    fn flush_unprompted(&mut self, signals: &mut Vec<Signal>) {
        let text = mem::take(&mut self.unprompted).into_answer();
        if !text.is_empty() {
            signals.push(Signal::Unprompted { text });
        }
    }

    /// A background agent's request can outlast the result. It holds the turn open, or it would be forgotten.
    fn end_turn(&mut self, signals: &mut Vec<Signal>) {
        if self.unanswered.is_empty()
            && self.requests.is_empty()
            && let Some(ended) = Course::end(&mut self.course, convert::identity)
        {
            self.requests = Requests::new(self.launch.permissions.clone());
            self.flush_unprompted(signals);
            signals.push(ended);
        }
    }
}

fn control(id: &str, request: Value) -> Value {
    json!({ "type": "control_request", "request_id": id, "request": request })
}
