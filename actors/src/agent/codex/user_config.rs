//! The part of Codex's `config.toml` that our own settings must add to, and not replace.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::agent::Launch;

const MAX_FILE: u64 = 4 << 20;

/// Read from the user's file before a start, and from Codex, which merges it with other layers, afterwards.
#[derive(Default, Deserialize)]
pub struct UserConfig {
    pub developer_instructions: Option<String>,
    pub sandbox_mode: Option<SandboxMode>,
    pub sandbox_workspace_write: Option<WorkspaceWrite>,
    /// The name of a permission profile. It outranks `sandbox_mode`.
    pub default_permissions: Option<String>,
    pub permissions: Option<BTreeMap<String, Profile>>,
    pub mcp_servers: Option<BTreeMap<String, McpServer>>,
    pub projects: Option<BTreeMap<PathBuf, Project>>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SandboxMode {
    ReadOnly,
    WorkspaceWrite,
    DangerFullAccess,
}

#[derive(Deserialize)]
pub struct WorkspaceWrite {
    pub network_access: Option<bool>,
}

#[derive(Deserialize)]
pub struct Profile {
    pub extends: Option<String>,
    pub workspace_roots: Option<BTreeMap<String, bool>>,
    pub filesystem: Option<Filesystem>,
    pub network: Option<Network>,
}

#[derive(Deserialize)]
pub struct Filesystem {
    pub glob_scan_max_depth: Option<u64>,
    /// By path, glob, or a name such as `:root`.
    #[serde(flatten)]
    pub entries: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Entry {
    Whole(Access),
    /// By relative path or glob, where `.` is the whole.
    Parts(BTreeMap<String, Access>),
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    #[serde(alias = "none")]
    Deny,
    Read,
    Write,
}

#[derive(Deserialize)]
pub struct Network {
    pub enabled: Option<bool>,
    pub domains: Option<BTreeMap<String, IgnoredAny>>,
}

#[derive(Deserialize)]
pub struct McpServer {
    /// The tools that have settings of their own.
    pub tools: Option<BTreeMap<String, IgnoredAny>>,
}

#[derive(Deserialize)]
pub struct Project {
    pub trust_level: Option<String>,
}

impl UserConfig {
    pub fn load(launch: &Launch) -> io::Result<Self> {
        let path = codex_home(launch).join("config.toml");
        let invalid = |why: &str| io::Error::other(format!("{} cannot be read: {why}", path.display()));
        match read_regular_file(&path) {
            Ok(text) => toml::from_str(&text).map_err(|error| invalid(error.message())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(invalid(&error.to_string())),
        }
    }
}

pub fn codex_home(launch: &Launch) -> PathBuf {
    launch.configured_dir("CODEX_HOME", ".codex")
}

/// An agent may have put a pipe or a device in the file's place.
pub fn read_regular_file(path: &Path) -> io::Result<String> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.len() > MAX_FILE {
        return Err(io::Error::other("it is too large, or no regular file"));
    }
    io::read_to_string(file.take(MAX_FILE))
}
