//! Where a config comes from.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, anyhow};

use super::values::{Template, expand_home};
use super::{Config, parse};

/// All that a config is read from, fixed at start-up so that a reload reads the same.
#[derive(Clone)]
pub struct Source {
    /// As given by `--config`. Without it the default file is read, if there is one.
    pub path: Option<PathBuf>,
    pub current_dir: PathBuf,
    /// The path that we were started by. An upgrade may since have replaced the file, or moved a link.
    pub own_binary: PathBuf,
}

impl Source {
    pub fn new(path: Option<PathBuf>) -> anyhow::Result<Self> {
        let current_dir = std::env::current_dir().context("the current directory is gone")?;
        let running = std::env::current_exe()?;
        let started_by = std::env::args_os().next().and_then(|name| find_program(name, None));
        let own_binary = started_by.filter(|it| it.canonicalize().ok() == running.canonicalize().ok());
        Ok(Self {
            path: path.map(|path| current_dir.join(path).components().collect()),
            current_dir,
            own_binary: own_binary.unwrap_or(running),
        })
    }

    /// Where the config file is, or would be.
    pub fn file(&self) -> PathBuf {
        let default = || base_dir("XDG_CONFIG_HOME", "~/.config").join("threadkeeper/config.toml");
        self.path.clone().unwrap_or_else(default)
    }

    fn text(&self) -> anyhow::Result<String> {
        let path = self.file();
        if self.path.is_some() || path.exists() { parse::read(&path) } else { Ok(String::new()) }
    }

    pub fn load(&self) -> anyhow::Result<Config> {
        self.load_text(&self.text()?)
    }

    /// The config that the file would give if it held `text`.
    pub fn load_text(&self, text: &str) -> anyhow::Result<Config> {
        let file = self.file();
        let path = file.display();
        let tables = parse::parse(text).map_err(|problem| match shlex::try_quote(&path.to_string()) {
            Ok(quoted) if parse::is_cc_connects(text) => anyhow!(
                "{path} is a config of cc-connect's\n\
                 help: convert it with `threadkeeper import cc-connect --config {quoted}`"
            ),
            _ => anyhow!("{path}{problem}"),
        })?;
        Config::resolve(tables, self)
            .map_err(|problem| anyhow!("{path}: {}", parse::without_secrets(problem)))
    }

    /// Creates the file, for its owner's eyes only. It never replaces one.
    pub fn create(&self, text: &str) -> anyhow::Result<()> {
        let path = self.file();
        let dir = path.parent().unwrap_or(&path);
        let creating = || {
            std::fs::create_dir_all(dir)?;
            let mut draft = tempfile::NamedTempFile::new_in(dir)?;
            draft.write_all(text.as_bytes())?;
            draft.persist_noclobber(&path)?.sync_all()?;
            File::open(dir)?.sync_all()
        };
        creating().with_context(|| format!("cannot create {}", path.display()))
    }

    /// The environment variables that the file names, comments aside.
    pub fn variables(&self) -> anyhow::Result<BTreeSet<String>> {
        let values = self.text()?.parse::<toml::Table>().unwrap_or_default().to_string();
        Ok(Template(values).variables().map(str::to_owned).collect())
    }
}

/// One of the XDG base directories.
pub fn base_dir(variable: &str, default: &str) -> PathBuf {
    let set = std::env::var_os(variable).map(PathBuf::from).filter(|dir| dir.is_absolute());
    set.unwrap_or_else(|| expand_home(default).into())
}

/// The file that a shell would run for `name`, looking in `search_path` or else in our own PATH.
pub(super) fn find_program(name: impl AsRef<OsStr>, search_path: Option<OsString>) -> Option<PathBuf> {
    let found = which::which_in(
        name,
        search_path.or_else(|| std::env::var_os("PATH")),
        std::env::current_dir().ok()?,
    );
    std::path::absolute(found.ok()?).ok()
}
