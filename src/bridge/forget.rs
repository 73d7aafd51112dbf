//! Forgetting a thread, when asked or when it has been quiet for long enough.
//!
//! Its events and files go. The receipts of its messages and the cursor of its channel stay, so
//! catching up with Discord finds nothing there to run.

use std::fs;
use std::io::{self};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, ensure};
use threadkeeper_actors::SendError;
use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_actors::session::{Command, Session};
use threadkeeper_journal::*;

use super::references::References;
use super::{Bridge, leftovers};
use crate::config::Config;

const AGENT_PATIENCE: Duration = Duration::from_secs(60);
/// How long a stored file may wait for the commit that refers to it.
const FILE_IN_FLIGHT: Duration = Duration::from_mins(10);
const LONGEST_BETWEEN_SWEEPS: Duration = Duration::from_hours(1);
const FILES_LEFT: &str = "the events are gone but not all files; `threadkeeper journal compact` tries again";

pub fn is_at_rest(summary: &Summary) -> bool {
    matches!(summary.state, State::Idle | State::Deleted) && summary.queued == 0 && summary.undelivered == 0
}

/// The thread's own actor ends the agent and lets go of the work, as it does when a thread is deleted.
pub async fn close_and_erase(bridge: &Bridge, thread: StreamId) -> anyhow::Result<()> {
    let config = bridge.config();
    let data_dir = &config.data_dir;
    let reopened =
        "somebody has just written in the thread, so it was closed and not forgotten\nhelp: try again";
    let mut last = None;
    if bridge.chat.serves(thread)
        && !matches!(
            bridge.router.send(thread, None, Command::ThreadDeleted).await,
            Err(SendError::Quarantined(_) | SendError::Elsewhere)
        )
    {
        let here = bridge.config().host.name.clone();
        let has_let_go = |it: &Session| it.agent().is_none() || it.residence.is_away(here.as_deref());
        let _ = bridge.router.view_when(thread, AGENT_PATIENCE, has_let_go).await;
        let head = bridge.journal.read(move |reader| reader.head(thread)).await?;
        last = Some(head.filter(|head| head.summary.state == State::Deleted).context(reopened)?.last);
    } else {
        ThreadDir::of(data_dir, thread).sweep().await;
    }
    ensure!(erase(&bridge.journal, &config, &[(thread, last)]).await? == 1, reopened);
    Ok(())
}

/// Runs beside the bridge, for as long as it does.
pub async fn enforce_retention(bridge: Arc<Bridge>) {
    loop {
        let config = bridge.config();
        if let Some(retention) = config.retention {
            match forget_expired(&bridge.journal, &config, retention).await {
                Ok(0) => {}
                Ok(threads) => {
                    tracing::info!(threads, "forgot what was quiet for longer than `journal.retention`")
                }
                Err(error) => tracing::error!("cannot enforce `journal.retention`: {error:#}"),
            }
        }
        leftovers::clear(&bridge.journal, &config).await;
        let pause = config.retention.unwrap_or(Duration::MAX) / 10;
        tokio::time::sleep(pause.clamp(Duration::from_secs(1), LONGEST_BETWEEN_SWEEPS)).await;
    }
}

/// A thread with a live agent or an armed reminder has a time to wake, and is kept. So is one that lives
/// on another host, even an absent one, which has a retention of its own.
async fn forget_expired(journal: &Journal, config: &Config, retention: Duration) -> anyhow::Result<usize> {
    let roster = journal.read(Reader::roster).await?;
    let has_expired = |head: &Head| {
        let home = head.summary.placement.as_ref().and_then(|placement| roster.get(&placement.host));
        home.is_none_or(|home| config.host.name.as_ref() == Some(&home.name))
            && is_at_rest(&head.summary)
            && head.summary.wake.is_none()
            && Timestamp::now().since(head.updated) > retention
    };
    let heads = journal.read(Reader::heads).await?.into_iter();
    let expired: Vec<_> =
        heads.filter(|(_, head)| has_expired(head)).map(|(id, head)| (id, Some(head.last))).collect();
    erase(journal, config, &expired).await
}

/// Erases each thread unless it has moved on from its given last record, and returns how many it erased.
pub async fn erase(
    journal: &Journal,
    config: &Config,
    threads: &[(StreamId, Option<Seq>)],
) -> anyhow::Result<usize> {
    let (mut theirs, mut erased, data_dir) = (References::default(), 0, &config.data_dir);
    for &(thread, last) in threads {
        let reading = journal.read(move |reader| {
            reader.records(thread, Seq(0)).flatten().for_each(|record| theirs.add(&record));
            Ok(theirs)
        });
        theirs = reading.await?;
        leftovers::mark(data_dir, thread)?;
        match journal.forget(thread, last).await {
            Err(Error::Fenced) => continue,
            // Its own host enforces its own retention.
            Err(Error::Elsewhere(_)) if last.is_some() => continue,
            forgotten => forgotten?,
        }
        erased += 1;

        unless_gone(fs::remove_dir_all(ThreadDir::of(data_dir, thread).dir()))?;
    }
    if erased > 0 {
        leftovers::clear(journal, config).await;
    }
    if theirs.files.is_empty() {
        return Ok(erased);
    }
    // Files are stored by content, so another thread may have the same one, or be about to.
    let kept = journal.read(References::of_journal).await.context(FILES_LEFT)?;
    let files = Files::new(data_dir);
    for (file, last_used) in theirs.files.values().filter(|(file, _)| !kept.files.contains_key(&file.hash)) {
        let path = files.path(file);
        let stored = path
            .metadata()
            .and_then(|file| file.modified())
            .ok()
            .and_then(|at| at.duration_since(UNIX_EPOCH).ok());
        let stored = Timestamp(0) + stored.unwrap_or_default();
        if stored <= *last_used || Timestamp::now().since(stored) > FILE_IN_FLIGHT {
            unless_gone(fs::remove_file(path))?;
        }
    }
    unless_gone(files.remove_broken_links())?;
    Ok(erased)
}

fn unless_gone(removal: io::Result<()>) -> anyhow::Result<()> {
    match removal {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removal => removal.context(FILES_LEFT),
    }
}
