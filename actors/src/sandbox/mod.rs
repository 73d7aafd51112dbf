//! The sandbox around an agent, and around whatever we run in a directory that an agent wrote.
//!
//! A [`Policy`] says what may be read and written. An [`Enforcer`] turns it into a command line that runs
//! a program under it, so that whoever starts the program needs to know neither.

mod bubblewrap;
pub(crate) mod git;
#[cfg(target_os = "linux")]
mod landlock;
mod policy;

use std::ffi::OsString;
use std::path::PathBuf;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

pub use self::git::{WorkingTree, remove_redirection, working_tree, worktree_registry};
#[cfg(target_os = "linux")]
pub use self::landlock::enter;
pub use self::policy::{Access, Policy, real_path};

/// The hidden subcommand under which our binary must call [`enter`].
pub const SUBCOMMAND: &str = "confine";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Enforcer {
    Bubblewrap,
    /// A sandbox that is built on bubblewrap, such as Codex's, cannot start under it.
    Landlock,
}

impl Enforcer {
    /// The `wanted` one, or else the best that works on this machine. The error says why each does not.
    pub fn choose(wanted: Option<Self>) -> Result<Self, String> {
        let mut problems = Vec::new();
        for enforcer in [Self::Bubblewrap, Self::Landlock] {
            match wanted.is_none_or(|wanted| wanted == enforcer).then(|| enforcer.probe()) {
                Some(Ok(())) => return Ok(enforcer),
                Some(Err(problem)) => problems.push(format!("{enforcer}: {problem}")),
                None => {}
            }
        }
        Err(problems.join("; "))
    }

    fn probe(self) -> Result<(), String> {
        match self {
            Self::Bubblewrap => bubblewrap::program().map(drop),
            #[cfg(target_os = "linux")]
            Self::Landlock => landlock::probe(),
            #[cfg(not(target_os = "linux"))]
            Self::Landlock => Err("only Linux has it".into()),
        }
    }

    /// What to put before a command so that it runs under `policy`.
    pub fn prefix(self, policy: &Policy) -> io::Result<Vec<OsString>> {
        match self {
            Self::Bubblewrap => bubblewrap::prefix(policy),
            Self::Landlock => {
                let binary = crate::platform::own_binary()?;
                Ok(vec![binary.into(), SUBCOMMAND.into(), serde_json::to_string(policy)?.into()])
            }
        }
    }

    /// Whether it can take a part out of a writable directory, and still let new files be made beside that part.
    pub(crate) fn can_guard(self) -> bool {
        self == Self::Bubblewrap
    }
}

impl fmt::Display for Enforcer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "Landlock",
        })
    }
}

#[cfg(not(target_os = "linux"))]
pub fn enter(_policy: &str, _command: &[OsString]) -> io::Error {
    io::ErrorKind::Unsupported.into()
}

/// The part of a policy that comes from the config.
#[derive(Clone, Debug, Default)]
pub struct Paths {
    pub writable: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    pub visible: Vec<PathBuf>,
    /// Our config and our data, which no key reveals.
    pub private: Vec<PathBuf>,
    /// The directories in which this thread may work.
    pub roots: Vec<PathBuf>,
}
