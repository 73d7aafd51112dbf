//! Reads the events of a run, which are the same in both modes.

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::Value;
use threadkeeper_journal::Outcome;

use super::wire::{
    Delta, Kind, Message, MessageEnd, MessageUpdate, Reply, Retry, Settled, ToolEnd, ToolStart,
};
use crate::agent::rpc::{self, read, unreadable};
use crate::agent::tracker::TurnTracker;
use crate::agent::wording::{self, add, short_id, title};
use crate::agent::{Delay, Signal, Transcript};

/// Follows an event of our turn. The outcome that it leaves holds only once the run has settled.
pub fn follow(kind: Kind, event: &Value, tracker: &mut TurnTracker, signals: &mut Vec<Signal>) {
    if kind == Kind::MessageEnd {
        tracker.marker = super::session::marker(event);
    }
    match kind {
        Kind::MessageUpdate if let Ok(MessageUpdate { assistant_message_event }) = read(event) => {
            match assistant_message_event {
                Delta::Text { delta } => signals.push(Signal::Text { delta }),
                Delta::Thinking { delta } => signals.push(Signal::Thought { delta }),
                Delta::Other => {}
            }
        }
        Kind::ToolExecutionStart if let Ok(ToolStart { tool_call_id, tool_name, args }) = read(event) => {
            signals
                .push(Signal::ToolStarted { call: short_id(&tool_call_id), title: title(&tool_name, &args) });
        }
        Kind::ToolExecutionEnd if let Ok(ToolEnd { tool_call_id, is_error }) = read(event) => {
            signals.push(Signal::ToolFinished { call: short_id(&tool_call_id), ok: !is_error });
        }
        Kind::AutoRetryStart if let Ok(Retry { error_message }) = read(event) => {
            signals.push(Signal::Delayed { by: Delay::Retry { error: rpc::title(&error_message) } });
        }
        Kind::CompactionStart => signals.push(Signal::Delayed { by: Delay::Compaction }),
        Kind::MessageEnd => match read(event) {
            Ok(MessageEnd { message: Message::Assistant(reply) }) => replied(reply, tracker),
            Ok(_) => {}
            Err(error) => tracker.unread = Some(error),
        },
        Kind::AgentSettled => match read(event) {
            Ok(Settled { aborted: true }) => tracker.outcome = Some(Outcome::Stopped {}),
            Ok(_) => drop(tracker.outcome.get_or_insert(Outcome::Completed {})),
            Err(error) => tracker.outcome = Some(unreadable(&error)),
        },
        _ => {}
    }
}

fn replied(reply: Reply, tracker: &mut TurnTracker) {
    transcribe(&reply, &mut tracker.transcript);
    let (input, output) = (reply.usage.input(), reply.usage.output);
    let usage = &mut tracker.usage;
    usage.model = Some(format!("{}/{}", reply.provider, reply.model));
    usage.reasoning = reply.thinking_level.or(usage.reasoning.take());
    add(&mut usage.input_tokens, input);
    add(&mut usage.output_tokens, output);
    wording::cost(reply.usage.cost.total).into_iter().for_each(|cost| add(&mut usage.cost, cost));
    if input > 0 {
        usage.context_used = Some(input.saturating_add(output));
    }
    tracker.unread = None;
    tracker.outcome = Some(match reply.stop_reason.as_str() {
        "stop" | "toolUse" => Outcome::Completed {},
        "aborted" => Outcome::Stopped {},
        "error" => failure(&reply.error_message.unwrap_or_default()),
        reason => Outcome::Incomplete { reason: reason.into() },
    });
}

/// Pi's errors have no codes.
pub fn failure(error: &str) -> Outcome {
    if error.starts_with("401") || error.contains("No API key") || error.contains("/login") {
        Outcome::LoginNeeded { error: error.into() }
    } else {
        wording::failure(error.into())
    }
}

/// What a failed call of the model had said is left out, because its retry says it again.
pub fn transcribe(reply: &Reply, transcript: &mut Transcript) {
    if reply.stop_reason != "error" {
        transcript.said(None, &reply.content.text());
        if reply.stop_reason == "toolUse" { transcript.called_a_tool() } else { transcript.answered() }
    }
}

/// Leaves one blank line of each run, except in code.
pub fn tidy(markdown: String) -> String {
    let mut code = Parser::new(&markdown)
        .into_offset_iter()
        .filter_map(|(event, range)| matches!(event, Event::Start(Tag::CodeBlock(_))).then_some(range))
        .peekable();
    let (mut tidied, mut offset, mut after_blank) = (String::new(), 0, true);
    for line in markdown.split_inclusive('\n') {
        while code.next_if(|block| block.end <= offset).is_some() {}
        let blank = line.trim().is_empty() && !code.peek().is_some_and(|block| block.contains(&offset));
        if !(blank && after_blank) {
            tidied.push_str(line);
        }
        after_blank = blank;
        offset += line.len();
    }
    tidied.trim_end().into()
}
