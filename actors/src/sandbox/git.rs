//! What git needs in order to commit in a directory.
//!
//! An agent can rewrite whatever says where its repository is. So a repository counts only if it is really
//! there, or if it names this working tree in turn.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Access, Enforcer, Policy};

/// What git runs, or takes orders from, when the user next calls it outside the sandbox.
const GUARDED: [&str; 4] = ["commondir", "config", "config.worktree", "hooks"];
/// Each costs a few mounts, and mounting takes quadratic time. Where a repository has more worktrees or submodules,
/// their git directories are read-only as a whole, but for the agent's own.
const MAX_GIT_DIRS: usize = 32;
/// What a commit in a linked worktree writes in the repository.
const SHARED: [&str; 7] = ["objects", "refs", "reftable", "logs", "lfs", "rr-cache", "worktrees"];
/// Of a file that holds a path.
const MAX_BYTES: u64 = 1 << 16;

/// What the user has named as `writable` is not guarded.
pub(crate) fn grant(policy: &mut Policy, dir: &Path, enforcer: Enforcer, writable: &[PathBuf]) {
    let Some((top, own)) = locate(dir) else { return };
    let shared = repository_of_worktree(&own).unwrap_or(&own);
    if policy.access(shared) == Access::Hidden {
        return;
    } else if !enforcer.can_guard() && shared != own {
        let parts = SHARED.iter().map(|part| shared.join(part)).filter(|part| !part.is_symlink());
        // Git could not make these itself.
        ["logs", "worktrees"].iter().for_each(|part| _ = fs::create_dir(shared.join(part)));
        return parts.for_each(|part| policy.set(part, Access::Write));
    }
    // Git makes its lock files right beside its config, so here Landlock has to grant both.
    policy.set(shared, Access::Write);
    if enforcer.can_guard() {
        let _ = fs::create_dir(shared.join("hooks"));
        let mut git_dirs = vec![shared.to_owned(), own.clone()];
        for nest in [shared.join("worktrees"), shared.join("modules"), own.join("modules")] {
            match git_dirs_in(&nest) {
                Some(found) => git_dirs.extend(found),
                None if writable.contains(&nest) => {}
                None => policy.limit(nest, Access::Read),
            }
        }
        policy.set(&own, Access::Write);
        let guarded = git_dirs.into_iter().flat_map(|dir| GUARDED.map(|part| dir.join(part)));
        guarded.filter(|part| !writable.contains(part)).for_each(|part| policy.limit(part, Access::Read));
        if own != top.join(".git") {
            policy.limit(top.join(".git"), Access::Read);
        }
    }
}

/// The top of the working tree that holds `dir`, and its git directory.
fn locate(dir: &Path) -> Option<(&Path, PathBuf)> {
    let top = dir.ancestors().find(|dir| dir.join(".git").symlink_metadata().is_ok())?;
    Some((top, git_dir(top)?))
}

/// Where git writes when it adds a worktree to the repository that holds `dir`.
pub fn worktree_registry(dir: &Path) -> Option<PathBuf> {
    let (_, own) = locate(&dir.canonicalize().ok()?)?;
    Some(repository_of_worktree(&own).unwrap_or(&own).join("worktrees"))
}

/// Those of the worktrees or submodules below `nest`. `None` if they are too many.
fn git_dirs_in(nest: &Path) -> Option<Vec<PathBuf>> {
    let entries = |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let (mut found, mut unvisited) = (Vec::new(), vec![nest.to_owned()]);
    while let Some(dir) = unvisited.pop() {
        if found.len() == MAX_GIT_DIRS {
            return None;
        } else if dir.join("HEAD").is_file() {
            unvisited.extend(entries(dir.join("modules")).chain(entries(dir.join("worktrees"))));
            found.push(dir);
        } else if !dir.is_symlink() {
            // A submodule's name can have slashes.
            unvisited.extend(entries(dir));
        }
    }
    Some(found)
}

/// Removes a `commondir` from the checkout that holds `dir`, and says whether there was one.
///
/// Git would take its config and hooks from wherever that file points. It belongs only in a linked worktree, and
/// no mount can keep a missing file from being made.
pub fn remove_redirection(dir: &Path) -> bool {
    let repository = dir.ancestors().map(|dir| dir.join(".git")).find(|entry| entry.exists());
    repository.is_some_and(|repository| fs::remove_file(repository.join("commondir")).is_ok())
}

#[derive(Clone, Debug)]
pub struct WorkingTree {
    pub top: PathBuf,
    pub branch: Option<String>,
}

/// The working tree that holds `dir`. This asks no git, since every decision may need it.
pub fn working_tree(dir: &Path) -> Option<WorkingTree> {
    let dir = dir.canonicalize().ok()?;
    let (top, head) =
        dir.ancestors().find_map(|top| Some((top, small_file(&git_dir(top)?.join("HEAD"))?)))?;
    // Where references are kept in a table, `HEAD` is a dummy.
    let branch = head.trim().strip_prefix("ref: refs/heads/").filter(|branch| *branch != ".invalid");
    Some(WorkingTree { top: top.into(), branch: branch.map(Into::into) })
}

/// The directory in which git keeps the `HEAD` and the index of the working tree `top`.
fn git_dir(top: &Path) -> Option<PathBuf> {
    let entry = top.join(".git");
    if entry.symlink_metadata().ok()?.is_dir() {
        return Some(entry);
    }
    let named = top.join(small_file(&entry)?.strip_prefix("gitdir:")?.trim()).canonicalize().ok()?;
    let names_us =
        |path: &str, us: &Path| named.join(path.trim()).canonicalize().is_ok_and(|path| path == us);
    let is_worktree = small_file(&named.join("gitdir")).is_some_and(|back| names_us(&back, &entry));
    let config = small_file(&named.join("config")).unwrap_or_default();
    let is_submodule = config
        .lines()
        .filter_map(|line| line.trim().strip_prefix("worktree = "))
        .any(|back| names_us(back, top));
    (is_worktree || is_submodule).then_some(named)
}

fn repository_of_worktree(git_dir: &Path) -> Option<&Path> {
    let repository = git_dir.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?;
    (repository.join("HEAD").is_file() && repository.join("objects").is_dir()).then_some(repository)
}

/// Neither a link nor a pipe will do.
fn small_file(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_BYTES)?;
    fs::read_to_string(path).ok()
}
