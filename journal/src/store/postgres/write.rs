//! One transaction for a whole group of changes, in two round trips.
//!
//! The first locks whatever the group touches, in one order on every host, and reads it together with
//! the leases. The changes are then judged in memory, and the second writes them and commits.

use std::collections::{BTreeSet, HashMap, HashSet};

use tokio_postgres::types::Type;

use super::batch::Batch;
use super::line::{Connection, PATIENCE, Params};
use super::{EDITION, Postgres, Role, head_of, hosts, number, text};
use crate::store::{Change, Changes, Store, Tables};
use crate::{Duty, Error, Head, Host, IdempotencyKey, Record, Roster, Seq, Stored, StreamId, Timestamp};

/// The most changes in one transaction. Each takes up to two of the server's locks, which are limited.
const GROUP: usize = 256;

const ERASE: &str = "
    WITH e AS (DELETE FROM events WHERE stream = ANY($1)), f AS (DELETE FROM files WHERE stream = ANY($1))
    UPDATE receipts SET stream = 0, seq = 0 WHERE stream = ANY($1) AND stream <> 0";

impl Store for Postgres {
    fn commit(&self, changes: Changes<'_>) -> Result<Vec<Result<Head, Error>>, Error> {
        let (mut results, mut changes) = (Vec::new(), Vec::from_iter(changes).into_iter().peekable());
        while let Some(first) = changes.next() {
            // A transaction erases before it writes, so only its first change may forget.
            let joins = |change: &Change| !matches!(change, Change::Forget(..));
            let rest = std::iter::from_fn(|| changes.next_if(joins));
            let group = [first].into_iter().chain(rest).take(GROUP).collect();
            results.extend(self.writes.with(PATIENCE, |db| self.transact(db, group))?);
        }
        Ok(results)
    }
}

impl Postgres {
    fn transact(&self, db: &Connection, changes: Vec<Change>) -> Result<Vec<Result<Head, Error>>, Error> {
        let (mut draft, roster) = begin(self, db, &changes)?;
        let judge = |change: Change| {
            self.fence(&change, &draft, &roster)?;
            change.apply(&mut draft)
        };
        let results = changes.into_iter().map(judge).collect();

        let Draft { mut batch, changed, notes, erased, .. } = draft;
        changed.into_iter().for_each(|(stream, head)| batch.push(Stored::Head { stream, head }));
        notes.into_iter().for_each(|(name, value)| batch.push(Stored::Note { name, value }));
        if !erased.is_empty() {
            db.query(ERASE, &[(&erased, Type::INT8_ARRAY)])?;
        }
        db.wait(async {
            tokio::try_join!(biased; batch.write(&db.client, true), db.client.batch_execute("COMMIT"))
        })?;
        Ok(results)
    }

    /// Refuses a host without a lease, and a change to a thread that is another host's to look after.
    fn fence(&self, change: &Change, draft: &Draft, roster: &Roster) -> Result<(), Error> {
        let has_lease = || roster.get(&self.host).is_some_and(Host::is_alive);
        if self.role == Role::Member && !matches!(change, Change::Note(..)) && !has_lease() {
            return Err(Error::Storage(format!("host `{}` has no lease", self.host)));
        }
        let Some(stream) = change.stream() else { return Ok(()) };
        let Ok(Some(head)) = draft.head(stream) else { return Ok(()) };
        let Some(placement) = head.summary.placement else { return Ok(()) };
        let holder = roster.holder(stream, &placement);
        let duty = holder.filter(|(host, _)| self.role == Role::Member && host.name == self.host);
        let is_allowed = match (change, duty) {
            // Only its own host can end the thread's agent and remove its files.
            (Change::Forget(..), _) => {
                placement.host == self.host || !roster.get(&placement.host).is_some_and(Host::is_alive)
            }
            (Change::Append(append), Some((_, Duty::Home | Duty::StandIn))) => {
                append.summary.placement.as_ref().is_some_and(|new| new.host == placement.host)
            }
            (_, duty) => duty.is_some(),
        };
        if is_allowed { Ok(()) } else { Err(Error::Elsewhere(placement.host)) }
    }
}

fn begin(store: &Postgres, db: &Connection, changes: &[Change]) -> Result<(Draft, Roster), Error> {
    let streams: Vec<_> = changes.iter().filter_map(Change::stream).map(|id| id.0.cast_signed()).collect();
    let keys: Vec<_> = changes.iter().filter_map(Change::key).map(str::as_bytes).collect();
    // A row that does not exist yet cannot be locked, so these are advisory. A collision only means a wait.
    let hashed = keys.iter().map(|key| -i64::from(crc32fast::hash(key)));
    let locks = Vec::from_iter(streams.iter().copied().chain(hashed).collect::<BTreeSet<_>>());

    let [locks, streams, keys]: [Params<'_>; 3] =
        [&[(&locks, Type::INT8_ARRAY)], &[(&streams, Type::INT8_ARRAY)], &[(&keys, Type::BYTEA_ARRAY)]];
    let client = &db.client;
    let (_, _, journal, heads, receipts, hosts) = db.wait(async {
        tokio::try_join!(
            biased;
            // The lock keeps a migration or a restore from coming between this and the commit.
            client.batch_execute("BEGIN ISOLATION LEVEL READ COMMITTED; LOCK migrations, journal IN ROW SHARE MODE"),
            client.query_typed("SELECT count(pg_advisory_xact_lock(key)) FROM unnest($1) key", locks),
            client.query_typed(EDITION, &[]),
            client.query_typed("SELECT stream, head FROM heads WHERE stream = ANY($1)", streams),
            client.query_typed(
                "SELECT cause FROM receipts WHERE digest = ANY(ARRAY(SELECT sha256(key) FROM unnest($1) key))",
                keys
            ),
            client.query_typed(hosts::ROSTER, &[]),
        )
    })?;
    store.require_same_journal(&journal[0])?;
    let draft = Draft {
        found: heads.iter().map(|row| (StreamId(number(row, 0)), head_of(row).map(|it| it.1))).collect(),
        settled: receipts.iter().map(|row| IdempotencyKey(text(row, 0))).collect(),
        ..Draft::default()
    };
    Ok((draft, hosts::roster(&hosts)))
}

/// The locked rows, and what is to become of them.
#[derive(Default)]
struct Draft {
    found: HashMap<StreamId, Result<Head, Error>>,
    settled: HashSet<IdempotencyKey>,
    changed: HashMap<StreamId, Head>,
    notes: HashMap<String, u64>,
    erased: Vec<i64>,
    batch: Batch,
}

impl Tables for Draft {
    fn head(&self, stream: StreamId) -> Result<Option<Head>, Error> {
        self.found.get(&stream).cloned().transpose()
    }

    fn has_receipt(&self, cause: &IdempotencyKey) -> Result<bool, Error> {
        Ok(self.settled.contains(cause))
    }

    fn put_head(&mut self, stream: StreamId, head: &Head, _: Option<Timestamp>) -> Result<(), Error> {
        self.found.insert(stream, Ok(head.clone()));
        self.changed.insert(stream, head.clone());
        Ok(())
    }

    fn put_record(&mut self, record: &Record) -> Result<(), Error> {
        self.batch.push(Stored::Event { stream: record.stream, seq: record.seq, bytes: record.encode() });
        Ok(())
    }

    fn put_receipt(&mut self, cause: &IdempotencyKey, stream: StreamId, seq: Seq) -> Result<(), Error> {
        self.settled.insert(cause.clone());
        self.batch.push(Stored::Receipt { cause: cause.clone(), stream, seq });
        Ok(())
    }

    fn put_note(&mut self, name: &str, value: u64) -> Result<(), Error> {
        self.notes.insert(name.to_owned(), value);
        Ok(())
    }

    fn erase(&mut self, stream: StreamId) -> Result<(), Error> {
        self.erased.push(stream.0.cast_signed());
        Ok(())
    }
}
