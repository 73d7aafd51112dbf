//! Shell completions and man pages, made from the command line's own definition.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use clap::CommandFactory;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man {
        /// Write it to this directory instead, with a page for each command
        dir: Option<PathBuf>,
    },
}

impl Command {
    pub fn print(self) -> anyhow::Result<()> {
        let mut text = Vec::new();
        match self {
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut public(), "threadkeeper", &mut text)
            }
            Self::Man { dir: None } => clap_mangen::Man::new(public()).render(&mut text)?,
            Self::Man { dir: Some(dir) } => std::fs::create_dir_all(&dir)
                .and_then(|()| clap_mangen::generate_to(public(), &dir))
                .with_context(|| format!("cannot write to {}", dir.display()))?,
        }
        Ok(std::io::stdout().write_all(&text)?)
    }
}

/// The command line without its hidden commands, which completion scripts would offer all the same.
fn public() -> clap::Command {
    let all = super::Cli::command();
    clap::Command::new("threadkeeper")
        .version(env!("CARGO_PKG_VERSION"))
        .about(all.get_about().cloned().unwrap_or_default())
        .subcommand_required(true)
        .disable_help_subcommand(true)
        .args(all.get_arguments().cloned())
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()).cloned())
}
