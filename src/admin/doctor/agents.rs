//! Whether each agent is there, and gets through its handshake under a real keeper. No prompt is sent.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use threadkeeper_actors::{Call, Chat, Failure, Options, SessionRouter, Setup};
use threadkeeper_journal::{Body, Location, MessageId, StreamId};

use super::Report;
use crate::config::{Agent, Config, DEMO, Project, is_predefined};
use crate::render::markdown::shorten;

const VERSION_PATIENCE: Duration = Duration::from_secs(10);

pub(super) async fn examine(config: &Config, report: &mut Report) {
    let examining = async {
        // Actors of its own, on an empty journal, so that a running bridge is not disturbed.
        let scratch = tempfile::tempdir()?;
        let (data_dir, setup) = (scratch.path().to_owned(), Arc::new(config.source.load()?));
        let journal = Location::embedded(&data_dir).open()?;
        let router = SessionRouter::start(Options {
            data_dir,
            journal,
            chat: Arc::new(Nobody),
            worker: Arc::new(crate::bridge::Jobs::default()),
            setup,
            tools: tokio::sync::mpsc::channel(1).0,
            restored: None,
        })
        .await?;
        each_agent(&router, config, report).await;
        config.require_agents()
    };
    if let Err(error) = examining.await {
        report.fail("agents", &format!("{error:#}"));
    }
}

async fn each_agent(router: &SessionRouter, config: &Config, report: &mut Report) {
    let mut examined = Vec::new();
    for project in &config.projects {
        for (name, agent) in &project.agents {
            let is_default = |project: &Project| project.agent.as_ref() == Some(name);
            let is_needed = config.projects.iter().any(is_default) || !is_predefined(name);
            let launch = (name, &agent.command, agent.environment(agent.defaults.provider.as_deref()));
            let is_on_offer = name != DEMO && agent.program().is_some();
            if !(is_needed || is_on_offer) || examined.contains(&launch) {
                continue;
            }
            examined.push(launch);
            match handshake(router, config, project, agent).await {
                Ok(finding) => report.pass(name, &finding),
                Err(error) if is_needed => report.fail(name, &format!("{error:#}")),
                Err(error) => report.warn(name, &format!("{error:#}")),
            }
        }
    }
}

async fn handshake(
    router: &SessionRouter,
    config: &Config,
    project: &Project,
    agent: &Agent,
) -> anyhow::Result<String> {
    let name = &agent.defaults.agent;
    let program = agent.program().with_context(|| {
        format!(
            "`{}` is not a program on PATH, which is {}\n\
             help: install it, or give its full path in agents.{name}.command; a service gets a new PATH from `threadkeeper service install`",
            agent.command[0],
            std::env::var("PATH").unwrap_or_default()
        )
    })?;
    let dir = &agent.defaults.dir;
    ensure!(
        dir.is_dir(),
        "it has no directory {} to start in\nhelp: create it, or correct `work_dir`",
        dir.display()
    );
    let models = router
        .survey(&project.name, &agent.defaults, Default::default(), false)
        .await
        .map(|survey| survey.models)
        .map_err(|exit| {
            let program = program.display();
            anyhow!(
                "{}\nhelp: run `{program}` in a terminal, and see that it starts and is logged in",
                project.renderer().start_failed(name, &exit).trim_start_matches("❌ ")
            )
        })?;
    let version = version(config, agent, &program).await.unwrap_or_else(|| "unknown".into());
    Ok(format!("{}; version: {version}; handshake done, models offered: {}", program.display(), models.len()))
}

async fn version(config: &Config, agent: &Agent, program: &Path) -> Option<String> {
    let mut command = tokio::process::Command::new(program);
    command.args(&agent.command[1..]).arg("--version").stdin(Stdio::null()).kill_on_drop(true);
    for secret in config.secret_variables() {
        command.env_remove(secret);
    }
    let asking = command.envs(agent.environment(None).ok()?).output();
    let output =
        tokio::time::timeout(VERSION_PATIENCE, asking).await.ok()?.ok().filter(|it| it.status.success())?;
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
        .lines()
        .next()
        .map(|line| shorten(line, 60))
}

struct Nobody;

#[async_trait::async_trait]
impl Chat for Nobody {
    fn serves(&self, _: StreamId) -> bool {
        false
    }

    async fn call(&self, _: StreamId, _: Call<'_>) -> Result<Option<MessageId>, Failure> {
        Ok(None)
    }

    async fn find(&self, _: StreamId, _: Option<MessageId>, _: &Body) -> Result<Option<MessageId>, Failure> {
        Ok(None)
    }
}
