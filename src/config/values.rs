//! The kinds of value in the config, in each form that people write them.

use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use toml::Value;

/// Text whose `${VAR}`s are expanded when it is used, so that a command which does not need a secret
/// runs without it. It has no `Debug`, as it may be the secret itself.
#[derive(Clone, Default, PartialEq, Deserialize)]
pub struct Template(pub String);

impl Template {
    /// `$${` stands for a literal `${`.
    pub fn expand(&self) -> Result<String, String> {
        let (mut expanded, mut rest) = (String::new(), self.0.as_str());
        while let Some((before, after)) = rest.split_once("${") {
            expanded += before;
            if before.ends_with('$') {
                (expanded, rest) = (expanded + "{", after);
                continue;
            }
            let (name, after) =
                after.split_once('}').ok_or("a `${` is never closed; write `$${` for a literal one")?;
            if !is_variable_name(name) {
                // It may be the very secret that the variable was to hold.
                return Err(
                    "`${…}` takes the name of an environment variable; write a value without it".into()
                );
            }
            expanded +=
                &std::env::var(name).map_err(|_| format!("the environment variable {name} is not set"))?;
            rest = after;
        }
        Ok(expanded + rest)
    }

    /// The variables that it names.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.0
            .split("$${")
            .flat_map(|part| part.split("${").skip(1))
            .filter_map(|rest| Some(rest.split_once('}')?.0))
            .filter(|name| is_variable_name(name))
    }
}

fn is_variable_name(name: &str) -> bool {
    (1..=48).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Text with its `${VAR}`s and a leading `~` expanded.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Text(pub String);

impl TryFrom<String> for Text {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        expand(&text).map(Self)
    }
}

pub fn expand(text: &str) -> Result<String, String> {
    Template(text.to_owned()).expand().map(|text| expand_home(&text))
}

pub fn expand_home(path: &str) -> String {
    match (path.strip_prefix('~'), std::env::home_dir()) {
        (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with('/') => {
            format!("{}{rest}", home.display())
        }
        _ => path.to_owned(),
    }
}

/// A command line: a list, or one string that is split as a shell would, unless all of it is a file's path.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Words {
    pub expanded: Vec<String>,
    /// With its `${VAR}`s still in place, since they may stand for secrets.
    pub written: Vec<String>,
}

impl TryFrom<Value> for Words {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let is_file = |path: String| path.starts_with('/') && Path::new(&path).is_file();
        let words = match value {
            Value::String(line) if expand(&line).is_ok_and(is_file) => Some(vec![line]),
            Value::String(line) => shlex::split(&line),
            list => list.try_into::<Vec<String>>().ok(),
        };
        let words = words.filter(|words| !words.is_empty());
        let written = words.ok_or(r#"expected a program and its arguments, such as ["opencode", "acp"]"#)?;
        Ok(Self { expanded: written.iter().map(|word| expand(word)).collect::<Result<_, _>>()?, written })
    }
}

/// Discord ids: numbers, strings, or strings of several with commas between.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Ids(pub Vec<u64>);

impl TryFrom<Value> for Ids {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        const HOW: &str = "expected Discord ids, which are numbers: turn on Developer Mode, and use Copy ID";
        let ids = match value {
            Value::Integer(id) => vec![u64::try_from(id).map_err(|_| HOW)?],
            Value::String(list) => {
                let list = Text::try_from(list)?.0;
                let ids = list.split(|c: char| c == ',' || c.is_whitespace()).filter(|id| !id.is_empty());
                // A mention, as Discord shows it after a backslash, is an id in brackets.
                let bare =
                    ids.map(|id| id.trim_start_matches(['<', '@', '!', '&', '#']).trim_end_matches('>'));
                bare.map(|id| id.parse().map_err(|_| HOW)).collect::<Result<_, _>>()?
            }
            Value::Array(items) => {
                let lists: Vec<_> = items.into_iter().map(Self::try_from).collect::<Result<_, _>>()?;
                lists.into_iter().flat_map(|list| list.0).collect()
            }
            _ => return Err(HOW.into()),
        };
        Ok(Self(ids))
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Count(NonZeroUsize);

impl TryFrom<Value> for Count {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let digits = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
        digits.parse().map(Self).map_err(|_| "expected a whole number, from 1 up")
    }
}

impl Count {
    pub fn or(count: Option<Self>, default: usize) -> usize {
        count.map_or(default, |count| count.0.get())
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Span(Duration);

impl Span {
    const LONGEST: Duration = Duration::from_hours(10 * 366 * 24);

    pub fn or(span: Option<Self>, default: Duration) -> Duration {
        span.map_or(default, |span| span.0)
    }
}

impl TryFrom<Value> for Span {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let span = value.as_str().and_then(|text| humantime::parse_duration(text.trim()).ok());
        let span = span.filter(|span| !span.is_zero() && *span <= Self::LONGEST);
        span.map(Self)
            .ok_or_else(|| r#"expected a duration with its unit, such as "90s", "30m" or "1h 30m""#.into())
    }
}

/// A duration, or `"never"`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Limit(Option<Duration>);

impl Limit {
    pub fn or(limit: Option<Self>, default: Option<Duration>) -> Option<Duration> {
        limit.map_or(default, |limit| limit.0)
    }
}

impl TryFrom<Value> for Limit {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        if value.as_str().is_some_and(|text| text.trim().eq_ignore_ascii_case("never")) {
            return Ok(Self(None));
        }
        Span::try_from(value).map(|span| Self(Some(span.0))).map_err(|error| error + r#", or "never""#)
    }
}

/// A [`Limit`] past which things are lost for good, so `"6m"` must not pass for six months.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Retention(pub Limit);

impl TryFrom<Value> for Retention {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value.as_str().and_then(|text| text.trim().strip_suffix('m')?.trim().parse::<f64>().ok()) {
            Some(n) => Err(format!(r#"`m` means minutes: write "{n}months", or "{n}min" if you mean that"#)),
            None => Limit::try_from(value).map(Self),
        }
    }
}

/// Where to listen: a port on loopback, or an address with its port.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Listen(pub SocketAddr);

impl TryFrom<Value> for Listen {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let text = match value {
            Value::String(text) => Text::try_from(text)?.0,
            other => other.to_string(),
        };
        let text = text.trim();
        let port = text.trim_start_matches("localhost").trim_start_matches(':').parse();
        let address = port.map(|port: u16| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse());
        address.map(Self).map_err(|_| r#"expected a port, or an address such as "127.0.0.1:9464""#.into())
    }
}
