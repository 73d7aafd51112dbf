//! Enforces a policy with mounts, in namespaces of its own for users and processes.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{fs, io};

use super::{Access, Policy};

/// The whole machine to read, with devices and processes of its own. The network stays shared.
const BASE: [&str; 11] = [
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    "--proc",
    "/proc",
    "--unshare-pid",
    "--unshare-ipc",
    "--cap-drop",
    "ALL",
];
/// What root keeps: the use of other users' files, as far as mounts allow, and the right to nest a sandbox.
const FOR_ROOT: [&str; 4] = ["CAP_DAC_OVERRIDE", "CAP_CHOWN", "CAP_FOWNER", "CAP_SETFCAP"];
/// Each mount takes half a millisecond, so a larger directory is not [listed](Mount::Listed).
const MAX_LISTED: usize = 256;

/// Where `bwrap` is, if it works. Many systems forbid the namespaces that it needs, so only a run can tell.
pub(super) fn program() -> Result<&'static Path, String> {
    static PROBED: LazyLock<Result<PathBuf, String>> = LazyLock::new(|| {
        let program = which::which_global("bwrap").map_err(|_| "`bwrap` is not on PATH")?;
        let mut trial = Command::new(&program);
        trial.args(BASE).args(["/bin/sh", "-c", ":"]).env_clear().stdin(Stdio::null());
        let output = trial.output().map_err(|error| error.to_string())?;
        output
            .status
            .success()
            .then_some(program)
            .ok_or(String::from_utf8_lossy(&output.stderr).trim().into())
    });
    PROBED.as_deref().map_err(Clone::clone)
}

#[derive(Clone, Copy, PartialEq)]
enum Mount {
    Rule(Access),
    /// An empty directory into which the entries that may be seen are put one by one. A mount over a hidden
    /// entry would be dropped when somebody outside replaces that, as editors do, and would miss a later one.
    Listed,
    Link,
}

pub(super) fn prefix(policy: &Policy) -> io::Result<Vec<OsString>> {
    let mut words = vec![program().map_err(io::Error::other)?.into()];
    let mut add = |flag: &str, paths: &[&Path]| {
        words.extend(
            [OsStr::new(flag)].into_iter().chain(paths.iter().map(|it| it.as_os_str())).map(Into::into),
        );
    };
    BASE.iter().for_each(|word| add(word, &[]));
    if rustix::process::geteuid().is_root() {
        FOR_ROOT.iter().for_each(|capability| add("--cap-add", &[capability.as_ref()]));
    }
    let mounts = mounts(policy);
    let mut empty_dirs = Vec::new();
    for (path, mount) in &mounts {
        let is_unlisted = path.parent().is_some_and(|parent| mounts.get(parent) == Some(&Mount::Listed));
        match mount {
            Mount::Rule(Access::Write) if path.starts_with("/dev") => add("--dev-bind-try", &[path, path]),
            Mount::Rule(Access::Write) => add("--bind-try", &[path, path]),
            Mount::Rule(Access::Read) => add("--ro-bind-try", &[path, path]),
            Mount::Rule(Access::Hidden) if path == Path::new("/tmp") => {
                add("--bind", &[&policy.temp_dir, path])
            }
            Mount::Rule(Access::Hidden) if is_unlisted => {}
            Mount::Rule(Access::Hidden) if !path.is_dir() => add("--ro-bind", &["/dev/null".as_ref(), path]),
            Mount::Rule(Access::Hidden) | Mount::Listed => {
                add("--tmpfs", &[path]);
                empty_dirs.push(path);
            }
            Mount::Link => add("--symlink", &[&fs::read_link(path)?, path]),
        }
    }
    empty_dirs.into_iter().for_each(|dir| add("--remount-ro", &[dir]));
    add("--", &[]);
    Ok(words)
}

/// Each path before those below it, which is the order in which they must be mounted.
fn mounts(policy: &Policy) -> BTreeMap<PathBuf, Mount> {
    let access = |path: &Path| policy.decisive(path).map_or(Access::Read, |(_, access)| access);
    let mut mounts = BTreeMap::new();
    for (path, own) in policy.rules() {
        let Some(parent) = path.parent() else { continue };
        // The home directory is where new secrets appear.
        let is_fragile = path.is_file() || path.ends_with(".ssh");
        if own == Access::Hidden && is_fragile && access(parent) == Access::Read {
            list(parent, &mut mounts);
        }
        if !path.exists() || (own == Access::Hidden && access(parent) == Access::Hidden) {
            continue;
        }
        mounts.insert(path.to_owned(), Mount::Rule(own));
        // A mount point cannot be renamed, so what is restricted cannot be moved aside and made anew.
        for dir in parent.ancestors().take_while(|dir| own < Access::Write && access(dir) == Access::Write) {
            mounts.entry(dir.to_owned()).or_insert(Mount::Rule(Access::Write));
        }
    }
    let unseen = policy.links.iter().filter(|link| access(link) == Access::Hidden);
    mounts.extend(unseen.map(|link| (link.clone(), Mount::Link)));
    mounts
}

/// The rules for the entries of `dir` are added later, or are there already, and either way they win.
fn list(dir: &Path, mounts: &mut BTreeMap<PathBuf, Mount>) {
    let Ok(entries) = fs::read_dir(dir) else { return };
    let entries: Vec<_> = entries.flatten().map(|entry| entry.path()).take(MAX_LISTED + 1).collect();
    if entries.len() <= MAX_LISTED && dir.parent().is_some() {
        mounts.insert(dir.to_owned(), Mount::Listed);
        for entry in entries {
            let mount = if entry.is_symlink() { Mount::Link } else { Mount::Rule(Access::Read) };
            mounts.entry(entry).or_insert(mount);
        }
    }
}
