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
    /// How often the journal had been replaced when a writer opened it. All that it knows is of that one.
    loads: i64,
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
    /// A writer brings the schema up to date.
    pub fn open(address: &Arc<Address>, host: &str, data_dir: &Path, role: Role) -> Result<Self, Error> {
        let [reads, writes, lease] = [(); 3].map(|()| Line::new(address));
        let mut loads = 0;
        if role != Role::Reader {
            let db = Connection::for_bulk(address)?;
            schema::migrate(&db)?;
            loads = db.query(LOADS, &[])?[0].get(0);
        } else if reads.with(PATIENCE, schema::version)? == 0 {
            return Err(Error::Missing(address.to_string().into()));
        }
        let (address, host, files) = (address.clone(), host.to_owned(), Files::new(data_dir));
        Ok(Self { address, host, role, loads, files, reads, writes, lease })
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    fn query(&self, statement: &str, params: Params<'_>) -> Result<Vec<Row>, Error> {
        self.reads.with(PATIENCE, |db| db.query(statement, params))
    }
}

const INT: Type = Type::INT8;
const LOADS: &str = "SELECT loads FROM journal";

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
