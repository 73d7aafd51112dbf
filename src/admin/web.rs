//! `threadkeeper web`.

use std::io::Write;

use anyhow::{Context, anyhow};

use crate::bridge::control::{self, Request};
use crate::bridge::sign_in::LINK_LIFE;
use crate::config::Config;
use crate::render::plain::count;

#[derive(clap::Args)]
pub struct Web {
    /// End everybody's sign-ins and unused links instead
    #[arg(long)]
    revoke: bool,
}

impl Web {
    pub async fn run(self, config: &Config) -> anyhow::Result<()> {
        let help = format!(
            "help: put `[web]` and `listen = 8765` in {}, and start `threadkeeper serve`",
            config.source.file().display()
        );
        let request = if self.revoke { Request::RevokeSignIns {} } else { Request::SignIn {} };
        let reply = control::ask(&config.data_dir, &request)
            .await?
            .with_context(|| format!("no bridge is running\n{help}"))?;
        let reply = reply.map_err(|problem| anyhow!(problem))?;
        if let Some(ended) = reply.as_u64() {
            return Ok(writeln!(std::io::stdout(), "Ended {}.", count(ended, "sign-in"))?);
        }
        let link = reply.as_str().with_context(|| format!("the running bridge has no console\n{help}"))?;
        eprintln!(
            "This link works once, within {} minutes. Whoever opens it is an admin.",
            LINK_LIFE.as_secs() / 60
        );
        Ok(writeln!(std::io::stdout(), "{link}")?)
    }
}
