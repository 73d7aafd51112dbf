//! Text that passes between people and the agents whose tools are plain names with JSON arguments.

use serde::Deserialize;
use serde_json::{Map, Value};
use threadkeeper_journal::{Answer, Outcome};

use super::rpc::{self, digest};
use super::{Launch, Signal};

/// For `Task::Resume`, to an agent that cannot call its model without a message.
pub const GO_ON: &str = "Continue.";

/// What the model is told of a request that cannot be shown to anyone.
pub const UNREADABLE: &str = "This request could not be read, so it was denied.";

/// The longest id that is kept whole.
pub const MAX_ID: usize = 4096;

/// The most commands of an agent's that are passed on, and the longest name.
const MAX_COMMANDS: usize = 256;
const MAX_COMMAND_NAME: usize = 64;

/// The commands that an agent offers, less those that would run a skill which the mode denies.
pub fn commands(names: impl IntoIterator<Item = Named>, launch: &Launch) -> Signal {
    let is_offered = |name: &String| {
        (1..=MAX_COMMAND_NAME).contains(&name.len())
            && !name.contains(char::is_whitespace)
            && launch.permissions.skills.allows(skill_of_command(name))
    };
    Signal::Commands {
        names: names.into_iter().map(|it| it.name).filter(is_offered).take(MAX_COMMANDS).collect(),
    }
}

/// The skill that a command would run, if it runs one.
pub fn skill_of_command(name: &str) -> &str {
    name.trim_start_matches("skill:").trim_start_matches('$')
}

#[derive(Clone, Deserialize)]
pub struct Named {
    pub name: String,
}

/// How a turn ends with `error`. Agents pass on the words of many model servers, and few give a code.
pub fn failure(error: String) -> Outcome {
    let words = error.to_lowercase().replace('_', " ");
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    if says(&["context window", "context length", "prompt is too long"]) {
        Outcome::ContextFull { error }
    } else if says(&["usage limit", "hit your limit"]) {
        Outcome::UsageLimit { error, resets: None }
    } else {
        Outcome::Failed { error }
    }
}

/// Agents take a leading slash for a command of their own, even after what JavaScript counts as white space.
pub fn looks_like_a_command(text: &str) -> bool {
    text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}').starts_with('/')
}

/// One short line: the tool's name and its most telling argument.
pub fn title(tool: &str, input: &Value) -> String {
    let subject = ["command", "pattern", "file_path", "path", "url", "query", "skill", "description"]
        .into_iter()
        .find_map(|field| input[field].as_str());
    rpc::title(&format!("{tool} {}", subject.unwrap_or_default()))
}

/// A file's path, followed by each replacement in it as removed and added lines.
pub fn diff<'a>(path: &str, replacements: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let mut lines = vec![path.to_owned()];
    for (old, new) in replacements {
        // A line break that only one side ends with joins or parts two lines, so it is shown as an empty line.
        let ends_differ = !old.is_empty() && !new.is_empty() && old.ends_with('\n') != new.ends_with('\n');
        for (sign, text) in [('-', old), ('+', new)] {
            let last = (ends_differ && text.ends_with('\n')).then_some("");
            lines.extend(text.lines().chain(last).map(|line| format!("{sign}{line}")));
        }
    }
    lines.join("\n")
}

/// A write of a whole file, which as a bare diff would pass for an addition.
pub fn whole_file(path: &str, content: &str) -> String {
    diff(&format!("{path} (replaces the whole file, if there is one)"), [("", content)])
}

/// A tool's further arguments, one to a line.
pub fn options(arguments: &Map<String, Value>) -> String {
    let line = |(name, value): (&String, &Value)| format!("{}: {value}", name.escape_debug());
    arguments.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// What the model is told of an answer that is not a yes.
pub fn refusal(answer: &Answer) -> String {
    match answer {
        Answer::Forbidden { mode } => format!("The {mode} mode does not allow this."),
        Answer::Expired {} | Answer::Replaced {} | Answer::Cancelled {} | Answer::Unaskable {} => {
            "Nobody answered.".into()
        }
        Answer::DenyBecause { reason } => format!("The user declined this, and says: {reason}"),
        _ => "The user declined this.".into(),
    }
}

/// The key of our reply to a request, whatever characters the agent put in its id.
pub fn reply_key(request: &str) -> String {
    format!("reply:{}", digest(request))
}

/// The id of a tool call or a task. It is never sent back, so an absurdly long one can be cut.
pub fn short_id(id: &str) -> String {
    id[..id.floor_char_boundary(MAX_ID)].into()
}

/// In millionths. Agents say 0 of a model whose price they do not know.
pub fn cost(dollars: f64) -> Option<u64> {
    (dollars > 0.0).then(|| (dollars * 1e6).round() as u64)
}

pub fn add(total: &mut Option<u64>, more: u64) {
    *total = Some(total.unwrap_or_default().saturating_add(more));
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_first_commands_pass_through() {
        let offered = (1..=257).map(|number| Named { name: format!("c{number}") });
        let Signal::Commands { names } = commands(offered, &Launch::default()) else { panic!() };
        assert_eq!(names.last().map(String::as_str), Some("c256"));
    }

    #[test]
    fn a_title_is_one_short_line() {
        assert_eq!(title("Bash", &json!({ "command": "cd x\n  ls" })), "Bash cd x ls");
        assert_eq!(title("Read", &json!({ "path": "é".repeat(500) })), format!("Read {}…", "é".repeat(115)));
    }

    #[test]
    fn a_diff_shows_a_line_break_that_goes() {
        assert_eq!(diff("f", [("// a\n", "// a"), ("b\n", "c\n")]), "f\n-// a\n-\n+// a\n-b\n+c");
    }
}
