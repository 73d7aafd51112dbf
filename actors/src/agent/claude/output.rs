//! Reads what Claude Code says: text, tool calls, background tasks, results and its models.

use threadkeeper_journal::{ExitCause, Meter, Outcome, Quota, Timestamp};

use super::wire::{Assistant, Block, Conclusion, Delta, Message, OfferedModel, RateLimit, System};
use crate::agent::tracker::TurnTracker;
use crate::agent::wording::{add, failure, short_id, title};
use crate::agent::{Delay, Model, Signal, Transcript, rpc};

pub fn streamed(delta: Delta) -> Option<Signal> {
    match delta {
        Delta::Text { text } => Some(Signal::Text { delta: text }),
        Delta::Thinking { thinking } => Some(Signal::Thought { delta: thinking }),
        Delta::Other => None,
    }
}

/// Follows what the main agent says in our turn.
pub fn follow(said: &Assistant, tracker: &mut TurnTracker) {
    transcribe(said, &mut tracker.transcript);
    let notice = || match said.message.content.first() {
        Some(Block::Text { text }) => text.clone(),
        _ => String::new(),
    };
    if said.error.as_deref() == Some("authentication_failed") {
        tracker.outcome = Some(Outcome::LoginNeeded { error: notice() });
    } else if is_from_model(said) {
        let tokens = said.message.usage.unwrap_or_default();
        tracker.unread = None;
        tracker.usage.model.clone_from(&said.message.model);
        tracker.usage.context_used = Some(tokens.input().saturating_add(tokens.output()));
    } else if said.local_command_outcome.as_ref().is_some_and(|outcome| outcome.kind == "failed") {
        tracker.outcome = Some(Outcome::Failed { error: notice() });
    }
}

pub fn transcribe(said: &Assistant, transcript: &mut Transcript) {
    transcript.retract(&said.supersedes);
    for block in said.message.content.iter().filter(|_| is_from_model(said)) {
        match block {
            Block::Text { text } => transcript.said(said.uuid.as_deref(), text),
            Block::ToolUse { .. } => transcript.called_a_tool(),
            Block::ToolResult { .. } | Block::Other => {}
        }
    }
}

/// Claude Code also puts its own notices and errors in the model's mouth.
fn is_from_model(said: &Assistant) -> bool {
    said.error.is_none() && said.message.model.as_deref() != Some("<synthetic>")
}

pub fn tool_calls(message: &Message) -> impl Iterator<Item = Signal> {
    message.content.iter().filter_map(|block| match block {
        Block::ToolUse { id, name, input } => {
            Some(Signal::ToolStarted { call: short_id(id), title: title(name, input) })
        }
        Block::ToolResult { tool_use_id, is_error } => {
            Some(Signal::ToolFinished { call: short_id(tool_use_id), ok: *is_error != Some(true) })
        }
        Block::Text { .. } | Block::Other => None,
    })
}

pub fn delay(notice: &System) -> Option<Signal> {
    let by = match notice {
        System::ApiRetry { error, error_status } => {
            let status = error_status.map(|status| format!("HTTP {status}, ")).unwrap_or_default();
            Delay::Retry { error: rpc::title(&(status + &error.replace('_', " "))) }
        }
        System::Status { status } if status.as_deref() == Some("compacting") => Delay::Compaction,
        _ => return None,
    };
    Some(Signal::Delayed { by })
}

/// The start or the end of a background command, monitor or subagent.
pub fn background(notice: &System) -> Option<Signal> {
    let started = |id, title| Signal::BackgroundStarted { task: short_id(id), title: rpc::title(title) };
    let finished = |id| Signal::BackgroundFinished { task: short_id(id) };
    match notice {
        System::TaskStarted { task_id, description, is_backgrounded, ambient } => {
            (*is_backgrounded != Some(false) && !ambient).then(|| started(task_id, description))
        }
        System::TaskUpdated { task_id, patch } => match patch.status.as_deref() {
            Some("completed" | "failed" | "killed") => Some(finished(task_id)),
            _ => (patch.is_backgrounded == Some(true))
                .then(|| started(task_id, patch.description.as_ref().unwrap_or(task_id))),
        },
        System::TaskNotification { task_id } => Some(finished(task_id)),
        _ => None,
    }
}

/// Takes in a result that answers some of the turn's messages.
pub fn conclude(result: &Conclusion, limit: Option<&RateLimit>, tracker: &mut TurnTracker) {
    // A command of Claude Code's own answers without the model.
    if result.local_command.as_ref().is_some_and(|command| command != "compact")
        && !result.is_error
        && tracker.outcome.is_none()
    {
        tracker.transcript.said(None, result.result.as_deref().unwrap_or_default());
    }
    tracker.transcript.answered();
    let (usage, tokens) = (&mut tracker.usage, result.usage.unwrap_or_default());
    add(&mut usage.input_tokens, tokens.input());
    add(&mut usage.output_tokens, tokens.output());
    usage.meter = (!result.model_usage.is_empty()).then(|| meter(&result.model_usage, result.total_cost_usd));
    usage.quotas = Vec::from_iter(limit.and_then(quota));
    usage.context_size = context_size(result, usage.model.as_deref());

    let reason = result.terminal_reason.as_deref().filter(|reason| *reason != "completed");
    let stop = result.stop_reason.as_deref().filter(|stop| matches!(*stop, "max_tokens" | "refusal"));
    tracker.outcome = Some(match tracker.outcome.take() {
        _ if reason.is_some_and(|reason| reason.starts_with("aborted")) => Outcome::Stopped {},
        Some(login @ Outcome::LoginNeeded { .. }) if result.is_error => login,
        // A failed API call has the subtype "success", and a failed compaction is not even an error.
        _ if result.is_error => match (reason, limit.filter(|limit| limit.status == "rejected")) {
            (Some("prompt_too_long" | "blocking_limit"), _) => Outcome::ContextFull { error: error(result) },
            (_, Some(limit)) => {
                let resets = limit.resets_at.map(|seconds| Timestamp(seconds.saturating_mul(1000)));
                Outcome::UsageLimit { error: error(result), resets }
            }
            _ => failure(error(result)),
        },
        // A steer that succeeds does not make up for the prompt.
        Some(ref earlier) if let Some(error) = earlier.error() => Outcome::Failed { error: error.into() },
        Some(earlier @ Outcome::Incomplete { .. }) => earlier,
        _ if let Some(reason) = reason.or(stop) => Outcome::Incomplete { reason: reason.into() },
        _ => Outcome::Completed {},
    });
}

/// Unlike a result's own `usage`, this counts sub-agents.
pub fn meter(
    models: &std::collections::BTreeMap<String, super::wire::ModelUsage>,
    dollars: Option<f64>,
) -> Meter {
    let inputs = models
        .values()
        .flat_map(|it| [it.input_tokens, it.cache_read_input_tokens, it.cache_creation_input_tokens]);
    Meter {
        input_tokens: Some(inputs.fold(0, u64::saturating_add)),
        output_tokens: Some(models.values().map(|it| it.output_tokens).fold(0, u64::saturating_add)),
        cost: dollars.map(|dollars| crate::agent::wording::cost(dollars).unwrap_or_default()),
    }
}

fn quota(limit: &RateLimit) -> Option<Quota> {
    let used = limit.utilization.or((limit.status == "rejected").then_some(1.0))?;
    let minutes = match limit.rate_limit_type.as_deref().unwrap_or_default() {
        "five_hour" => Some(5 * 60),
        name => name.starts_with("seven_day").then_some(7 * 24 * 60),
    };
    Some(Quota {
        minutes,
        used_percent: (used * 100.0).round() as u8,
        resets: limit.resets_at.map(|at| Timestamp(at.saturating_mul(1000))),
    })
}

/// A model with a larger window is listed with a suffix, such as `[1m]`, that its messages lack.
fn context_size(result: &Conclusion, model: Option<&str>) -> Option<u64> {
    let (_, usage) = result.model_usage.iter().rfind(|(name, _)| name.split('[').next() == model)?;
    usage.context_window
}

fn error(result: &Conclusion) -> String {
    let mut candidates = result.result.iter().chain(result.errors.first());
    candidates.find(|error| !error.is_empty()).unwrap_or(&result.subtype).clone()
}

/// The meaning of a result that comes in place of the handshake.
pub fn failure_to_start(result: &Conclusion) -> Option<Signal> {
    Some(match result.startup_failure_reason.as_deref()? {
        "resume_target_not_found" => Signal::SessionLost,
        _ => Signal::CannotStart { cause: ExitCause::CannotStart { error: error(result) } },
    })
}

pub fn models(offered: Vec<OfferedModel>) -> Vec<Model> {
    let model = |model: OfferedModel| Model {
        id: model.value,
        name: model.display_name,
        levels: model.supported_effort_levels,
    };
    offered.into_iter().map(model).collect()
}
