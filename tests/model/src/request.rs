//! What the model saw.

use serde_json::Value;

use crate::tools;

/// Claude Code wraps what it adds to a conversation in this tag, and may append that to a tool's result.
const REMINDER: &str = "<system-reminder>";

/// Claude Code and Codex can have tools on offer when they compact, so the wording has to tell.
const COMPACTION_PROMPTS: [&str; 2] =
    ["create a detailed summary of the conversation", "CONTEXT CHECKPOINT COMPACTION"];

/// One request from an agent. Headers, and so keys, are not kept.
#[derive(Clone, Debug)]
pub struct Request {
    /// The model that was asked for.
    pub model: String,
    /// The reasoning effort, if the request names one.
    pub effort: Option<String>,
    /// Whether this is the agent's own errand, such as a title or a summary, rather than part of a turn.
    /// Every request that offers no tools counts as one. It is answered with "ok" and plays no step.
    pub is_side: bool,
    /// The cue of the script that applied, even if it had no steps left.
    pub cue: Option<String>,
    /// The whole body.
    pub body: Value,
}

impl Request {
    pub(crate) fn new(body: Value) -> Self {
        let text_at = |pointer| body.pointer(pointer)?.as_str().map(str::to_owned);
        Self {
            model: text_at("/model").unwrap_or_default(),
            effort: ["/output_config/effort", "/reasoning/effort", "/reasoning_effort"]
                .into_iter()
                .find_map(text_at),
            is_side: is_side(&body),
            cue: None,
            body,
        }
    }

    /// Whether any string in the body holds `text`: the system prompt, a message, a tool or its result.
    pub fn contains(&self, text: &str) -> bool {
        strings(&self.body).iter().any(|string| string.contains(text))
    }

    /// The conversation's messages, tool calls and tool results.
    pub fn items(&self) -> &[Value] {
        items(&self.body)
    }

    /// What the user has said in the conversation, oldest first, with what the agent added in their name.
    pub fn user_texts(&self) -> Vec<&str> {
        user_texts(&self.body)
    }

    /// The user's texts without the agent's reminders, which can differ between a request and its retry.
    pub(crate) fn prompts(&self) -> Vec<String> {
        self.user_texts().into_iter().filter(|text| !text.starts_with(REMINDER)).map(str::to_owned).collect()
    }
}

/// The conversation's messages, tool calls and tool results, in any of the three APIs.
pub(crate) fn items(body: &Value) -> &[Value] {
    list(body.get("messages").unwrap_or(&body["input"]))
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn is_side(body: &Value) -> bool {
    let wants_json =
        ["/text/format/schema", "/output_config/format"].iter().any(|at| body.pointer(at).is_some());
    let is_probe = body["max_tokens"] == 1 || body["max_completion_tokens"] == 1;
    let newest = user_texts(body).pop().unwrap_or_default();
    let compacts = COMPACTION_PROMPTS.iter().any(|prompt| newest.contains(prompt));
    wants_json || is_probe || compacts || tools::offered(body).is_empty()
}

fn user_texts(body: &Value) -> Vec<&str> {
    let mut texts = Vec::new();
    for message in items(body).iter().filter(|item| item["role"] == "user") {
        texts.extend(message["content"].as_str());
        for part in list(&message["content"]) {
            if part["type"] == "tool_result" {
                let appended = strings(&part["content"]).into_iter();
                texts.extend(appended.filter_map(|text| text.find(REMINDER).map(|start| &text[start..])));
            } else {
                texts.extend(part["text"].as_str());
            }
        }
    }
    texts
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(values) => values.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}
