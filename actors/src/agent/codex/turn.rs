//! One turn, from its prompt to its outcome.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use serde_json::Value;
use threadkeeper_journal::{EntryId, Outcome, SteerFate, Timestamp, TurnId, Usage};

use super::item::Item;
use super::wire::*;
use crate::agent::rpc::{self, MAX_OPEN, Response, describe, plain, split_key};
use crate::agent::wording::{add, failure, short_id};
use crate::agent::{Content, Delay, Signal, Transcript};

const AT_CAPACITY: &str = "Selected model is at capacity";

/// The requests that begin a turn. The key of each is its name and the turn's id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    Settings,
    Prompt,
    Resume,
    Compact,
}

impl Stage {
    const ALL: [Self; 4] = [Self::Settings, Self::Prompt, Self::Resume, Self::Compact];

    pub fn name(self) -> &'static str {
        match self {
            Self::Settings => "settings",
            Self::Prompt => "prompt",
            Self::Resume => "resume",
            Self::Compact => "compact",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|stage| stage.name() == name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steer {
    Written,
    /// Codex holds it until the model is next asked, and drops it if the turn is interrupted first.
    Accepted,
    /// Its item has begun, so the model may get to see it.
    Entering,
}

#[derive(Default)]
pub struct Turn {
    pub id: TurnId,
    /// The latest request that was written, and whether it has its response.
    pub stage: Stage,
    pub answered: bool,
    /// Codex's own id for the turn.
    pub known_as: Option<String>,
    pub interrupted: bool,
    /// An interrupt leaves commands running, until Codex is asked to end them too.
    pub needs_cleaning: bool,
    pub steers: BTreeMap<EntryId, Steer>,
    pub outcome: Option<Outcome>,
    pub usage: Usage,
    pub transcript: Transcript,
    pub calls: BTreeSet<String>,
    /// The titles of those calls that are commands, which can run on after the turn.
    pub commands: BTreeMap<String, String>,
    /// Why one of its messages could not be read.
    pub unread: Option<String>,
    /// The messages of the model's current response, and whether it is being asked for that again.
    pub response: Vec<String>,
    pub is_retrying: bool,
    /// When the account's usage limit ends, if it is used up.
    pub resets: Option<Timestamp>,
    /// The latest total that Codex has reported for this thread, and for each sub-agent's.
    pub totals: BTreeMap<String, Option<u64>>,
    pub has_heard_model: bool,
}

impl Turn {
    pub fn is_settled(&self) -> bool {
        let awaits_steer = self.steers.values().any(|steer| *steer == Steer::Written);
        self.outcome.is_some() && !self.needs_cleaning && !awaits_steer
    }

    pub fn is(&self, scope: &Scope) -> bool {
        self.known_as.is_some() && self.known_as.as_deref() == scope.turn()
    }

    pub fn notified(&mut self, method: &str, params: &Value, signals: &mut Vec<Signal>) {
        let delta = || rpc::read(params).ok().map(|Delta { delta }| delta);
        match method {
            "item/agentMessage/delta" => signals.extend(delta().map(|delta| Signal::Text { delta })),
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => {
                signals.extend(delta().map(|delta| Signal::Thought { delta }));
            }
            "thread/tokenUsage/updated" if let Ok(UsageUpdated { token_usage }) = rpc::read(params) => {
                self.count("", &token_usage, self.has_heard_model);
                (self.usage.context_used, self.usage.context_size) =
                    (Some(token_usage.last.total_tokens), token_usage.model_context_window);
                self.response.clear();
            }
            "error" if let Ok(Trouble { will_retry: true, error }) = rpc::read(params) => {
                self.is_retrying = true;
                let error = rpc::title(&plain(error.additional_details.unwrap_or(error.message)));
                signals.push(Signal::Delayed { by: Delay::Retry { error } });
            }
            "turn/completed" => self.end(self.outcome_of(params)),
            _ => {}
        }
    }

    pub fn item(&mut self, item: &Item<'_>, signals: &mut Vec<Signal>) {
        self.has_heard_model |= item.kind != ItemKind::UserMessage;
        match (&item.kind, item.is_complete) {
            (ItemKind::UserMessage, _) => self.echoed(item, signals),
            (ItemKind::AgentMessage | ItemKind::Plan, false) => {}
            (ItemKind::AgentMessage | ItemKind::Plan, true) => match item.read() {
                Ok(message) => self.said(message),
                Err(error) => self.unread = Some(error),
            },
            (_, false) => self.tool_started(item, signals),
            (_, true) => {
                if let Some((call, ok)) = item.call().filter(|(call, _)| self.calls.remove(call)) {
                    self.commands.remove(&call);
                    if let (ItemKind::ImageGeneration, true, Ok(GeneratedImage { result })) =
                        (&item.kind, ok, item.read())
                    {
                        signals.push(Signal::File {
                            name: "image.png".into(),
                            content: Content::from_base64(&result),
                        });
                    }
                    signals.push(Signal::ToolFinished { call, ok });
                }
            }
        }
    }

    /// Codex echoes a steer's key when it puts the steer before the model.
    fn echoed(&mut self, item: &Item<'_>, signals: &mut Vec<Signal>) {
        let Ok(UserMessage { client_id: Some(key) }) = item.read() else { return };
        let Some(("steer", entry)) = split_key(&key) else { return };
        let Some(steer) = self.steers.get_mut(&entry) else { return };
        *steer = Steer::Entering;
        if item.is_complete {
            self.steers.remove(&entry);
            self.transcript.answered();
            self.response.clear();
            signals.push(Signal::SteerClosed { entry, fate: SteerFate::Consumed });
        }
    }

    fn said(&mut self, message: Message) {
        if mem::take(&mut self.is_retrying) {
            self.transcript.retract(&mem::take(&mut self.response));
        }
        let id = message.id.as_deref().map(short_id);
        self.transcript.said(id.as_deref(), &message.text);
        self.response.extend(id.filter(|_| self.response.len() < MAX_OPEN));
        match message.phase {
            Some(Phase::Commentary) => self.transcript.called_a_tool(),
            Some(Phase::FinalAnswer) => self.transcript.answered(),
            // Not every model labels its messages. What follows will tell.
            Some(Phase::Other) | None => {}
        }
    }

    fn tool_started(&mut self, item: &Item<'_>, signals: &mut Vec<Signal>) {
        let (Some((call, _)), Some(title)) = (item.call(), item.tool_title()) else { return };
        self.transcript.called_a_tool();
        self.response.clear();
        if self.calls.len() < MAX_OPEN && self.calls.insert(call.clone()) {
            if item.kind == ItemKind::CommandExecution {
                self.commands.insert(call.clone(), title.clone());
            }
            signals.push(Signal::ToolStarted { call, title });
        }
    }

    /// Codex reports after each response of the model, and repeats its last report when it gets none.
    pub fn count(&mut self, thread: &str, TokenUsage { last, total, .. }: &TokenUsage, may_be_first: bool) {
        let total = total.as_ref().map(|total| total.total_tokens);
        let has_room = self.totals.len() < MAX_OPEN;
        let is_new = match has_room.then(|| self.totals.insert(short_id(thread), total)).flatten() {
            Some(earlier) => earlier != total || total.is_none(),
            None => may_be_first,
        };
        if is_new {
            add(&mut self.usage.input_tokens, last.input_tokens);
            add(&mut self.usage.output_tokens, last.output_tokens);
        }
    }

    pub fn limited(&mut self, quotas: Vec<threadkeeper_journal::Quota>) {
        let used_up = quotas.iter().filter(|quota| quota.used_percent >= 100);
        self.resets = used_up.filter_map(|quota| quota.resets).max().or(self.resets);
        if !quotas.is_empty() {
            self.usage.quotas = quotas;
        }
    }

    fn outcome_of(&self, completed: &Value) -> Outcome {
        match rpc::read(completed).map(|WithTurn { turn }| turn) {
            Ok(TurnEnd::Completed) => self.unread.as_deref().map_or(Outcome::Completed {}, rpc::unreadable),
            Ok(TurnEnd::Interrupted) if self.interrupted => Outcome::Stopped {},
            Ok(TurnEnd::Interrupted) => Outcome::Incomplete { reason: "Codex interrupted the turn".into() },
            Ok(TurnEnd::Failed { error }) => self.failure(error.message, error.cause, true),
            Err(error) => rpc::unreadable(&error),
        }
    }

    pub fn end(&mut self, outcome: Outcome) {
        // Commands can also outlive a turn that ended before the interrupt reached it.
        self.needs_cleaning = self.interrupted;
        self.outcome = Some(outcome);
    }

    /// Codex has replied to the request to end the thread's commands.
    pub fn cleaned(&mut self, has_worked: bool) {
        self.needs_cleaning = !has_worked && !self.calls.is_empty();
        if has_worked {
            self.commands.clear();
        }
    }

    pub fn accepted(&mut self, result: &Value) {
        match (self.stage, rpc::read(result)) {
            (Stage::Settings | Stage::Compact, _) => {}
            (Stage::Prompt | Stage::Resume, Ok(WithTurn { turn: Identified { id } })) => {
                self.known_as = Some(id)
            }
            (Stage::Prompt | Stage::Resume, Err(error)) => self.outcome = Some(rpc::unreadable(&error)),
        }
    }

    pub fn refused(&mut self, error: &Value) {
        let cause = rpc::read(error).map(|Refusal { data }| data).unwrap_or_default();
        self.outcome = Some(self.failure(describe(error), cause, self.stage == Stage::Resume));
    }

    fn failure(&self, message: String, cause: Cause, has_prompt: bool) -> Outcome {
        let error = plain(message);
        // A compaction that failed leaves nothing to resume: it has to be asked for again.
        let at_capacity = Outcome::AtCapacity { begun: has_prompt && self.stage != Stage::Compact };
        match cause.codex_error_info {
            _ if error.contains(AT_CAPACITY) => at_capacity,
            Some(ErrorInfo::Name(name)) if name == "serverOverloaded" => at_capacity,
            Some(ErrorInfo::Name(name)) if name == "unauthorized" => Outcome::LoginNeeded { error },
            Some(ErrorInfo::Http(causes)) if causes.values().any(|it| it.http_status_code == Some(401)) => {
                Outcome::LoginNeeded { error }
            }
            Some(ErrorInfo::Name(name)) if name == "usageLimitExceeded" && has_prompt => {
                Outcome::UsageLimit { error, resets: self.resets }
            }
            Some(ErrorInfo::Name(name)) if name == "contextWindowExceeded" => Outcome::ContextFull { error },
            // A prompt that was refused cannot be resumed.
            _ if !has_prompt => Outcome::Failed { error },
            _ => failure(error),
        }
    }

    pub fn steer_answered(&mut self, entry: EntryId, response: Response<'_>, signals: &mut Vec<Signal>) {
        let Some(steer @ Steer::Written) = self.steers.get_mut(&entry) else { return };
        *steer = Steer::Accepted;
        if response.is_err() {
            self.steers.remove(&entry);
            signals.push(Signal::SteerClosed { entry, fate: SteerFate::Rejected });
        }
    }
}
