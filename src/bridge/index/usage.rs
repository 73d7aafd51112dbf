//! Tokens and cost.

use jiff::civil::Date;
use rusqlite::params;
use threadkeeper_journal::{Holder, Quota, StreamId, Timestamp};

use super::{Index, signed, unsigned};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Dimension {
    Day,
    Project,
    Agent,
    Person,
    Thread,
}

/// Sums over the turns that reported each figure. What none of them did is `None`.
#[derive(Clone, Default)]
pub struct Spent {
    /// What it is grouped by.
    pub keys: Vec<String>,
    pub turns: u64,
    /// How many of those did not say what tokens they used, and what they cost.
    pub uncounted: u64,
    pub unpriced: u64,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// In millionths of a US dollar.
    pub cost: Option<u64>,
}

/// The latest that an agent has said of its subscription.
pub struct Reported {
    pub project: String,
    pub agent: String,
    pub quota: Quota,
}

const SUMS: &str = "sum(turns), sum(counted), sum(priced), sum(input), sum(output), sum(cost)";

fn spent(row: &rusqlite::Row<'_>) -> rusqlite::Result<Spent> {
    let [turns, counted, priced, input, output, cost] =
        [0, 1, 2, 3, 4, 5].map(|column| unsigned(row, column).unwrap_or_default());
    Ok(Spent {
        keys: (6..row.as_ref().column_count()).map(|column| row.get(column)).collect::<Result<_, _>>()?,
        turns,
        uncounted: turns - counted,
        unpriced: turns - priced,
        input_tokens: (counted > 0).then_some(input),
        output_tokens: (counted > 0).then_some(output),
        cost: (priced > 0).then_some(cost),
    })
}

impl Spent {
    pub fn tokens(&self) -> Option<u64> {
        Some(self.input_tokens? + self.output_tokens?)
    }
}

impl Index {
    /// From the day `since` on, in `projects` or all. By day the earliest is first, and otherwise the heaviest.
    pub fn usage(
        &self,
        by: &[Dimension],
        since: Option<Date>,
        projects: Option<&[String]>,
    ) -> anyhow::Result<Vec<Spent>> {
        let column = |dimension: &Dimension| match dimension {
            Dimension::Day => "period",
            Dimension::Thread => "cast(thread as text)",
            named => named.into(),
        };
        let keys: String = by.iter().map(|dimension| format!(", {}", column(dimension))).collect();
        let names = keys.replace("person", "coalesce((select name from people where id = person), '')");
        let rows = if by.contains(&Dimension::Thread) {
            "thread != 0 and length(period) = 10"
        } else {
            "thread = 0"
        };
        let first = if by.contains(&Dimension::Day) { "period, " } else { "" };
        let query = format!(
            "select {SUMS}{names} from usage where {rows} and period >= ?1 and (?2 is null or project in (select value from json_each(?2))) group by null{keys} order by {first}sum(input + output) desc"
        );
        let since = since.map(|day| day.to_string()).unwrap_or_default();
        Ok(self
            .db
            .prepare_cached(&query)?
            .query_map(params![since, projects.map(|names| serde_json::json!(names).to_string())], spent)?
            .collect::<Result<_, _>>()?)
    }

    /// `period` is a day or a month.
    pub fn heaviest_threads(&self, period: &str) -> anyhow::Result<Vec<(Holder, Spent)>> {
        let mut heaviest = self.db.prepare_cached(&format!(
            "select {SUMS}, cast(thread as text), title from usage join threads on id = thread where period = ?1 and thread in (
                select thread from usage indexed by heaviest where period = ?1 and thread != 0 order by input + output desc limit 20
            ) group by thread order by sum(input + output) desc"
        ))?;
        let holder = |spent: &Spent| Holder {
            thread: spent.keys[0].parse().unwrap_or_default(),
            title: spent.keys[1].clone(),
        };
        Ok(heaviest
            .query_map([period], |row| spent(row).map(|spent| (holder(&spent), spent)))?
            .collect::<Result<_, _>>()?)
    }

    /// In all its life.
    pub fn usage_of(&self, thread: StreamId) -> anyhow::Result<Spent> {
        Ok(self.db.query_row(
            &format!("select {SUMS} from usage where thread = ? and length(period) = 7"),
            [signed(thread.0)],
            spent,
        )?)
    }

    pub fn tokens_of(&self, project: &str, day: Date) -> anyhow::Result<u64> {
        let query = format!("select {SUMS} from usage where thread = 0 and period = ? and project = ?");
        Ok(self.db.query_row(&query, params![day.to_string(), project], spent)?.tokens().unwrap_or_default())
    }

    /// Those that have not been reset since.
    pub fn quotas(&self) -> anyhow::Result<Vec<Reported>> {
        let query = "select project, agent, minutes, used_percent, resets from quotas where coalesce(resets, reported + 3600000) > ?";
        let reported = |row: &rusqlite::Row<'_>| {
            let quota = Quota {
                minutes: Some(unsigned(row, 2)?).filter(|it| *it > 0),
                used_percent: row.get(3)?,
                resets: unsigned(row, 4).ok().map(Timestamp),
            };
            Ok(Reported { project: row.get(0)?, agent: row.get(1)?, quota })
        };
        Ok(self
            .db
            .prepare_cached(query)?
            .query_map([signed(Timestamp::now().0)], reported)?
            .collect::<Result<_, _>>()?)
    }
}
