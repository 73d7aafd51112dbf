//! Reads what Claude Code says: text, tool calls, results and its models.

use serde_json::Value;
use threadkeeper_journal::{ExitCause, Outcome};

use crate::agent::course::Course;
use crate::agent::rpc::{call_id, list, text};
use crate::agent::wording::{Transcript, add, sum, title};
use crate::agent::{Model, Signal};

const INPUT_TOKENS: &[&str] = &["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

/// Follows a frame of our turn. A subagent's tool calls are shown, and its words are not.
pub fn follow(frame: &Value, course: &mut Course, signals: &mut Vec<Signal>) {
    transcribe(frame, &mut course.transcript);
    let (message, delta) = (&frame["message"], &frame["event"]["delta"]);
    if is_main(frame) {
        match text(&delta["type"]) {
            "text_delta" => signals.push(Signal::Text { delta: text(&delta["text"]).into() }),
            "thinking_delta" => signals.push(Signal::Thought { delta: text(&delta["thinking"]).into() }),
            _ => {}
        }
        let notice = || text(&message["content"][0]["text"]).to_owned();
        if frame["error"] == "authentication_failed" {
            course.outcome = Some(Outcome::LoginNeeded { error: notice() });
        } else if is_from_model(frame) {
            let usage = &message["usage"];
            course.usage.model = message["model"].as_str().map(Into::into);
            course.usage.context_used =
                Some(sum(usage, INPUT_TOKENS).saturating_add(sum(usage, &["output_tokens"])));
        } else if frame["local_command_outcome"]["kind"] == "failed" {
            course.outcome = Some(Outcome::Failed { error: notice() });
        } else if frame["subtype"] == "compact_boundary" {
            course.usage.context_used = frame["compact_metadata"]["post_tokens"].as_u64();
        }
    }
    for block in list(&message["content"]) {
        match text(&block["type"]) {
            "tool_use" => signals.push(Signal::ToolStarted {
                call: call_id(&block["id"]).into(),
                title: title(text(&block["name"]), &block["input"]),
            }),
            "tool_result" => signals.push(Signal::ToolFinished {
                call: call_id(&block["tool_use_id"]).into(),
                ok: block["is_error"] != true,
            }),
            _ => {}
        }
    }
}

pub fn transcribe(frame: &Value, transcript: &mut Transcript) {
    for block in list(&frame["message"]["content"]).iter().filter(|_| is_main(frame) && is_from_model(frame))
    {
        match text(&block["type"]) {
            "text" => transcript.said(text(&block["text"])),
            "tool_use" => transcript.called_a_tool(),
            _ => {}
        }
    }
}

fn is_main(frame: &Value) -> bool {
    frame["parent_tool_use_id"].is_null()
}

/// Claude Code also puts its own notices and errors in the model's mouth.
fn is_from_model(frame: &Value) -> bool {
    frame["type"] == "assistant" && frame["error"].is_null() && frame["message"]["model"] != "<synthetic>"
}

/// Takes in a result that answers some of the turn's messages.
pub fn conclude(result: &Value, course: &mut Course) {
    course.transcript.answered();
    let usage = &mut course.usage;
    add(&mut usage.input_tokens, sum(&result["usage"], INPUT_TOKENS));
    add(&mut usage.output_tokens, sum(&result["usage"], &["output_tokens"]));
    usage.context_size = context_size(&result["modelUsage"], usage.model.as_deref());

    let (reason, stop) = (text(&result["terminal_reason"]), text(&result["stop_reason"]));
    course.outcome = Some(match course.outcome.take() {
        _ if reason.starts_with("aborted") => Outcome::Stopped {},
        Some(login @ Outcome::LoginNeeded { .. }) if result["is_error"] == true => login,
        // A failed API call has the subtype "success", and a failed compaction is not even an error.
        _ if result["is_error"] == true => Outcome::Failed { error: error(result) },
        Some(failed @ Outcome::Failed { .. }) if result["local_command"] == "compact" => failed,
        _ if !matches!(reason, "" | "completed") => Outcome::Incomplete { reason: reason.into() },
        _ if matches!(stop, "max_tokens" | "refusal") => Outcome::Incomplete { reason: stop.into() },
        _ => Outcome::Completed {},
    });
}

/// A model with a larger window is listed with a suffix, such as `[1m]`, that its messages lack.
fn context_size(by_model: &Value, model: Option<&str>) -> Option<u64> {
    let (_, usage) = by_model.as_object()?.iter().rfind(|(name, _)| name.split('[').next() == model)?;
    usage["contextWindow"].as_u64()
}

fn error(result: &Value) -> String {
    let candidates = [&result["result"], &result["errors"][0], &result["subtype"]];
    candidates.into_iter().map(text).find(|error| !error.is_empty()).unwrap_or_default().into()
}

/// The meaning of a result that comes in place of the handshake.
pub fn failure_to_start(result: &Value) -> Signal {
    if result["startup_failure_reason"] == "resume_target_not_found" {
        Signal::SessionLost
    } else {
        Signal::CannotStart { cause: ExitCause::CannotStart { error: error(result) } }
    }
}

pub fn models(initialized: &Value) -> Vec<Model> {
    let model = |model: &Value| Model {
        id: text(&model["value"]).into(),
        name: text(&model["displayName"]).into(),
        levels: list(&model["supportedEffortLevels"]).iter().map(|level| text(level).into()).collect(),
    };
    list(&initialized["models"]).iter().map(model).collect()
}
