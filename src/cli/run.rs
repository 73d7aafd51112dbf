//! The commands that run a bridge, and the one that ends it.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use rustix::process::Pid;
use secrecy::SecretString;
use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_actors::{Chat, Task, first_panic, platform};
use threadkeeper_journal::{Error, Journal};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{SetOnce, mpsc};

use super::control::Ending;
use crate::admin::service::notify;
use crate::admin::{FrontEnd, Instance, monitoring, restart};
use crate::bridge::{Bridge, Inbox, LocalThreads, Outlets, control, forget, hosts};
use crate::config::Config;
use crate::frontend::{discord, mcp, web};

const STOP_PATIENCE: Duration = Duration::from_mins(1);

/// `None` if the console runs alone. Only the owner can get in then, so the demo agent will do.
fn discord_token(config: &Config) -> anyhow::Result<Option<SecretString>> {
    if config.is_console_alone() {
        return Ok(None);
    }
    let token = config.discord.token()?;
    config.require_agents().map(|()| Some(token))
}

pub fn check(config: &Config) -> anyhow::Result<()> {
    discord_token(config)?;
    config.discord.proxy()?;
    writeln!(std::io::stdout(), "{}", config.outline())?;
    config.projects.iter().try_for_each(|project| project.sandbox.describe().map(drop))
}

pub async fn serve(config: Config) -> anyhow::Result<()> {
    let token = discord_token(&config)?;
    let _collector = restart::collect_inherited_keepers()?;
    let journal = config.journal()?.join()?;
    let instance =
        Instance::new(if token.is_some() { FrontEnd::Discord } else { FrontEnd::Web }, &config, &journal);
    let _monitoring = monitoring::start(config.monitoring, &instance).await?;
    let console = web::listen(&config).await?;
    let _watchdog = notify::feed_watchdog(&instance);
    let front_end = async {
        hosts::join(&journal, &config).await?;
        let chat = Arc::new(SetOnce::<Arc<dyn Chat>>::new());
        let local = if config.host.is_one_of_several() { LocalThreads::None } else { LocalThreads::All };
        let outlets = Outlets { chat_service: token.as_ref().map(|_| chat.clone()), local };
        let (bridge, _tools) = start_bridge(config, journal, outlets).await?;
        let _console = console.map(|console| console.serve(Inbox::new(bridge.clone())));
        instance.attach(&bridge, None);
        let config = bridge.config();
        let Some(token) = token else {
            tracing::info!("There is no Discord token, so the console runs alone.");
            announce(&config);
            return std::future::pending().await;
        };
        let api = discord::log_in(&config, &token).await?;
        let _ = chat.set(api.clone());
        tracing::info!("To add the bot to a server, open {}", api.identity.invite_link());
        instance.attach(&bridge, Some(&api));
        announce(&config);
        match discord::serve(Inbox::new(bridge), api, token).await? {}
    };
    run(&instance, front_end).await
}

fn announce(config: &Config) {
    for project in &config.projects {
        let sandbox = project.sandbox.describe().inspect_err(|error| tracing::error!("{error}")).ok();
        tracing::info!(project = project.name, agent = project.agent, dir = %project.work_dir.display(), sandbox, "serving");
    }
    notify::ready();
}

/// With the task that serves the agents' tools.
pub(super) async fn start_bridge(
    config: Config,
    journal: Journal,
    outlets: Outlets,
) -> anyhow::Result<(Arc<Bridge>, Task)> {
    let (tools, mut clients) = mpsc::channel(1);
    let bridge = Bridge::start(config, journal, outlets, tools).await?;
    let inbox = Inbox::new(bridge.clone());
    let serving = Task::spawn(async move {
        while let Some(client) = clients.recv().await {
            Task::spawn(mcp::serve(client, inbox.clone())).detach();
        }
    });
    Ok((bridge, serving))
}

/// Runs `front_end` until it is done, or something asks the bridge to end.
pub(super) async fn run(
    instance: &Arc<Instance>,
    front_end: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<()> {
    let (end, mut asked) = mpsc::channel(1);
    let _control = super::control::serve(instance.clone(), end)
        .context("cannot open the control socket in `data_dir`")?;
    let member = instance.clone();
    let (oust, mut ousted) = mpsc::channel(1);
    let attending =
        Task::spawn(async move { drop(oust.try_send(hosts::attend(member.bridge.wait().await).await)) });
    let keeping = instance.clone();
    let _retention =
        Task::spawn(async move { forget::enforce_retention(keeping.bridge.wait().await.clone()).await });
    let pinning = instance.clone();
    let _boards =
        Task::spawn(
            async move { crate::bridge::pinned::keep_current(pinning.bridge.wait().await.clone()).await },
        );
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
                panic = first_panic() => bail!("a task has panicked: {panic}\nhelp: start the bridge again; its turns go on"),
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
    for stream in ThreadDir::inhabited(data_dir) {
        ThreadDir::of(data_dir, stream).sweep().await;
    }
}

pub async fn stop(config: Config) -> anyhow::Result<()> {
    tokio::time::timeout(STOP_PATIENCE, stop_bridge(&config)).await.map_err(|_| {
        anyhow!("the bridge has not ended within {STOP_PATIENCE:?}\nhelp: kill it, and run `threadkeeper stop` again to end its agents")
    })??;
    if !ThreadDir::inhabited(&config.data_dir).is_empty() {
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
