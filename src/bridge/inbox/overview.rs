//! What a front end can ask about all threads, and about who may see them.

use std::sync::Arc;

use threadkeeper_journal::{Body, MessageId, StreamId};

use super::Inbox;
use crate::bridge::access::{Directory, Person};
use crate::bridge::commands::{self, Parsed, Query};
use crate::bridge::index::{Hit, Listed};
use crate::bridge::overview::{Period, Report};
use crate::render::t;

impl Inbox {
    /// From the front end whose people they are.
    pub fn provide_directory(&self, directory: Arc<dyn Directory>) {
        let _ = self.bridge.directory.set(directory);
    }

    /// Announces every commit of this host.
    pub fn commits(&self) -> tokio::sync::watch::Receiver<std::time::Instant> {
        self.bridge.router.commits().subscribe()
    }

    /// The board, and then the latest of the idle threads.
    pub async fn threads(&self, asker: Person) -> anyhow::Result<Vec<Listed>> {
        let listed = self
            .bridge
            .ask_index(|index| Ok(index.board()?.into_iter().chain(index.idle_threads()?).collect()))
            .await?;
        Ok(self.bridge.readable(asker.alone(), listed, usize::MAX, |it: &Listed| it.thread.thread).await)
    }

    pub async fn search(&self, asker: Person, words: &str) -> anyhow::Result<Vec<Hit>> {
        self.bridge.search(asker.alone(), words).await
    }

    pub async fn usage(
        &self,
        asker: Person,
        period: Period,
        projects: Vec<String>,
    ) -> anyhow::Result<Report> {
        self.bridge.report_usage(asker.alone(), period, projects).await
    }

    /// The private answer to a command in a channel that is no thread.
    pub async fn ask_outside(
        &self,
        channel: StreamId,
        id: MessageId,
        (asker, name): (Person, &str),
        command: &str,
    ) -> Vec<Body> {
        let (config, bridge) = (self.config(), &*self.bridge);
        let renderer = &config.renderer();
        let answer = match commands::parse(command) {
            Parsed::Command(spec, _) if commands::is_reserved(&config, spec.name) && !asker.is_admin => {
                Some(Err(t!(renderer, "admins-only")))
            }
            Parsed::Command(spec, args) => {
                Query {
                    bridge,
                    renderer,
                    readers: asker.alone(),
                    name,
                    channel,
                    project: config.project_in(&[channel.0]).map_or("", |it| &it.name),
                    id,
                    spec,
                    args,
                }
                .answer()
                .await
            }
            Parsed::Prompt | Parsed::Typo { .. } => None,
        };
        renderer.remark(&answer.map_or_else(
            || t!(renderer, "refused-no-thread"),
            |answer| answer.unwrap_or_else(|problem| problem),
        ))
    }
}
