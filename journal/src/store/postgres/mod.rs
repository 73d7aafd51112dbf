//! The journal's tables in PostgreSQL, which several hosts can share.
//!
//! Numbers are stored as `bigint` with the same bits. Each host keeps three connections, so that
//! neither a commit nor the renewal of its lease ever waits behind a read.

mod address;
mod batch;
mod files;
mod hosts;
mod line;
mod read;
mod schema;
mod upkeep;
mod write;

use std::path::Path;
use std::sync::Arc;

use tokio_postgres::Row;
use tokio_postgres::types::Type;

pub(crate) use self::address::Address;
use self::line::{Connection, Line, PATIENCE, Params};
use super::decode_head;
use crate::{Error, Files, Head, StreamId, Timestamp};

pub(crate) struct Postgres {
    address: Arc<Address>,
    host: String,
    role: Role,
    /// The edition of the journal that a writer opened. All that it knows is of that one.
    edition: String,
    files: Files,
    reads: Line,
    writes: Line,
    lease: Line,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Reader,
    /// Writes without a lease, and so holds only threads that live on no host.
    Guest,
    Member,
}

impl Postgres {
    /// A writer brings the schema up to date. That ends every running host, so a guest does it only alone.
    pub fn open(address: &Arc<Address>, host: &str, data_dir: &Path, role: Role) -> Result<Self, Error> {
        let [reads, writes, lease] = [(); 3].map(|()| Line::new(address));
        let mut edition = String::new();
        if role != Role::Reader {
            let db = Connection::for_bulk(address)?;
            if role == Role::Guest && (1..schema::LATEST).contains(&schema::version(&db)?) {
                hosts::require_solitude(&db, host)?;
            }
            schema::migrate(&db)?;
            edition = db.query(EDITION, &[])?[0].get(0);
        } else if reads.with(PATIENCE, schema::version)? == 0 {
            return Err(Error::Missing(address.to_string().into()));
        }
        let (address, host, files) = (address.clone(), host.to_owned(), Files::new(data_dir));
        Ok(Self { address, host, role, edition, files, reads, writes, lease })
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    /// Fails if `found`, the row of [`EDITION`], is not of the journal that we opened.
    fn require_same_journal(&self, found: &Row) -> Result<(), Error> {
        match number(found, 1) as usize {
            newer if newer > schema::LATEST => Err(Error::NewerSchema(newer)),
            _ if found.get::<_, &str>(0) != self.edition => Err(Error::Replaced),
            _ => Ok(()),
        }
    }

    fn query(&self, statement: &str, params: Params<'_>) -> Result<Vec<Row>, Error> {
        self.reads.with(PATIENCE, |db| db.query(statement, params))
    }
}

const INT: Type = Type::INT8;
const EDITION: &str = "SELECT edition, (SELECT count(*) FROM migrations) FROM journal";

fn number(row: &Row, column: usize) -> u64 {
    row.get::<_, i64>(column).cast_unsigned()
}

fn text(row: &Row, column: usize) -> String {
    String::from_utf8_lossy(row.get(column)).into_owned()
}

/// Times are compared, so one that does not fit must stay late.
fn time(at: Timestamp) -> i64 {
    at.0.try_into().unwrap_or(i64::MAX)
}

/// From a row that starts with `stream, head`.
fn head_of(row: &Row) -> Result<(StreamId, Head), Error> {
    let stream = StreamId(number(row, 0));
    Ok((stream, decode_head(stream, row.get(1))?))
}
