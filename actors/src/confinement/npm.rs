//! npm keeps its tokens in the same file as the address of its registry. An agent gets a copy without them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::agent::Launch;

pub const CONFIG_VARIABLE: &str = "NPM_CONFIG_USERCONFIG";

const NO_SECRETS: [&str; 6] = ["registry", "proxy", "https-proxy", "noproxy", "cafile", "strict-ssl"];

/// Writes the copy into `dir`, if the user has such a file.
pub fn copy_config(launch: &Launch, dir: &Path) -> io::Result<PathBuf> {
    let config = fs::read_to_string(launch.home().join(".npmrc"))?;
    let is_no_secret = |line: &&str| {
        // The key of a scope's registry is `@scope:registry`, and an address with an `@` holds a password.
        line.split_once('=').is_some_and(|(key, value)| {
            key.trim().rsplit(':').next().is_some_and(|key| NO_SECRETS.contains(&key)) && !value.contains('@')
        })
    };
    let copy = dir.join("npmrc");
    fs::write(&copy, config.lines().filter(is_no_secret).collect::<Vec<_>>().join("\n"))?;
    Ok(copy)
}
