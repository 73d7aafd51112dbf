//! The threads that are at work, or need a person.

use std::time::Duration;

use rusqlite::params;
use threadkeeper_journal::{Holder, StreamId, Timestamp};

use super::ingest::Notes;
use super::{Index, signed, unsigned};

/// Of each activity, the latest so many are listed.
const LISTED: i64 = 100;
/// A failure that nobody has followed up leaves the board after this long.
const FAILURES_SHOWN_FOR: Duration = Duration::from_hours(48);

/// In the order of the board.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum Activity {
    Asking,
    Paused,
    Failed,
    Running,
    Queued,
}

pub struct Listed {
    pub thread: Holder,
    pub project: String,
    /// `None` if it is idle.
    pub activity: Option<Activity>,
    pub since: Timestamp,
    pub queued: usize,
}

impl Index {
    pub fn board(&self) -> anyhow::Result<Vec<Listed>> {
        let mut board = Vec::new();
        for activity in <Activity as strum::IntoEnumIterator>::iter() {
            let oldest = if activity == Activity::Failed {
                Timestamp::now().0 - FAILURES_SHOWN_FOR.as_millis() as u64
            } else {
                0
            };
            let filter = "activity = ? and updated > ?";
            board.extend(self.list(
                filter,
                params![<&str>::from(activity), signed(oldest), LISTED],
                Some(activity),
            )?);
        }
        Ok(board)
    }

    pub fn idle_threads(&self) -> anyhow::Result<Vec<Listed>> {
        self.list("activity is null", params![LISTED / 2], None)
    }

    fn list(
        &self,
        filter: &str,
        params: impl rusqlite::Params,
        activity: Option<Activity>,
    ) -> anyhow::Result<Vec<Listed>> {
        let mut listing = self.db.prepare_cached(&format!(
            "select id, title, updated, notes from threads where {filter} order by updated desc limit ?"
        ))?;
        let rows = listing.query_map(params, |row| {
            let Notes { project, started, queued, .. } =
                serde_json::from_str(&row.get::<_, String>(3)?).unwrap_or_default();
            let since =
                if activity == Some(Activity::Running) { started } else { Timestamp(unsigned(row, 2)?) };
            Ok(Listed {
                thread: Holder { thread: StreamId(unsigned(row, 0)?), title: row.get(1)? },
                project,
                activity,
                since,
                queued,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
