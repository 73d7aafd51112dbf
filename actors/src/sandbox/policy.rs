//! What may be done with each path.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Hidden,
    Read,
    Write,
}

/// Rules over real paths. Each holds for all below it, the deepest decides, and with none a path can be read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    rules: BTreeMap<PathBuf, Access>,
    /// A writable directory that also takes the place of `/tmp`, where the enforcer can do that.
    pub(crate) temp_dir: PathBuf,
    /// Links in a hidden directory that stay in sight. What each leads to has its own rule.
    #[serde(default)]
    pub(crate) links: Vec<PathBuf>,
}

impl Policy {
    pub fn access(&self, path: &Path) -> Access {
        self.decisive(&real_path(path)).map_or(Access::Read, |(_, access)| access)
    }

    /// Each path before those below it.
    pub fn rules(&self) -> impl Iterator<Item = (&Path, Access)> + Clone {
        self.rules.iter().map(|(path, access)| (path.as_path(), *access))
    }

    /// The rule that holds for a real path.
    pub(crate) fn decisive<'a>(&self, path: &'a Path) -> Option<(&'a Path, Access)> {
        path.ancestors().find_map(|ancestor| Some((ancestor, *self.rules.get(ancestor)?)))
    }

    pub(crate) fn set(&mut self, path: impl AsRef<Path>, access: Access) {
        self.rules.insert(real_path(path.as_ref()), access);
    }

    /// Takes `path` out of what is hidden.
    pub(crate) fn reveal(&mut self, path: &Path) {
        let path = real_path(path);
        self.rules.retain(|other, access| *other != path || *access != Access::Hidden);
        if self.access(&path) == Access::Hidden {
            self.rules.insert(path, Access::Read);
        }
    }

    /// Reveals `path` itself. If it is a link, an agent may have made it, so its target gains nothing.
    pub(crate) fn show(&mut self, path: &Path) {
        match path.parent().zip(path.file_name()).filter(|_| path.is_symlink()) {
            Some((dir, name)) if self.access(dir) == Access::Hidden => {
                self.links.push(real_path(dir).join(name))
            }
            Some(_) => {}
            None => self.reveal(path),
        }
    }

    /// Lowers the access to `path`, and never raises it: an agent may have made `path` a link to a secret.
    pub(crate) fn limit(&mut self, path: impl AsRef<Path>, most: Access) {
        if self.access(path.as_ref()) > most {
            self.set(path, most);
        }
    }

    /// Takes the right to write from `dir` and all below it.
    pub(crate) fn freeze(&mut self, dir: &Path) {
        let below = self.rules.iter_mut().filter(|(path, _)| path.starts_with(dir));
        below.for_each(|(_, access)| *access = Access::Read.min(*access));
        self.limit(dir, Access::Read);
    }
}

/// `path` with its links resolved, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    let resolved = |ancestor: &Path| {
        let (real, rest) = (ancestor.canonicalize().ok()?, path.strip_prefix(ancestor).ok()?);
        Some(real.components().chain(rest.components()).collect())
    };
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.to_owned())
}
