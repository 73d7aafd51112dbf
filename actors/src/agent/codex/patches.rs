//! The patches that may yet need approval. A request names its patch, and does not repeat it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::item::Item;
use super::wire::{Call, Change, ChangeKind, ItemKind, Tool};
use crate::agent::rpc::{MAX_HELD, MAX_OPEN};

pub struct Patch {
    /// Uncut: a person may be asked to allow it.
    pub diff: String,
    pub files: Vec<PathBuf>,
}

/// By thread and item, since sub-agents ask for theirs too.
#[derive(Default)]
pub struct Patches(BTreeMap<(String, String), Patch>);

impl Patches {
    pub fn get(&self, thread: String, item: String) -> Option<&Patch> {
        self.0.get(&(thread, item))
    }

    pub fn any_outside(&self, thread: &str) -> bool {
        self.0.keys().any(|(owner, _)| owner != thread)
    }

    pub fn follow(&mut self, thread: &str, item: &Item<'_>) {
        let (ItemKind::FileChange, Ok(Call { id, .. })) = (&item.kind, item.read()) else { return };
        let key = (thread.to_owned(), id);
        self.0.remove(&key);
        let held: usize =
            self.0.iter().map(|((thread, id), it)| thread.len() + id.len() + it.diff.len()).sum();
        if !item.is_complete
            && self.0.len() < MAX_OPEN
            && held < MAX_HELD
            && let Ok(Tool::FileChange { changes }) = item.read()
            && !changes.is_empty()
        {
            self.0.insert(key, Patch::new(changes));
        }
    }

    pub fn forget(&mut self, thread: &str) {
        self.0.retain(|(owner, _), _| owner != thread);
    }
}

impl Patch {
    fn new(changes: Vec<Change>) -> Self {
        let (mut sections, mut files) = (Vec::new(), Vec::new());
        for Change { path, kind, diff } in changes {
            files.push(PathBuf::from(&path));
            sections.push(match kind {
                ChangeKind::Add => format!("add {path}\n{}", marked('+', &diff)),
                ChangeKind::Delete => format!("delete {path}\n{}", marked('-', &diff)),
                ChangeKind::Update { move_path: None } => format!("update {path}\n{diff}"),
                ChangeKind::Update { move_path: Some(to) } => {
                    files.push(PathBuf::from(&to));
                    format!("update {path} -> {to}\n{diff}")
                }
            });
        }
        Self { diff: sections.join("\n\n"), files }
    }
}

/// Codex gives a whole file as it is, in which a line could pass for the heading of another change.
fn marked(sign: char, content: &str) -> String {
    content.split_inclusive('\n').map(|line| format!("{sign}{line}")).collect()
}
