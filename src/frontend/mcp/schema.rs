//! The tools, as the agent sees them. The doc comments of these types are what the model reads.

use rmcp::schemars::generate::SchemaSettings;
use rmcp::schemars::transform::RecursiveTransform;
use rmcp::schemars::{self, JsonSchema, Schema};
use serde::Deserialize;
use serde_json::{Value, json};

/// None of them names a thread: that is fixed when the server starts.
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case", deny_unknown_fields)]
pub enum Tool {
    /// Have a prompt sent to you in this conversation later, once or repeatedly. Use this in place of sleeping or polling: it survives restarts. Give exactly one of `delay`, `at`, `every` and `cron`.
    ReminderAdd(NewReminder),
    /// List this thread's reminders and monitors, with their ids and next runs.
    ReminderList {},
    /// Pause a reminder or monitor. The person is shown the reason, and can resume it.
    ReminderPause {
        id: u64,
        /// Why, in a few words.
        reason: String,
    },
    /// Remove reminders or monitors. Give either `id` or `pattern`.
    ReminderRemove {
        id: Option<u64>,
        /// Removes every one whose description contains this text, ignoring case. It is not a regular expression.
        pattern: Option<String>,
    },
    /// Upload a file from your working directory to the thread, for the person to see or download.
    SendFile {
        /// Absolute, or relative to the working directory. It must lead to a file inside that directory.
        path: String,
        /// Markdown to post with it.
        caption: Option<String>,
    },
    /// Ask the person, and wait for the answer. Options become buttons; they can always type something else. The answer can take many minutes: keep waiting, since ending your turn closes the question.
    AskUser {
        /// From 1 to 10.
        questions: Vec<Question>,
    },
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewReminder {
    /// A few words by which the person will know it.
    pub description: String,
    /// What you will be told to do. It must make sense on its own.
    pub prompt: String,
    /// An `action` does something, and its answer is always posted. A `monitor` only checks, waits while the thread is busy, and posts nothing unless something changed.
    #[serde(default)]
    pub kind: Kind,
    /// Run once after this long, such as `90s` or `1h 30m`.
    pub delay: Option<String>,
    /// Run once at this time, such as `17:30`, `2027-01-05 09:00` or `2027-01-05T09:00:00Z`.
    pub at: Option<String>,
    /// Run at this interval, such as `10m`. At least `30s`.
    pub every: Option<String>,
    /// Run on this five-field cron schedule, such as `0 9 * * 1-5`.
    pub cron: Option<String>,
    /// The IANA zone of `at` or `cron`, such as `Europe/Berlin`. Leave it out for the person's usual zone.
    pub time_zone: Option<String>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Action,
    Monitor,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Question {
    pub question: String,
    /// Up to 25 short answers to choose from. Leave it out for free text.
    #[serde(default)]
    pub options: Vec<String>,
    /// Whether several options may be chosen.
    #[serde(default)]
    pub multiple: bool,
}

impl Tool {
    pub fn parse(name: &str, mut arguments: Value) -> Result<Self, String> {
        drop_blanks(&mut arguments);
        serde_json::from_value(json!({ "name": name, "arguments": arguments }))
            .map_err(|error| format!("The call does not fit the tool's schema: {error}"))
    }
}

/// Models fill in the arguments that they mean to leave out.
fn drop_blanks(value: &mut Value) {
    let is_given = |it: &Value| !it.is_null() && it.as_str().is_none_or(|text| !text.trim().is_empty());
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| is_given(field));
            fields.values_mut().for_each(drop_blanks);
        }
        Value::Array(items) => {
            items.retain(is_given);
            items.iter_mut().for_each(drop_blanks);
        }
        _ => {}
    }
}

/// The variants of [`Tool`], in the subset of JSON Schema that every model's API takes.
pub fn tools() -> Vec<rmcp::model::Tool> {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let schema =
        settings.with_transform(RecursiveTransform(simplify)).into_generator().into_root_schema_for::<Tool>();
    let tool = |variant: &Value| {
        let mut arguments = variant["properties"]["arguments"].as_object()?.clone();
        arguments.entry("properties").or_insert(json!({}));
        let [name, description] = [&variant["properties"]["name"]["const"], &variant["description"]];
        Some(rmcp::model::Tool::new(name.as_str()?.to_owned(), description.as_str()?.to_owned(), arguments))
    };
    schema.as_value()["oneOf"].as_array().into_iter().flatten().filter_map(tool).collect()
}

/// An optional argument is one that is not required, rather than one that may be null.
fn simplify(schema: &mut Schema) {
    schema.remove("format");
    if let Some(Value::Array(types)) = schema.get("type") {
        schema.insert("type".into(), types[0].clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blank_option_makes_no_button() {
        let arguments = json!({ "questions": [{ "question": "Which?", "options": ["", "Red", " ", null] }] });
        let Ok(Tool::AskUser { questions }) = Tool::parse("ask_user", arguments) else { panic!("refused") };
        assert_eq!(questions[0].options, ["Red"]);
    }
}
