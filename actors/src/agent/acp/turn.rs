//! One turn, from its prompt to its outcome.

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;
use threadkeeper_journal::{EntryId, Outcome, SteerFate, TurnId, Usage};

use super::agent::Kind;
use super::transcript::Transcript;
use crate::agent::Signal;
use crate::agent::rpc::{MAX_HELD, MAX_OPEN, Response, call_id, describe, plain, text, title, weight};

pub const AUTH_REQUIRED: i64 = -32000;
const AT_CAPACITY: &str = "Selected model is at capacity";

/// The requests that begin a turn, in order. The key of each is its name and the turn's id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    #[default]
    Model,
    Reasoning,
    Prompt,
    Compact,
}

impl Stage {
    const ALL: [Self; 4] = [Self::Model, Self::Reasoning, Self::Prompt, Self::Compact];

    pub fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Reasoning => "reasoning",
            Self::Prompt => "prompt",
            Self::Compact => "compact",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|stage| stage.name() == name)
    }
}

#[derive(Default)]
pub struct Turn {
    pub id: TurnId,
    /// The latest request that was written, and whether it has its response.
    pub stage: Stage,
    pub answered: bool,
    pub cancelled: bool,
    /// We denied an approval, and the agent has done nothing since.
    pub denied: bool,
    /// Steers that were written, and whether the agent has accepted each.
    pub steers: BTreeMap<EntryId, bool>,
    pub outcome: Option<Outcome>,
    /// The requests that have yet to succeed before a stopped turn is over. Should one fail, the turn
    /// never ends, and the agent is replaced like any other that does not stop.
    pub cleanup: VecDeque<(&'static str, Value)>,
    pub usage: Usage,
    pub transcript: Transcript,
    /// The tool calls that are open.
    pub calls: BTreeMap<String, Call>,
}

#[derive(Default)]
pub struct Call {
    /// All its updates merged: a permission request may do no more than name it.
    pub fields: Value,
    weight: usize,
    announced: bool,
}

impl Turn {
    pub fn is_running(&self) -> bool {
        self.stage >= Stage::Prompt && !self.answered
    }

    /// A steer can cross the prompt's response, and then the turn waits to hear what became of it.
    pub fn is_settled(&self) -> bool {
        self.outcome.is_some() && self.cleanup.is_empty() && self.steers.values().all(|&accepted| accepted)
    }

    pub fn cleanup_key(&self) -> String {
        format!("cleanup:{}:{}", self.id, self.cleanup.len())
    }

    pub fn updated(&mut self, update: &Value, signals: &mut Vec<Signal>) {
        let chunk = text(&update["content"]["text"]);
        match text(&update["sessionUpdate"]) {
            "agent_message_chunk" if !chunk.is_empty() => {
                self.denied = false;
                self.transcript.say(update["messageId"].as_str(), chunk);
                signals.push(Signal::Text { delta: chunk.into() });
            }
            "agent_thought_chunk" if !chunk.is_empty() => {
                signals.push(Signal::Thought { delta: chunk.into() })
            }
            "tool_call" => {
                self.denied = false;
                self.transcript.tool_started();
                if self.calls.len() < MAX_OPEN {
                    self.calls.entry(call_id(&update["toolCallId"]).into()).or_default();
                }
                self.call_updated(update, signals);
            }
            "tool_call_update" => self.call_updated(update, signals),
            "usage_update" => {
                self.usage.context_used = update["used"].as_u64();
                self.usage.context_size = update["size"].as_u64();
            }
            _ => {}
        }
    }

    fn call_updated(&mut self, update: &Value, signals: &mut Vec<Signal>) {
        let id = call_id(&update["toolCallId"]);
        let held: usize = self.calls.values().map(|call| call.weight).sum();
        let Some(Call { fields: call, weight: own, announced }) = self.calls.get_mut(id) else { return };
        // A call tends to begin under its tool's name, and to be retitled once its input is known.
        if call.is_null() {
            call["name"] = update["title"].clone();
        }
        for field in ["name", "title", "kind", "status", "rawInput", "content"] {
            if !update[field].is_null() {
                call[field] = update[field].clone();
            }
        }
        if !*announced && is_described(call) {
            *announced = true;
            signals.push(Signal::ToolStarted { call: id.into(), title: title(text(&call["title"])) });
        }
        let others = held - std::mem::replace(own, weight(call));
        if others + *own > MAX_HELD {
            (*call, *own) = (Value::Null, 0);
        }
        if let status @ ("completed" | "failed") = text(&update["status"]) {
            self.calls.remove(id);
            signals.push(Signal::ToolFinished { call: id.into(), ok: status == "completed" });
        }
    }

    pub fn steer_answered(&mut self, entry: EntryId, response: Response<'_>, signals: &mut Vec<Signal>) {
        let running = self.is_running();
        let Some(accepted) = self.steers.get_mut(&entry) else { return };
        let fate = match response.map(|result| text(&result["outcome"])) {
            // This comes before the model has seen it, so its fate depends on how the turn ends.
            Ok("injected") if running => {
                *accepted = true;
                return self.transcript.steered();
            }
            Ok("promptRequired" | "failed") | Err(_) => SteerFate::Rejected,
            Ok(_) => SteerFate::Unknown,
        };
        self.steers.remove(&entry);
        signals.push(Signal::SteerClosed { entry, fate });
    }

    pub fn prompt_answered(&mut self, kind: Kind, response: Response<'_>) {
        self.outcome = Some(match response {
            Ok(result) => {
                self.usage.input_tokens = result["usage"]["inputTokens"].as_u64();
                self.usage.output_tokens = result["usage"]["outputTokens"].as_u64();
                self.outcome_of(kind, result)
            }
            Err(_) if self.cancelled => Outcome::Stopped {},
            Err(error) if error["code"] == AUTH_REQUIRED => Outcome::LoginNeeded { error: describe(error) },
            Err(error) => Outcome::Failed { error: describe(error) },
        });
    }

    fn outcome_of(&mut self, kind: Kind, result: &Value) -> Outcome {
        let incomplete = |reason: &str| Outcome::Incomplete { reason: reason.into() };
        match result["stopReason"].as_str().unwrap_or("end_turn") {
            "cancelled" if self.cancelled => Outcome::Stopped {},
            "cancelled" | "end_turn" if self.denied => incomplete("an approval was denied"),
            "end_turn" => match self.disguised_error(kind, result) {
                Some(error) if error.starts_with(AT_CAPACITY) => Outcome::AtCapacity { begun: true },
                Some(error) => Outcome::Failed { error: plain(error) },
                None => Outcome::Completed {},
            },
            "cancelled" => incomplete("the agent cancelled the turn"),
            "max_tokens" => incomplete("the model reached its token limit"),
            "max_turn_requests" => incomplete("the agent reached its limit of model requests"),
            "refusal" => incomplete("the model refused to go on"),
            other => incomplete(&title(other)),
        }
    }

    /// Codex ends a failed turn like any other, with the error as the one message that has no id.
    /// The releases that give their messages ids are those that report `usage`, if only as null.
    fn disguised_error(&mut self, kind: Kind, result: &Value) -> Option<String> {
        let applies = kind == Kind::Codex && self.stage == Stage::Prompt && result.get("usage").is_some();
        applies.then(|| self.transcript.take_anonymous())?
    }
}

/// False while the model is still writing the call's input, and its title is a name or a placeholder.
fn is_described(call: &Value) -> bool {
    let is_bare = call["title"] == call["name"] && !text(&call["title"]).contains(' ');
    let has_no_input = call["rawInput"].as_object().is_some_and(|input| input.is_empty());
    !((is_bare || has_no_input) && call["status"] == "pending")
}
