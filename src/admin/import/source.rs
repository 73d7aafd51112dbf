//! Finding and reading cc-connect's files.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};

use super::plan::{self, Files, Options, Plan};
use crate::config::{self, expand_home};

/// Of all the files together.
const MAX_BYTES: u64 = 512 << 20;
const STATE_DIRS: [&str; 5] = ["", "sessions", "projects", "crons", "timers"];

/// Looks where cc-connect does.
pub fn locate(given: Option<PathBuf>) -> anyhow::Result<PathBuf> {
    let here = || Some(PathBuf::from("config.toml")).filter(|file| config::is_cc_connects_file(file));
    let file = given.or_else(here).unwrap_or_else(|| expand_home("~/.cc-connect/config.toml").into());
    ensure!(
        file.is_file(),
        "there is no file {}\nhelp: name cc-connect's config with `--config`",
        file.display()
    );
    Ok(std::path::absolute(file)?)
}

pub fn read(file: &Path, project: Option<&str>) -> anyhow::Result<Plan> {
    let mut budget = MAX_BYTES;
    let config = bytes(file, &mut budget)?;
    let explain = |problem| anyhow!("nothing was imported from {}: {problem}", file.display());
    let unset = std::cell::OnceCell::new();
    let resolve = |path: &str| {
        let expanded = config::expand(path).map_err(|problem| unset.set(problem)).unwrap_or_default();
        file.with_file_name("")
            .join(expanded)
            .components()
            .collect::<PathBuf>()
            .to_string_lossy()
            .into_owned()
    };

    let data_dir = PathBuf::from(resolve(&plan::data_dir(&config).map_err(explain)?));
    let mut files = Files::new();
    for dir in STATE_DIRS.into_iter().filter(|dir| data_dir.join(dir).is_dir()) {
        for entry in data_dir
            .join(dir)
            .read_dir()
            .with_context(|| format!("cannot read {}", data_dir.join(dir).display()))?
        {
            let name = Path::new(dir).join(entry?.file_name());
            if name.extension().is_some_and(|extension| extension == "json") && data_dir.join(&name).is_file()
            {
                files.insert(name.to_string_lossy().into_owned(), bytes(&data_dir.join(name), &mut budget)?);
            }
        }
    }
    let mut plan = plan::plan(&config, &files, &Options { project, resolve: &resolve }).map_err(explain)?;
    if files.is_empty() {
        plan.left_out.push(format!("conversations and jobs: {} holds none", data_dir.display()));
    }
    unset.get().map_or(Ok(plan), |problem| Err(explain(problem.clone())))
}

fn bytes(file: &Path, budget: &mut u64) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let reading = std::fs::File::open(file).and_then(|file| file.take(*budget).read_to_end(&mut bytes));
    *budget -= reading.with_context(|| format!("cannot read {}", file.display()))? as u64;
    ensure!(
        *budget > 0,
        "cc-connect's files come to over 512 MiB\nhelp: move away the sessions of other projects"
    );
    Ok(bytes)
}
