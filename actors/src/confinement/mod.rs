//! From the config and one program's needs to the policy of its sandbox.

pub(crate) mod npm;
mod places;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use threadkeeper_journal::{ExitCause, private_dir};

pub use self::places::CREDENTIAL_VARIABLES;
use self::places::{CACHES, MADE_ON_DEMAND, NO_SECRETS, SECRETS, SHARED_TEMP_DIRS};
use crate::agent::{Footprint, Launch};
use crate::sandbox::{Access, Enforcer, Policy, git, real_path};

/// One program, as the sandbox sees it.
pub struct Profile<'a> {
    pub enforcer: Enforcer,
    /// Its command, environment, directory and [`Paths`].
    pub launch: &'a Launch,
    pub footprint: &'a Footprint,
    /// What of ours it may read.
    pub lent: &'a [PathBuf],
    pub temp_dir: &'a Path,
}

impl Profile<'_> {
    pub fn policy(&self) -> Result<Policy, ExitCause> {
        let (paths, footprint) = (&self.launch.sandbox_paths, self.footprint);
        let mut policy = Policy::default();
        self.hide_secrets(&mut policy);
        self.open_caches(&mut policy);
        for state in footprint.state_dirs.iter().chain(&footprint.state_files) {
            self.open(&mut policy, state, Access::Write);
        }
        self.reveal_what_is_no_secret(&mut policy);
        paths.hidden.iter().for_each(|path| policy.set(path, Access::Hidden));
        paths.visible.iter().for_each(|path| self.open(&mut policy, path, Access::Read));
        paths.writable.iter().for_each(|path| self.open(&mut policy, path, Access::Write));
        paths.private.iter().for_each(|path| policy.set(path, Access::Hidden));

        let dir = self.open_directory(&mut policy)?;
        if footprint.read_only {
            policy.freeze(&dir);
        } else {
            git::grant(&mut policy, &dir, self.enforcer, &paths.writable);
        }
        footprint.denied.iter().for_each(|path| policy.set(path, Access::Hidden));
        if self.enforcer.can_guard() {
            let guarded = footprint.settings.iter().filter(|path| !paths.writable.contains(path));
            guarded.for_each(|path| policy.limit(path, Access::Read));
            // In a user namespace these seem to be a stranger's, and ssh refuses to run.
            policy.limit("/etc/ssh/ssh_config.d", Access::Hidden);
        }

        let ssh_agent = self.launch.variable("SSH_AUTH_SOCK").map(PathBuf::from);
        self.lent.iter().chain(&ssh_agent).for_each(|path| self.open(&mut policy, path, Access::Read));
        policy.set(self.temp_dir, Access::Write);
        policy.temp_dir = real_path(self.temp_dir);
        self.hide_shared_temp_dirs(&mut policy, paths.visible.iter().chain(&ssh_agent));
        ssh_agent.filter(|socket| socket.is_symlink()).inspect(|link| policy.show(link));
        Ok(policy)
    }

    /// Makes the directories that the program would make by itself, if it could write in the user's home.
    pub fn provide_dirs(&self) {
        let caches = MADE_ON_DEMAND.iter().map(|cache| self.launch.home().join(cache));
        for dir in caches.chain(self.footprint.state_dirs.iter().cloned()).filter(|dir| !dir.exists()) {
            // Without it the program fails, and says which directory it missed.
            let _ = private_dir(&dir);
        }
        for (file, blank) in self.footprint.blank_settings.iter().filter(|_| self.enforcer.can_guard()) {
            let _ = fs::File::create_new(file).and_then(|mut file| file.write_all(blank.as_bytes()));
        }
    }

    /// Raises the access to `path`, unless that leads through a link which an agent may have made.
    fn open(&self, policy: &mut Policy, path: &Path, access: Access) {
        let roots = || self.launch.sandbox_paths.roots.iter().chain([&self.launch.dir]);
        let is_agents = |dir: &Path| {
            policy.access(dir) == Access::Write
                || roots().any(|root| real_path(dir).starts_with(real_path(root)))
        };
        // With a slash at its end, a link would pass for the directory that it leads to.
        let path = &path.components().collect::<PathBuf>();
        if path.ancestors().any(|link| link.is_symlink() && link.parent().is_some_and(is_agents)) {
            tracing::warn!(?path, "the sandbox follows no link in a place where an agent can write");
        } else if access == Access::Write {
            policy.set(path, access);
        } else {
            policy.reveal(path);
        }
    }

    /// An agent can be given a home of its own, and the bridge's then has secrets too.
    fn hide_secrets(&self, policy: &mut Policy) {
        let config_dir = self.launch.configured_dir("XDG_CONFIG_HOME", ".config");
        for home in env::home_dir().into_iter().chain([self.launch.home()]) {
            for secret in SECRETS {
                policy.set(home.join(secret), Access::Hidden);
                secret
                    .strip_prefix(".config/")
                    .inspect(|name| policy.set(config_dir.join(name), Access::Hidden));
            }
        }
        self.launch.variable("XDG_RUNTIME_DIR").inspect(|dir| policy.set(dir, Access::Hidden));
    }

    fn reveal_what_is_no_secret(&self, policy: &mut Policy) {
        for home in env::home_dir().into_iter().chain([self.launch.home()]) {
            let keys = fs::read_dir(home.join(".ssh")).into_iter().flatten().flatten().map(|key| key.path());
            let public_keys = keys.filter(|key| key.extension().is_some_and(|extension| extension == "pub"));
            NO_SECRETS.iter().map(|path| home.join(path)).chain(public_keys).for_each(|it| policy.show(&it));
        }
        // Version managers such as fnm keep their links in the runtime directory.
        let search_path = self.launch.variable("PATH").unwrap_or_default();
        let runtime_dir = self.launch.variable("XDG_RUNTIME_DIR").unwrap_or("/run/user".into());
        for dir in env::split_paths(&search_path).filter(|dir| dir.starts_with(&runtime_dir)) {
            policy.show(dir.ancestors().filter(|it| it.is_symlink()).last().unwrap_or(&dir));
        }
    }

    fn open_caches(&self, policy: &mut Policy) {
        for (variable, usual, parts) in CACHES {
            let dir = self.launch.configured_dir(variable, usual);
            let caches = parts.iter().map(|part| dir.join(part)).filter(|cache| cache.is_absolute());
            caches.for_each(|cache| self.open(policy, &cache, Access::Write));
        }
        if let Some(dir) = self.launch.variable("CARGO_TARGET_DIR").filter(|dir| dir.starts_with('/')) {
            self.open(policy, dir.as_ref(), Access::Write);
        }
    }

    /// A directory in a project opens nothing that the project hides, and an agent may have made it a link.
    fn open_directory(&self, policy: &mut Policy) -> Result<PathBuf, ExitCause> {
        let (named, roots) = (&self.launch.dir, &self.launch.sandbox_paths.roots);
        let dir = real_path(named);
        let hidden_at =
            policy.decisive(&dir).filter(|(_, access)| *access == Access::Hidden).map(|(at, _)| at);
        let opens = |root: &PathBuf| dir.starts_with(root) && hidden_at.is_none_or(|at| root.starts_with(at));
        let root = roots.iter().map(|root| real_path(root)).filter(opens).min();
        let is_in_project =
            roots.iter().any(|root| named.starts_with(root) || named.starts_with(real_path(root)));
        if root.is_none() && (is_in_project || hidden_at.is_some()) {
            return Err(ExitCause::DirForbidden { dir: dir.display().to_string() });
        }
        // The rest of its repository, when that is in one of our worktrees.
        root.inspect(|root| policy.reveal(root));
        policy.set(&dir, Access::Write);
        Ok(dir)
    }

    /// An entry of such a directory stays in sight if something that the program needs is in it.
    /// The `named` paths stay in sight by themselves.
    fn hide_shared_temp_dirs<'p>(
        &self,
        policy: &mut Policy,
        named: impl Iterator<Item = &'p PathBuf> + Clone,
    ) {
        let search_path = self.launch.variable("PATH").unwrap_or_default();
        let words = self.launch.command.iter().chain(self.launch.env.values()).map(PathBuf::from);
        let granted =
            policy.rules().filter(|(_, access)| *access > Access::Hidden).map(|(path, _)| path.into());
        let needed =
            granted.chain(words).chain(env::split_paths(&search_path)).chain(self.lent.iter().cloned());
        let needed: Vec<_> = needed.chain([self.launch.home()]).filter(|path| path.is_absolute()).collect();
        for shared in SHARED_TEMP_DIRS.map(|dir| real_path(dir.as_ref())) {
            if policy.decisive(&shared).is_some() {
                continue;
            }
            policy.set(&shared, Access::Hidden);
            for path in needed.iter().flat_map(|path| [path.clone(), real_path(path)]) {
                let entry = path.ancestors().find(|entry| entry.parent() == Some(&shared));
                if let Some(entry) = entry.filter(|entry| {
                    policy.decisive(entry) == Some((&shared, Access::Hidden)) && !entry.is_symlink()
                }) {
                    policy.reveal(entry);
                }
            }
            for path in named.clone() {
                if policy.decisive(&real_path(path)) == Some((&shared, Access::Hidden)) {
                    self.open(policy, path, Access::Read);
                }
            }
        }
    }
}

impl Launch {
    /// The policy under which the agent would start now. `None` if the sandbox is off.
    pub fn preview_policy(&self) -> Result<Option<Policy>, ExitCause> {
        let Some(enforcer) = self.sandbox else { return Ok(None) };
        let failed = |error: std::io::Error| ExitCause::CannotStart { error: error.to_string() };
        // What the agent would get of ours goes to a scratch directory.
        let scratch = tempfile::tempdir().map_err(failed)?;
        let temp_dir = scratch.path();
        let launch = &Launch { state_dir: temp_dir.into(), assets_dir: temp_dir.into(), ..self.clone() };
        let footprint = &(launch.dialect.driver().prepare)(launch).map_err(failed)?.footprint;
        Profile { enforcer, launch, footprint, lent: &[], temp_dir }.policy().map(Some)
    }
}
