//! Views over all threads, the same for every front end: the board, usage and search.

use std::time::{Duration, Instant};

use jiff::civil::Date;
use threadkeeper_actors::session::Allowance;
use threadkeeper_journal::{Holder, StreamId, Timestamp};

use super::Bridge;
use super::access::Readers;
use super::index::{Activity, Dimension, Hit, Index, Listed, Reported, Spent};
use crate::render::markdown::plain;
use crate::render::plain::instant;
use crate::render::{Renderer, t, time};

/// How often, at most, the commits of other hosts are looked for.
const OTHER_HOSTS_EVERY: Duration = Duration::from_secs(2);
const HITS: usize = 20;
const THREADS: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Period {
    Today,
    Month,
}

pub struct Report {
    pub total: Spent,
    pub by: Vec<(Dimension, Vec<Spent>)>,
    pub threads: Vec<(Holder, Spent)>,
    pub quotas: Vec<Reported>,
}

impl Bridge {
    pub async fn ask_index<T: Send + 'static>(
        &self,
        ask: impl Fn(&Index) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let mut last_scan = self.last_scan.clone().lock_owned().await;
        let is_stale =
            self.journal.member().is_some() && last_scan.is_none_or(|at| at.elapsed() > OTHER_HOSTS_EVERY);
        let (config, router) = (self.config(), self.router.clone());
        // Whoever asked may go away, and the commits that were taken must be read all the same.
        let asking = self.journal.read(move |reader| {
            let changed = router.commits().take().filter(|_| !is_stale);
            let answer = Index::ask(&config, reader, changed.as_ref(), ask)
                .inspect_err(|_| router.commits().note(None));
            *last_scan = changed.map_or(Some(Instant::now()), |_| *last_scan);
            Ok(answer)
        });
        asking.await?
    }

    pub(super) async fn board(&self, readers: Readers) -> anyhow::Result<Vec<Listed>> {
        Ok(self
            .readable(readers, self.ask_index(Index::board).await?, usize::MAX, |it| it.thread.thread)
            .await)
    }

    pub(super) async fn search(&self, readers: Readers, words: &str) -> anyhow::Result<Vec<Hit>> {
        let words = words.to_owned();
        Ok(self
            .readable(readers, self.ask_index(move |index| index.search(&words)).await?, HITS, |it| {
                it.thread.thread
            })
            .await)
    }

    /// It covers `projects`, unless nobody but an admin will see it.
    pub(super) async fn report_usage(
        &self,
        readers: Readers,
        period: Period,
        projects: Vec<String>,
    ) -> anyhow::Result<Report> {
        let is_for_an_admin = readers.asker.is_some_and(|asker| asker.is_admin)
            && readers.channel.is_none_or(StreamId::is_local);
        let (today, projects) = (self.today(), (!is_for_an_admin).then_some(projects));
        let (since, name) = match period {
            Period::Today => (today, today.to_string()),
            Period::Month => (today.first_of_month(), today.strftime("%Y-%m").to_string()),
        };
        let report = self.ask_index(move |index| {
            let by = [Dimension::Day, Dimension::Project, Dimension::Agent, Dimension::Person];
            Ok(Report {
                total: index.usage(&[], Some(since), projects.as_deref())?.pop().unwrap_or_default(),
                by: by
                    .into_iter()
                    .map(|it| Ok((it, index.usage(&[it], Some(since), projects.as_deref())?)))
                    .collect::<anyhow::Result<_>>()?,
                threads: index.heaviest_threads(&name)?,
                quotas: index
                    .quotas()?
                    .into_iter()
                    .filter(|it| projects.as_ref().is_none_or(|projects| projects.contains(&it.project)))
                    .collect(),
            })
        });
        let report = report.await?;
        Ok(Report {
            threads: self.readable(readers, report.threads, THREADS, |(it, _)| it.thread).await,
            ..report
        })
    }

    pub(super) async fn usage_of(&self, thread: StreamId) -> anyhow::Result<Spent> {
        self.ask_index(move |index| index.usage_of(thread)).await
    }

    fn today(&self) -> Date {
        self.config().time_zone.to_datetime(instant(Timestamp::now())).date()
    }

    fn end_of_today(&self) -> Option<Timestamp> {
        let midnight = self.config().time_zone.to_timestamp(self.today().tomorrow().ok()?.into()).ok()?;
        Some(Timestamp(midnight.as_millisecond().try_into().ok()?))
    }

    /// `None` if the project has no budget today. If its usage cannot be told, nothing is left.
    pub(super) async fn allowance(&self, project: &str) -> Option<Allowance> {
        let (limit, until) = (self.config().project(project).policy.daily_tokens?, self.end_of_today()?);
        let (note, project, today) = (lifted_note(project), project.to_owned(), self.today());
        if self.journal.read(move |reader| reader.note(&note)).await == Ok(Some(until.0)) {
            return None;
        }
        let used = self.ask_index(move |index| index.tokens_of(&project, today)).await;
        let used = used
            .inspect_err(|error| tracing::error!("cannot tell what is left of `daily_tokens`: {error:#}"));
        Some(Allowance { tokens: limit.saturating_sub(used.unwrap_or(limit)), until })
    }

    /// For the rest of the day.
    pub(super) async fn lift_budget(&self, project: &str) -> anyhow::Result<()> {
        self.journal.set_note(lifted_note(project), self.end_of_today().unwrap_or_default().0).await?;
        self.router.nudge_all().await;
        Ok(())
    }
}

/// Holds the end of the latest day on which an admin lifted the project's budget.
fn lifted_note(project: &str) -> String {
    format!("budget-lifted:{project}")
}

/// With the first `most` of each activity.
pub fn board_text(renderer: &Renderer, board: &[Listed], most: usize) -> String {
    let mut lines = Vec::new();
    for group in board.chunk_by(|a, b| a.activity == b.activity) {
        let activity: &str = group[0].activity.unwrap_or(Activity::Queued).into();
        lines.push(format!("**{} ({})**", t!(renderer, &format!("board-{activity}")), group.len()));
        for Listed { thread, project, since, queued, .. } in group.iter().take(most) {
            let queued =
                (*queued > 0).then(|| format!(" · {}", t!(renderer, "board-more-queued", count = *queued)));
            lines.push(format!(
                "- {} · {} · {}{}",
                renderer.thread(thread),
                plain(project, 40),
                time(*since, 'R'),
                queued.unwrap_or_default()
            ));
        }
        lines.extend((group.len() > most).then(|| "- …".into()));
    }
    if lines.is_empty() { t!(renderer, "board-empty") } else { lines.join("\n") }
}
