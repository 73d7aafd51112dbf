//! Checking, replacing and shrinking the tables as a whole.

use tokio_postgres::types::Type;

use super::batch::{Batch, index_of};
use super::line::Connection;
use super::read::scan;
use super::{Postgres, head_of, hosts, number};
use crate::store::{PAGE, Rows};
use crate::{Error, Existing, Record, Stored};

/// The threads may name this host before it has ever run.
const LOADED: &str = "
    WITH listed AS (INSERT INTO hosts (name) VALUES ($1) ON CONFLICT DO NOTHING)
    UPDATE journal SET edition = DEFAULT";

impl Postgres {
    pub fn check(&self) -> Result<Vec<String>, Error> {
        let (db, mut problems) = (Connection::for_bulk(&self.address)?, Vec::new());
        db.run("BEGIN READ ONLY")?;
        scan(&db, "SELECT stream, head, wake, host, is_moving FROM heads", |row| {
            let (stream, head) = head_of(row)?;
            if index_of(&head) != (row.get(2), row.get(3), row.get(4)) {
                problems.push(format!("the index of wake-ups and hosts is wrong about thread {stream}"));
            }
            Ok(())
        })?;
        db.run("COMMIT").map(|()| problems)
    }

    pub fn load(&self, existing: Existing, rows: Rows<'_>) -> Result<(), Error> {
        let db = Connection::for_bulk(&self.address)?;
        db.run("BEGIN; LOCK journal, hosts, heads, events, receipts, notes, files IN EXCLUSIVE MODE")?;
        hosts::require_solitude(&db, &self.host)?;
        let is_empty =
            db.query("SELECT WHERE EXISTS (TABLE events) OR EXISTS (TABLE receipts)", &[])?.is_empty();
        if !is_empty && existing == Existing::Refuse {
            return Err(Error::NotEmpty);
        }
        db.run("DELETE FROM heads; DELETE FROM events; DELETE FROM receipts; DELETE FROM notes")?;

        let (mut rows, mut files) = (rows.peekable(), Vec::new());
        while rows.peek().is_some() {
            let mut batch = Batch::default();
            for row in rows.by_ref().take(PAGE) {
                let row = row?;
                if let Stored::Event { stream, bytes, .. } = &row
                    && let Ok(record) = Record::decode(bytes)
                {
                    files.extend(record.event.attachments().map(|file| (*stream, file.clone())));
                }
                batch.push(row);
            }
            db.wait(batch.write(&db.client, false))?;
        }
        // Whoever supplies the rows has until the last of them to put the files in place.
        files.iter().try_for_each(|(stream, file)| self.upload(&db, *stream, file))?;
        db.query(LOADED, &[(&self.host, Type::TEXT)])?;
        db.run("DELETE FROM files WHERE NOT EXISTS (SELECT FROM events WHERE stream = files.stream); COMMIT")
    }

    pub fn compact(&self) -> Result<(u64, u64), Error> {
        let db = Connection::for_bulk(&self.address)?;
        hosts::require_solitude(&db, &self.host)?;
        let sizes = "SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
                     WHERE relnamespace = 'threadkeeper'::regnamespace AND relkind = 'r'";
        let size = || db.query(sizes, &[]).map(|rows| number(&rows[0], 0));
        let before = size()?;
        db.run("VACUUM (FULL, ANALYZE) heads, events, receipts, notes, files")?;
        Ok((before, size()?))
    }
}
