//! One turn, from its prompt to its outcome.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use threadkeeper_journal::{EntryId, Outcome, SteerFate, TurnId, Usage};

use super::item;
use crate::agent::Signal;
use crate::agent::rpc::{MAX_OPEN, Response, call_id, describe, plain, split_key, text};
use crate::agent::wording::Transcript;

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
}

impl Turn {
    pub fn is_settled(&self) -> bool {
        let awaits_steer = self.steers.values().any(|steer| *steer == Steer::Written);
        self.outcome.is_some() && !self.needs_cleaning && !awaits_steer
    }

    pub fn notified(&mut self, method: &str, params: &Value, signals: &mut Vec<Signal>) {
        let delta = || text(&params["delta"]).to_owned();
        match method {
            "item/agentMessage/delta" => signals.push(Signal::Text { delta: delta() }),
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => {
                signals.push(Signal::Thought { delta: delta() });
            }
            "item/started" => self.item_started(&params["item"], signals),
            "item/completed" => self.item_completed(&params["item"], signals),
            "thread/tokenUsage/updated" => self.count(&params["tokenUsage"]),
            "turn/completed" => self.completed(&params["turn"]),
            _ => {}
        }
    }

    fn item_started(&mut self, item: &Value, signals: &mut Vec<Signal>) {
        if let Some(steer) = steer_in(item).and_then(|entry| self.steers.get_mut(&entry)) {
            *steer = Steer::Entering;
        } else if let Some(title) = item::tool_title(item) {
            self.transcript.called_a_tool();
            let call = call_id(&item["id"]).to_owned();
            if self.calls.len() < MAX_OPEN && self.calls.insert(call.clone()) {
                signals.push(Signal::ToolStarted { call, title });
            }
        }
    }

    fn item_completed(&mut self, item: &Value, signals: &mut Vec<Signal>) {
        if let Some((entry, _)) = steer_in(item).and_then(|entry| self.steers.remove_entry(&entry)) {
            self.transcript.answered();
            signals.push(Signal::SteerClosed { entry, fate: SteerFate::Consumed });
        } else if let Some(call) = self.calls.take(call_id(&item["id"])) {
            signals.push(Signal::ToolFinished { call, ok: item::succeeded(item) });
        } else if let "agentMessage" | "plan" = text(&item["type"]) {
            self.transcript.said(text(&item["text"]));
            match text(&item["phase"]) {
                "commentary" => self.transcript.called_a_tool(),
                "final_answer" => self.transcript.answered(),
                // Not every model labels its messages. What follows will tell.
                _ => {}
            }
        }
    }

    /// Codex reports after each response of the model. Its totals are those of the whole thread.
    fn count(&mut self, tokens: &Value) {
        let (last, usage) = (&tokens["last"], &mut self.usage);
        let add = |sum: Option<u64>, more: &Value| {
            more.as_u64().map(|more| more.saturating_add(sum.unwrap_or(0))).or(sum)
        };
        usage.input_tokens = add(usage.input_tokens, &last["inputTokens"]);
        usage.output_tokens = add(usage.output_tokens, &last["outputTokens"]);
        usage.context_used = last["totalTokens"].as_u64();
        usage.context_size = tokens["modelContextWindow"].as_u64();
    }

    fn completed(&mut self, turn: &Value) {
        // Commands can also outlive a turn that ended before the interrupt reached it.
        self.needs_cleaning = self.interrupted;
        self.outcome = Some(match text(&turn["status"]) {
            "completed" => Outcome::Completed {},
            "interrupted" if self.interrupted => Outcome::Stopped {},
            "interrupted" => Outcome::Incomplete { reason: "Codex interrupted the turn".into() },
            _ => self.failure(&turn["error"], true),
        });
    }

    pub fn refused(&mut self, error: &Value) {
        self.outcome = Some(self.failure(error, self.stage == Stage::Resume));
    }

    fn failure(&self, error: &Value, has_prompt: bool) -> Outcome {
        let info = error.get("codexErrorInfo").unwrap_or(&error["data"]["codexErrorInfo"]);
        let status = info.as_object().and_then(|cause| cause.values().next()?["httpStatusCode"].as_u64());
        let error = plain(describe(error));
        if info == "serverOverloaded" || error.contains(AT_CAPACITY) {
            // A compaction that failed leaves nothing to resume: it has to be asked for again.
            Outcome::AtCapacity { begun: has_prompt && self.stage != Stage::Compact }
        } else if info == "unauthorized" || status == Some(401) {
            Outcome::LoginNeeded { error }
        } else {
            Outcome::Failed { error }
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

/// Codex echoes a steer's key when it puts the steer before the model.
fn steer_in(item: &Value) -> Option<EntryId> {
    split_key(text(&item["clientId"])).and_then(|(purpose, entry)| (purpose == "steer").then_some(entry))
}
