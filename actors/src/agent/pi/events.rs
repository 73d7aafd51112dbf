//! Reads the events of a run, which are the same in both modes.

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::Value;
use threadkeeper_journal::Outcome;

use crate::agent::Signal;
use crate::agent::course::Course;
use crate::agent::rpc::{call_id, list, string, text};
use crate::agent::wording::{Transcript, add, sum, title};

const INPUT_TOKENS: &[&str] = &["input", "cacheRead", "cacheWrite"];

/// Follows an event of our turn. The outcome that it leaves holds only once the run has settled.
pub fn follow(event: &Value, course: &mut Course, signals: &mut Vec<Signal>) {
    transcribe(event, &mut course.transcript);
    let (message, update) = (&event["message"], &event["assistantMessageEvent"]);
    let call = || call_id(&event["toolCallId"]).to_owned();
    match (text(&event["type"]), text(&update["type"])) {
        (_, "text_delta") => signals.push(Signal::Text { delta: text(&update["delta"]).into() }),
        (_, "thinking_delta") => signals.push(Signal::Thought { delta: text(&update["delta"]).into() }),
        ("tool_execution_start", _) => {
            let title = title(text(&event["toolName"]), &event["args"]);
            signals.push(Signal::ToolStarted { call: call(), title });
        }
        ("tool_execution_end", _) => {
            signals.push(Signal::ToolFinished { call: call(), ok: event["isError"] != true })
        }
        ("message_end", _) if message["role"] == "assistant" => replied(message, course),
        ("agent_settled", _) if event["aborted"] == true => course.outcome = Some(Outcome::Stopped {}),
        ("agent_settled", _) => drop(course.outcome.get_or_insert(Outcome::Completed {})),
        _ => {}
    }
}

fn replied(message: &Value, course: &mut Course) {
    let (input, output) = (sum(&message["usage"], INPUT_TOKENS), sum(&message["usage"], &["output"]));
    let usage = &mut course.usage;
    usage.model = Some(format!("{}/{}", text(&message["provider"]), text(&message["model"])));
    usage.reasoning = string(&message["thinkingLevel"]).or(usage.reasoning.take());
    add(&mut usage.input_tokens, input);
    add(&mut usage.output_tokens, output);
    if input > 0 {
        usage.context_used = Some(input.saturating_add(output));
    }
    course.outcome = Some(match text(&message["stopReason"]) {
        "stop" | "toolUse" => Outcome::Completed {},
        "aborted" => Outcome::Stopped {},
        "error" => failure(text(&message["errorMessage"])),
        reason => Outcome::Incomplete { reason: reason.into() },
    });
}

/// Pi's errors have no codes.
pub fn failure(error: &str) -> Outcome {
    if error.starts_with("401") || error.contains("No API key") || error.contains("/login") {
        Outcome::LoginNeeded { error: error.into() }
    } else {
        Outcome::Failed { error: error.into() }
    }
}

/// What a failed call of the model had said is left out, because its retry says it again.
pub fn transcribe(event: &Value, transcript: &mut Transcript) {
    let message = &event["message"];
    if event["type"] == "message_end" && message["role"] == "assistant" && message["stopReason"] != "error" {
        transcript.said(&text_of(message));
        if message["stopReason"] == "toolUse" { transcript.called_a_tool() } else { transcript.answered() }
    }
}

pub fn text_of(message: &Value) -> String {
    let blocks = list(&message["content"]).iter().filter_map(|block| block["text"].as_str());
    message["content"].as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n\n")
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
