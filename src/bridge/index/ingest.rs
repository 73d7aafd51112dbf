//! Reads the journal into the index.

use std::collections::{BTreeMap, HashMap, HashSet};

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde::{Deserialize, Serialize};
use threadkeeper_journal::*;

use super::search::searchable;
use super::{Activity, Index, signed, unsigned};
use crate::render::plain::local;

/// No turn uses more, and so no sum overflows.
const MAX_COUNT: u64 = 1 << 40;

/// What the next records of a thread may refer to.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Notes {
    pub project: String,
    agent: String,
    /// Of each entry that waits.
    authors: BTreeMap<EntryId, String>,
    /// The author of the latest turn, and when that began.
    person: String,
    pub started: Timestamp,
    has_failed: bool,
    awaits_tree: bool,
    pub queued: usize,
}

impl Index {
    pub(super) fn catch_up(
        &mut self,
        reader: &Reader,
        changed: Option<&HashSet<StreamId>>,
    ) -> anyhow::Result<()> {
        if changed.is_some_and(HashSet::is_empty) {
            return Ok(());
        }
        let db = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let heads: HashMap<_, _> = match changed {
            Some(changed) => changed
                .iter()
                .map(|thread| Ok((*thread, reader.head(*thread)?)))
                .collect::<Result<_, Error>>()?,
            None => {
                let mut heads: HashMap<_, _> =
                    reader.heads()?.into_iter().map(|(thread, head)| (thread, Some(head))).collect();
                let mut known = db.prepare("select id, last, updated from threads")?;
                for row in known.query_map([], |row| {
                    Ok((StreamId(unsigned(row, 0)?), (Seq(unsigned(row, 1)?), Timestamp(unsigned(row, 2)?))))
                })? {
                    let (thread, tip) = row?;
                    if heads
                        .entry(thread)
                        .or_default()
                        .as_ref()
                        .is_some_and(|head| (head.last, head.updated) == tip)
                    {
                        heads.remove(&thread);
                    }
                }
                db.pragma_update(None, "application_id", 1)?;
                heads
            }
        };
        for (thread, head) in heads {
            match head.filter(|head| head.last > Seq(0)) {
                Some(head) => read_thread(&db, &self.zone, reader, thread, &head)?,
                None => remove(&db, thread)?,
            }
        }
        Ok(db.commit()?)
    }
}

fn read_thread(
    db: &Connection,
    zone: &jiff::tz::TimeZone,
    reader: &Reader,
    thread: StreamId,
    head: &Head,
) -> anyhow::Result<()> {
    let row = |row: &rusqlite::Row<'_>| {
        Ok((Seq(unsigned(row, 0)?), Timestamp(unsigned(row, 1)?), row.get::<_, String>(2)?))
    };
    let known = db
        .prepare_cached("select last, updated, notes from threads where id = ?")?
        .query_row([signed(thread.0)], row)
        .optional()?;
    // After a restore, or if it was forgotten and begun again, the thread has another record there.
    let still_stands = |last: Seq, at| {
        reader
            .records(thread, Seq(last.0.saturating_sub(1)))
            .next()
            .is_some_and(|it| it.is_ok_and(|it| it.at == at))
    };
    let (mut tip, mut notes) = match known {
        Some((last, at, notes))
            if still_stands(last, at)
                && let Ok(notes) = serde_json::from_str(&notes) =>
        {
            ((last, at), notes)
        }
        Some(_) => remove(db, thread).map(|()| Default::default())?,
        None => <((Seq, Timestamp), Notes)>::default(),
    };
    let mut is_damaged = false;
    for record in reader.records(thread, tip.0).take(head.last.0.saturating_sub(tip.0.0) as usize) {
        match record {
            Ok(record) => tip = notes.read(db, zone, &record).map(|()| (record.seq, record.at))?,
            Err(Error::Unreadable { .. }) => is_damaged = true,
            Err(error) => return Err(error.into()),
        }
    }
    let activity = match head.summary.state {
        _ if is_damaged => Some(Activity::Paused),
        State::Asking => Some(Activity::Asking),
        State::Paused => Some(Activity::Paused),
        State::Running if !notes.awaits_tree => Some(Activity::Running),
        State::Running | State::Starting => Some(Activity::Queued),
        State::Idle => notes.has_failed.then_some(Activity::Failed),
        State::Deleted => None,
    };
    notes.queued = head.summary.queued;
    let row = params![
        signed(thread.0),
        signed(tip.0.0),
        signed(tip.1.0),
        activity.map(<&str>::from).or((head.summary.state == State::Deleted).then_some("deleted")),
        head.summary.title,
        serde_json::to_string(&notes)?
    ];
    Ok(db.prepare_cached("replace into threads values (?, ?, ?, ?, ?, ?)")?.execute(row).map(drop)?)
}

impl Notes {
    fn read(&mut self, db: &Connection, zone: &jiff::tz::TimeZone, record: &Record) -> rusqlite::Result<()> {
        match &record.event {
            Event::ThreadOpened { project, .. } => self.project.clone_from(project),
            Event::AgentStarted { settings, .. } | Event::ConversationOpened { settings, .. }
                if self.agent.is_empty() || matches!(record.event, Event::AgentStarted { .. }) =>
            {
                self.agent.clone_from(&settings.agent)
            }
            Event::MessageAdmitted { entry } => {
                if let Some(Author { id, name }) = &entry.input.author {
                    self.authors.insert(entry.id, id.to_string());
                    let mut naming = db.prepare_cached("insert into people values (?, ?, ?) on conflict do update set name = excluded.name, seen = excluded.seen where excluded.seen >= seen")?;
                    naming.execute(params![id.to_string(), name, signed(record.at.0)])?;
                }
                // The others repeat a prompt.
                if entry.posted.is_some() || (!entry.urgent && !entry.is_monitor()) {
                    add_passage(db, record, "prompt", &entry.input.text)?;
                }
            }
            Event::MessageEdited { text, .. } => add_passage(db, record, "prompt", text)?,
            Event::MessageWithdrawn { entry }
            | Event::MessageJoined { entry, .. }
            | Event::SteerClosed { entry, fate: SteerFate::Consumed, .. } => drop(self.authors.remove(entry)),
            Event::TurnStarted { entry, .. } => {
                (self.person, self.started, self.has_failed) =
                    (self.authors.remove(entry).unwrap_or_default(), record.at, false)
            }
            Event::TurnFinished { outcome, answer, usage, .. } => {
                self.has_failed = outcome.error().is_some();
                self.add_usage(db, zone, record, usage)?;
                add_passage(db, record, "answer", answer)?;
            }
            Event::TurnInterrupted { .. } => self.add_usage(db, zone, record, &Usage::default())?,
            Event::AgentSpoke { text } => add_passage(db, record, "answer", text)?,
            Event::TreeAwaited { .. } => self.awaits_tree = true,
            Event::PreparationDropped {} => self.awaits_tree = false,
            Event::JobStarted { job: Job::Run { .. } | Job::Fork { .. } | Job::Publish { .. }, .. } => {
                self.started = record.at
            }
            Event::JobFinished { outcome: JobOutcome::Reviewed { changes, .. }, .. } => {
                add_passage(db, record, "files", &changes.names.join(" "))?
            }
            Event::JobFinished { .. } => self.awaits_tree = false,
            _ => {}
        }
        Ok(())
    }

    fn add_usage(
        &self,
        db: &Connection,
        zone: &jiff::tz::TimeZone,
        record: &Record,
        usage: &Usage,
    ) -> rusqlite::Result<()> {
        let (day, Self { project, agent, person, .. }) = (local(record.at, zone, "%F"), self);
        let cost = usage.cost.filter(|cost| *cost > 0);
        let [input, output, cost_or_none] = [usage.input_tokens, usage.output_tokens, cost]
            .map(|it| signed(it.unwrap_or_default().min(MAX_COUNT)));
        let mut adding = db.prepare_cached(
            "insert into usage values (?, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?) on conflict do update set turns = turns + 1,
                counted = counted + excluded.counted, priced = priced + excluded.priced,
                input = input + excluded.input, output = output + excluded.output, cost = cost + excluded.cost",
        )?;
        for (period, thread) in [(&day[..], record.stream.0), (&day[..7], record.stream.0), (&day[..], 0)] {
            adding.execute(params![
                period,
                signed(thread),
                project,
                agent,
                person,
                usage.input_tokens.is_some(),
                cost.is_some(),
                input,
                output,
                cost_or_none
            ])?;
        }
        for Quota { minutes, used_percent, resets } in &usage.quotas {
            let mut noting = db.prepare_cached(
                "insert into quotas values (?, ?, ?, ?, ?, ?) on conflict do update set used_percent = excluded.used_percent,
                    resets = excluded.resets, reported = excluded.reported where excluded.reported >= reported",
            )?;
            noting.execute(params![
                project,
                agent,
                signed(minutes.unwrap_or_default()),
                used_percent,
                resets.map(|at| signed(at.0)),
                signed(record.at.0)
            ])?;
        }
        Ok(())
    }
}

fn add_passage(db: &Connection, record: &Record, kind: &str, text: &str) -> rusqlite::Result<()> {
    if text.trim().is_empty() {
        return Ok(());
    }
    let passage = params![signed(record.stream.0), signed(record.seq.0), kind, signed(record.at.0)];
    let id = db.prepare_cached("insert into passages values (null, ?, ?, ?, ?)")?.insert(passage)?;
    db.prepare_cached("insert into words (rowid, text) values (?, ?)")?
        .execute(params![id, searchable(text)])
        .map(drop)
}

pub(super) fn remove(db: &Connection, thread: StreamId) -> rusqlite::Result<()> {
    let thread = signed(thread.0);
    db.execute_batch(&format!(
        "savepoint removal;
        update usage set turns = usage.turns - its.turns, counted = usage.counted - its.counted, priced = usage.priced - its.priced,
            input = usage.input - its.input, output = usage.output - its.output, cost = usage.cost - its.cost
            from usage as its where its.thread = {thread} and usage.thread = 0
            and (usage.period, usage.project, usage.agent, usage.person) = (its.period, its.project, its.agent, its.person);
        delete from usage where thread = {thread};
        delete from usage where thread = 0 and turns = 0;
        delete from words where rowid in (select id from passages where thread = {thread});
        delete from passages where thread = {thread};
        delete from threads where id = {thread};
        delete from people where id not in (select person from usage where thread = 0)
            and id not in (select value from threads, json_each(notes, '$.authors') where activity is not null)
            and id not in (select notes ->> 'person' from threads where activity is not null);
        release removal;"
    ))
}
