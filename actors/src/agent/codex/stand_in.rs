//! Under Landlock, Codex's sandbox cannot start. Ours then holds it to the user's settings for that sandbox.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use threadkeeper_journal::Restriction;

use super::profile::{FULL_ACCESS, Flattened, WORKSPACE};
use super::user_config::{Access, UserConfig};
use super::wire::{ConfigRead, LayerName};
use crate::agent::Launch;

/// What our sandbox has to enforce beyond its usual policy.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct StandIn {
    pub read_only: bool,
    pub denied: BTreeSet<PathBuf>,
}

impl StandIn {
    /// For the config in the user's own file.
    pub fn new(config: &UserConfig, launch: &Launch) -> Result<Self, Restriction> {
        check_network(config)?;
        Self::for_files(config, launch)
    }

    /// Our sandbox was made from the user's own file. Only Codex can tell what its other layers add.
    pub fn verify(read: &ConfigRead, launch: &Launch) -> Result<(), Restriction> {
        let mut enforced = Self::default();
        for layer in read.layers.iter().flatten().filter(|layer| layer.disabled_reason.is_none()) {
            check_network(&layer.config)?;
            if layer.name == (LayerName::User { profile: None }) {
                enforced = Self::for_files(&layer.config, launch)?;
            }
        }
        let wanted = Self::for_files(&read.config, launch)?;
        let is_read_only = enforced.read_only || launch.permissions.read_only;
        if wanted.denied.is_subset(&enforced.denied) && (is_read_only || !wanted.read_only) {
            return Ok(());
        }
        Err(own_sandbox(if read.config.default_permissions.is_some() {
            "default_permissions"
        } else {
            "sandbox_mode"
        }))
    }

    fn for_files(config: &UserConfig, launch: &Launch) -> Result<Self, Restriction> {
        let profile =
            Flattened::chosen_in(config).map_err(|name| own_sandbox(&format!("permissions.{name}")))?;
        let name = config.default_permissions.as_deref().unwrap_or_default();
        let unenforceable = |key: &str| own_sandbox(&format!("permissions.{name}.{key}"));
        if profile.limits_network {
            return Err(unenforceable("network"));
        }

        // The access to each path, of which the deepest decides.
        let mut paths = match profile.base {
            Some(FULL_ACCESS | WORKSPACE) => {
                vec![("/".into(), Access::Read), (launch.dir.clone(), Access::Write)]
            }
            Some(_) => vec![("/".into(), Access::Read)],
            None => Vec::new(),
        };
        for ((path, part), access) in &profile.entries {
            match plain_path(path, part, launch) {
                Some(path) => paths.push((path, *access)),
                None if *access == Access::Deny => return Err(unenforceable("filesystem")),
                None => {}
            }
        }
        let access_to = |path: &Path| {
            let above = paths.iter().filter(|(above, _)| path.starts_with(above));
            above.max_by_key(|(above, _)| above.components().count()).map_or(Access::Deny, |(_, it)| *it)
        };
        let with = |wanted| paths.iter().filter(move |(_, access)| *access == wanted).map(|(path, _)| path);
        let read_only = access_to(&launch.dir) != Access::Write;
        // Landlock grants whole trees, so it can take nothing out of the one that the agent writes to.
        let is_carved_out = |path: &PathBuf| *path != launch.dir && path.starts_with(&launch.dir);
        let has_carve_out = !read_only && with(Access::Read).chain(with(Access::Deny)).any(is_carved_out);
        if has_carve_out || access_to("/".as_ref()) == Access::Deny {
            return Err(unenforceable("filesystem"));
        }
        Ok(Self { read_only, denied: with(Access::Deny).cloned().collect() })
    }
}

/// Our sandbox leaves the network open, as Codex itself needs it.
fn check_network(config: &UserConfig) -> Result<(), Restriction> {
    match config.sandbox_workspace_write.as_ref().and_then(|it| it.network_access) {
        Some(false) => Err(own_sandbox("sandbox_workspace_write.network_access")),
        Some(true) | None => Ok(()),
    }
}

/// `None` for a glob, and for a name that stands for no one path.
fn plain_path(path: &str, part: &str, launch: &Launch) -> Option<PathBuf> {
    let whole = match path {
        _ if [path, part].iter().any(|it| it.contains(['*', '?', '[', '{'])) => return None,
        ":root" => "/".into(),
        ":workspace_roots" | ":project_roots" => launch.dir.clone(),
        _ if let Ok(in_home) = Path::new(path).strip_prefix("~") => launch.home().join(in_home),
        _ => Some(PathBuf::from(path)).filter(|path| path.is_absolute())?,
    };
    Some(whole.join(part).components().collect())
}

fn own_sandbox(setting: &str) -> Restriction {
    Restriction::OwnSandbox { setting: setting.into() }
}
