//! Codex's permission profiles: what its own sandbox lets a command read and write.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::user_config::{Access, Entry, SandboxMode, UserConfig};

pub const READ_ONLY: &str = ":read-only";
pub const WORKSPACE: &str = ":workspace";
pub const FULL_ACCESS: &str = ":danger-full-access";

/// A command that one of the user's rules allows runs outside Codex's sandbox, unless some path is denied.
const ANY_DENIED_PATH: &str = "/nonexistent/threadkeeper";

/// A profile, merged with those that it extends.
#[derive(Default)]
pub struct Flattened<'a> {
    /// The built-in profile at the root, if there is one. Without one, only what is listed can be read.
    pub base: Option<&'a str>,
    /// By a path and a part of it, where `.` is the whole.
    pub entries: BTreeMap<(&'a str, &'a str), Access>,
    pub limits_network: bool,
    workspace_roots: BTreeMap<&'a str, bool>,
    glob_scan_max_depth: Option<u64>,
}

impl<'a> Flattened<'a> {
    /// The profile that the user has chosen. The error is the name of one that `config` does not define.
    pub fn chosen_in(config: &'a UserConfig) -> Result<Self, &'a str> {
        let mut next = Some(config.default_permissions.as_deref().unwrap_or(match config.sandbox_mode {
            Some(SandboxMode::ReadOnly) => READ_ONLY,
            Some(SandboxMode::WorkspaceWrite) => WORKSPACE,
            Some(SandboxMode::DangerFullAccess) | None => FULL_ACCESS,
        }));
        // Each is taken out as it is used, so that a cycle ends.
        let mut unused: BTreeMap<_, _> =
            config.permissions.iter().flatten().map(|(name, profile)| (name.as_str(), profile)).collect();
        let mut chain = Vec::new();
        while let Some(name) = next.filter(|name| ![READ_ONLY, WORKSPACE, FULL_ACCESS].contains(name)) {
            let profile = unused.remove(name).ok_or(name)?;
            next = profile.extends.as_deref();
            chain.push(profile);
        }

        let mut flat = Self { base: next, ..Self::default() };
        let (mut is_offline, mut filters_domains) = (None, false);
        for profile in chain.into_iter().rev() {
            let roots = profile.workspace_roots.iter().flatten();
            flat.workspace_roots.extend(roots.map(|(root, is_on)| (root.as_str(), *is_on)));
            if let Some(network) = &profile.network {
                is_offline = network.enabled.map(|enabled| !enabled).or(is_offline);
                filters_domains |= network.domains.is_some();
            }
            if let Some(filesystem) = &profile.filesystem {
                flat.glob_scan_max_depth = filesystem.glob_scan_max_depth.or(flat.glob_scan_max_depth);
                filesystem.entries.iter().for_each(|(path, entry)| flat.add(path, entry));
            }
        }
        Ok(Self { limits_network: is_offline == Some(true) || filters_domains, ..flat })
    }

    fn add(&mut self, path: &'a str, entry: &'a Entry) {
        match entry {
            Entry::Whole(access) => self.entries.extend([((path, "."), *access)]),
            Entry::Parts(parts) => {
                self.entries.extend(parts.iter().map(|(part, access)| ((path, part.as_str()), *access)));
            }
        }
    }

    /// A profile that reads no more than this one, writes nothing, has no network, and cannot be left.
    pub fn read_only(&self) -> Value {
        let mut parts: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for ((path, part), access) in &self.entries {
            parts.entry(*path).or_default().insert(*part, Access::Read.min(*access));
        }
        let mut filesystem = json!({ ANY_DENIED_PATH: Access::Deny });
        for (path, parts) in parts {
            // Globs, and most names such as `:root`, cannot have parts.
            filesystem[path] =
                parts.get(".").filter(|_| parts.len() == 1).map_or(json!(parts), |it| json!(it));
        }
        if let Some(depth) = self.glob_scan_max_depth {
            filesystem["glob_scan_max_depth"] = depth.into();
        }
        let mut profile = json!({ "filesystem": filesystem, "workspace_roots": self.workspace_roots });
        if self.base.is_some() {
            profile["extends"] = READ_ONLY.into();
        }
        profile
    }
}
