//! The sessions that an agent has stored, whoever began them.

use std::fs;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use rustix::fs::OFlags;

use super::{Launch, stored};

/// How many are listed.
pub const MAX_SESSIONS: usize = 15;
/// How far into its file a session's first prompt is looked for.
const TITLE_WITHIN: u64 = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoredSession {
    pub id: String,
    pub title: String,
}

pub struct Sessions {
    /// Those of a launch's directory, the latest first. Without this, a survey asks the agent.
    pub list: Option<fn(&Launch) -> Vec<StoredSession>>,
    /// Makes one of those, or the launch's own, known to a thread with another `state_dir`. Returns its id there.
    pub lend: fn(&Launch, &str, &Path) -> io::Result<String>,
    /// Whether a launch can [branch](Launch::branch) off from a session.
    pub can_branch: bool,
}

impl Sessions {
    /// For an agent that keeps them all in one place.
    pub(super) const SHARED: Self = Self { list: None, lend: |_, id, _| Ok(id.to_owned()), can_branch: true };
}

/// The latest files of JSON lines in `dir`, each under its first prompt.
pub(super) fn in_files(dir: &Path) -> Vec<StoredSession> {
    let files = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut files: Vec<_> =
        files.filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file.path()))).collect();
    files.sort();
    let session = |(_, path): (_, std::path::PathBuf)| {
        let id = path.file_name()?.to_str()?.strip_suffix(".jsonl")?.to_owned();
        let file = stored::open(&path, OFlags::RDONLY | OFlags::NOFOLLOW).ok()?;
        let mut lines = BufReader::new(file.take(TITLE_WITHIN)).lines().map_while(Result::ok);
        Some(StoredSession { id, title: lines.find_map(|line| title(&line))? })
    };
    files.into_iter().rev().filter_map(session).take(MAX_SESSIONS).collect()
}

/// A line of such a file, as Claude Code and Pi both write it.
#[derive(serde::Deserialize)]
struct Line {
    message: Message,
    #[serde(default, rename = "isMeta")]
    is_meta: bool,
}

#[derive(serde::Deserialize)]
struct Message {
    role: String,
    content: serde_json::Value,
}

/// If the line holds what a person wrote.
pub(crate) fn title(line: &str) -> Option<String> {
    let Line { message: Message { role, content }, is_meta } = serde_json::from_str(line).ok()?;
    let text = content
        .as_str()
        .or_else(|| content.as_array()?.iter().rev().find_map(|block| block["text"].as_str()))?;
    // What an agent writes in the user's name comes in tags.
    (role == "user" && !is_meta && !text.starts_with('<')).then(|| super::rpc::title(text))
}
