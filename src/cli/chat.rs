//! `threadkeeper chat`: through the bridge that is running, or else as a bridge of its own.

use std::io::IsTerminal;

use anyhow::anyhow;

use super::run;
use crate::admin::{FrontEnd, Instance, views};
use crate::bridge::control::{self, ChatRequest, Request};
use crate::bridge::{Inbox, LocalThreads, Outlets, new_thread};
use crate::config::Config;
use crate::frontend::terminal::{self, Terminal, console};

#[derive(clap::Args)]
pub struct Chat {
    /// A thread to join, by its id, the start of its id or a link [default: the project's own in this terminal]
    thread: Option<String>,
    /// [default: the project that holds the current directory, or else the first]
    #[arg(long, conflicts_with = "thread")]
    project: Option<String>,
}

impl Chat {
    pub async fn run(self, config: Config) -> anyhow::Result<()> {
        let project = terminal::project(&config, self.project.as_deref())?;
        let request = ChatRequest {
            thread: self.thread.map(|name| views::find_thread(&views::open(&config)?, &name)).transpose()?,
            project: project.name.clone(),
            work_dir: project.work_dir.clone(),
            is_interactive: std::io::stdin().is_terminal(),
            has_colours: std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none(),
        };
        match control::open(&control::path(&config.data_dir), Request::Chat(request.clone())).await? {
            Some((reply, bridge)) => {
                eprintln!("{}", reply.map_err(|error| anyhow!(error))?.as_str().unwrap_or_default());
                console::lend_to(bridge).await
            }
            None => run_alone(config, request).await,
        }
    }
}

async fn run_alone(config: Config, request: ChatRequest) -> anyhow::Result<()> {
    let (project, journal) = (config.project(&request.project), config.journal()?.open()?);
    let threads = journal.read(|reader| reader.notes(new_thread::LOCAL_THREADS)).await?;
    let thread =
        request.thread.unwrap_or(new_thread::local_thread(&terminal::key_of(&config, project), &threads));
    let instance = Instance::new(FrontEnd::Terminal, &config, &journal);
    let outlets = Outlets { chat_service: None, local: LocalThreads::Only(thread) };
    let (bridge, _tools) = run::start_bridge(config, journal, outlets).await?;
    instance.attach(&bridge, None);
    let terminal = Terminal::open(Inbox::new(bridge), request).await?;
    eprintln!("{}", terminal.greeting());
    run::run(&instance, terminal.converse(&console::Stdio::default())).await
}
