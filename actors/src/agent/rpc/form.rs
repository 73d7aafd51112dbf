//! An elicitation: a form described by a flat JSON schema, as in MCP.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use threadkeeper_journal::{Action, Answer, Ask, Part, PartOption};

use super::{MAX_SCALAR, read, weight};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Elicitation {
    message: String,
    requested_schema: Schema,
}

#[derive(Deserialize)]
struct Schema {
    /// Each is a [`Property`]. This map keeps their order.
    properties: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Property {
    #[serde(rename = "type")]
    kind: Kind,
    title: Option<String>,
    description: Option<String>,
    format: Option<String>,
    items: Option<Box<Property>>,
    one_of: Option<Vec<Choice>>,
    any_of: Option<Vec<Choice>>,
    #[serde(rename = "enum")]
    values: Option<Vec<Value>>,
    #[serde(rename = "_meta")]
    meta: Option<Meta>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Array,
    Boolean,
    #[serde(alias = "integer")]
    Number,
    #[default]
    #[serde(other)]
    Text,
}

#[derive(Deserialize)]
struct Choice {
    #[serde(rename = "const")]
    value: Value,
    title: Option<String>,
    description: Option<String>,
}

#[derive(Deserialize)]
struct Meta {
    codex: Option<CodexMeta>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CodexMeta {
    is_secret: Option<bool>,
    role: Option<String>,
    question_id: Option<String>,
}

pub struct Form {
    fields: Vec<Field>,
}

struct Field {
    name: String,
    kind: Kind,
    /// Each option as it is shown, with the value that it stands for.
    options: Vec<(PartOption, Value)>,
    /// The field in which the agent takes an answer that is none of the options.
    note: Option<String>,
    secret: bool,
}

impl Form {
    /// `None` if the form cannot be read, or shows nothing.
    pub fn read(params: &Value) -> Option<(Self, Ask)> {
        let Elicitation { message, requested_schema: schema } = read(params).ok()?;
        let properties = schema.properties.iter().map(|(name, it)| Some((name, read::<Property>(it).ok()?)));
        let properties: Vec<_> = properties.collect::<Option<_>>()?;
        let notes: HashMap<_, _> = properties
            .iter()
            .rev()
            .filter_map(|(name, it)| Some((it.annotates(name, &schema)?, *name)))
            .collect();
        let (mut fields, mut parts) = (Vec::new(), Vec::new());
        for (name, property) in properties.iter().filter(|(name, it)| it.annotates(name, &schema).is_none()) {
            let field = Field {
                name: (*name).clone(),
                kind: property.kind,
                options: property.options(),
                note: notes.get(name.as_str()).copied().cloned(),
                secret: property.is_secret(),
            };
            let intro = parts.is_empty().then_some(message.as_str());
            let mut lines: Vec<_> = [intro, property.title.as_deref(), property.description.as_deref()]
                .into_iter()
                .flatten()
                .collect();
            lines.retain(|line| !line.is_empty());
            lines.dedup();
            parts.push(Part {
                text: if lines.is_empty() { field.name.clone() } else { lines.join("\n") },
                options: field.options.iter().map(|(option, _)| option.clone()).collect(),
                multiple: field.kind == Kind::Array,
                secret: field.secret,
            });
            fields.push(field);
        }
        // A form without fields asks only for consent.
        let ask = if parts.is_empty() {
            let detail = Some(message).filter(|message| !message.trim().is_empty())?;
            Ask::Approval { action: Action { name: "elicitation".into(), detail, ..Action::default() } }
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
            _ if self.kind == Kind::Array => {
                content.insert(self.name.clone(), given.iter().map(value).collect())
            }
            ([], _) => None,
            ([typed, ..], Some(note)) if chosen(typed).is_none() => {
                content.insert(note.clone(), value(typed))
            }
            ([label, ..], _) => content.insert(self.name.clone(), value(label)),
        };
    }

    fn typed(&self, text: &str) -> Value {
        match (self.kind, text.trim().parse()) {
            (Kind::Number, Ok(number)) => Value::Number(number),
            _ => text.into(),
        }
    }
}

impl Property {
    fn codex(&self) -> Option<&CodexMeta> {
        self.meta.as_ref()?.codex.as_ref()
    }

    fn is_secret(&self) -> bool {
        self.codex().is_some_and(|it| it.is_secret == Some(true))
            || self.format.as_deref() == Some("password")
    }

    /// The field that this one is a note on. Codex marks its notes, and Claude Code names them after their field.
    fn annotates<'a>(&'a self, name: &'a str, schema: &Schema) -> Option<&'a str> {
        let note = self.codex().filter(|it| it.role.as_deref() == Some("user_note"));
        let is_question =
            |field: &&str| field.starts_with("question_") && schema.properties.contains_key(*field);
        note.and_then(|it| it.question_id.as_deref()).or(name.strip_suffix("_custom").filter(is_question))
    }

    fn options(&self) -> Vec<(PartOption, Value)> {
        let option = |label: Option<&str>, description: Option<&str>, value: &Value| {
            let label = label.or(value.as_str()).map_or_else(|| value.to_string(), str::to_owned);
            (PartOption { label, description: description.unwrap_or_default().into() }, value.clone())
        };
        if self.kind == Kind::Boolean {
            return [("Yes", true), ("No", false)]
                .map(|(label, is)| option(Some(label), None, &is.into()))
                .into();
        }
        let Self { one_of, any_of, values, .. } = self.items.as_deref().unwrap_or(self);
        let titled = one_of.iter().chain(any_of).flatten();
        titled
            .map(|it| option(it.title.as_deref(), it.description.as_deref(), &it.value))
            .chain(values.iter().flatten().map(|value| option(None, None, value)))
            .filter(|(_, value)| weight(value) <= MAX_SCALAR)
            .collect()
    }
}
