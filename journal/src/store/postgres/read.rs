//! Each call is one statement, and so sees one moment.

use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::hosts;
use super::line::Connection;
use super::{INT, Postgres, Role, head_of, number, text, time};
use crate::store::{Heads, PAGE, Page, Source, page};
use crate::{Error, Head, IdempotencyKey, Record, Roster, Seq, Stored, StreamId, Timestamp};

impl Source for Postgres {
    fn head(&self, stream: StreamId) -> Result<Option<Head>, Error> {
        let rows = self
            .query("SELECT stream, head FROM heads WHERE stream = $1", &[(&stream.0.cast_signed(), INT)])?;
        rows.first().map(|row| Ok(head_of(row)?.1)).transpose()
    }

    fn heads(&self) -> Result<Heads, Error> {
        Ok(self.query("SELECT stream, head FROM heads ORDER BY stream", &[])?.iter().map(head_of).collect())
    }

    fn page(&self, stream: StreamId, from: Seq) -> Result<Page, Error> {
        let rows = self.query(
            "SELECT stream, head, ARRAY(
                 SELECT record FROM events WHERE stream = $1 AND seq >= $2 ORDER BY seq LIMIT $3
             ), (SELECT coalesce(max(seq), 0) FROM events WHERE stream = $1)
             FROM heads WHERE stream = $1",
            &[(&stream.0.cast_signed(), INT), (&from.0.cast_signed(), INT), (&(PAGE as i64), INT)],
        )?;
        let Some(row) = rows.first() else { return Ok(Page::new()) };
        let records = row.get::<_, Vec<&[u8]>>(2).into_iter().map(|bytes| Ok(Record::decode(bytes)));
        // If the head is damaged nobody can claim the stream, but its records can still be read.
        page(stream, (from, head_of(row).map_or(Seq(number(row, 3)), |(_, head)| head.last)), records)
    }

    /// A host wakes only the threads that live on it, and are staying.
    fn wakes(&self, now: Timestamp) -> Result<(Vec<StreamId>, Option<Timestamp>), Error> {
        let ours = "FROM heads WHERE ($2 IS NULL OR host = $2 AND NOT is_moving)";
        let rows = self.query(
            &format!(
                "SELECT ARRAY(SELECT stream {ours} AND wake <= $1 ORDER BY wake, stream),
                        (SELECT min(wake) {ours} AND wake > $1)"
            ),
            &[(&time(now), INT), (&(self.role == Role::Member).then_some(self.host()), Type::TEXT)],
        )?;
        let due = rows[0].get::<_, Vec<i64>>(0).into_iter().map(|stream| StreamId(stream.cast_unsigned()));
        Ok((due.collect(), rows[0].get::<_, Option<i64>>(1).map(|at| Timestamp(at.cast_unsigned()))))
    }

    fn receipt(&self, cause: &IdempotencyKey) -> Result<Option<(StreamId, Seq)>, Error> {
        let rows = self.query(
            "SELECT stream, seq FROM receipts WHERE digest = sha256($1)",
            &[(&cause.0.as_bytes(), Type::BYTEA)],
        )?;
        Ok(rows.first().map(|row| (StreamId(number(row, 0)), Seq(number(row, 1)))))
    }

    fn note(&self, name: &str) -> Result<Option<u64>, Error> {
        let rows = self
            .query("SELECT value FROM notes WHERE digest = sha256($1)", &[(&name.as_bytes(), Type::BYTEA)])?;
        Ok(rows.first().map(|row| number(row, 0)))
    }

    fn notes(&self, prefix: &str) -> Result<Vec<(String, u64)>, Error> {
        let rows = self.query(
            "SELECT substr(name, length($1) + 1), value FROM notes
             WHERE substr(name, 1, length($1)) = $1 ORDER BY name",
            &[(&prefix.as_bytes(), Type::BYTEA)],
        )?;
        Ok(rows.iter().map(|row| (text(row, 0), number(row, 1))).collect())
    }

    fn roster(&self) -> Result<Roster, Error> {
        Ok(hosts::roster(&self.query(hosts::ROSTER, &[])?))
    }

    /// First copies the other hosts' attachments here, so that every file which a row names is at hand.
    fn dump(&self, take: &mut dyn FnMut(Stored) -> Result<(), Error>) -> Result<(), Error> {
        let db = Connection::for_bulk(&self.address)?;
        db.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")?;
        scan(&db, "SELECT stream, hash FROM files", |file| self.download(&db, file))?;
        scan(&db, "SELECT stream, head FROM heads ORDER BY stream", |row| {
            head_of(row).and_then(|(stream, head)| take(Stored::Head { stream, head }))
        })?;
        let place = |row: &Row| (StreamId(number(row, 0)), Seq(number(row, 1)));
        scan(&db, "SELECT stream, seq, record FROM events ORDER BY stream, seq", |row| {
            let (stream, seq) = place(row);
            take(Stored::Event { stream, seq, bytes: row.get(2) })
        })?;
        scan(&db, "SELECT stream, seq, cause FROM receipts ORDER BY cause", |row| {
            let (stream, seq) = place(row);
            take(Stored::Receipt { cause: IdempotencyKey(text(row, 2)), stream, seq })
        })?;
        scan(&db, "SELECT name, value FROM notes ORDER BY name", |row| {
            take(Stored::Note { name: text(row, 0), value: number(row, 1) })
        })?;
        db.run("COMMIT")
    }
}

/// Holds a page of rows at a time. `db` must be in a transaction.
pub(super) fn scan(
    db: &Connection,
    query: &str,
    mut take: impl FnMut(&Row) -> Result<(), Error>,
) -> Result<(), Error> {
    db.run(&format!("DECLARE scan NO SCROLL CURSOR FOR {query}"))?;
    while let rows @ [_, ..] = db.query(&format!("FETCH {PAGE} FROM scan"), &[])?.as_slice() {
        rows.iter().try_for_each(&mut take)?;
    }
    db.run("CLOSE scan")
}
