//! Enforces a policy with Landlock, which a process puts on itself and on all that it starts.
//!
//! Landlock grants whole trees, and cannot take a part out again. So a directory with something restricted
//! below it gets no grant, and its other entries get one each. Nothing new can be made right in it.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, make_bitflags,
};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use super::{Access, Policy};

/// Before this version, which came with Linux 6.2, any file could be truncated.
const OLDEST: ABI = ABI::V3;
/// The first to govern connections to Unix sockets.
const NEWEST: ABI = ABI::V9;
/// All others are hidden: root could read a whole disk.
const DEVICES: [&str; 9] = ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm"];

pub(super) fn probe() -> Result<(), String> {
    ruleset().map(drop).map_err(|_| "it needs Linux 6.2 or later, with Landlock turned on".into())
}

fn ruleset() -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?
        .create()
}

/// Confines this process by `policy`, and becomes `command`. Returns only if either fails.
pub fn enter(policy: &str, command: &[OsString]) -> io::Error {
    match (serde_json::from_str(policy).map_err(Into::into).and_then(confine), command) {
        (Err(error), _) => io::Error::other(format!("cannot enter the sandbox: {error}")),
        (Ok(()), [program, arguments @ ..]) => Command::new(program).args(arguments).exec(),
        (Ok(()), []) => io::ErrorKind::InvalidInput.into(),
    }
}

fn confine(mut policy: Policy) -> Result<(), Box<dyn std::error::Error>> {
    policy.limit("/dev", Access::Hidden);
    DEVICES.iter().for_each(|device| policy.set(Path::new("/dev").join(device), Access::Write));
    // Names stay in sight, since tools list every directory above their own, and that right goes down too.
    let mut ruleset = ruleset()?.add_rule(PathBeneath::new(PathFd::new("/")?, AccessFs::ReadDir))?;
    let root = Path::new("/");
    for (path, access) in policy.rules().chain([(root, policy.access(root))]) {
        grant(&mut ruleset, &policy, path, access)?;
    }
    // With its capabilities, root could read the environment of a process outside, and so the bot's token.
    let mut held = capabilities(None)?;
    held.permitted &= CapabilitySet::DAC_OVERRIDE;
    (held.effective, held.inheritable) = (held.permitted, CapabilitySet::empty());
    set_capabilities(None, held)?;
    ruleset.restrict_self()?;
    Ok(())
}

/// Grants `access` to as much of `path` as has no stricter rule.
fn grant(
    ruleset: &mut RulesetCreated,
    policy: &Policy,
    path: &Path,
    access: Access,
) -> Result<(), RulesetError> {
    let rights: BitFlags<AccessFs> = match access {
        Access::Hidden => return Ok(()),
        Access::Read => make_bitflags!(AccessFs::{ReadFile | Execute | ResolveUnix}),
        Access::Write => AccessFs::from_all(NEWEST),
    };
    // What does not exist yet is not worth the loss of a writable directory.
    let is_stricter = |(below, other): (&Path, Access)| {
        other < access && below.starts_with(path) && (access == Access::Read || below.exists())
    };
    if !policy.rules().any(is_stricter) {
        let rights = if path.is_dir() { rights } else { rights & AccessFs::from_file(NEWEST) };
        if let Ok(file) = PathFd::new(path) {
            ruleset.add_rule(PathBeneath::new(file, rights))?;
        }
        return Ok(());
    }
    for entry in fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()) {
        // A link is judged by where it leads, and an entry with a rule of its own by that.
        if !entry.is_symlink() && policy.rules().all(|(other, _)| other != entry) {
            grant(ruleset, policy, &entry, access)?;
        }
    }
    Ok(())
}
