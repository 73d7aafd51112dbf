//! An elicitation: a form described by a flat JSON schema, as in MCP.

use std::collections::HashMap;

use serde_json::{Map, Value, json};
use threadkeeper_journal::{Action, ActionClass, Answer, Ask, Part, PartOption};

use super::{list, string, text};

pub struct Form {
    fields: Vec<Field>,
}

struct Field {
    name: String,
    /// The schema's `type`.
    kind: String,
    /// Each option as it is shown, with the value that it stands for.
    options: Vec<(PartOption, Value)>,
    /// The field in which the agent takes an answer that is none of the options.
    note: Option<String>,
    secret: bool,
}

impl Form {
    pub fn read(params: &Value) -> Option<(Self, Ask)> {
        let properties = params["requestedSchema"]["properties"].as_object()?;
        let message = text(&params["message"]);
        let (mut fields, mut parts) = (Vec::new(), Vec::new());
        let notes: HashMap<_, _> =
            properties.keys().rev().filter_map(|note| Some((annotated(properties, note)?, note))).collect();
        for (name, schema) in properties.iter().filter(|(name, _)| annotated(properties, name).is_none()) {
            let field = Field {
                name: name.clone(),
                kind: text(&schema["type"]).into(),
                options: options(schema),
                note: notes.get(name.as_str()).copied().cloned(),
                secret: schema["_meta"]["codex"]["isSecret"] == true || schema["format"] == "password",
            };
            let intro = if parts.is_empty() { message } else { "" };
            let mut lines = vec![intro, text(&schema["title"]), text(&schema["description"])];
            lines.retain(|line| !line.is_empty());
            lines.dedup();
            parts.push(Part {
                text: if lines.is_empty() { name.clone() } else { lines.join("\n") },
                options: field.options.iter().map(|(option, _)| option.clone()).collect(),
                multiple: field.kind == "array",
                secret: field.secret,
            });
            fields.push(field);
        }
        // A form without fields asks only for consent.
        let ask = if parts.is_empty() {
            let (name, detail) = ("elicitation".into(), message.into());
            Ask::Approval {
                action: Action {
                    class: ActionClass::Other,
                    name,
                    detail,
                    offers_always: false,
                    ..Action::default()
                },
            }
        } else {
            Ask::Form { parts }
        };
        Some((Self { fields }, ask))
    }

    pub fn result(&self, answer: &Answer) -> Value {
        match answer {
            Answer::Filled { values } => {
                let mut content = Map::new();
                for (field, given) in self.fields.iter().zip(values) {
                    field.fill(given, &mut content);
                }
                json!({ "action": "accept", "content": content })
            }
            Answer::AllowOnce {} | Answer::AllowAlways {} => json!({ "action": "accept", "content": {} }),
            Answer::Deny {} | Answer::Forbidden { .. } => json!({ "action": "decline" }),
            _ => json!({ "action": "cancel" }),
        }
    }

    pub fn is_secret(&self) -> bool {
        self.fields.iter().any(|field| field.secret)
    }
}

impl Field {
    fn fill(&self, given: &[String], content: &mut Map<String, Value>) {
        let chosen = |label: &String| {
            self.options.iter().find(|(option, _)| option.label == *label).map(|(_, value)| value.clone())
        };
        let value = |label: &String| chosen(label).unwrap_or_else(|| self.typed(label));
        match (given, &self.note) {
            _ if self.kind == "array" => content.insert(self.name.clone(), given.iter().map(value).collect()),
            ([], _) => None,
            ([typed, ..], Some(note)) if chosen(typed).is_none() => {
                content.insert(note.clone(), value(typed))
            }
            ([label, ..], _) => content.insert(self.name.clone(), value(label)),
        };
    }

    fn typed(&self, text: &str) -> Value {
        match (self.kind.as_str(), text.trim().parse()) {
            ("number" | "integer", Ok(number)) => Value::Number(number),
            _ => text.into(),
        }
    }
}

/// The field that `name` is a note on. Codex marks its notes, and Claude Code names them after their field.
fn annotated<'a>(properties: &'a Map<String, Value>, name: &'a str) -> Option<&'a str> {
    let meta = &properties[name]["_meta"]["codex"];
    let marked = meta["questionId"].as_str().filter(|_| meta["role"] == "user_note");
    let is_question = |field: &&str| field.starts_with("question_") && properties.contains_key(*field);
    marked.or(name.strip_suffix("_custom").filter(is_question))
}

fn options(schema: &Value) -> Vec<(PartOption, Value)> {
    let option = |label: Option<String>, description: &str, value: &Value| {
        let label = label.or_else(|| string(value)).unwrap_or_else(|| value.to_string());
        (PartOption { label, description: description.into() }, value.clone())
    };
    if schema["type"] == "boolean" {
        return [("Yes", true), ("No", false)]
            .map(|(label, is)| option(Some(label.into()), "", &is.into()))
            .into();
    }
    let schema = schema.get("items").unwrap_or(schema);
    let titled = list(&schema["oneOf"]).iter().chain(list(&schema["anyOf"]));
    titled
        .map(|entry| option(string(&entry["title"]), text(&entry["description"]), &entry["const"]))
        .chain(list(&schema["enum"]).iter().map(|value| option(None, "", value)))
        .filter(|(_, value)| super::weight(value) <= super::MAX_SCALAR)
        .collect()
}
