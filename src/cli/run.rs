//! The commands that run a bridge, and the one that ends it.

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use rustix::process::Pid;
use threadkeeper_actors::keeper::Home;
use threadkeeper_actors::{Task, platform};
use threadkeeper_journal::Error;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use crate::bridge::Bridge;
use crate::config::{Config, DEMO};
use crate::control::{self, Ending};
use crate::operations::{FrontEnd, Instance, monitoring, restart};
use crate::service::notify;
use crate::terminal::Terminal;
use crate::{discord, hosts, upkeep};

const STOP_PATIENCE: Duration = Duration::from_mins(1);

pub fn check(config: &Config) -> anyhow::Result<()> {
    config.discord.token()?;
    config.require_agents()?;
    writeln!(std::io::stdout(), "{}", config.outline())?;
    config.projects.iter().try_for_each(|project| project.sandbox.describe().map(drop))
}

pub async fn serve(config: Config) -> anyhow::Result<()> {
    let token = config.discord.token()?;
    config.require_agents()?;
    let _collector = restart::collect_inherited_keepers()?;
    let journal = config.journal()?.join()?;
    let instance = Instance::new(FrontEnd::Discord, &config, &journal);
    let _monitoring = monitoring::start(config.monitoring, &instance).await?;
    let _watchdog = notify::feed_watchdog(&instance);
    let front_end = async {
        hosts::join(&journal, &config).await?;
        let chat = Arc::new(discord::Postponed::default());
        let bridge = Bridge::start(config, journal, chat.clone()).await?;
        instance.attach(&bridge, None);
        let config = bridge.config();
        let api = discord::log_in(&config, &token).await?;
        chat.fulfil(api.clone());
        tracing::info!("To add the bot to a server, open {}", api.identity.invite_link());
        for project in &config.projects {
            let sandbox = project.sandbox.describe().inspect_err(|error| tracing::error!("{error}")).ok();
            tracing::info!(project = project.name, agent = project.agent, dir = %project.work_dir.display(), sandbox, "serving");
        }
        instance.attach(&bridge, Some(&api));
        notify::ready();
        match discord::serve(bridge, api, token).await? {}
    };
    run(&instance, front_end).await
}

pub async fn chat(config: Config, project: Option<String>) -> anyhow::Result<()> {
    let names = || config.projects.iter().map(|project| project.name.as_str()).collect::<Vec<_>>().join(", ");
    let project = match &project {
        Some(name) => config
            .projects
            .iter()
            .find(|project| project.name == *name)
            .with_context(|| format!("there is no project `{name}`; the projects are {}", names()))?,
        None => config
            .projects
            .iter()
            .find(|project| config.source.current_dir.starts_with(&project.work_dir))
            .unwrap_or(&config.projects[0]),
    };
    let journal = config.journal()?.open()?;
    let terminal = Terminal::open(&journal, &config, project).await?;
    let (thread, dir, agent) =
        (terminal.stream(), project.work_dir.display(), project.agent.as_deref().unwrap_or(DEMO));
    eprintln!("Thread {thread} in {dir}, process {}. New conversations run on {agent}.", std::process::id());
    eprintln!("Type a message, or /help. Ctrl-D leaves.");

    let project = project.name.clone();
    let instance = Instance::new(FrontEnd::Terminal, &config, &journal);
    let bridge = Bridge::start(config, journal, terminal.clone()).await?;
    instance.attach(&bridge, None);
    bridge.hub.open_except(HashSet::new()).await;
    let front_end = async { Ok(terminal.converse(&bridge, &project).await?) };
    run(&instance, front_end).await
}

/// Runs `front_end` until it is done, or something asks the bridge to end.
async fn run(
    instance: &Arc<Instance>,
    front_end: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<()> {
    let (end, mut asked) = mpsc::channel(1);
    let listener =
        control::listen(&instance.data_dir).context("cannot open the control socket in `data_dir`")?;
    let _control = Task::spawn(control::serve(listener, instance.clone(), end));
    let member = instance.clone();
    let (oust, mut ousted) = mpsc::channel(1);
    let attending =
        Task::spawn(async move { drop(oust.try_send(hosts::attend(member.bridge.wait().await).await)) });
    let keeping = instance.clone();
    let _retention =
        Task::spawn(async move { upkeep::enforce_retention(keeping.bridge.wait().await.clone()).await });
    let [mut terminate, mut interrupt, mut hangup] =
        [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?, signal(SignalKind::hangup())?];

    let ending = {
        let mut front_end = std::pin::pin!(front_end);
        loop {
            tokio::select! {
                // After an error the turns go on, as they do after a crash.
                done = &mut front_end => break done.map(|()| Ending::Stop)?,
                Some(ending) = asked.recv() => match ending {
                    Ending::Restart => restart::become_new_binary(&instance.source),
                    ending => break ending,
                },
                Some(error) = ousted.recv() => return Err(error.into()),
                _ = terminate.recv() => break Ending::Detach,
                _ = interrupt.recv() => break Ending::Stop,
                _ = hangup.recv() => match instance.bridge.get().map(|bridge| bridge.reload()) {
                    Some(Ok(())) => tracing::info!("reloaded the config"),
                    Some(Err(error)) => tracing::error!("the old config stays in force: {error:#}"),
                    None => tracing::warn!("the config cannot be reloaded before Discord has answered; restart instead"),
                },
            }
        }
    };
    if ending == Ending::Stop {
        tracing::info!("ending the agents");
        match instance.bridge.get() {
            Some(bridge) => {
                bridge.end_agents().await;
                drop(attending);
                hosts::leave(bridge).await;
            }
            None => end_keepers(&instance.data_dir).await,
        }
    }
    Ok(())
}

async fn end_keepers(data_dir: &std::path::Path) {
    for stream in Home::inhabited(data_dir) {
        Home::of(data_dir, stream).sweep().await;
    }
}

pub async fn stop(config: Config) -> anyhow::Result<()> {
    tokio::time::timeout(STOP_PATIENCE, stop_bridge(&config)).await.map_err(|_| {
        anyhow!("the bridge has not ended within {STOP_PATIENCE:?}\nhelp: kill it, and run `threadkeeper stop` again to end its agents")
    })??;
    if !Home::inhabited(&config.data_dir).is_empty() {
        // No new bridge may attach to a keeper that is being ended.
        let _lock = config.journal()?.lock().map_err(|error| match error {
            Error::InUse(_) => anyhow!("a bridge is starting, and cannot be reached yet\nhelp: try again in a moment, or send it SIGTERM"),
            error => error.into(),
        })?;
        end_keepers(&config.data_dir).await;
    }
    println!("No bridge and no agent is running now.");
    Ok(())
}

async fn stop_bridge(config: &Config) -> anyhow::Result<()> {
    let Some(reply) = control::ask(&config.data_dir, &control::Request::Stop {}).await? else {
        return Ok(());
    };
    let pid =
        reply.map_err(|error| anyhow!(error))?.as_i64().and_then(|pid| Pid::from_raw(pid.try_into().ok()?));
    while pid.is_some_and(platform::is_alive) {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}
