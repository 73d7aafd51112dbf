//! The terminal as a front end: lines in, and a thread's events out. It runs inside the bridge, on that process's
//! own stdin and stdout or on a connection from `threadkeeper chat`.

pub mod console;
mod printer;

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use threadkeeper_actors::session::{Horizon, Session};
use threadkeeper_journal::*;
use tokio::sync::watch;

use self::console::{Console, Line};
use self::printer::Printer;
use crate::bridge::control::ChatRequest;
use crate::bridge::{Inbox, Submission};
use crate::config::{Config, DEMO, Project};
use crate::render::t;

pub struct Terminal {
    inbox: Inbox,
    request: ChatRequest,
    stream: StreamId,
    project: String,
    /// The position up to which the thread has been printed.
    printed: watch::Sender<Seq>,
}

/// The project that is named, or the one that holds the current directory, or else the first.
pub fn project<'a>(config: &'a Config, name: Option<&str>) -> anyhow::Result<&'a Project> {
    let (mut projects, names) =
        (config.projects.iter(), config.projects.iter().map(|project| project.name.as_str()));
    match name {
        Some(name) => projects.find(|project| project.name == name).with_context(|| {
            format!("there is no project `{name}`; the projects are {}", names.collect::<Vec<_>>().join(", "))
        }),
        None => Ok(projects
            .find(|it| config.source.current_dir.starts_with(&it.work_dir))
            .unwrap_or(&config.projects[0])),
    }
}

/// Each directory has one thread, so `chat` picks up where it left off.
pub fn key_of(config: &Config, project: &Project) -> String {
    config.host.note(&project.work_dir.display().to_string())
}

impl Terminal {
    pub async fn open(inbox: Inbox, request: ChatRequest) -> anyhow::Result<Self> {
        let config = inbox.config();
        // Without a `work_dir`, each process has the directory that it was started in.
        let same = config
            .projects
            .iter()
            .find(|it| (&it.name, &it.work_dir) == (&request.project, &request.work_dir));
        let project = same.or(request.thread.and(config.projects.first())).with_context(|| {
format!("the running bridge has no project in {}\nhelp: add one to its config and reload that, or stop it first", request.work_dir.display())
})?;
        let stream = match request.thread {
            Some(thread) => thread,
            None => inbox.local_thread(&key_of(&config, project)).await?,
        };
        ensure!(
            inbox.serves(stream),
            "the bridge does not run thread {stream}\n\
             help: a Discord thread needs `threadkeeper serve` running, and among several hosts that runs no others"
        );
        ensure!(request.thread.is_none() || inbox.knows(stream).await, "thread {stream} was deleted");
        let session = if inbox.knows(stream).await {
            inbox.view(stream).await.unwrap_or_default()
        } else {
            Default::default()
        };
        // What Discord has shown need not be caught up on, but for the latest turn and the cards that still wait.
        let cursor = inbox.note(&cursor_note(stream)).await?.map(Seq).filter(|_| stream.is_local());
        let printed = cursor
            .filter(|cursor| *cursor <= session.position)
            .unwrap_or(session.before_latest_turn().min(session.horizon(|_| true).posts));
        Ok(Self {
            project: project.name.clone(),
            inbox,
            request,
            stream,
            printed: watch::Sender::new(printed),
        })
    }

    pub fn greeting(&self) -> String {
        let config = self.inbox.config();
        let (project, thread, process) = (config.project(&self.project), self.stream, std::process::id());
        let (dir, agent) = (project.work_dir.display(), project.agent.as_deref().unwrap_or(DEMO));
        let place = match self.request.thread {
            Some(_) => format!("Thread {thread}, process {process}."),
            None => format!("Thread {thread} in {dir}, process {process}. New conversations run on {agent}."),
        };
        place + "\nType a message, or /help. Ctrl-D leaves."
    }

    /// Returns once the input has ended and nothing more can finish without a person. Fails once nobody reads the output.
    pub async fn converse(&self, console: &impl Console) -> anyhow::Result<()> {
        let conversing = tokio::select! {
            listened = self.listen(console) => listened,
            failed = self.print(console) => failed,
        };
        let printed = *self.printed.borrow();
        self.inbox.set_note(&cursor_note(self.stream), printed.0).await?;
        conversing
    }

    async fn print(&self, console: &impl Console) -> anyhow::Result<()> {
        let mut subscription = self.inbox.subscribe(self.stream);
        let mut printer = Printer::new(
            self.inbox.config().time_zone.clone(),
            self.inbox.files().clone(),
            self.request.has_colours,
        );
        loop {
            let printed = *self.printed.borrow();
            let records = subscription.records_after(printed).await?;
            let Some(last) = records.last().map(|record| record.seq) else {
                while subscription.changed().await.session.position <= *self.printed.borrow() {}
                continue;
            };
            let text: String = records.iter().map(|record| printer.print(&record.event)).collect();
            let is_empty = text.is_empty();
            if !is_empty {
                console.show(text).await?;
            }
            self.printed.send_replace(last);
            if self.stream.is_local() && !is_empty {
                self.inbox.set_note(&cursor_note(self.stream), last.0).await?;
            }
        }
    }

    async fn listen(&self, console: &impl Console) -> anyhow::Result<()> {
        if let Some(agent) = self.successor().await {
            self.submit(format!("/agent {agent}"), false).await?;
        }
        while let Some(line) = console.read().await? {
            match line {
                Line::Text(text) if text.is_empty() => {}
                Line::Text(text) => self.submit(text, false).await?,
                Line::TooLong => self.submit(String::new(), true).await?,
            }
        }
        self.wait_until_needed().await;
        Ok(())
    }

    /// The configured agent, if this directory's thread was left idle on one that is no longer offered.
    async fn successor(&self) -> Option<String> {
        self.inbox
            .summary(self.stream)
            .await
            .filter(|it| self.request.thread.is_none() && it.state == State::Idle)
            .and_then(|summary| {
                let config = self.inbox.config();
                let project = config.project(&self.project);
                project.agent.clone().filter(|_| project.retired.contains_key(&summary.agent))
            })
    }

    async fn submit(&self, text: String, is_too_long: bool) -> anyhow::Result<()> {
        let elsewhere = |_| anyhow!("the thread is on another host\nhelp: run `chat` there");
        let (inbox, config, stream) = (&self.inbox, self.inbox.config(), self.stream);
        let (mut opening, mut remarks) = (None, Vec::new());
        if stream.is_local() && !inbox.knows(stream).await {
            let begun = inbox.opening(stream, Place::Terminal {}, config.project(&self.project), &text).await;
            (opening, remarks) = (Some(begun.0), begun.1);
            // A thread that was forgotten counts from the start again.
            if inbox.summary(stream).await.is_none() {
                self.printed.send_replace(Seq(0));
            }
        } else if !self.request.is_interactive {
            // A script cannot watch the screen, so each of its lines waits until the thread is ready for it.
            self.wait_until_needed().await;
        }
        if is_too_long {
            let renderer = config.renderer();
            return inbox
                .reply(stream, next_id(), opening, renderer.remark(&t!(renderer, "line-too-long")))
                .await
                .map_err(elsewhere);
        }
        let horizon = Horizon::at(*self.printed.borrow());
        let submission = Submission {
            stream,
            opening,
            id: next_id(),
            posted: Timestamp::now(),
            horizon: Box::new(move |_| horizon),
            input: Input { text, author: Some(author()), ..Input::default() },
            plain: true,
            remarks,
            reply_to: None,
            is_admin: true,
            is_from_elsewhere: true,
        };
        inbox.submit(submission).await.map_err(elsewhere)
    }

    /// Until the thread needs a person, and all of it is printed.
    async fn wait_until_needed(&self) {
        let needs_a_person = |session: &Session| {
            let is_unconfirmed = session.agent().is_some_and(|agent| !agent.attached);
            !matches!(session.state(), State::Starting | State::Running)
                && !is_unconfirmed
                && session.outbox.undelivered() == 0
        };
        if let Ok(session) = self.inbox.view_when(self.stream, Duration::MAX, needs_a_person).await {
            let _ = self.printed.subscribe().wait_for(|printed| *printed >= session.position).await;
        }
    }
}

fn author() -> Author {
    Author { id: crate::bridge::access::OWNER, name: "terminal".into() }
}

fn cursor_note(stream: StreamId) -> String {
    format!("terminal-cursor:{stream}")
}

/// Ids rise with the clock, so that none comes twice across restarts.
fn next_id() -> MessageId {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_max(Timestamp::now().0 << 10, Ordering::Relaxed);
    MessageId(LAST.fetch_add(1, Ordering::Relaxed))
}
