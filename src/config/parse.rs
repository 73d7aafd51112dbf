//! From the file's bytes to its tables, with errors that name the line and never quote it.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail};

use super::file::File;
use super::text::{self, nearest};

const MAX_BYTES: u64 = 1 << 20;
/// No key or keyword is this long, and every token is.
const LONGEST_QUOTE: usize = 24;

pub fn read(path: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    let reading = std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    reading.with_context(|| format!("cannot read the config file {}", path.display()))?;
    if bytes.len() as u64 > MAX_BYTES {
        bail!("{} is over 1 MiB, so it is hardly a config file", path.display());
    }
    text::decode(&bytes).with_context(|| format!("{} is not text; save it as UTF-8", path.display()))
}

pub fn is_cc_connects_file(path: &Path) -> bool {
    read(path).is_ok_and(|source| is_cc_connects(&source))
}

/// Only in cc-connect's config does a project have platforms, or a table for its agent.
pub fn is_cc_connects(source: &str) -> bool {
    let table: toml::Table = source.parse().unwrap_or_default();
    let mut projects = table.get("projects").and_then(toml::Value::as_array).into_iter().flatten();
    projects.any(|project| {
        project.get("platforms").is_some() || project.get("agent").is_some_and(toml::Value::is_table)
    })
}

pub fn parse(source: &str) -> Result<File, String> {
    toml::from_str(source).map_err(|error| {
        let (line, advice) = text::toml_slip(source, &error);
        format!(", line {line}: {}{advice}", without_secrets(explain(error.message().trim())))
    })
}

fn explain(message: &str) -> String {
    // Serde quotes the string, which may be a short password, as in `env = "PASSWORD=…"`.
    if let Some((_, expected)) =
        message.strip_prefix("invalid type: string").and_then(|rest| rest.rsplit_once(", expected "))
    {
        return format!("expected {expected}, and not a string");
    }
    let names: Vec<_> = message.split('`').skip(1).step_by(2).collect();
    let noun = [("unknown field", "key"), ("unknown variant", "value")]
        .into_iter()
        .find(|(serde, _)| message.starts_with(serde));
    match (noun, names.as_slice()) {
        (Some((_, noun)), [unknown, valid @ ..])
            if let Some(nearest) = nearest(unknown, valid.iter().copied()) =>
        {
            format!(
                "unknown {noun} `{unknown}`\nhelp: did you mean `{nearest}`? The choices here are {}",
                valid.join(", ")
            )
        }
        _ => message.to_owned(),
    }
}

pub fn without_secrets(message: String) -> String {
    ['"', '`'].into_iter().fold(message, |message, quote| {
        let pieces = message.split(quote).zip([false, true].into_iter().cycle());
        let safe =
            pieces.map(|(piece, quoted)| if quoted && piece.len() > LONGEST_QUOTE { "…" } else { piece });
        safe.collect::<Vec<_>>().join(&quote.to_string())
    })
}
