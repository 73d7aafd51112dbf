//! One turn, from its prompt to its outcome.

use std::collections::{BTreeMap, VecDeque};
use std::mem;

use serde_json::Value;
use threadkeeper_journal::{EntryId, Outcome, SteerFate, TurnId, Usage};

use super::content;
use super::kind::Kind;
use super::wire::{Failure, PromptResult, Status, SteerResult, Tokens, ToolCall, ToolKind, Update};
use crate::agent::rpc::{self, MAX_HELD, MAX_OPEN, Response, describe, plain, title};
use crate::agent::wording::{failure, short_id};
use crate::agent::{Signal, Transcript};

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
    /// Why a piece of the answer could not be read.
    pub garbled: Option<String>,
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
    pub fields: ToolCall,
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

    pub fn updated(&mut self, update: Update, signals: &mut Vec<Signal>) {
        match update {
            Update::AgentMessageChunk(chunk) => {
                let id = chunk.message_id.as_deref().map(short_id);
                let shown = content::take(id.as_deref(), chunk.content, &mut self.transcript);
                self.denied &= shown.is_none();
                signals.extend(shown);
            }
            Update::AgentThoughtChunk(chunk) if !chunk.content.text().is_empty() => {
                signals.push(Signal::Thought { delta: chunk.content.text().into() });
            }
            Update::ToolCall(mut call) => {
                self.denied = false;
                self.transcript.called_a_tool();
                if self.calls.len() < MAX_OPEN && !self.calls.contains_key(call.id()) {
                    self.calls.insert(call.id().into(), Call::default());
                    // A call tends to begin under its tool's name, and to be retitled once its input is known.
                    call.name = call.name.or_else(|| call.title.clone());
                }
                self.call_updated(call, signals);
            }
            Update::ToolCallChanged(call) => self.call_updated(call, signals),
            Update::Usage { used, size, cost } => {
                let dollars = cost
                    .and_then(|cost| rpc::read::<super::wire::Cost>(&cost).ok())
                    .filter(|cost| cost.currency == "USD");
                let cost = dollars.and_then(|cost| crate::agent::wording::cost(cost.amount));
                self.usage.meter = cost
                    .map(|cost| threadkeeper_journal::Meter { cost: Some(cost), ..Default::default() })
                    .or(self.usage.meter);
                (self.usage.context_used, self.usage.context_size) = (Some(used), Some(size));
            }
            Update::AgentThoughtChunk(_)
            | Update::Commands { .. }
            | Update::Configured(_)
            | Update::Other => {}
        }
    }

    fn call_updated(&mut self, update: ToolCall, signals: &mut Vec<Signal>) {
        let (id, status) = (update.id().to_owned(), update.status);
        let held: usize = self.calls.values().map(|call| call.weight).sum();
        let Some(Call { fields, weight, announced }) = self.calls.get_mut(&id) else { return };
        *fields = update.over(mem::take(fields));
        if !*announced && is_described(fields) {
            *announced = true;
            signals.push(Signal::ToolStarted { call: id.clone(), title: title(fields.title()) });
        }
        let others = held - mem::replace(weight, fields.weight());
        if others + *weight > MAX_HELD {
            (*fields, *weight) = Default::default();
        }
        if let Some(status @ (Status::Completed | Status::Failed)) = status {
            self.calls.remove(&id);
            signals.push(Signal::ToolFinished { call: id, ok: status == Status::Completed });
        }
    }

    /// An update that cannot be read may have changed any call, and what is stale must not be shown for approval.
    pub fn forget_calls(&mut self) {
        for Call { fields, weight, .. } in self.calls.values_mut() {
            (*fields, *weight) = Default::default();
        }
    }

    /// Codex reports the end of such a command whenever it comes.
    pub fn commands_left_running(&self) -> impl Iterator<Item = Signal> {
        let completed = self.outcome == Some(Outcome::Completed {});
        let commands = self
            .calls
            .iter()
            .filter(move |(_, call)| completed && call.fields.kind == Some(ToolKind::Execute));
        commands.map(|(id, call)| Signal::BackgroundStarted {
            task: id.clone(),
            title: title(call.fields.title()),
        })
    }

    pub fn steer_answered(&mut self, entry: EntryId, response: Response<'_>, signals: &mut Vec<Signal>) {
        let running = self.is_running();
        let Some(accepted) = self.steers.get_mut(&entry) else { return };
        let fate = match response.map(rpc::read) {
            // This comes before the model has seen it, so its fate depends on how the turn ends.
            Ok(Ok(SteerResult::Injected)) if running => {
                *accepted = true;
                return self.transcript.steered();
            }
            Ok(Ok(SteerResult::PromptRequired | SteerResult::Failed)) | Err(_) => SteerFate::Rejected,
            Ok(_) => SteerFate::Unknown,
        };
        self.steers.remove(&entry);
        signals.push(Signal::SteerClosed { entry, fate });
    }

    pub fn prompt_answered(&mut self, kind: Kind, response: Response<'_>) {
        self.outcome = Some(match response.map(rpc::read::<PromptResult>) {
            Ok(Ok(result)) => {
                let tokens: Tokens =
                    result.usage.as_ref().and_then(|it| rpc::read(it).ok()).unwrap_or_default();
                // These two count only their last call of the model there.
                if !matches!(kind, Kind::Opencode | Kind::Codex) {
                    let cached =
                        [tokens.cached_read_tokens, tokens.cached_write_tokens].into_iter().flatten();
                    self.usage.input_tokens =
                        tokens.input_tokens.map(|input| cached.fold(input, u64::saturating_add));
                    self.usage.output_tokens = tokens.output_tokens;
                }
                self.outcome_of(kind, &result)
            }
            Ok(Err(error)) => rpc::unreadable(&error),
            Err(_) if self.cancelled => Outcome::Stopped {},
            Err(error) if Failure::is(error, Failure::AUTH_REQUIRED) => {
                Outcome::LoginNeeded { error: describe(error) }
            }
            Err(error) => match failure(describe(error)) {
                // We do not know that it has kept the prompt, and so cannot have it go on later.
                Outcome::UsageLimit { error, .. } if kind == Kind::Other => Outcome::Failed { error },
                outcome => outcome,
            },
        });
    }

    fn outcome_of(&mut self, kind: Kind, result: &PromptResult) -> Outcome {
        let incomplete = |reason: &str| Outcome::Incomplete { reason: reason.into() };
        match result.stop_reason.as_str() {
            "cancelled" if self.cancelled => Outcome::Stopped {},
            "cancelled" | "end_turn" if self.denied => incomplete("an approval was denied"),
            "end_turn" if let Some(error) = &self.garbled => rpc::unreadable(error),
            "end_turn" => match self.disguised_error(kind, result) {
                Some(error) if error.starts_with(AT_CAPACITY) => Outcome::AtCapacity { begun: true },
                Some(error) => failure(plain(error)),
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
    fn disguised_error(&mut self, kind: Kind, result: &PromptResult) -> Option<String> {
        let applies = kind == Kind::Codex && self.stage == Stage::Prompt && result.usage.is_some();
        applies.then(|| self.transcript.take_anonymous())?
    }
}

/// False while the model is still writing the call's input, and its title is a name or a placeholder.
fn is_described(call: &ToolCall) -> bool {
    let is_bare = call.title == call.name && !call.title().contains(' ');
    let has_no_input = call.raw_input.as_ref().and_then(Value::as_object).is_some_and(|it| it.is_empty());
    !((is_bare || has_no_input) && call.status == Some(Status::Pending))
}
